"""What a script needs of a run that nobody watches."""

from dataclasses import dataclass

from etabli.core.base import Json
from etabli.core.protocol.events import Event
from etabli.core.protocol.operations import Operation


@dataclass(frozen=True)
class WaitForServers(Operation[None]):
    """Until every MCP server has connected, failed or taken too long."""


@dataclass(frozen=True)
class SetModel(Operation[None]):
    name: str  # empty for the model that the run began with


@dataclass(frozen=True)
class GetInitMessage(Operation[Json]):
    """The first line of stream-json."""


@dataclass(frozen=True)
class FollowMessages(Operation[None]):
    """From now on, send a `StreamMessage` for each reply, tool result and compaction."""

    partial: bool = False  # and for each event of the API's stream


@dataclass(frozen=True)
class StreamMessage(Event):
    message: Json  # a line of stream-json, less its ids


@dataclass(frozen=True)
class RunReport:
    """The first five are of the last turn. The rest count from when the connection was opened."""

    answer: str
    structured: bool  # the answer is JSON that fits `--json-schema`
    schema_failed: bool
    stop_reason: str | None
    steps: int
    api_seconds: float
    dollars: float | None
    usage: Json
    by_model: Json


@dataclass(frozen=True)
class GetReport(Operation[RunReport]):
    """Also works after `close`, when the cost of an interrupted reply is known."""
