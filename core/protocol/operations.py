"""What a client can ask of a conversation. Operations on other topics are in the modules beside this one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from etabli.core.base import Mode
from etabli.core.protocol.events import CommandInfo


class Operation[Result]:
    """`DoThing` in `protocol/topic.py` is carried out by `do_thing` in `session/handlers/topic.py`."""


class Requester(Protocol):
    async def request[Result](self, operation: Operation[Result]) -> Result:
        """An expected failure is an `EtabliError` or `OSError`. Requests may overlap."""


class Connection(Requester, Protocol):
    """One conversation, as its client holds it."""

    async def close(self) -> None: ...


@dataclass(frozen=True)
class Start(Operation[None]):
    """Comes first. Asks for trust if the project needs it, starts the servers and replays the history."""

    client_commands: tuple[CommandInfo, ...] = ()  # slash commands that the client runs itself


@dataclass(frozen=True)
class Preload(Operation[None]):
    """Import in a thread what the first request would wait for, and with `calls` the first tool call."""

    calls: bool = True


@dataclass(frozen=True)
class Submit(Operation[None]):
    """A message, `!command` or `/command`. Returns when a message is queued or a slash command is done."""

    text: str
    images: tuple[Path, ...] = ()
    quoted: str = ""  # follows the text, but is neither a command's argument nor searched for mentions


@dataclass(frozen=True)
class Interrupt(Operation[None]):
    """Stop the turn that is running. What is queued goes on."""


@dataclass(frozen=True)
class WaitUntilIdle(Operation[None]):
    pass


@dataclass(frozen=True)
class TakeBackQueued(Operation[tuple[str, ...]]):
    """Empty the queue, and return its lines."""


@dataclass(frozen=True)
class SetMode(Operation[None]):
    mode: Mode


@dataclass(frozen=True)
class CycleMode(Operation[None]):
    pass


@dataclass(frozen=True)
class SessionInfo:
    conversation_id: str
    root: Path
    model: str
    mode: Mode
    tools: tuple[str, ...]
    modes: tuple[Mode, ...]  # those on offer


@dataclass(frozen=True)
class Describe(Operation[SessionInfo]):
    pass


@dataclass(frozen=True)
class GetBranch(Operation[str]):
    """Empty outside a git repository."""


@dataclass(frozen=True)
class CheckSandbox(Operation[bool]):
    """Whether commands can be confined on this machine."""
