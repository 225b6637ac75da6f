"""The text area under the prompt: it grows with its text, and has a sign in its gutter."""

import re

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.color import Color
from textual.geometry import Region
from textual.strip import Strip
from textual.widgets import TextArea

from etabli.tui.display.internals import GrowingTextArea, own_bindings
from etabli.tui.display.text import visible
from etabli.tui.prompt.attachments import LABEL

_MARKED = re.compile(rf'{LABEL.pattern}|(?<!\S)@(?:"(?:[^"\\]|\\.)*"|\S+)')
_LEFT_TO_THE_APP = ("ctrl+z", "pageup", "pagedown", "f6", "f7")


class Editor(GrowingTextArea):
    DEFAULT_CSS = """
    Editor, Editor:focus {
        height: 1; border: none; padding: 0; background: transparent; scrollbar-size: 0 0;
        overflow-y: scroll;  /* a bar that comes and goes crashes Textual in the middle of an undo */
    }
    """

    BINDINGS = [  # Textual knows the first two only as a terminal without the Kitty protocol sends them
        Binding("alt+b,alt+left", "cursor_word_left", show=False),
        Binding("alt+f,alt+right", "cursor_word_right", show=False),
        Binding("alt+d", "delete_word_right", show=False),
    ]

    _base: Style | None = None  # worked out from the stylesheet

    def __init__(self) -> None:
        super().__init__(highlight_cursor_line=False)
        self.cursor_blink = self.match_cursor_bracket = self.auto_links = False
        self.disable_messages(self.Changed, self.SelectionChanged)  # nobody listens, and each key sends both
        for key in _LEFT_TO_THE_APP:
            del own_bindings(self).key_to_bindings[key]

    def sign(self) -> tuple[str, str, str]:
        """The gutter's character, its colour's name, and a hint for the end of the first row."""
        raise NotImplementedError

    @property
    def gutter_width(self) -> int:
        return 3

    def on_resize(self) -> None:
        self.call_after_refresh(self.scroll_cursor_visible)

    async def on_key(self, event: events.Key) -> None:
        """Textual runs bindings after later keys have been inserted, which garbles fast typing."""
        if event.is_printable and not event.key.startswith("alt+"):
            return
        active = self.screen.active_bindings.get(event.key)
        if active and active.node is self and await self.app.run_action(active.binding.action, self):
            event.stop()
            event.prevent_default()

    def get_line(self, line_index: int) -> Text:
        line = self.document.get_line(line_index)
        if visible(line) != line:  # one sign for one character, so that the cursor stays true
            line = "".join(c if visible(f"é{c}") == f"é{c}" else "�" for c in line)
        text = Text(line, end="", no_wrap=True)
        for marked in _MARKED.finditer(line):
            text.stylize(self._ink("primary"), *marked.span())
        return text

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._base = None

    def colours_changed(self) -> None:
        self._base = None

    def render_lines(self, crop: Region) -> list[Strip]:
        """The text area would work its colours out from the stylesheet again for every key."""
        if self._base is None:
            self._base = self.rich_style
            return super().render_lines(crop)
        return super(TextArea, self).render_lines(crop)

    def render_line(self, y: int) -> Strip:
        width, base = self.size.width - self.gutter_width, self._base or self.rich_style
        row = super().render_line(y).adjust_cell_length(width, base)
        if y + self.scroll_offset.y:
            return Strip([Segment("   ", base), *row])
        sign, colour, hint = self.sign()
        typed = cell_len(row.text.rstrip())
        if hint and typed + len(hint) + 4 < width:
            start = width - len(hint) - 1 if typed else 0
            cursor = [
                Segment(hint[0], under.style) for under in row.crop(0, 1) if self.has_focus and not typed
            ]
            rest = Segment(hint[len(cursor) :].ljust(width - start - len(cursor)), base + Style(dim=True))
            row = Strip([*row.crop(0, start), *cursor, rest])
        return Strip([Segment(f" {sign} ", base + self._ink(colour) + Style(bold=True)), *row])

    def _ink(self, name: str) -> Style:
        return Style(color=Color.parse(self.app.theme_variables[name]).rich_color)
