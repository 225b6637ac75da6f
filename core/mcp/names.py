"""The names under which the model knows MCP tools, and how they are listed to it."""

import bisect
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable

NAME_LIMIT = 128
SERVER_LIMIT = 64
# The budget of the listing.
BYTES_A_NAME = 18
LEAST_BYTES = 3_600
MOST_BYTES = 16_000


def server_prefix(server: str, taken: Iterable[str] = ()) -> str:
    """`mcp__SERVER__`. It holds no other double underscore, so that a rule can tell server from tool."""
    label = re.sub("_{2,}", "_", _plain(server)).strip("_")
    if not label or len(label) > SERVER_LIMIT or f"mcp__{label}__" in taken:
        label = _marked(label, server, SERVER_LIMIT)
    return f"mcp__{label}__"


def tool_aliases(prefix: str, tools: Collection[str]) -> dict[str, str]:
    """For each tool, a name that the API accepts. One too long, clashing or not ASCII gains a checksum."""
    room = NAME_LIMIT - len(prefix)
    uses = Counter(map(_plain, tools))

    def alias(tool: str) -> str:
        plain = _plain(tool)
        fits = 0 < len(plain) <= room and tool.isascii() and (plain == tool or uses[plain] == 1)
        return prefix + (plain if fits else _marked(plain, tool, room))

    return {tool: alias(tool) for tool in tools}


def split_name(name: str) -> tuple[str, str]:
    """The server's prefix, empty for a built-in tool, and the rest."""
    tool = name.split("__", 2)[-1]
    return name.removesuffix(tool), tool


def listing(names: Iterable[str]) -> str:
    """A line for each server. Over the budget, the servers with most tools give up names first."""
    groups: dict[str, list[str]] = {}
    for prefix, tool in map(split_name, names):
        groups.setdefault(prefix, []).append(tool)

    def lines(shown: int) -> str:
        return "\n".join(_line(prefix, tools, shown) for prefix, tools in groups.items())

    total = sum(map(len, groups.values()))
    budget = min(max(BYTES_A_NAME * total, LEAST_BYTES), MOST_BYTES)
    return lines(bisect.bisect(range(1, total + 1), budget, key=lambda shown: len(lines(shown))))


def _line(prefix: str, tools: list[str], shown: int) -> str:
    words = [f"{prefix}*:" if prefix else "built in:", *tools[:shown]]
    if len(tools) > shown:
        words.append(f"(+{len(tools) - shown} more)")
    return " ".join(words)


def _plain(name: str) -> str:
    return re.sub("[^A-Za-z0-9_-]", "_", name)


def _marked(plain: str, original: str, limit: int) -> str:
    mark = f"_{zlib.crc32(original.encode(errors='replace')):08x}"
    return (plain[: limit - len(mark)].strip("_") + mark).lstrip("_")
