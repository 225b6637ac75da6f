"""What the mouse does in the conversation: it scrolls, drags the scrollbar, selects and clicks."""

from collections.abc import Sequence

from textual import events

from etabli.tui.markdown.lines import Mark
from etabli.tui.panes.conversation.entries import TranscriptEntry
from etabli.tui.panes.conversation.surface import Surface
from etabli.tui.panes.conversation.viewport import Placed, TextPosition, span_in_line

_WHEEL_ROWS = 3


class MouseSurface(Surface):
    ALLOW_SELECT = False  # Textual's selection counts rows from the top, and would copy gutters
    FOCUS_ON_CLICK = False  # the mouse never takes the keyboard from the prompt

    def __init__(self, entries: Sequence[TranscriptEntry]) -> None:
        super().__init__(entries)
        self.selection: tuple[TextPosition, TextPosition] | None = None
        self._pressed_at: TextPosition | None = None
        self._on_scrollbar = False

    def clicked(self, place: TextPosition) -> None:
        """For a subclass to act on."""

    def marks(self, placed: Placed) -> list[Mark]:
        start, end = span_in_line(placed.place, *self.selection) if self.selection else (0, 0)
        return [(start, end, self.palette.selected)] if start < end else []

    def copy_selection(self) -> None:
        """The selection goes once copied."""
        if self.selection:
            self.copy(self.viewport.text_between(*self.selection))
            self.selection = None
            self.paint()

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-_WHEEL_ROWS)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(_WHEEL_ROWS)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        at = event.get_content_offset(self)
        if event.button != 1 or at is None or at.y >= len(self.in_view):
            return
        self.capture_mouse()
        self._on_scrollbar = at.x == self.size.width - 1
        self._pressed_at, self.selection = self._place_at(at.x, at.y), None
        self.paint()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._pressed_at is None or not self.in_view:
            return
        x, y = event.get_content_offset_capture(self)
        if self._on_scrollbar:
            self.viewport.jump(y / len(self.in_view))
        else:
            place = self._place_at(x, y)
            start, end = sorted((self._pressed_at, place))
            self.selection = (start, end._replace(offset=end.offset + 1)) if start != end else None
            if not 0 <= y < len(self.in_view):
                self.viewport.scroll(-1 if y < 0 else 1)
        self.paint()

    def on_mouse_up(self, event: events.MouseUp) -> None:
        if self._pressed_at is None:
            return
        if self.selection:
            self.copy(self.viewport.text_between(*self.selection))
        elif self._on_scrollbar:
            self.on_mouse_move(events.MouseMove.from_event(self, event))
        elif self._pressed_at.entry < len(self.viewport.entries):
            self.clicked(self._pressed_at)
        self._pressed_at = None
        self.release_mouse()

    def _place_at(self, x: int, y: int) -> TextPosition:
        place, row = self.in_view[max(0, min(y, len(self.in_view) - 1))]
        return place._replace(offset=row.offset_at(x - 1))

    def copy(self, text: str) -> None:
        self.app.copy_to_clipboard(text)
