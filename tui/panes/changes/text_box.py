"""The box under the diff in which comments, amendments and commit messages are written."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from textual.binding import Binding
from textual.content import Content
from textual.widgets import TextArea

from etabli.core.base import EtabliError
from etabli.tui.display.text import one_line
from etabli.tui.widgets.keys import NEW_LINE


class TextRequest(NamedTuple):
    """One use of the box."""

    title: str
    text: str
    save: Callable[[str], Awaitable[None]]  # may raise an EtabliError, which keeps the box open


class TextBox(TextArea):
    DEFAULT_CSS = """
    TextBox, TextBox:focus {
        display: none; height: auto; max-height: 60%; padding: 0 1; background: $surface;
        border: none; border-top: solid $accent; border-title-color: $accent; scrollbar-size: 1 1;
    }
    """
    # With priority, keys are handled strictly in the order typed, though each of these moves the focus.
    BINDINGS = [
        Binding("enter", "send", "save", tooltip="Save the comment", priority=True, id="review.save_comment"),
        Binding(
            "ctrl+s", "save", "save", tooltip="Save the amendment, or commit", priority=True, id="review.save"
        ),
        Binding(
            "tab",
            "widen",
            "line, hunk, file or all",
            tooltip="Choose what the comment is about",
            priority=True,
            id="review.widen_comment",
        ),
        Binding(NEW_LINE, "new_line", "new line", id="prompt.new_line"),
        Binding(
            "escape", "close", "cancel", tooltip="Close the box unsaved", priority=True, id="review.cancel"
        ),
    ]

    def __init__(self, closed: Callable[[], None]) -> None:
        super().__init__(highlight_cursor_line=False)
        self.cursor_blink = False
        self._closed_callback = closed
        self._forms: list[TextRequest] = []
        self._is_comment = False

    @property
    def form(self) -> TextRequest | None:
        return self._forms[0] if self._forms else None

    def open(self, forms: Sequence[TextRequest], *, is_comment: bool) -> None:
        """In a comment, Tab goes through the forms."""
        self._forms = list(forms)
        self._is_comment = is_comment
        self.tab_behavior = "focus" if is_comment else "indent"
        self.indent_type = "tabs" if "\t" in forms[0].text else "spaces"
        self.border_title = Content(one_line(forms[0].title))
        self.fill(forms[0].text)
        self.display = True
        self.screen.set_focus(self)

    def fill(self, text: str) -> None:
        self.load_text(text)
        self.move_cursor(self.document.end if self._is_comment else (0, len(text.partition("\n")[0])))

    def complain(self, error: EtabliError) -> None:
        """In the title, since a notification would cover the box."""
        self.border_title = Content.styled(one_line(str(error).partition(". ")[0]), "bold $error")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "widen":
            return len(self._forms) > 1
        return self._is_comment or action not in ("send", "new_line")

    def action_new_line(self) -> None:
        self.insert("\n")

    async def action_widen(self) -> None:
        await self._catch_up()
        left = self._forms.pop(0)
        self._forms.append(left)
        self.border_title = Content(one_line(self._forms[0].title))
        if self.text == left.text:
            self.fill(self._forms[0].text)

    async def action_send(self) -> None:
        await self.action_save()

    async def action_save(self) -> None:
        await self._catch_up()
        try:
            if self.form:
                await self.form.save(self.text)
        except EtabliError as error:
            self.complain(error)
        else:
            self.action_close()

    async def _catch_up(self) -> None:
        """With the characters that are still in this widget's queue."""
        caught_up = asyncio.Event()
        if self.call_later(caught_up.set):
            await caught_up.wait()

    def action_close(self) -> None:
        if self._forms:
            self._forms = []
            self._closed_callback()
            self.display = False
