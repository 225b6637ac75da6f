"""All the MCP servers of a project."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from etabli.core.base import EtabliError
from etabli.core.mcp.config import ServerConfig, configured, project_servers
from etabli.core.mcp.names import server_prefix
from etabli.core.mcp.server import OpenUrl, Server
from etabli.core.settings import Options, Settings
lazy from etabli.core.mcp.connection import SdkConnection

# Both count from the last time that any server changed state.
START_WAIT_SECONDS = 15.0
BRIEF_SECONDS = 2.0


class McpServers:
    def __init__(
        self,
        settings: Settings,
        changed: Callable[[Server], None] = lambda server: None,
        may_ask: bool = False,
    ) -> None:
        self._settings = settings
        self.servers: dict[str, Server] = {}
        self._changed = changed
        self._may_ask = may_ask
        self._spawning = asyncio.Lock()
        self._progress_at = 0.0
        self._overdue: set[Server] = set()  # waited for in vain, and still starting

    def connect(self, configs: dict[str, ServerConfig], open_url: OpenUrl | None = None) -> None:
        """Start, in the background, the servers that are new or configured otherwise than before."""
        for name, config in configs.items():
            server = self.servers.get(name)
            if server is None:
                prefix = server_prefix(name, [other.prefix for other in self.servers.values()])
                server = self.servers[name] = Server(
                    config,
                    prefix,
                    self._settings,
                    self._spawning,
                    self._progress,
                    self._may_ask,
                    lambda: SdkConnection,
                )
            elif server.config == config:
                continue
            server.config = config
            server.start(open_url)

    def starting(self) -> list[Server]:
        return [server for server in self.servers.values() if server.state == "starting"]

    async def settled(self, prefix: str = "", briefly: bool = False) -> None:
        """Wait while servers keep coming up. One that hangs is waited for once, not at every search."""
        while waiting := self._awaited(prefix):
            remaining = (
                self._progress_at + (BRIEF_SECONDS if briefly else START_WAIT_SECONDS) - time.monotonic()
            )
            if remaining <= 0:
                if not briefly:
                    self._overdue.update(waiting)
                return
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(remaining):
                    await waiting[0].settled.wait()

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self.servers.values()))

    def _awaited(self, prefix: str) -> list[Server]:
        named = (server for server in self.starting() if server.prefix.startswith(prefix))
        return [server for server in named if server not in self._overdue]

    def _progress(self, server: Server) -> None:
        self._progress_at = time.monotonic()
        self._overdue.discard(server)
        self._changed(server)


async def check(settings: Settings, options: Options, trusted: bool) -> list[tuple[str, bool, str]]:
    """Connect to every server once: its name, whether all is well, and the details."""
    mcp = McpServers(settings)
    try:
        project = project_servers(settings.root)
        mcp.connect(configured(settings, options.mcp_configs, project if trusted else []))
        await mcp.settled()
        servers = mcp.servers.values()
        rows = [(server.name, server.state == "connected", _outcome(server)) for server in servers]
        if not trusted:
            rows += [(config.name, True, "not started: the project is not trusted") for config in project]
        return rows
    except EtabliError as error:
        return [("configuration", False, str(error))]
    finally:
        await mcp.close()


def _outcome(server: Server) -> str:
    return "no answer yet" if server.state == "starting" else server.status
