"""A policy and a Bash tool over real settings files, without the rest of a session."""

import contextlib
import json
import os

import pytest

from etabli.core.intents import Command, Intent
from etabli.core.policy.policy import Policy
from etabli.core.settings import Options, Settings
from etabli.core.shell import sandbox
from etabli.core.shell.running.runner import Shell
from etabli.core.tools.base import Call
from etabli.core.tools.bash import Bash
from tests.support.context import tool_context

needs_sandbox = pytest.mark.skipif(not sandbox.works() and not os.environ.get("CI"), reason=sandbox.advice())


def write(path, content=""):
    """A file and its folders; anything but text is written as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
    return path


def user_settings(root, **settings):
    return write(Settings(root).user_file, settings)


def break_sandbox(folder, monkeypatch):
    """As on a system that forbids user namespaces."""
    for name in ("bwrap", "sandbox-exec"):
        write(folder / name, "#!/bin/sh\necho 'setting up uid map: Permission denied' >&2; exit 1").chmod(
            0o755
        )
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


class Judge:
    """Without `mount`, it decides as on a system where a draft cannot be mounted, so local work asks."""

    def __init__(self, root, allow="", deny="", mount=False, **options):
        self.root, self.settings = root, Settings(root)
        self.policy = Policy(
            self.settings, Options(root, allowed_tools=(allow,), disallowed_tools=(deny,), **options)
        )
        self.policy.can_mount = lambda: mount

    def bash(self, command, hook=None, unconfined=False, waiting=False):
        intent = Intent(command=Command(command, self.root, unconfined))
        return self.policy.decide("Bash", {"command": command}, intent, hook, waiting=waiting)

    def read(self, path, hook=None, tool="Read"):
        return self.policy.decide(tool, {}, Intent(reads=(self.root / path,)), hook)

    def edit(self, path, hook=None, tool="Edit"):
        return self.policy.decide(tool, {}, Intent(change=self.root / path), hook)


class Bench(Judge):
    """Runs commands as the policy decides; it is its own client."""

    can_ask = True

    def __init__(self, root, **options):
        super().__init__(root, **options)
        self.events, self.shell = [], Shell(root)
        self.context = tool_context(root, self, self.policy, self.shell)

    def show(self, event):
        self.events.append(event)

    async def call(self, kind, **arguments):
        tool = kind(self.context)
        intent = await tool.intent(arguments)
        decision = self.policy.decide(tool.name, arguments, intent)
        assert decision.outcome == "allow", decision.reason
        return await tool.run(Call("call", arguments, intent, decision))

    async def run(self, command, **arguments):
        return await self.call(Bash, command=command, **arguments)

    async def confined(self, level, command, *, judged_as=None):
        """Any command in the sandbox of this level, as a wrong verdict or a hostile test would be."""
        decision = self.bash(judged_as or {"read": "ls", "check": "pytest"}[level])
        assert decision.confinement == level, decision
        intent = Intent(command=Command(command, self.root))
        return await Bash(self.context).run(Call("call", {}, intent, decision))


@contextlib.asynccontextmanager
async def bench(root, **options):
    made = Bench(root, **options)
    try:
        yield made
    finally:
        await made.shell.close()
