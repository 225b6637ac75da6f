"""The model, or an MCP server, asks the user to choose."""

from rich.table import Table
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import OptionList

from etabli.core.protocol.events import Choose
from etabli.tui.dialogs.base import Dialog, Scroller, show_dialog
from etabli.tui.dialogs.simple import AskText, paragraph
from etabli.tui.display.text import one_line


class ChoiceDialog(Dialog[tuple[str, ...]]):
    DEFAULT_CSS = """
    ChoiceDialog Scroller { dock: top; max-height: 35vh; padding-bottom: 1; }
    ChoiceDialog OptionList { max-height: 100%; }
    ChoiceDialog OptionList > .option-list--option { padding: 0 1; }
    """
    AUTO_FOCUS = "OptionList"
    BINDINGS = [
        Binding("space", "tick", "tick", id="choice.tick", tooltip="Tick one of several options"),
        Binding("enter", "choose", "choose", id="choice.choose", priority=True),
        Binding("o", "own_words", "answer in your own words", id="choice.other"),
        *(Binding(str(index + 1), f"take({index})", show=False) for index in range(9)),
        Binding("j", "move('cursor_down')", show=False),
        Binding("k", "move('cursor_up')", show=False),
        Binding("pagedown", "read('page_down')", "read on", priority=True),
        Binding("pageup", "read('page_up')", show=False, priority=True),
        Binding("escape", "cancel", "no answer", id="dialog.close"),
    ]

    def __init__(self, question: Choose) -> None:
        super().__init__("A question for you")
        self._question = question
        self._text = Scroller(paragraph(question.text), can_focus=False)
        self._ticked: set[int] = set()
        self._marked = 0  # the row that is drawn with the cursor
        self._list = OptionList(*map(self._row, range(len(question.options))))

    def body(self) -> ComposeResult:
        yield self._text
        yield self._list

    def _row(self, index: int, has_cursor: bool = False) -> Table:
        label, description = self._question.options[index]
        box = "" if not self._question.several else " [x]" if index in self._ticked else " [ ]"
        row = Table.grid(padding=(0, 1))
        row.add_column(no_wrap=True)
        row.add_column(overflow="fold")
        row.add_row(Text(f"{'›' if has_cursor else ' '} {index + 1}.{box}"), Text(one_line(label), "bold"))
        if description:
            row.add_row("", Text(one_line(description), "not bold dim"))
        return row

    def _redraw(self, index: int) -> None:
        self._list.replace_option_prompt_at_index(index, self._row(index, index == self._list.highlighted))

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        self._redraw(self._marked)
        self._marked = event.option_index
        self._redraw(self._marked)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "read":
            return self._text.show_vertical_scrollbar
        return action != "tick" or self._question.several

    async def action_read(self, how: str) -> None:
        await self._text.run_action(how)

    async def action_move(self, how: str) -> None:
        await self._list.run_action(how)

    def action_tick(self) -> None:
        if (index := self._list.highlighted) is not None:
            self._ticked ^= {index}
            self._redraw(index)

    def action_choose(self) -> None:
        if self._list.highlighted is not None:
            chosen = sorted(self._ticked) or [self._list.highlighted]
            self.answer(tuple(self._question.options[index][0] for index in chosen))

    def action_take(self, index: int) -> None:
        if index < self._list.option_count:
            self._list.highlighted = index
            self.on_option_list_option_selected()

    def on_option_list_option_selected(self) -> None:
        """A click, or an option's number."""
        if self._question.several:
            self.action_tick()
        else:
            self.action_choose()

    @work(exclusive=True)
    async def action_own_words(self) -> None:
        if words := await show_dialog(self.app, AskText("Your answer")):
            self.answer((words,))
