"""What a script needs of a run that nobody watches."""

from dataclasses import dataclass

from etabli.core.base import Json
from etabli.core.protocol.events import Event
from etabli.core.protocol.operations import Operation


@dataclass(frozen=True)
class WaitForServers(Operation[None]):
    """Until every MCP server has connected, failed or taken too long."""


@dataclass(frozen=True)
class FollowMessages(Operation[None]):
    """From now on, send `MessageSaved` for each reply and tool result."""


@dataclass(frozen=True)
class MessageSaved(Event):
    message: Json  # in the Messages API's form


@dataclass(frozen=True)
class RunReport:
    """Counts only what happened since the connection was opened."""

    answer: str
    steps: int
    dollars: float | None
    tokens: dict[str, int]


@dataclass(frozen=True)
class GetReport(Operation[RunReport]):
    """Also works after `close`, when the cost of an interrupted reply is known."""
