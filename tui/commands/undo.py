"""/undo, /redo and /rewind, each with a preview."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widget import Widget

from core.base import EtabliError, count
from core.changes.change import FileChange
from core.changes.checkpoints.history import History
from core.changes.checkpoints.plan import Outcome, Plan
from core.events import FilesChanged
from tui.dialogs.base import Dialog
from tui.dialogs.picker import Picker, Row
from tui.dialogs.simple import paragraph
from tui.panes.diff.view import DiffView

if TYPE_CHECKING:
    from tui.app import EtabliApp


async def undo(app: EtabliApp, argument: str) -> None:
    if outcome := await _restore(app, lambda history: history.undo(app.session.conversation.id)):
        _report(app, outcome, outcome.news())


async def redo(app: EtabliApp, argument: str) -> None:
    if outcome := await _restore(app, lambda history: history.redo(app.session.conversation.id)):
        _report(app, outcome, outcome.news())


async def rewind(app: EtabliApp, argument: str) -> None:
    session = app.session
    _require_idle(app)
    turns = session.turns()
    rows = [Row(str(index), " ".join(turn.prompt[:200].split())) for index, turn in enumerate(turns)]
    actions = {"enter": "files and conversation", "f": "files only", "c": "conversation only"}
    picked = await app.dialog(Picker("Rewind to just before…", rows[::-1], actions, empty="No turn yet."))
    if picked is None:
        return
    key, dropped = picked[0], turns[int(picked[1]) :]
    names = [turn.id for turn in dropped]
    outcome = None
    if key != "c":
        outcome = await _restore(app, lambda history: history.rewind(session.conversation.id, names))
        if outcome is None:
            return
    if key != "f":
        await session.rewind(dropped[0].id)
        app.notice(f"The conversation went back {count(len(dropped), 'turn')}.")
        if not app.prompt.text:
            app.prompt.insert(dropped[0].prompt)
    if outcome is None:
        session.tell("The user rewound the conversation but kept the files, which may hold later changes.")
    else:  # a model that has forgotten those turns needs to hear only of what remains of them
        _report(app, outcome, outcome.news() if key == "f" or outcome.left or outcome.plan.lost else "")


def _require_idle(app: EtabliApp) -> None:
    if app.session.busy:
        raise EtabliError("A turn is running. Let it end, or press Esc, first.")


async def _restore(app: EtabliApp, choose: Callable[[History], Plan]) -> Outcome | None:
    """Preview a plan and carry it out, unless the user declines."""
    _require_idle(app)
    history = await asyncio.to_thread(app.session.checkpoints.history)
    plan = await asyncio.to_thread(choose, history)
    overwrite: bool | None = False
    if plan.moving or plan.warnings():
        changes = await asyncio.to_thread(history.preview, plan)
        overwrite = await app.dialog(Preview(plan, changes, DiffView(app.session.root)))
    if overwrite is None:
        return None
    _require_idle(app)
    return await asyncio.to_thread(history.apply, plan, overwrite)


def _report(app: EtabliApp, outcome: Outcome, news: str) -> None:
    if news:
        app.session.tell(news)
    lines = [*outcome.report(), *outcome.plan.warnings()]
    if outcome.done and outcome.plan.undoing:
        lines[0] += " /redo brings them back."
    app.notice("\n".join(lines), "warning" if len(lines) > 1 else "info")
    app.show(FilesChanged(tuple(app.session.root / step.name for step in outcome.done if not step.is_folder)))


class Preview(Dialog[bool]):
    """Answers whether files in conflict are to be overwritten too."""

    DEFAULT_CSS = """
    Preview > #frame { width: 120; height: 100%; max-height: 48; padding: 0 1; }
    Preview .warning { color: $warning; }
    Preview DiffView { margin-top: 1; }
    """
    BINDINGS = [
        Binding("y", "go(False)", "go ahead", id="undo.confirm"),
        Binding("o", "go(True)", "overwrite conflicts too", id="undo.overwrite"),
        Binding("n", "cancel", "cancel", id="undo.cancel"),
    ]

    def __init__(self, plan: Plan, changes: list[FileChange], view: DiffView) -> None:
        super().__init__(plan.title)
        self._plan, self._changes, self._view = plan, changes, view

    def body(self) -> ComposeResult:
        yield paragraph("\n".join(self._plan.listing(most=6)) or "No file can be changed.")
        yield self._view

    def foot(self) -> Iterator[Widget]:
        warnings = self._plan.warnings()[:4]
        if conflicts := self._plan.conflicts:
            warnings.append(
                f"{count(len(conflicts), 'file')} in conflict will be left alone, unless you overwrite."
            )
        for warning in warnings:
            yield paragraph(f"! {warning}", "warning")

    def on_mount(self) -> None:
        self._view.set_changes(self._changes)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return (action, parameters) != ("go", (True,)) or bool(self._plan.conflicts)

    def action_go(self, overwrite: bool) -> None:
        self.answer(overwrite)
