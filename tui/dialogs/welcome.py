"""The first screen of someone who has no key yet."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from etabli.tui.dialogs.base import Dialog
from etabli.tui.dialogs.simple import paragraph
from etabli.tui.display.text import visible

WAYS = {
    "key": ("k", "Enter an Anthropic API key", "from console.anthropic.com; stored for you alone"),
    "local": ("l", "Use a local server", "Ollama, or any that speaks the Messages API"),
    "demo": ("d", "Run the demo", "a scripted model in a scratch project; no key"),
}


class WelcomeDialog(Dialog[str]):
    DEFAULT_CSS = "WelcomeDialog > #frame { width: 76; }"
    AUTO_FOCUS = "OptionList"
    BINDINGS = [
        *(Binding(key, f"choose({way!r})", show=False) for way, (key, _, _) in WAYS.items()),
        Binding("enter", "choose_highlighted", "choose", priority=True),
        Binding("escape", "cancel", "quit", id="dialog.close"),
    ]

    def __init__(self, problem: str) -> None:
        super().__init__("Welcome to etabli")
        self._problem = problem

    def body(self) -> ComposeResult:
        yield paragraph("A coding agent that works in a draft: you review one finished, tested change.")
        yield paragraph("No API key was found. There are three ways to start:", "apart")
        options = [
            Option(Content.assemble((f" {key}  ", "bold"), title, (f"\n    {detail}", "not bold dim")), way)
            for way, (key, title, detail) in WAYS.items()
        ]
        yield OptionList(*options, classes="apart")
        if self._problem:
            yield paragraph(Content.styled(visible(self._problem), "$error"), "apart")

    def action_choose(self, way: str) -> None:
        self.answer(way)

    def action_choose_highlighted(self) -> None:
        self.query_one(OptionList).action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.answer(event.option_id)
