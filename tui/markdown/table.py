"""Lays out a Markdown table in the room there is."""

from itertools import zip_longest

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from etabli.tui.markdown.lines import Line, Row
from etabli.tui.markdown.palette import Palette

BOLD = Style(bold=True)
_BETWEEN = "  "
_NARROWEST = 10  # if a column had to be squeezed below this, each row becomes a record

Cell = list[Line]


def table_lines(rows: list[list[Cell]], alignments: list[str], room: int, palette: Palette) -> list[Line]:
    columns = zip(*rows, strict=True)
    wanted = [max(2, *(cell_len(line.text) for cell in column for line in cell)) for column in columns]
    room -= len(_BETWEEN) * (len(wanted) - 1)
    caps = range(room, _NARROWEST - 1, -1)
    cap = next((cap for cap in caps if sum(min(width, cap) for width in wanted) <= room), None)
    if cap is None:
        return _records(rows, palette)
    widths = [min(width, cap) for width in wanted]
    head, *body = [_row_lines(cells, widths, alignments) for cells in rows]
    lines = [*head, Line([Segment(_BETWEEN.join("─" * width for width in widths), palette.faint)])]
    wraps = any(len(row) > 1 for row in body)  # then only a blank line shows where a row ends
    for row in body:
        lines += [Line(), *row] if wraps and row is not body[0] else row
    return lines


def _row_lines(cells: list[Cell], widths: list[int], alignments: list[str]) -> list[Line]:
    wrapped = [
        [part for line in cell for part in line.wrap(width)]
        for cell, width in zip(cells, widths, strict=True)
    ]
    lines = []
    for parts in zip_longest(*wrapped):
        segments = []
        for part, width, alignment in zip(parts, widths, alignments, strict=True):
            segments += [*_aligned(part, width, alignment), Segment(_BETWEEN)]
        lines.append(Line(segments[:-1]))
    return lines


def _aligned(part: Row | None, width: int, alignment: str) -> list[Segment]:
    if part is None:
        return [Segment(" " * width)]
    spare = max(0, width - cell_len(part.line.text[part.start : part.end]))
    before = {"right": spare, "center": spare // 2}.get(alignment, 0)
    return [Segment(" " * before), *part.draw(width - before, Style.null())]


def _records(rows: list[list[Cell]], palette: Palette) -> list[Line]:
    head, *body = rows
    names = [Line([segment for line in cell for segment in line.segments]) for cell in head]
    lines = []
    for cells in body:
        for name, (first, *rest) in zip(names, cells, strict=True):
            lines += [Line([*name.segments, Segment(": ", palette.muted), *first.segments]), *rest]
        lines.append(Line())
    return lines[:-1] or names
