"""The list of suggestions that floats above the prompt."""

from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.content import Content
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from etabli.tui.display.text import one_line
from etabli.tui.markdown.lines import shortened
from etabli.tui.markdown.palette import Palette

ROWS = 8


class Suggestion(NamedTuple):
    text: str  # what accepting it inserts
    label: str
    detail: str = ""


class Menu(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = """
    Menu {
        layer: menu; overlay: screen; position: absolute; display: none;
        background: $surface; border: round $primary; border-subtitle-color: $text-muted;
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self.suggestions: list[Suggestion] = []
        self._index = self._first = 0
        self._empty = ""

    @property
    def chosen(self) -> str | None:
        return self.suggestions[self._index].text if self.suggestions else None

    def offer(
        self, title: str, suggestions: list[Suggestion], above: Region, empty: str = "No match"
    ) -> None:
        if suggestions != self.suggestions or not self.display:  # a fresh listing keeps the user's choice
            self._index = self._first = 0
        self.suggestions, self._empty = suggestions, empty
        self.border_title = Content(title)
        self._show_keys()
        self.place(above)
        self.display = True
        self.refresh()

    def place(self, above: Region) -> None:
        height = max(1, min(len(self.suggestions), ROWS, above.y - 2)) + 2
        self.styles.width, self.styles.height = min(above.width, 100), height
        self.styles.offset = (above.x, above.y - height)

    def move(self, step: int) -> None:
        if self.suggestions:
            self._index = (self._index + step) % len(self.suggestions)
            self._first = min(self._index, max(self._first, self._index - self.size.height + 1))
            self._show_keys()
            self.refresh()

    def _show_keys(self) -> None:
        position = f"{self._index + 1} of {len(self.suggestions)} · " if len(self.suggestions) > ROWS else ""
        keys = "↑↓ choose · enter take · " if self.suggestions else ""
        self.border_subtitle = Content(f"{position}{keys}esc close")

    def render_lines(self, crop: Region) -> list[Strip]:
        self._palette = Palette(self)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        palette, width, index = self._palette, self.size.width, self._first + y
        if index >= len(self.suggestions):
            return Strip([Segment(f"  {self._empty}" if y == 0 else "", palette.plain + palette.muted)])
        _, label, detail = self.suggestions[index]
        chosen = index == self._index
        base = palette.plain + (palette.selected if chosen else None)
        label = shortened(one_line(label[:width]), width - 3)
        widest = min(width // 3, max(cell_len(other.label[:width]) for other in self.suggestions))
        label = set_cell_size(label, max(widest, cell_len(label)))
        segments = [
            Segment(f"{'›' if chosen else ' '} {label}  ", base + Style(bold=chosen)),
            Segment(shortened(one_line(detail[:width]), width - cell_len(label) - 5), base + palette.muted),
        ]
        return Strip(segments).adjust_cell_length(width, base)
