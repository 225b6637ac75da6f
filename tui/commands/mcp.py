"""`/mcp`: each server's state, tools and log, and a key to reconnect it."""

import asyncio

from textual.content import Content

from etabli.core.base import count, short_path
from etabli.core.mcp.config import PROJECT_FILE
from etabli.core.mcp.server import Listed, Server
from etabli.core.pages.browser import open_in_browser
from etabli.tui.dialogs.picker import Picker, Row
from etabli.tui.dialogs.simple import ShowText
from etabli.tui.display.text import one_line, visible
lazy from etabli.tui.app.app import EtabliApp

SIGNS = {"starting": "…", "connected": "✓", "needs sign-in": "!", "failed": "✗"}
MARKS = {"loaded": " (loaded)", "denied": " (denied)", "deferred": ""}
REFRESH_SECONDS = 0.25
ACTIONS = {"enter": "tools", "l": "log", "r": "reconnect or sign in"}


class ServerList(Picker):
    """Follows the servers' states while it is open."""

    def __init__(self, servers: dict[str, Server], empty: str) -> None:
        self._servers = servers
        super().__init__("MCP servers", self._current_rows(), ACTIONS, empty=empty)

    def on_mount(self) -> None:
        self.set_interval(REFRESH_SECONDS, self._follow)

    def _current_rows(self) -> list[Row]:
        return [Row(name, f"{SIGNS[each.state]} {name}", each.status) for name, each in self._servers.items()]

    def _follow(self) -> None:
        if (rows := self._current_rows()) != self._rows:
            highlighted = self._list.highlighted
            self._rows = rows
            self._show(rows)
            self._list.highlighted = highlighted


async def mcp(app: EtabliApp, argument: str) -> None:
    session = app.session
    session.settings.reload()
    session.start_servers()  # a server added to the settings since launch needs no restart
    servers = session.project.servers.servers
    empty = "No server is configured. Add one with `etabli mcp add` or `etabli mcp import`."
    if not session.policy.trust.granted and (held_back := session.project.own_servers):
        empty = f"{PROJECT_FILE} has {count(len(held_back), 'server')}, which /trust would start."
        if servers:
            app.notice(empty, "warning")
    while choice := await app.dialog(ServerList(servers, empty)):
        key, name = choice
        server = servers[name]
        if key == "r":
            await _reconnect(app, server)
            return
        if key == "enter" and server.tools:
            await _browse_tools(app, server)
        else:
            await app.dialog(ShowText(server.name, _report(app, server)))


async def _browse_tools(app: EtabliApp, server: Server) -> None:
    standing = app.session.toolbox.standing
    tools = {tool.alias: tool for tool in server.tools}
    rows = [
        Row(alias, tool.name + MARKS[standing(alias)], tool.description[:200])
        for alias, tool in tools.items()
    ]
    title = f"{server.name}: {count(len(rows), 'tool')}"
    while choice := await app.dialog(Picker(title, rows, {"enter": "details"}, searchable=True)):
        _, alias = choice
        await app.dialog(ShowText(alias, _details(tools[alias])))


def _details(tool: Listed) -> Content:
    lines = [Content(visible(tool.description) or "It has no description."), Content()]
    for name, parameter in tool.schema["properties"].items():
        kind = parameter.get("type", [])
        traits = [" or ".join(kind) if isinstance(kind, list) else kind]
        if name not in tool.schema.get("required", ()):
            traits.append("optional")
        lines.append(Content.assemble((name, "bold"), "  ", (", ".join(filter(None, traits)), "dim")))
        if description := parameter.get("description"):
            lines.append(Content(f"  {one_line(description)}"))
    return Content("\n").join(lines).rstrip()


def _report(app: EtabliApp, server: Server) -> Content:
    facts = {
        "State": f"{server.state}: {server.problem}" if server.problem else server.status,  # the log follows
        "Server": server.config.target,
        "From": short_path(server.config.source, app.session.root),
    }
    rows = [Content.assemble((f"{label:8}", "dim"), one_line(value), "\n") for label, value in facts.items()]
    return Content.assemble(*rows, "\n", visible(server.log.strip()) or ("Its log is empty.", "dim"))


async def _reconnect(app: EtabliApp, server: Server) -> None:
    async def open_url(url: str) -> None:
        app.notice(f"Sign in to {server.name} at {url}", "info")
        await asyncio.to_thread(open_in_browser, url)

    app.notice(f"Connecting to {server.name}…", "info")
    server.start(open_url)
    await server.settled.wait()
    if server.state == "connected":  # the toolbox tells of a failure
        app.notice(f"MCP server {server.name} {server.status}", "info")
