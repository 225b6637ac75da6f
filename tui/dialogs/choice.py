"""The model asks the user to choose."""

from __future__ import annotations

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import OptionList

from core.events import Choose
from tui.dialogs.base import Dialog, Scroller, show_dialog
from tui.dialogs.simple import AskText, paragraph
from tui.text import one_line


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
        Binding("j", "move('cursor_down')", show=False),
        Binding("k", "move('cursor_up')", show=False),
        Binding("pagedown", "read('page_down')", "read on", priority=True),
        Binding("pageup", "read('page_up')", show=False, priority=True),
        Binding("escape", "cancel", "no answer", id="dialog.close"),
    ]

    def __init__(self, question: Choose) -> None:
        super().__init__("The model asks")
        self._question = question
        self._text = Scroller(paragraph(question.text), can_focus=False)
        self._ticked: set[int] = set()
        self._list = OptionList(*map(self._row, range(len(question.options))))

    def body(self) -> ComposeResult:
        yield self._text
        yield self._list

    def _row(self, index: int) -> Content:
        label, description = self._question.options[index]
        box = "" if not self._question.several else "[x] " if index in self._ticked else "[ ] "
        below = f"\n{' ' * len(box)}{one_line(description)}" if description else ""
        return Content.assemble((f"{box}{one_line(label)}", "bold"), (below, "not bold $text-muted"))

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
            self._list.replace_option_prompt_at_index(index, self._row(index))

    def action_choose(self) -> None:
        if self._list.highlighted is not None:
            chosen = sorted(self._ticked) or [self._list.highlighted]
            self.answer(tuple(self._question.options[index][0] for index in chosen))

    def on_option_list_option_selected(self) -> None:
        """A click."""
        if self._question.several:
            self.action_tick()
        else:
            self.action_choose()

    @work(exclusive=True)
    async def action_own_words(self) -> None:
        if words := await show_dialog(self.app, AskText("Your answer")):
            self.answer((words,))
