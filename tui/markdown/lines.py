"""A line of styled text, and the rows it wraps into."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from tui.text import visible

Mark = tuple[int, int, Style]  # a style laid over some characters of a line


def shown(text: str) -> str:
    """One line of untrusted text, as it is drawn."""
    return text if text.isascii() and text.isprintable() else visible(text.removesuffix("\r")).expandtabs(4)


class Line:
    """Gutters and wrapping belong to the drawing: `copy` gives the text as it was written."""

    __slots__ = ("ending", "ground", "gutter", "hanging", "segments", "source", "text")

    def __init__(
        self,
        segments: Sequence[Segment] = (),
        gutter: Sequence[Segment] = (),
        *,
        source: str | None = None,
        ground: Style | None = None,
    ) -> None:
        self.segments = segments
        self.text = "".join([segment.text for segment in segments])
        self.source = self.text if source is None else source
        self.gutter = gutter  # before the first row
        self.hanging: Sequence[Segment] | None = None  # before the other rows; blanks by default
        self.ground = ground
        self.ending = "\n"  # empty if the line goes on in the next block

    def copy(self, start: int, end: int) -> str:
        """The source of the drawn characters from `start` to `end`."""

        def in_source(offset: int) -> int:
            return bisect_left(range(len(self.source)), offset, key=lambda n: len(shown(self.source[:n])))

        if start == 0 and end >= len(self.text):
            return self.source
        return self.source[in_source(start) : in_source(end)]

    def wrap(self, width: int) -> Iterator[Row]:
        text, start = self.text, 0
        room = max(2, width - Segment.get_line_length(list(self.gutter)))
        while (end := start + len(fitting(text[start : start + room], room))) < len(text):
            space = text.rfind(" ", start, end + 1)
            if space > start and not text[start:space].isspace():
                end = space + 1
            if end == len(text):
                break
            yield Row(self, start, end)
            start = end
        yield Row(self, start, len(text))


class Row(NamedTuple):
    line: Line
    start: int
    end: int

    @property
    def gutter(self) -> Sequence[Segment]:
        line = self.line
        if self.start == 0:
            return line.gutter
        return line.hanging or [Segment(" " * segment.cell_length) for segment in line.gutter]

    def offset_at(self, column: int) -> int:
        """The character of the line that is drawn in this column."""
        room = column - Segment.get_line_length(list(self.gutter))
        return self.start + len(fitting(self.line.text[self.start : self.end], max(0, room)))

    def draw(self, width: int, base: Style, marks: Iterable[Mark] = ()) -> Strip:
        line = self.line
        ground = base + line.ground
        segments = line.segments
        for start, end, style in marks:
            marked = Segment.apply_style(_slice(segments, start, end), post_style=style)
            segments = [*_slice(segments, 0, start), *marked, *_slice(segments, end, len(line.text))]
        if self.start or self.end < len(line.text):
            segments = _slice(segments, self.start, self.end)
        styled = [Segment(text, ground + style) for text, style, _ in (*self.gutter, *segments)]
        return Strip(styled).adjust_cell_length(width, ground)


def fitting(text: str, width: int) -> str:
    """The start of `text` that fits in `width` cells."""
    if text.isascii():
        return text[:width]
    while (excess := cell_len(text) - width) > 0:
        text = text[: -((excess + 1) // 2)]
    return text


def shortened(text: str, width: int) -> str:
    """`text`, or its start and an ellipsis, in `width` cells."""
    return text if cell_len(text) <= width else fitting(text[:width], max(0, width - 1)) + "…"


def _slice(segments: Iterable[Segment], start: int, end: int) -> list[Segment]:
    sliced, position = [], 0
    for text, style, _ in segments:
        if position >= end:
            break
        if piece := text[max(0, start - position) : end - position]:
            sliced.append(Segment(piece, style))
        position += len(text)
    return sliced
