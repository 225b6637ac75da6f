"""What the conversations of one process share: the root, settings, trust, checkpoints and MCP servers."""

import asyncio
from collections.abc import Callable
from functools import cached_property

from etabli.core.base import EtabliError
from etabli.core.checkpoints import Checkpoints
from etabli.core.mcp.config import ServerConfig, configured, project_servers
from etabli.core.mcp.server import Server
from etabli.core.mcp.servers import McpServers
from etabli.core.policy.policy import Policy
from etabli.core.protocol.events import Client, Notice
from etabli.core.settings import Options, Settings
from etabli.core.workspace.undo import open_draft


class Project:
    def __init__(self, options: Options, client: Client) -> None:
        self.options = options
        self.root = options.root
        self.settings = Settings(self.root, options.settings)
        self.policy = Policy(self.settings, options)  # each conversation has a fork of it
        self.checkpoints = Checkpoints(self.root, open_draft)
        self.servers = McpServers(self.settings, self._server_changed, client.can_ask)
        self.server_listeners: list[Callable[[Server], None]] = []
        self._show = client.show

    @cached_property
    def own_servers(self) -> list[ServerConfig]:
        """Those in `.mcp.json`. Read once: trust covers what the user was shown, not a later checkout."""
        try:
            return project_servers(self.root)
        except EtabliError as error:
            self._show(Notice(f"The project's MCP servers are ignored. {error}", "error"))
            return []

    def start_servers(self, trusted: bool) -> None:
        """Connect in the background. Call it again once the project is trusted."""
        own = self.own_servers
        try:
            configs = configured(
                self.settings,
                self.options.mcp_configs,
                own if trusted else [],
                self.options.strict_mcp_config,
            )
        except EtabliError as error:
            self._show(Notice(f"No MCP server was started. {error}", "error"))
        else:
            self.servers.connect(configs)

    async def close(self) -> None:
        await asyncio.gather(self.servers.close(), self.checkpoints.close())

    def _server_changed(self, server: Server) -> None:
        if server.state not in ("connected", "starting"):
            self._show(Notice(f"MCP server {server.name} {server.status}", "warning"))
        for listener in self.server_listeners:
            listener(server)
