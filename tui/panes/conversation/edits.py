"""The few lines of an edit that the conversation shows under its call."""

import textwrap
from collections.abc import Iterator

from etabli.core.base import Json, count
from etabli.core.changes.hunks import differences
from etabli.tui.markdown.blocks import Block

SHOWN_LINES = 3  # of what is removed, and of what is added
COMPARED_LINES = 200  # a longer edit is shown from its start


def small_diff(arguments: Json, indent: str) -> Iterator[Block]:
    old = str(arguments.get("old_string", "")).splitlines()
    new = str(arguments.get("new_string", arguments.get("content", ""))).splitlines()
    if old and max(len(old), len(new)) <= COMPARED_LINES:
        spans = differences(old, new)
        old = [line for start, end, _, _ in spans for line in old[start:end]]
        new = [line for _, _, first, last in spans for line in new[first:last]]
    removed, added = ([line[:300] for line in lines[:SHOWN_LINES]] for lines in (old, new))
    dedented = textwrap.dedent("\n".join([*removed, *added])).split("\n")
    for number, line in enumerate(dedented[: len(removed) + len(added)]):
        sign, style = ("−", "error") if number < len(removed) else ("+", "success")
        yield Block(line, f"{indent}{sign} ", style, style, follows=True, clipped=True)
    if more := len(old) + len(new) - len(removed) - len(added):
        yield Block(f"… {count(more, 'more line')}", indent, "muted", follows=True)
