"""A styled text from a slash command, which may grow while it is read."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from etabli.core.protocol.forms import ReadText, TextStyle
from etabli.tui.dialogs.base import Dialog, Scroller
from etabli.tui.dialogs.simple import paragraph
from etabli.tui.display.text import one_line, visible

STYLES: dict[TextStyle, str] = {
    "bold": "bold",
    "muted": "dim",
    "accent": "$primary",
    "success": "bold $success",
    "warning": "bold $warning",
    "error": "bold $error",
}


class ReadingDialog(Dialog[str]):
    BINDINGS = [Binding("enter,q", "cancel", show=False)]

    def __init__(self, question: ReadText) -> None:
        super().__init__(question.title)
        self._question = question
        self._text = paragraph(_content(question))
        self._scroller = Scroller(self._text)
        self.bind_choices("choose", question.actions)

    def body(self) -> ComposeResult:
        yield self._scroller

    def on_mount(self) -> None:
        if self._question.follow:
            self._scroller.scroll_end(animate=False)

    def update_question(self, question: ReadText) -> None:
        """The text stands still once the user has scrolled up."""
        self._question = question
        self.refresh_bindings()
        if self.is_mounted and self._scroller.scroll_y >= self._scroller.max_scroll_y:
            self.query_one("#frame").border_title = Content(one_line(question.title))
            self._text.update(_content(question))
            self.on_mount()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "choose" or parameters[0] in self._question.actions

    def action_choose(self, key: str) -> None:
        self.answer(key)


def _content(question: ReadText) -> Content:
    parts = (
        (part, "") if isinstance(part, str) else (part.text, STYLES[part.style]) for part in question.parts
    )
    return Content.assemble(*((visible(text, strict=question.exact), style) for text, style in parts))
