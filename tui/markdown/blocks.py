"""Blocks: pieces of text small enough to lay out within a frame.

A block is an immutable value, so whatever is computed from it can be cached under the block itself.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from rich.segment import Segment
from rich.style import Style

from etabli.tui.display.highlight import highlight
from etabli.tui.markdown.lines import Line, Row, shortened, shown
from etabli.tui.markdown.palette import Palette

BLOCK_SIZE = 4_000  # characters at most


@dataclass(frozen=True)
class Block:
    """Plain text. Its last line goes on in the next block if `cut` is set."""

    text: str
    gutter: str = ""
    style: str = ""  # this and the next two name styles of the palette
    gutter_style: str = ""
    ground: str = ""
    gap: bool = False  # a blank line comes first
    follows: bool = False  # it is one thing with the block before, for the cursor and for copying
    cut: bool = False
    clipped: bool = False  # long lines end in an ellipsis instead of wrapping

    @property
    def words(self) -> str:
        """What a search looks through."""
        return self.text

    def rows(self, width: int, palette: Palette) -> list[tuple[int, Row]]:
        """Each row, with the number of its line."""
        lines = self.lines(width, palette)
        if self.cut and lines:
            lines[-1].ending = ""
        if self.gap:
            lines.insert(0, Line())
        return [(number, row) for number, line in enumerate(lines) for row in line.wrap(width)]

    def lines(self, width: int, palette: Palette) -> list[Line]:
        sources = self.text.split("\n")
        texts = [shown(source) for source in sources]
        if self.clipped:
            texts = [shortened(text, width - len(self.gutter)) for text in texts]
        gutter = [Segment(self.gutter, _style(palette, self.gutter_style))] if self.gutter else []
        blank = [Segment(" " * len(self.gutter))] if self.gutter else []
        ground = _style(palette, self.ground)
        return [
            Line(segments, blank if number else gutter, source=sources[number], ground=ground)
            for number, segments in enumerate(self.colour(texts, palette))
        ]

    def colour(self, texts: list[str], palette: Palette) -> list[list[Segment]]:
        return [[Segment(text, _style(palette, self.style))] if text else [] for text in texts]


@dataclass(frozen=True)
class Code(Block):
    language: str = field(default="", kw_only=True)

    def lines(self, width: int, palette: Palette) -> list[Line]:
        """A wrapped row is marked, or it would pass for a line of the program."""
        indent = len(self.gutter)
        mark = "↪ ".rjust(indent) if indent > 1 else "↪"
        lines = super().lines(width, palette)
        for line in lines:
            line.hanging = [Segment(mark, palette.muted)]
        return lines

    def colour(self, texts: list[str], palette: Palette) -> list[list[Segment]]:
        language = self.language if palette.can_colour(self.language) else ""
        return highlight("\n".join(texts), language, palette.dark)


def plain_blocks(first: Block) -> Iterator[Block]:
    """A block of any length, as blocks of the allowed size."""
    text, start = first.text, 0
    while len(text) - start > BLOCK_SIZE:
        newline = text.rfind("\n", start, start + BLOCK_SIZE)
        end = newline if newline >= 0 else cut_point(text, start)
        yield replace(first, text=text[start:end], cut=newline < 0)
        first = replace(first, gutter=" " * len(first.gutter), gap=False, follows=True)
        start = end + (newline >= 0)
    yield replace(first, text=text[start:]) if start else first


def cut_point(text: str, start: int) -> int:
    """Where to cut a line that is longer than a block: after a space, if one is near."""
    return text.rfind(" ", start + BLOCK_SIZE - 100, start + BLOCK_SIZE) + 1 or start + BLOCK_SIZE


def _style(palette: Palette, name: str) -> Style | None:
    return palette.named(name) if name else None
