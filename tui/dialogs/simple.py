"""Small dialogs: yes or no, a line of text, a text to read."""

from collections.abc import Iterable

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Input, Static, TextArea

from etabli.tui.dialogs.base import Dialog, Scroller
from etabli.tui.display.text import visible
from etabli.tui.widgets.keys import NEW_LINE


class _TextDialog[Result](Dialog[Result]):
    """A string is shown as plain text; pass a `Content` for styles."""

    def __init__(self, title: str, text: str | Content) -> None:
        super().__init__(title)
        self._text = text

    def body(self) -> ComposeResult:
        yield Scroller(paragraph(self._text))


class ShowText(_TextDialog[None]):
    BINDINGS = [Binding("enter,q", "cancel", show=False)]


class Confirm(_TextDialog[bool]):
    """Only `y` confirms."""

    BINDINGS = [
        Binding("y", "confirm(True)", "yes", id="dialog.yes"),
        Binding("n", "confirm(False)", "no", id="dialog.no"),
    ]

    def action_confirm(self, confirmed: bool) -> None:
        self.answer(confirmed)


class AskText(Dialog[str]):
    BINDINGS = [Binding("enter", "submit", "done", priority=True)]

    def __init__(self, title: str, initial: str = "", secret: bool = False) -> None:
        super().__init__(title)
        self._field = text_field(initial, secret=secret)

    def body(self) -> ComposeResult:
        yield self._field

    def on_input_submitted(self) -> None:
        self.answer(self._field.value)

    def action_submit(self) -> None:
        # Through the field's own queue, behind the keys that it has yet to handle.
        self._field.call_later(self._field.action_submit)


class EditText(Dialog[str]):
    """Several lines, with the prompt's keys."""

    DEFAULT_CSS = """
    EditText TextArea, EditText TextArea:focus {
        height: auto; max-height: 100%; border: none; padding: 0 1; background: $panel;
    }
    """
    BINDINGS = [
        Binding("enter", "submit", "done", priority=True),
        Binding(NEW_LINE, "new_line", "new line", id="prompt.new_line"),
    ]

    def __init__(self, title: str, initial: str) -> None:
        super().__init__(title)
        self._area = TextArea(visible(initial), highlight_cursor_line=False)
        self._area.cursor_blink = False

    def body(self) -> ComposeResult:
        yield self._area

    def on_mount(self) -> None:
        self._area.move_cursor(self._area.document.end)

    def action_new_line(self) -> None:
        self._area.insert("\n")

    def action_submit(self) -> None:
        self._area.call_later(lambda: self.answer(self._area.text))  # behind the keys it has yet to handle


def paragraph(text: str | Content, classes: str = "") -> Static:
    return Static(Content(visible(text)) if isinstance(text, str) else text, classes=classes)


def columns(rows: Iterable[tuple[str, str]], classes: str = "", label_width: int | None = None) -> Static:
    """Labels beside values, which wrap in their own column and are never cut."""
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", width=label_width, max_width=24, overflow="fold")
    table.add_column(overflow="fold")
    for label, value in rows:
        table.add_row(Text(visible(label)), Text(visible(value, strict=True)))
    return Static(table, classes=classes)


def text_field(initial: str = "", *, placeholder: str = "", secret: bool = False) -> Input:
    field = Input(initial, placeholder, password=secret, select_on_focus=False)
    field.cursor_blink = False
    return field
