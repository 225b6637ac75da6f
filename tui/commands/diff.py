"""/diff: what changed in this turn, in the whole conversation, or since HEAD."""

from functools import partial
from typing import Literal

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from etabli.core.base import EtabliError, count
from etabli.core.protocol.operations import Connection
from etabli.core.protocol.review import MOST_LISTED, ListChanges
from etabli.tui.app.app import EtabliApp
from etabli.tui.app.restore import ReadOnlyDiff
from etabli.tui.dialogs.base import Dialog
from etabli.tui.dialogs.simple import paragraph
from etabli.tui.display.text import visible
from etabli.tui.panes.diff import DiffView
from etabli.tui.widgets.workers import restart

Since = Literal["turn", "conversation", "head"]

SCOPES: dict[Since, str] = {
    "turn": "Changes of the last turn",
    "conversation": "Changes of this conversation",
    "head": "Changes since HEAD",
}


async def diff(app: EtabliApp, argument: str) -> None:
    scope = next((name for name in SCOPES if name.startswith(argument.strip().lower())), None)
    if scope is None:
        raise EtabliError("/diff takes turn, conversation or head.")
    await app.dialog(DiffDialog(ReadOnlyDiff(app.options.root), scope, app.session))


class DiffDialog(Dialog[None]):
    DEFAULT_CSS = "DiffDialog > #frame { width: 100%; height: 100%; padding: 0 1; }"
    AUTO_FOCUS = "DiffView"
    BINDINGS = [
        Binding("t", "scope('turn')", "turn", id="diff.turn", tooltip="The last turn's changes"),
        Binding(
            "c", "scope('conversation')", "conversation", id="diff.conversation", tooltip="The conversation"
        ),
        Binding("h", "scope('head')", "HEAD", id="diff.head", tooltip="All that differs from HEAD"),
    ]

    def __init__(self, view: DiffView, scope: Since, session: Connection) -> None:
        super().__init__(SCOPES[scope])
        self._view = view
        self._first_scope = scope
        self._session = session
        self._remark = paragraph("", "muted")

    def body(self) -> ComposeResult:
        yield from (self._remark, self._view)

    def on_mount(self) -> None:
        self.action_scope(self._first_scope)

    def action_scope(self, scope: Since) -> None:
        restart(self, "loading", partial(self._load, scope))

    async def _load(self, scope: Since) -> None:
        try:
            changes = list(await self._session.request(ListChanges(scope)))
            remark = f"Only the first {MOST_LISTED} files are shown." if len(changes) >= MOST_LISTED else ""
        except (EtabliError, OSError) as error:
            changes = []
            remark = str(error)
        self.query_one("#frame").border_title = Content(f"{SCOPES[scope]} · {count(len(changes), 'file')}")
        self._remark.update(Content(visible(remark or "No changes.")))
        self._remark.display = bool(remark) or not changes
        self._view.set_changes(changes)
