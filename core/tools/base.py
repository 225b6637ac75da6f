"""What every tool is made of. To add one, subclass `Tool` in a new file of this folder."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from etabli.core.base import EtabliError, Json, Mode
from etabli.core.changes.change import FileChange
from etabli.core.checkpoints import Recorder
from etabli.core.instructions import Instructions
from etabli.core.intents import Intent
from etabli.core.model.client import Model
from etabli.core.policy.decision import Decision
from etabli.core.policy.policy import Policy
from etabli.core.project import Project
from etabli.core.protocol.events import Client, FileRead
from etabli.core.reminders import Reminders
from etabli.core.settings import Settings
from etabli.core.shell.running.runner import Shell
from etabli.core.tools.arguments import checked
from etabli.core.workspace.workspace import Workspace


@dataclass(frozen=True)
class Call:
    """A call that has passed the gate."""

    id: str
    arguments: Json
    intent: Intent
    decision: Decision
    by_user: bool = False  # typed after `!`
    environment: dict[str, str] = field(default_factory=dict)  # what the gate adds for a foreground command
    partial_output: list[str] = field(default_factory=list)  # what a tool adds as it is interrupted


@dataclass(frozen=True)
class Result:
    content: str | list[Json]  # text, or content blocks of the Messages API
    summary: str = ""  # a few words for the call's line in the conversation
    is_error: bool = False
    goes_on: asyncio.Task[None] | None = None  # ends with the command that was left in the background


@dataclass(frozen=True)
class ToolContext:
    """All that the tools of one conversation, or of one subagent, work with."""

    project: Project
    workspace: Workspace
    checkpoints: Recorder
    policy: Policy
    client: Client
    shell: Shell
    instructions: Instructions
    reminders: Reminders
    model: Model
    keep: Callable[[str, object], None]  # saves a value with the conversation; see `Tool.restore`
    set_mode: Callable[[Mode], None]
    run_subagent: Callable[[Call], Awaitable[Result]]
    after_edit: list[Callable[[FileChange], Awaitable[None]]] = field(default_factory=list, init=False)

    @property
    def settings(self) -> Settings:
        return self.project.settings

    def report_read(self, path: Path) -> None:
        """Show the file as read, and queue the instructions that apply to its folder."""
        self.client.show(FileRead(path))
        self.reminders.add(self.instructions.nested(path))


class Tool:
    """A tool fails by raising `EtabliError` or `OSError`, and is interrupted by cancellation."""

    name: str
    description: str
    schema: Json
    unlisted: dict[str, Json] = {}  # parameters that models know from other agents; taken, but not sent
    deferred = False  # listed by name only until ToolSearch loads it
    concurrent = False  # changes nothing, so it may run beside its neighbours in a reply
    edits = False  # is never interrupted halfway, and if it fails the reply's commands are not run
    for_subagents = False
    automatic = True  # False for a tool that other code constructs

    def __init__(self, context: ToolContext) -> None:
        self.context = context
        self.workspace = context.workspace

    def validate(self, arguments: Json) -> Json:
        """The input to go on with, or an error that names what is wrong with it."""
        schema = self.schema | {"properties": self.schema["properties"] | self.unlisted}
        arguments, labels = checked(self.name, schema, arguments)
        unused = dict.fromkeys(labels, "there is no such parameter") | self.without_effect(arguments)
        for name, reason in unused.items():
            self.context.reminders.add(f"In your {self.name} call, {name} had no effect: {reason}.")
        return arguments

    def without_effect(self, arguments: Json) -> dict[str, str]:
        """The parameters given that change nothing in this call, each with the reason. The model is told."""
        return {}

    def subject(self, arguments: Json) -> str:
        """What the call is about, for its line in the conversation."""
        return next((value for value in arguments.values() if isinstance(value, str)), "")

    async def intent(self, arguments: Json) -> Intent:
        return Intent()

    async def run(self, call: Call) -> Result:
        raise NotImplementedError

    async def endangered(self, call: Call) -> Sequence[Path] | None:
        """For a call that writes to the real project by itself: the files to save first. Else None."""
        return None

    def amended(self, arguments: Json, text: str) -> Json:
        """The input once the user has edited its subject in the approval."""
        raise EtabliError(f"A call to {self.name} cannot be edited.")

    def hook_input(self, arguments: Json) -> Json:
        return arguments

    def hook_response(self, arguments: Json, output: str) -> Json:
        """The fields that hooks written for Claude Code look for."""
        return {"success": True, "stdout": output, "stderr": "", "interrupted": False}

    def is_likely_needed(self) -> bool:
        """True sends a deferred tool anyway. Asked once, as a conversation begins."""
        return False

    def start(self) -> None:
        """Called once the session has started. Must return at once."""

    def restore(self, state: Json) -> None:
        """Called with what `context.keep` saved, after a resume, a rewind or /clear."""

    def briefing(self, state: Json) -> str:
        """What the model needs again after a compaction or a resume."""
        return ""

    def close(self) -> None:
        """Called once, as the session ends."""


class FileTool(Tool):
    """A tool whose input names one file."""

    path_parameter = "file_path"

    def path(self, arguments: Json) -> Path:
        return self.workspace.locate(arguments[self.path_parameter])

    def subject(self, arguments: Json) -> str:
        if self.path_parameter not in arguments:
            return super().subject(arguments)
        return self.workspace.name(self.path(arguments))

    def hook_input(self, arguments: Json) -> Json:
        if self.path_parameter not in arguments:
            return arguments
        return arguments | {self.path_parameter: str(self.path(arguments))}

    def hook_response(self, arguments: Json, output: str) -> Json:
        named = {"filePath": str(self.path(arguments))} if self.path_parameter in arguments else {}
        return super().hook_response(arguments, output) | named


def parameters(required: str = "", **properties: Json) -> Json:
    """An input schema; `required` holds names separated by spaces."""
    return {"type": "object", "properties": properties, "required": required.split()}


def parameter(kind: str, description: str = "", **more: object) -> Json:
    described = {"description": description} if description else {}
    return {"type": kind, **described, **more}
