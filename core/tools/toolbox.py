"""Every tool of a session: the fixed ones, and the deferred ones, known by name until they are loaded."""

import asyncio
import contextlib
import json
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from typing import Literal

from etabli.core.base import EtabliError, Json
from etabli.core.mcp.names import listing, split_name
from etabli.core.mcp.server import Server
from etabli.core.tools.base import Tool, ToolContext, parameter, parameters
from etabli.core.tools.mcp import McpTool
lazy from etabli.core.mcp.index import SearchIndex

MOST_DEFERRED = 10_000  # the API's limit
REMINDER_LIMIT = 30_000
INSTRUCTIONS_LIMIT = 2_000
FORMER_NAMES = {"Task": "Agent", "KillBash": "KillShell"}  # that models still use
IDLE_SECONDS = 0.2  # by then a request is on its way, and the index is built in the model's time


class Toolbox:
    """Loading never changes `definitions()`, since that would void the cache and the thinking signatures."""

    def __init__(self, context: ToolContext, builtins: Sequence[Tool], native: bool) -> None:
        deferral = context.settings.get("deferral", "auto")
        if deferral not in ("auto", "native", "text"):
            raise EtabliError(f'The setting "deferral" must be "auto", "native" or "text", not {deferral!r}')
        self._starts_native = native if deferral == "auto" else deferral == "native"
        self._servers = context.project.servers
        self._context = context
        self.builtins = list(builtins)
        self._chosen = chosen = context.project.options.tools
        self._shown = [
            tool
            for tool in builtins
            if not context.policy.hides(tool.name) and (chosen is None or tool.name in chosen)
        ]
        self.fixed = {tool.name: tool for tool in self._shown if not tool.deferred}
        self._by_server: dict[str, list[Tool]] = {"": [tool for tool in self._shown if tool.deferred]}
        self.deferred = {tool.name: tool for tool in self._by_server[""]}  # replaced at each change
        self._index: tuple[dict[str, Tool], Future[SearchIndex]] | None = None
        self._added: list[Tool] = []
        self._declared: list[Json] | None = None
        self._reminder_due = True
        self._state: Json = {}
        self.restore({})

    @property
    def native(self) -> bool:
        """Whether the API itself defers. A resumed conversation keeps the way it began with."""
        return bool(self._state["native"])

    def add(self, tool: Tool) -> None:
        self._added.append(tool)
        self.fixed[tool.name] = tool

    def follow_servers(self) -> None:
        """Offer the tools of the project's MCP servers, from now until `close`."""
        self._context.project.server_listeners.append(self._server_changed)
        for server in self._servers.servers.values():
            self._server_changed(server)

    def close(self) -> None:
        self._context.project.server_listeners.remove(self._server_changed)
        for tool in self.builtins:
            tool.close()

    def definitions(self) -> list[Json]:
        """What a conversation that begins now is sent."""
        if self._chosen is None:
            sent = [
                tool for tool in self._shown if not tool.deferred or tool.is_likely_needed()
            ] + self._added
        else:  # without servers nothing is deferred, so nothing needs loading
            loaders = () if self._servers.servers else ("ToolSearch", CallTool.name)
            sent = self._shown + [tool for tool in self._added if tool.name not in loaders]
        return list(map(definition, sent))

    def follow(self, sent: list[Json]) -> None:
        """Defer the built-in tools that this conversation was not given when it began."""
        names = {each["name"] for each in sent}
        self.fixed = {tool.name: tool for tool in self._shown if tool.name in names}
        self.fixed |= {tool.name: tool for tool in self._added}
        deferred = [tool for tool in self._shown if tool.name not in names]
        if deferred != self._by_server[""]:
            self._offer("", deferred)

    def deferred_definitions(self) -> list[Json]:
        """A loaded tool keeps the definition it was loaded with: the history that refers to it is signed."""
        if self.native and self._declared is None:
            loaded = self._state["loaded"]
            others = [definition(tool) for name, tool in self.deferred.items() if name not in loaded]
            chosen = [*loaded.values(), *others][:MOST_DEFERRED]
            self._declared = [
                each | {"defer_loading": True} for each in sorted(chosen, key=lambda each: each["name"])
            ]
        return self._declared or []

    def standing(self, name: str) -> Literal["loaded", "deferred", "denied"]:
        if name not in self.deferred:
            return "denied"
        return "loaded" if name in self._state["loaded"] else "deferred"

    def unloaded_definitions(self) -> list[Json]:
        """What deferral is keeping out of the window."""
        return [definition(tool) for name, tool in self.deferred.items() if name not in self._state["loaded"]]

    async def search(self, query: str, limit: int) -> list[str]:
        index = await asyncio.shield(asyncio.wrap_future(self._indexing()))
        return [name for name in index.search(query, limit) if name in self.deferred]

    def load(self, names: Sequence[str]) -> list[Json]:
        """Make these tools callable, and return their definitions."""
        current = {name: definition(self.deferred[name]) for name in names}
        loaded = self._state["loaded"]
        kept = loaded if self.native else {}  # there, the first definition stays: see `deferred_definitions`
        self._update(loaded=loaded | current | kept)
        return list(current.values())

    async def resolve(self, name: str, arguments: Json) -> tuple[Tool, Json]:
        """The tool that a call is really for, and that tool's own arguments."""
        if name == CallTool.name:
            name, arguments = _unwrapped(arguments)
        if name not in self.fixed:
            spelled = FORMER_NAMES.get(name, name).replace("_", "").lower()
            name = next((each for each in self.fixed if each.lower() == spelled), name)
        if tool := self.fixed.get(name):
            return tool, arguments
        prefix = split_name(name)[0]
        if prefix and name not in self.deferred:
            await self._servers.settled(prefix)
        if name not in self.deferred:
            # A search for a built-in tool of another agent would be a second wasted turn.
            advice = (
                "ToolSearch finds the tools that exist" if prefix else f"You have: {', '.join(self.fixed)}"
            )
            raise EtabliError(f"{self.why_missing(name)} {advice}.")
        # Models know the built-in tools by heart, and a wrong guess at the input is refused anyway.
        if prefix and name not in self._state["loaded"]:
            raise EtabliError(f'{name} is not loaded. Call ToolSearch with the query "select:{name}" first.')
        return self.deferred[name], arguments

    def why_missing(self, name: str) -> str:
        for server in self._servers.servers.values():
            if name.startswith(server.prefix) and server.state != "connected":
                return str(server.unavailable())
        return f"There is no tool named {name}."

    def reminder(self) -> str:
        """What the model has not yet been told about deferred tools."""
        if not self._reminder_due:
            return ""
        if self._servers.servers and not self._servers.starting():
            asyncio.get_running_loop().call_later(IDLE_SECONDS, self._indexing)
        state = self._state
        listings, announced = self._listing_changes()
        remarks = self._remarks()
        reminder = [self._still_loaded()] if state["forgotten"] else []
        self._update(announced=announced, remarks=remarks, forgotten=False)
        self._reminder_due = False
        return "\n".join([*listings, *reminder, *(each for each in remarks if each not in state["remarks"])])

    def state(self) -> Json:
        return self._state

    def restore(self, state: Json) -> None:
        blank = {"loaded": {}, "announced": [], "remarks": [], "forgotten": False}
        self._state = {"native": self._starts_native} | blank | state
        self._declared = None
        self._reminder_due = True

    def compacted(self) -> None:
        self._update(announced=[], remarks=[], forgotten=bool(self._state["loaded"]))

    def _indexing(self) -> Future[SearchIndex]:
        if self._index is None or self._index[0] is not self.deferred:
            self._index = self.deferred, Future()
            # A daemon, so that the exit never waits for an index that nobody needs.
            threading.Thread(target=_build_index, args=self._index, name="tool index", daemon=True).start()
        return self._index[1]

    def _update(self, **fields: object) -> None:
        if (state := self._state | fields) != self._state:
            self.restore(state)

    def _listing_changes(self) -> tuple[list[str], list[str]]:
        """What to say of the tools that came and went, and the names that the model then knows."""
        starting = {server.prefix for server in self._servers.starting()}
        known = dict.fromkeys(self._state["announced"])
        new = [name for name in self.deferred if name not in known]
        gone = {name for name in known if name not in self.deferred and split_name(name)[0] not in starting}
        headed = {
            "Deferred tools; load them with ToolSearch (* stands for each name)": new,
            "No longer available": sorted(gone),
        }
        listings = [f"{heading}:\n{listing(names)}" for heading, names in headed.items() if names]
        return listings, [name for name in known if name not in gone] + new

    def _remarks(self) -> list[str]:
        """Facts that hold now. Each is told once, for as long as it holds."""
        loaded = self._state["loaded"]
        in_use = {split_name(name)[0] for name in loaded}
        on_servers = (_remark(server, server.prefix in in_use) for server in self._servers.servers.values())
        return [remark for remark in (*map(self._change, loaded), *on_servers) if remark]

    def _still_loaded(self) -> str:
        """After a compaction: the loaded tools' names, with as many of the latest definitions as fit."""
        loaded = self._state["loaded"]
        lines = as_text(reversed(loaded.values()))[:REMINDER_LIMIT] + "\n"
        if len(lines) > REMINDER_LIMIT:
            lines = lines[: lines.rfind("\n", 0, -1) + 1] + "ToolSearch shows the other definitions again."
        return f"Still loaded and callable: {', '.join(loaded)}\n{lines}".strip()

    def _change(self, name: str) -> str:
        loaded = self._state["loaded"][name]
        current = definition(self.deferred[name]) if name in self.deferred else loaded
        return "" if current == loaded else f"A loaded tool has changed, and is now: {as_text([current])}"

    def _server_changed(self, server: Server) -> None:
        self._reminder_due = True
        if server.state == "connected":
            tools = (McpTool(self._context, server, listed) for listed in server.tools)
            self._offer(server.prefix, [tool for tool in tools if not self._context.policy.hides(tool.name)])

    def _offer(self, prefix: str, deferred: list[Tool]) -> None:
        self._by_server[prefix] = deferred
        self.deferred = {tool.name: tool for _, tools in sorted(self._by_server.items()) for tool in tools}
        self._declared = None
        self._reminder_due = True


class CallTool(Tool):
    """Never runs: the toolbox swaps it for the tool it names, so that rules and hooks see that one."""

    name = "CallTool"
    automatic = False
    description = "Call a tool that ToolSearch has loaded."
    schema = parameters(
        "name", name=parameter("string", "Its full name"), arguments=parameter("object", "Its input")
    )


def as_text(definitions: Iterable[Json]) -> str:
    return "\n".join(json.dumps(each, ensure_ascii=False, separators=(",", ":")) for each in definitions)


def definition(tool: Tool) -> Json:
    return {"name": tool.name, "description": tool.description, "input_schema": tool.schema}


def _build_index(tools: dict[str, Tool], built: Future[SearchIndex]) -> None:
    try:
        built.set_result(SearchIndex([definition(tool) for tool in tools.values()]))
    except Exception as error:
        built.set_exception(error)


def _unwrapped(arguments: Json) -> tuple[str, Json]:
    name = arguments.get("name")
    inner = arguments.get("arguments", {})
    if isinstance(inner, str):  # smaller models often encode it twice
        with contextlib.suppress(ValueError):
            inner = json.loads(inner)
    misplaced = arguments.keys() - {"name", "arguments"}  # the tool must not run without them
    if not isinstance(name, str) or name == CallTool.name or not isinstance(inner, dict) or misplaced:
        raise EtabliError(f'{CallTool.name} takes only "name", a loaded tool, and "arguments", an object.')
    return name, inner


def _remark(server: Server, in_use: bool) -> str:
    """A server's own instructions cost context too, so they wait until one of its tools is loaded."""
    if server.state == "starting":
        return f"MCP server {server.name} is starting; ToolSearch waits for it."
    if server.state != "connected":
        return f"MCP server {server.name} is not connected ({server.state})."
    if in_use and server.instructions:
        return f"MCP server {server.name} says of its tools: {server.instructions[:INSTRUCTIONS_LIMIT]}"
    return ""
