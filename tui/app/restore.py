"""The preview of an undo, redo or rewind."""

from collections.abc import Iterator
from pathlib import Path

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widget import Widget

from etabli.core.base import count
from etabli.core.protocol.forms import ConfirmRestore
from etabli.tui.dialogs.base import Dialog
from etabli.tui.dialogs.simple import paragraph
from etabli.tui.display.text import one_line
from etabli.tui.panes.diff import DiffView

LISTED = 6  # paths above the diff
MOST_WARNINGS = 5  # the report afterwards has them all
VERB_STYLES = {
    "conflict": "bold $warning",
    "create": "$success",
    "delete": "$error",
    **dict.fromkeys(("restore", "draft", "git"), "$primary"),
}


class ReadOnlyDiff(DiffView):
    """With no hunk to choose, j and k scroll."""

    BINDINGS = [
        Binding("j", "lines(1)", "scroll", key_display="j/k", id="diff.scroll_down", tooltip="Scroll down"),
        Binding("k", "lines(-1)", "scroll up", show=False, id="diff.scroll_up"),
    ]


class RestoreDialog(Dialog[str]):
    DEFAULT_CSS = """
    RestoreDialog > #frame { width: 120; height: 100%; max-height: 48; padding: 0 2; }
    RestoreDialog .warning { color: $warning; }
    RestoreDialog DiffView { margin-top: 1; }
    """
    AUTO_FOCUS = "DiffView"
    BINDINGS = [
        Binding(
            "y", "go('restore')", "go ahead", id="undo.confirm", tooltip="Go ahead, leaving conflicts alone"
        ),
        Binding(
            "o", "go('overwrite')", "overwrite conflicts too", id="undo.overwrite", tooltip="Overwrite too"
        ),
        Binding("n", "cancel", "cancel", id="undo.cancel", tooltip="Change nothing"),
    ]

    def __init__(self, question: ConfirmRestore, root: Path) -> None:
        super().__init__(question.title)
        self._question = question
        self._view = ReadOnlyDiff(root)

    def body(self) -> ComposeResult:
        question = self._question
        lines = list(question.listing[:LISTED])
        if more := len(question.listing) - len(lines) + question.unlisted:
            lines.append(f"and {more:,} more")
        lines += question.notes
        yield paragraph(Content("\n").join(map(_coloured, lines or ["No file can be changed."])))
        yield self._view

    def foot(self) -> Iterator[Widget]:
        warnings = list(self._question.warnings[:MOST_WARNINGS])
        if conflicts := self._question.conflicts:
            warnings.append(
                f"{count(conflicts, 'file')} in conflict will be left alone, unless you overwrite."
            )
        for warning in warnings:
            yield paragraph(f"! {warning}", "warning")

    def on_mount(self) -> None:
        self._view.set_changes(list(self._question.changes))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return parameters != ("overwrite",) or bool(self._question.conflicts)

    def action_go(self, how: str) -> None:
        self.answer(how)


def _coloured(line: str) -> Content:
    verb = line.partition(" ")[0]
    text = Content(one_line(line))
    if verb in VERB_STYLES:
        return text.stylize(VERB_STYLES[verb], 0, len(verb))
    return text.stylize("$text-muted")
