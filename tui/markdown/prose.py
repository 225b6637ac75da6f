"""A block of Markdown."""

from dataclasses import dataclass, field

from etabli.tui.markdown.blocks import Block
from etabli.tui.markdown.lines import Line
from etabli.tui.markdown.palette import Palette
lazy from etabli.tui.markdown.render import render


@dataclass(frozen=True)
class Prose(Block):
    table_head: str = field(default="", kw_only=True)  # of the table that this block continues

    def lines(self, width: int, palette: Palette) -> list[Line]:
        return render(self.table_head + self.text, self.gutter, width, palette)
