"""A list to pick a row from, with a key for each thing that can be done to it."""

from collections.abc import Callable, Mapping, Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from etabli.core.protocol.forms import Pick, PickerRow
from etabli.tui.dialogs.base import Dialog
from etabli.tui.dialogs.simple import paragraph, text_field
from etabli.tui.display.text import one_line

MOST_ROWS = 500  # searching reaches the others
WIDEST_LABEL = 48  # a longer label pushes its own detail aside, not the whole column


class Picker(Dialog[tuple[str, str]]):
    """Answers with the key that was pressed and the row's id. When searchable, letters go to the search."""

    DEFAULT_CSS = """
    Picker.searchable { align-vertical: top; }  /* so the field stays put as rows come and go */
    Picker.searchable > #frame { margin: 2 0; max-height: 90%; }
    Picker.wide > #frame { width: 140; }
    Picker Input { dock: top; margin-bottom: 1; }
    Picker #rows { max-height: 100%; text-wrap: nowrap; text-overflow: ellipsis; }
    """
    BINDINGS = [
        Binding("down,j,ctrl+n", "move('cursor_down')", show=False, priority=True),
        Binding("up,k,ctrl+p", "move('cursor_up')", show=False, priority=True),
        Binding("pagedown", "move('page_down')", show=False, priority=True),
        Binding("pageup", "move('page_up')", show=False, priority=True),
    ]

    def __init__(
        self,
        title: str,
        rows: Sequence[PickerRow],
        actions: Mapping[str, str],
        searchable: bool = False,
        empty: str = "",
    ) -> None:
        super().__init__(title)
        self._rows, self._actions, self._searchable = rows, actions, searchable
        self.set_class(searchable, "searchable")
        self.set_class(any(len(row.label) > WIDEST_LABEL for row in rows[:MOST_ROWS]), "wide")
        self._shown: Sequence[PickerRow] = ()
        self._field, self._query = text_field(placeholder="Type to search"), ""
        self._list = OptionList(id="rows")
        self._list.can_focus = False
        self._empty = paragraph(empty or "Nothing here.", "muted")
        self.bind_choices("pick", actions)

    def body(self) -> ComposeResult:
        if self._searchable and self._rows:
            yield self._field
        yield self._list
        yield self._empty

    def on_mount(self) -> None:
        self._show(self._rows)

    def update_question(self, question: Pick) -> None:
        highlighted = self._list.highlighted
        self._rows = question.rows
        self._show(question.rows)
        self._list.highlighted = highlighted

    def on_input_changed(self) -> None:
        if self._query == self._field.value:
            return
        self._query = self._field.value
        words = self._query.casefold().split()

        def holds(text: str) -> bool:
            return all(word in text.casefold() for word in words)

        found = [row for row in self._rows if holds(f"{row.label} {row.detail}")]
        self._empty.update("Nothing matches.")
        self._show(sorted(found, key=lambda row: not holds(row.label)))

    def _show(self, rows: Sequence[PickerRow]) -> None:
        self._shown = rows[:MOST_ROWS] if self._searchable else rows
        labels = [Content(one_line(row.label)) for row in self._shown]
        column = min(WIDEST_LABEL, max((label.cell_length for label in labels), default=0))
        self._list.set_options(
            Option(
                Content.assemble(
                    " ", label, " " * max(2, column + 2 - label.cell_length), (one_line(row.detail), "dim")
                )
            )
            for label, row in zip(labels, self._shown, strict=True)
        )
        self._list.highlighted = 0 if rows else None
        self._list.display, self._empty.display = bool(rows), not rows
        self.refresh_bindings()

    @property
    def highlighted(self) -> PickerRow | None:
        index = self._list.highlighted
        return None if index is None else self._shown[index]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "pick" or bool(self._shown)

    def action_move(self, how: str) -> None:
        self._after_typing(getattr(self._list, f"action_{how}"))

    def action_pick(self, key: str) -> None:
        def pick() -> None:
            if self.highlighted:
                self.answer((key, self.highlighted.id))

        self._after_typing(pick)

    def _after_typing(self, step: Callable[[], object]) -> None:
        """Our keys overtake the letters that the search field has yet to handle, so wait for those."""
        if self._field.is_attached:
            self._field.call_later(self.on_input_changed)
            self._field.call_later(step)
        else:
            step()

    def on_option_list_option_selected(self) -> None:
        if "enter" in self._actions:  # a click
            self.action_pick("enter")
