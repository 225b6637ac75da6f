"""`/mcp`: each server's state, tools and log, and a key to reconnect it."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from textual.content import Content

from core.base import count, short_path
from core.catalog.config import PROJECT_FILE
from core.catalog.server import Server
from core.pages.browser import open_in_browser
from tui.dialogs.picker import Picker, Row
from tui.dialogs.simple import ShowText
from tui.text import one_line, visible

if TYPE_CHECKING:
    from tui.app import EtabliApp

SIGNS = {"starting": "…", "connected": "✓", "needs sign-in": "!", "failed": "✗"}
ACTIONS = {"enter": "tools", "l": "log", "r": "reconnect or sign in"}


async def mcp(app: EtabliApp, argument: str) -> None:
    session = app.session
    session.settings.reload()
    session.toolbox.start()  # a server added to the settings since launch needs no restart
    servers = session.toolbox.catalog.servers
    if not session.policy.trust.granted and (held_back := session.toolbox.project_servers):
        app.notice(
            f"{PROJECT_FILE} has {count(len(held_back), 'server')}, which /trust would start.", "warning"
        )
    while True:
        rows = [Row(name, f"{SIGNS[server.state]} {name}", server.status) for name, server in servers.items()]
        empty = "No server is running. Add one with `etabli mcp add`."
        if not (choice := await app.dialog(Picker("MCP servers", rows, ACTIONS, empty=empty))):
            return None
        key, server = choice[0], servers[choice[1]]
        if key == "r":
            return await _reconnect(app, server)
        if key == "enter" and server.tools:
            await _browse_tools(app, server)
        else:
            await app.dialog(ShowText(server.name, _report(app, server)))


async def _browse_tools(app: EtabliApp, server: Server) -> None:
    toolbox = app.session.toolbox
    tools = {tool.alias: tool for tool in server.tools}

    def mark(alias: str) -> str:
        return (
            " (loaded)"
            if alias in toolbox.state()["loaded"]
            else ""
            if alias in toolbox.deferred
            else " (denied)"
        )

    rows = [Row(alias, tool.name + mark(alias), tool.description[:200]) for alias, tool in tools.items()]
    title = f"{server.name}: {count(len(rows), 'tool')}"
    while choice := await app.dialog(Picker(title, rows, {"enter": "details"}, searchable=True)):
        tool = tools[choice[1]]
        required = tool.schema.get("required", ())
        lines = [
            f"{name}{'' if name in required else ' (optional)'}  {parameter.get('description', '')}"
            for name, parameter in tool.schema["properties"].items()
        ]
        await app.dialog(ShowText(tool.alias, "\n".join([tool.description, "", *lines]).strip()))


def _report(app: EtabliApp, server: Server) -> Content:
    facts = {
        "State": server.status,
        "Server": server.config.target,
        "From": short_path(server.config.source, app.session.root),
    }
    rows = [Content.assemble((f"{label:8}", "dim"), one_line(value), "\n") for label, value in facts.items()]
    return Content.assemble(*rows, "\n", visible(server.log.strip()) or ("Its log is empty.", "dim"))


async def _reconnect(app: EtabliApp, server: Server) -> None:
    async def open_url(url: str) -> None:
        app.notice(f"Sign in to {server.name} at {url}", "info")
        await asyncio.to_thread(open_in_browser, url)

    server.start(open_url)
    await server.settled.wait()
    if server.state == "connected":  # the toolbox tells of a failure
        app.notice(f"MCP server {server.name} {server.status}", "info")
