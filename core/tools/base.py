"""What every tool is made of."""

import asyncio
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from etabli.core.base import EtabliError, Json, short_path
from etabli.core.intents import Intent

if TYPE_CHECKING:
    from etabli.core.changes.reads import ReadTracker
    from etabli.core.policy.decision import Decision
    from etabli.core.policy.policy import Policy
    from etabli.core.protocol.events import Client
    from etabli.core.settings import Settings


@dataclass(frozen=True)
class Workspace:
    root: Path
    settings: Settings
    policy: Policy
    seen: ReadTracker
    client: Client

    def locate(self, path: str) -> Path:
        """The absolute form of a path from the model, with links left as they are."""
        if "\0" in path:
            raise EtabliError("A path cannot hold a NUL character.")
        return self.root / os.path.expanduser(path)

    def name(self, path: Path) -> str:
        return short_path(path, self.root)


@dataclass(frozen=True)
class Call:
    """A call that has passed the gate."""

    id: str
    arguments: Json
    intent: Intent
    decision: Decision
    partial_output: list[str] = field(default_factory=list)  # what a tool adds as it is interrupted


@dataclass(frozen=True)
class Result:
    content: str | list[Json]  # text, or content blocks of the Messages API
    summary: str = ""  # a few words for the call's line in the conversation
    is_error: bool = False
    afterword: str = ""  # text that may not stand inside the result; it follows the last one
    goes_on: asyncio.Task[None] | None = None  # ends with the command that was left in the background


class Tool:
    """A tool fails by raising `EtabliError` or `OSError`, and is interrupted by cancellation."""

    name: str
    description: str
    schema: Json
    deferred = False  # listed by name only until ToolSearch loads it
    concurrent = False  # changes nothing, so it may run beside its neighbours in a reply

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def subject(self, arguments: Json) -> str:
        """What the call is about, for its line in the conversation."""
        if "file_path" in arguments:
            return self.workspace.name(self.workspace.locate(arguments["file_path"]))
        return next((value for value in arguments.values() if isinstance(value, str)), "")

    async def intent(self, arguments: Json) -> Intent:
        return Intent()

    async def run(self, call: Call) -> Result:
        raise NotImplementedError


class ChangingTool(Tool):
    """Proposes new bytes for `file_path`. It never writes: the review does, once they are accepted."""

    rewrites = False  # replaces the whole file, so all of it must have been read

    async def intent(self, arguments: Json) -> Intent:
        return Intent(change=self.workspace.locate(arguments["file_path"]))

    def propose(self, arguments: Json, before: bytes | None) -> bytes:
        raise NotImplementedError


def parameters(required: str = "", **properties: Json) -> Json:
    """An input schema; `required` holds names separated by spaces."""
    return {"type": "object", "properties": properties, "required": required.split()}


def parameter(kind: str, description: str = "", **more: object) -> Json:
    described = {"description": description} if description else {}
    return {"type": kind, **described, **more}
