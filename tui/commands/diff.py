"""/diff: what changed in this turn, in the whole conversation, or since HEAD."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from etabli.core.base import EtabliError, count
from etabli.core.changes.change import FileChange
from etabli.core.changes.uncommitted import MOST_FILES, uncommitted
from etabli.tui.app.app import EtabliApp
from etabli.tui.app.restore import ReadOnlyDiff
from etabli.tui.dialogs.base import Dialog
from etabli.tui.dialogs.simple import paragraph
from etabli.tui.display.text import visible
from etabli.tui.panes.diff import DiffView
from etabli.tui.widgets.workers import restart

SCOPES = {
    "turn": "Changes of the last turn",
    "conversation": "Changes of this conversation",
    "head": "Changes since HEAD",
}


async def diff(app: EtabliApp, argument: str) -> None:
    scope = next((name for name in SCOPES if name.startswith(argument.strip().lower())), None)
    if scope is None:
        raise EtabliError("/diff takes turn, conversation or head.")
    session: Any = app.session

    def changes(scope: str) -> list[FileChange]:
        if scope == "head":
            return uncommitted(session.root)
        return list(session.checkpoints.changes(session.conversation.id, last_turn_only=scope == "turn"))

    await app.dialog(DiffDialog(ReadOnlyDiff(session.root), scope, changes))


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

    def __init__(self, view: DiffView, scope: str, changes: Callable[[str], list[FileChange]]) -> None:
        super().__init__(SCOPES[scope])
        self._view = view
        self._first_scope = scope
        self._changes = changes
        self._remark = paragraph("", "muted")

    def body(self) -> ComposeResult:
        yield from (self._remark, self._view)

    def on_mount(self) -> None:
        self.action_scope(self._first_scope)

    def action_scope(self, scope: str) -> None:
        restart(self, "loading", partial(self._load, scope))

    async def _load(self, scope: str) -> None:
        try:
            changes = await asyncio.to_thread(self._changes, scope)
            remark = f"Only the first {MOST_FILES} files are shown." if len(changes) >= MOST_FILES else ""
        except (EtabliError, OSError) as error:
            changes = []
            remark = str(error)
        self.query_one("#frame").border_title = Content(f"{SCOPES[scope]} · {count(len(changes), 'file')}")
        self._remark.update(Content(visible(remark or "No changes.")))
        self._remark.display = bool(remark) or not changes
        self._view.set_changes(changes)
