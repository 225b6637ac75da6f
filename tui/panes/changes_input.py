"""The box under the diff in which a hunk is amended or commented on."""

from __future__ import annotations

from collections.abc import Callable

from textual.binding import Binding
from textual.content import Content
from textual.widgets import TextArea

from core.base import EtabliError


class HunkInput(TextArea):
    DEFAULT_CSS = """
    HunkInput, HunkInput:focus {
        display: none; height: auto; max-height: 60%; padding: 0 1; background: $surface;
        border: none; border-top: solid $accent; border-title-color: $accent; scrollbar-size: 1 1;
    }
    """
    # With priority, keys are handled strictly in the order typed, though each of these moves the focus.
    BINDINGS = [
        Binding("enter", "send", "save", priority=True, id="review.save_comment"),
        Binding("ctrl+s", "save", "save", priority=True, id="review.save"),
        Binding("escape", "close", "cancel", priority=True, id="review.cancel"),
    ]

    def __init__(self, closed: Callable[[], None]) -> None:
        super().__init__(highlight_cursor_line=False)
        self.cursor_blink = False
        self._closed_callback = closed
        self._save: Callable[[str], None] | None = None
        self._one_line = False

    @property
    def is_open(self) -> bool:
        return self._save is not None

    def open(self, title: str, text: str, save: Callable[[str], None], *, one_line: bool) -> None:
        self._save, self._one_line = save, one_line
        self.border_title = Content(title)
        self.tab_behavior = "focus" if one_line else "indent"
        self.indent_type = "tabs" if "\t" in text else "spaces"
        self.load_text(text)
        self.move_cursor((0, len(text.partition("\n")[0])))
        self.display = True
        self.screen.set_focus(self)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"send": self._one_line, "save": not self._one_line}.get(action, True)

    def action_send(self) -> None:
        self.action_save()

    def action_save(self) -> None:
        self.call_later(self._finish)  # behind the characters still in this widget's queue

    def _finish(self) -> None:
        try:
            if self._save:
                self._save(self.text)
        except EtabliError as error:
            self.notify(str(error), severity="error", markup=False)
        else:
            self.action_close()

    def action_close(self) -> None:
        if self.is_open:
            self._save = None
            self._closed_callback()
            self.display = False
