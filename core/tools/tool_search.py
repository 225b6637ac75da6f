"""ToolSearch: loads deferred tools."""

from etabli.core.base import count
from etabli.core.mcp.names import split_name
from etabli.core.tools.base import Call, Result, Tool, ToolContext, parameter, parameters
from etabli.core.tools.mcp import McpTool
from etabli.core.tools.toolbox import CallTool, Toolbox, as_text

MOST_RESULTS = 50


class ToolSearch(Tool):
    name = "ToolSearch"
    description = (
        "Load deferred tools, which are listed by name only and cannot be called until loaded. "
        "Load all that the task needs in one search."
    )
    schema = parameters(
        "query",
        query=parameter("string", "Keywords, or select:A,B,C for exact names"),
    )
    unlisted = {"max_results": parameter("integer", minimum=1)}
    concurrent = True
    automatic = False

    def __init__(self, context: ToolContext, toolbox: Toolbox) -> None:
        super().__init__(context)
        self._toolbox = toolbox

    async def run(self, call: Call) -> Result:
        query = call.arguments["query"].strip()
        if query.lower().startswith("select:"):
            names, notes = await self._select(query[len("select:") :].replace(",", " ").split())
        elif query in self._toolbox.fixed:
            names, notes = await self._select([query])
        else:
            if self.context.project.servers.starting() and query.lower() not in self._spellings():
                await self.context.project.servers.settled()
            limit = min(int(call.arguments.get("max_results", 5)), MOST_RESULTS)
            names = await self._toolbox.search(query, limit)
            notes = [] if names else ["No deferred tool matches. Try other words, or select: a listed name."]
        if starting := [server.name for server in self.context.project.servers.starting()]:
            notes.append(f"Not searched, since still starting: {', '.join(starting)}.")
        note = "\n".join(notes)
        if not names:
            return Result(note or "Name the tools after select:.", "nothing loaded")
        definitions = self._toolbox.load(names)
        summary = f"loaded {count(len(definitions), 'tool')}"
        if self._toolbox.native:
            references = [{"type": "tool_reference", "tool_name": each["name"]} for each in definitions]
            self.context.reminders.add(note)  # a result with references may hold nothing else
            return Result(references, summary)
        heading = (
            f"Loaded: {', '.join(each['name'] for each in definitions)}. Call them through {CallTool.name}."
        )
        return Result(f"{heading}\n{as_text(definitions)}\n{note}".strip(), summary)

    async def _select(self, wanted: list[str]) -> tuple[list[str], list[str]]:
        """The full names of those wanted, and a note for each that cannot be loaded."""
        for name in wanted:
            if name not in self._toolbox.deferred and name not in self._toolbox.fixed:
                await self.context.project.servers.settled(split_name(name)[0])
        spellings = self._spellings() if set(wanted) - self._toolbox.deferred.keys() else {}
        names = []
        notes = []
        for name in wanted:
            if name in self._toolbox.deferred:
                names.append(name)
            elif name in self._toolbox.fixed:
                notes.append(f"{name} needs no loading: call it directly.")
            elif name.lower() in spellings:
                names += spellings[name.lower()][:MOST_RESULTS]
            else:
                notes.append(self._toolbox.why_missing(name))
        return names, notes

    def _spellings(self) -> dict[str, list[str]]:
        """The full names that each way of naming tools stands for, in lower case."""
        spellings: dict[str, list[str]] = {}
        for name, tool in self._toolbox.deferred.items():
            ways = [name, *tool.other_names] if isinstance(tool, McpTool) else [name]
            for spelling in set(map(str.lower, ways)):
                spellings.setdefault(spelling, []).append(name)
        return spellings
