"""The box under the diff in which a hunk is amended or commented on."""

from collections.abc import Callable

from textual.binding import Binding
from textual.content import Content
from textual.widgets import TextArea

from etabli.core.base import EtabliError
from etabli.tui.display.text import one_line


class HunkInput(TextArea):
    DEFAULT_CSS = """
    HunkInput, HunkInput:focus {
        display: none; height: auto; max-height: 60%; padding: 0 1; background: $surface;
        border: none; border-top: solid $accent; border-title-color: $accent; scrollbar-size: 1 1;
    }
    """
    # With priority, keys are handled strictly in the order typed, though each of these moves the focus.
    BINDINGS = [
        Binding("enter", "send", "save", tooltip="Save the comment", priority=True, id="review.save_comment"),
        Binding("ctrl+s", "save", "save", tooltip="Save the amendment", priority=True, id="review.save"),
        Binding(
            "escape", "close", "cancel", tooltip="Close the box unsaved", priority=True, id="review.cancel"
        ),
    ]

    def __init__(self, closed: Callable[[], None]) -> None:
        super().__init__(highlight_cursor_line=False)
        self.cursor_blink = False
        self._closed_callback = closed
        self._save: Callable[[str], None] | None = None
        self._is_comment = False

    @property
    def is_open(self) -> bool:
        return self._save is not None

    def open(self, title: str, text: str, save: Callable[[str], None], *, is_comment: bool) -> None:
        self._save = save
        self._is_comment = is_comment
        self.border_title = Content(title)
        self.tab_behavior = "focus" if is_comment else "indent"
        self.indent_type = "tabs" if "\t" in text else "spaces"
        self.load_text(text)
        self.move_cursor((0, len(text.partition("\n")[0])))
        self.display = True
        self.screen.set_focus(self)

    def complain(self, error: EtabliError) -> None:
        """In the title, since a notification would cover the box."""
        self.border_title = Content.styled(one_line(str(error).partition(". ")[0]), "bold $error")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return {"send": self._is_comment, "save": not self._is_comment}.get(action, True)

    def action_send(self) -> None:
        self.action_save()

    def action_save(self) -> None:
        self.call_later(self._finish)  # behind the characters still in this widget's queue

    def _finish(self) -> None:
        try:
            if self._save:
                self._save(self.text)
        except EtabliError as error:
            self.complain(error)
        else:
            self.action_close()

    def action_close(self) -> None:
        if self.is_open:
            self._save = None
            self._closed_callback()
            self.display = False
