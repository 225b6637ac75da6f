"""A widget that shows one Markdown document."""

from __future__ import annotations

from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from tui.markdown.lines import Row
from tui.markdown.palette import Palette
from tui.markdown.splitter import Splitter


class MarkdownView(ScrollView, can_focus=True):
    """For a text of a few pages, such as a plan. It is as tall as the text, and scrolls if given less."""

    DEFAULT_CSS = """
    MarkdownView { height: auto; overflow-x: hidden; scrollbar-size: 0 1; scrollbar-gutter: stable; }
    """

    def __init__(self, text: str) -> None:
        super().__init__()
        self._rows: list[Row] = []
        self._width = 0
        self.update(text)

    def update(self, text: str) -> None:
        self._splitter = Splitter()
        self._splitter.feed(text)
        self._width = 0
        self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._lay_out(width)
        return len(self._rows)

    def on_resize(self) -> None:
        self._lay_out(self.scrollable_content_region.width)

    def _lay_out(self, width: int) -> None:
        if width != self._width:
            self._width, self._palette = width, Palette(self)
            self._rows = [
                row for block in self._splitter.blocks for _, row in block.rows(width, self._palette)
            ]
            self.virtual_size = Size(0, len(self._rows))

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        if index >= len(self._rows):
            return Strip.blank(self.size.width, self.rich_style)
        return self._rows[index].draw(self._width, self._palette.plain)
