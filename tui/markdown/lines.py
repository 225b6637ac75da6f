"""A line of styled text, and the rows it wraps into."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style

from etabli.tui.display.text import visible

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
        room = max(2, width - cells(self.gutter))
        while (end := start + max(1, len(fitting(text[start : start + 3 * room], room)))) < len(text):
            space = text.rfind(" ", start, end + 1)
            if space > start and not text[start:space].isspace():
                end = space + 1
            elif (slash := text.rfind("/", start, end)) > start + room // 3:  # a long path or address
                end = slash + 1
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
        room = column - cells(self.gutter)
        return self.start + len(fitting(self.line.text[self.start : self.end], max(0, room)))

    def draw(self, width: int, base: Style, marks: Iterable[Mark] = ()) -> list[Segment]:
        """Exactly `width` cells."""
        line, gutter = self.line, self.gutter
        ground = base + line.ground
        segments = line.segments
        for start, end, style in marks:
            marked = Segment.apply_style(_slice(segments, start, end), post_style=style)
            segments = [*_slice(segments, 0, start), *marked, *_slice(segments, end, len(line.text))]
        if self.start or self.end < len(line.text):
            segments = _slice(segments, self.start, self.end)
        styled = [Segment(text, ground + style) for text, style, _ in (*gutter, *segments)]
        spare = width - cells(gutter) - cell_len(line.text[self.start : self.end])
        if spare < 0:
            return Segment.adjust_line_length(styled, width, ground)
        return [*styled, Segment(" " * spare, ground)]


def cells(segments: Sequence[Segment]) -> int:
    return sum([cell_len(segment.text) for segment in segments])


def fitting(text: str, width: int) -> str:
    """The start of `text` that fits in `width` cells. No accent or joined emoji is cut from its base."""
    if text.isascii() or width < 1:
        return text[: max(0, width)]
    start = next(iter(chop_cells(text, width)), text)
    return start if cell_len(start) <= width else ""


def shortened(text: str, width: int) -> str:
    """`text`, or its start and an ellipsis, in `width` cells."""
    return text if cell_len(text) <= width else fitting(text[: 3 * width], width - 1) + "…"


def shortened_path(path: str, width: int) -> str:
    """Like `shortened`, but it keeps the end, where the file's name is."""
    return path if cell_len(path) <= width else "…" + fitting(path[::-1], width - 1)[::-1]


def _slice(segments: Iterable[Segment], start: int, end: int) -> list[Segment]:
    sliced, position = [], 0
    for text, style, _ in segments:
        if position >= end:
            break
        if piece := text[max(0, start - position) : end - position]:
            sliced.append(Segment(piece, style))
        position += len(text)
    return sliced
