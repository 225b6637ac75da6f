"""A widget that shows one Markdown document."""

from textual.geometry import Size
from textual.strip import Strip
from textual.widget import Widget

from etabli.tui.markdown.lines import Row
from etabli.tui.markdown.palette import Palette
from etabli.tui.markdown.splitter import Splitter


class MarkdownView(Widget):
    """For a text of a few pages, such as a plan. It is as tall as the text, and does not scroll."""

    DEFAULT_CSS = "MarkdownView { height: auto; }"
    ALLOW_SELECT = False

    def __init__(self, text: str) -> None:
        super().__init__()
        self._rows: list[Row] = []
        self.update(text)

    def update(self, text: str) -> None:
        self._splitter, self._width = Splitter(), -1
        self._splitter.feed(text)
        self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._rows_at(width))

    def render_line(self, y: int) -> Strip:
        rows = self._rows_at(self.size.width)
        return Strip(rows[y].draw(self._width, self._palette.plain) if y < len(rows) else [])

    def _rows_at(self, width: int) -> list[Row]:
        if width != self._width:
            self._width, self._palette = width, Palette(self)
            self._rows = [
                row for block in self._splitter.blocks for _, row in block.rows(width, self._palette)
            ]
        return self._rows
