"""/mcp: each server's state, tools and log, and a key to reconnect it."""

import asyncio
from collections.abc import Iterator

from etabli.core.base import count, short_path
from etabli.core.mcp.config import PROJECT_FILE
from etabli.core.mcp.server import ListedTool, Server
from etabli.core.pages.browser import open_in_browser
from etabli.core.protocol.events import Notice
from etabli.core.protocol.forms import Pick, PickerRow, Styled
from etabli.core.session.commands.asking import ask_live, show_text
from etabli.core.session.session import Session

SIGNS = {"starting": "…", "connected": "✓", "needs sign-in": "!", "failed": "✗"}
MARKS = {"loaded": " (loaded)", "denied": " (denied)", "deferred": ""}
ACTIONS = {"enter": "tools", "l": "log", "r": "reconnect or sign in"}


async def mcp(session: Session, argument: str) -> None:
    trusted = session.policy.trust.granted
    session.settings.reload()
    session.project.start_servers(trusted)  # a server added to the settings since launch needs no restart
    servers = session.project.servers.servers
    empty = "No server is configured. Add one with `etabli mcp add` or `etabli mcp import`."
    if not trusted and (held_back := session.project.own_servers):
        empty = f"{PROJECT_FILE} has {count(len(held_back), 'server')}, which /trust would start."
        if servers:
            session.show(Notice(empty, "warning"))

    def server_list() -> Pick:
        rows = (PickerRow(name, f"{SIGNS[each.state]} {name}", each.status) for name, each in servers.items())
        return Pick("MCP servers", tuple(rows), ACTIONS, empty=empty)

    while picked := await ask_live(session, server_list):
        key, name = picked
        server = servers[name]
        if key == "r":
            await _reconnect(session, server)
            return
        if key == "enter" and server.tools:
            await _browse_tools(session, server)
        else:
            await show_text(session, server.name, *_report(session, server))


async def _browse_tools(session: Session, server: Server) -> None:
    tools = {tool.alias: tool for tool in server.tools}
    rows = tuple(
        PickerRow(alias, tool.name + MARKS[session.toolbox.standing(alias)], tool.description[:200])
        for alias, tool in tools.items()
    )
    title = f"{server.name}: {count(len(rows), 'tool')}"
    while picked := await session.client.ask(Pick(title, rows, {"enter": "details"}, searchable=True)):
        await show_text(session, picked[1], *_details(tools[picked[1]]))


def _details(tool: ListedTool) -> Iterator[str | Styled]:
    yield f"{tool.description or 'It has no description.'}\n"
    for name, parameter in tool.schema["properties"].items():
        kind = parameter.get("type", [])
        traits = [" or ".join(kind) if isinstance(kind, list) else kind]
        if name not in tool.schema.get("required", ()):
            traits.append("optional")
        yield from (Styled(f"\n{name}  ", "bold"), Styled(", ".join(filter(None, traits)), "muted"))
        if description := parameter.get("description"):
            yield f"\n  {' '.join(description.split())}"


def _report(session: Session, server: Server) -> Iterator[str | Styled]:
    facts = {
        "State": f"{server.state}: {server.problem}" if server.problem else server.status,  # the log follows
        "Server": server.config.target,
        "From": short_path(server.config.source, session.root),
    }
    for label, value in facts.items():
        yield from (Styled(f"{label:8}", "muted"), f"{value}\n")
    yield from ("\n", server.log.strip() or Styled("Its log is empty.", "muted"))


async def _reconnect(session: Session, server: Server) -> None:
    async def open_url(url: str) -> None:
        session.show(Notice(f"Sign in to {server.name} at {url}"))
        await asyncio.to_thread(open_in_browser, url)

    session.show(Notice(f"Connecting to {server.name}…"))
    server.start(open_url)
    await server.settled.wait()
    if server.state == "connected":  # the project reports a failure
        session.show(Notice(f"MCP server {server.name} {server.status}"))
