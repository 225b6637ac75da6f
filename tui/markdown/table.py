"""Lays out a Markdown table in the room there is."""

from __future__ import annotations

from itertools import zip_longest

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from tui.markdown.lines import Line, Row
from tui.markdown.palette import Palette

BOLD = Style(bold=True)
_BETWEEN = "  "
_NARROWEST = 10  # if a column had to be squeezed below this, each row becomes a record


def table_lines(rows: list[list[Line]], alignments: list[str], room: int, palette: Palette) -> list[Line]:
    wanted = [max(2, *(cell_len(cell.text) for cell in column)) for column in zip(*rows, strict=True)]
    room -= len(_BETWEEN) * (len(wanted) - 1)
    caps = range(room, _NARROWEST - 1, -1)
    cap = next((cap for cap in caps if sum(min(width, cap) for width in wanted) <= room), None)
    if cap is None:
        return _records(rows, palette)
    widths = [min(width, cap) for width in wanted]
    rule = Segment(_BETWEEN.join("─" * width for width in widths), palette.faint)
    lines = []
    for cells in rows:
        for parts in zip_longest(*(cell.wrap(width) for cell, width in zip(cells, widths, strict=True))):
            segments = []
            for part, width, alignment in zip(parts, widths, alignments, strict=True):
                segments += [*_aligned(part, width, alignment), Segment(_BETWEEN)]
            lines.append(Line(segments[:-1]))
        if cells is rows[0]:
            lines.append(Line([rule]))
    return lines


def _aligned(part: Row | None, width: int, alignment: str) -> list[Segment]:
    if part is None:
        return [Segment(" " * width)]
    spare = max(0, width - cell_len(part.line.text[part.start : part.end]))
    before = {"right": spare, "center": spare // 2}.get(alignment, 0)
    return [Segment(" " * before), *part.draw(width - before, Style.null())]


def _records(rows: list[list[Line]], palette: Palette) -> list[Line]:
    head, *body = rows
    lines = []
    for cells in body:
        for name, cell in zip(head, cells, strict=True):
            lines.append(Line([*name.segments, Segment(": ", palette.muted), *cell.segments]))
        lines.append(Line())
    return lines[:-1] or head
