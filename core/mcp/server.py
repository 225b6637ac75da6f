"""One MCP server over its whole life: its state, its tools and its log."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from etabli.core.base import EtabliError, Json, count
from etabli.core.mcp.config import ServerConfig
from etabli.core.settings import Settings

State = Literal["starting", "connected", "needs sign-in", "failed"]
OpenUrl = Callable[[str], Awaitable[object]]  # sends the user to sign in
# Takes the text, the labels if any, and whether several may be chosen. Gives labels, or the user's words.
Ask = Callable[[str, list[str], bool], Awaitable[tuple[str, ...] | None]]
LOG_BYTES = 32_768
RESTART_MARK = "--- connecting anew ---"
ERROR_LINE = re.compile(r"error|exception|fatal|not found|not set|missing|required|invalid", re.IGNORECASE)


class SignInNeeded(EtabliError):
    pass


@dataclass(frozen=True)
class ListedTool:
    """A tool as its server lists it, made fit for the API."""

    alias: str
    name: str
    description: str
    schema: Json
    destructive: bool  # the server's claim: it can add a warning, never remove one
    read_only: bool  # the server's claim: plan mode then asks instead of refusing


class ServerConnection(Protocol):
    lost: bool

    async def run(self, stop: asyncio.Event) -> None: ...

    async def call(
        self, tool: str, arguments: Json, show: Callable[[str], None], ask: Ask | None
    ) -> Json: ...


class Server:
    def __init__(
        self,
        config: ServerConfig,
        prefix: str,
        settings: Settings,
        spawning: asyncio.Lock,
        changed: Callable[[Server], None],
        may_ask: bool,
        connector: Callable[[], Callable[[Server, Json, OpenUrl | None], ServerConnection]],
    ) -> None:
        self.config = config
        self.name = config.name
        self.prefix = prefix
        self.settings = settings
        self.spawning = spawning  # starting a process blocks the loop for a moment, so servers take turns
        self.may_ask = may_ask  # whether a user is there to fill in its forms
        self.state: State = "starting"
        self.problem = ""
        self._log_excerpt = ""  # the lines of the log that best explain the problem
        self.instructions = ""
        self.tools: list[ListedTool] = []  # kept when the server dies, since a call starts it again
        self.settled = asyncio.Event()
        self._changed = changed
        self._connector = connector  # slow at first, since it imports the SDK
        self._log = bytearray()
        self._connection: ServerConnection | None = None
        self._task: asyncio.Task[None] | None = None
        self._stop = asyncio.Event()

    @property
    def log(self) -> str:
        return self._log.decode(errors="replace")

    @property
    def status(self) -> str:
        detail = count(len(self.tools), "tool") if self.state == "connected" else self.problem
        status = f"{self.state}: {detail}" if detail else self.state
        return f"{status} ({self._log_excerpt})" if self.state == "failed" and self._log_excerpt else status

    def unavailable(self) -> EtabliError:
        """For the model, so without the log, in which a server may have printed a secret."""
        return EtabliError(f"MCP server {self.name} is not connected ({self.problem or self.state}).")

    def record(self, data: bytes) -> None:
        self._log += data
        del self._log[:-LOG_BYTES]

    def start(self, open_url: OpenUrl | None = None) -> None:
        """Connect, or reconnect, in the background. Only `open_url` lets it ask the user to sign in."""
        self._stop.set()
        self._stop = asyncio.Event()
        self._connection = None
        self._set_state("starting")
        self._task = asyncio.create_task(self._run(self._task, self._stop, open_url))

    async def close(self) -> None:
        self._stop.set()
        if self._task:
            await asyncio.shield(self._task)  # a second interrupt must not leave the process behind

    async def call(
        self, tool: str, arguments: Json, progress: Callable[[str], None], ask: Ask | None = None
    ) -> Json:
        if self.state != "starting" and (self._connection is None or self._connection.lost):
            self.start()
        await self.settled.wait()
        if self.state != "connected" or not self._connection:
            raise self.unavailable()
        return await self._connection.call(tool, arguments, progress, ask)

    async def _run(
        self, previous: asyncio.Task[None] | None, stop: asyncio.Event, open_url: OpenUrl | None
    ) -> None:
        if previous:
            await previous
            self.record(f"{RESTART_MARK}\n".encode())
        try:
            for name in self.config.unset_variables():
                self.record(f"${{{name}}} is not set\n".encode())
            entry = self.config.checked()
            connect = await asyncio.to_thread(self._connector)
            if not stop.is_set():
                self._set_state("starting")  # anew, so that the slow import is not counted against the server
                self._connection = connection = connect(self, entry, open_url)
                await connection.run(stop)
        except EtabliError as error:
            if not stop.is_set():
                self._log_excerpt = _log_excerpt(self.log.rpartition(RESTART_MARK)[2])
                self._set_state("needs sign-in" if isinstance(error, SignInNeeded) else "failed", str(error))

    def offer(self, connection: ServerConnection, tools: list[ListedTool]) -> None:
        """Take the current list of tools, unless it comes from a connection that is being replaced."""
        if connection is self._connection:
            self.tools = tools
            self._set_state("connected")

    def _set_state(self, state: State, problem: str = "") -> None:
        self.state = state
        self.problem = problem
        if state == "starting":
            self.settled.clear()
        else:
            self.settled.set()
        self._changed(self)


def _log_excerpt(log: str) -> str:
    """The last error, which a stack trace may have buried, and the last line."""
    lines = [line.strip()[:200] for line in log.splitlines() if line.strip()]
    earlier = lines[:-1]
    errors = [line for line in earlier if ERROR_LINE.search(line) and not line.startswith("at ")]
    return "; ".join(dict.fromkeys((errors or earlier)[-1:] + lines[-1:]))
