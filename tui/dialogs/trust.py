"""Asking whether a project's own hooks, rules and servers may act."""

from textual.app import ComposeResult
from textual.content import Content

from etabli.tui.dialogs.base import Scroller
from etabli.tui.dialogs.simple import Confirm, columns, paragraph
from etabli.tui.display.text import visible

ENABLES = "Trusting it enables what it brings along, which can run programs as you:"
CHANGED = "You trusted it before. This is new or has changed since, and can run programs as you:"
EITHER_WAY = (
    "Once it is trusted, its tests and linters run without asking. You can work without trusting it: "
    "its deny rules hold either way, and /trust asks again."
)


class TrustDialog(Confirm):
    def __init__(self, folder: str, pending: tuple[tuple[str, str], ...], *, again: bool = False) -> None:
        super().__init__("Trust this project?", Content.styled(visible(folder), "bold"))
        self._pending = pending
        self._again = again

    def body(self) -> ComposeResult:
        with Scroller():
            yield paragraph(self._text)
            if self._pending:
                yield paragraph(CHANGED if self._again else ENABLES, "apart")
                yield columns(self._pending, "apart")
            yield paragraph(EITHER_WAY, "apart muted")
