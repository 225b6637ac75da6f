"""What a tool needs to run without the rest of a session."""

from etabli.core.instructions import Instructions
from etabli.core.policy.policy import Policy
from etabli.core.project import Project
from etabli.core.reminders import Reminders
from etabli.core.settings import Options
from etabli.core.shell.running.runner import Shell
from etabli.core.tools.base import ToolContext
from etabli.core.workspace.workspace import Workspace


def tool_context(root, client, policy=None, shell=None):
    project = Project(policy.options if policy else Options(root), client)
    policy = policy or Policy(project.settings, project.options)
    files = (Workspace(root), project.checkpoints.recorder())
    parts = (policy, client, shell or Shell(root), Instructions(root, policy), Reminders())
    return ToolContext(project, *files, *parts, model=None, keep=None, set_mode=None, run_subagent=None)
