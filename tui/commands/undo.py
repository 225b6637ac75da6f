"""/undo, /redo and /rewind, each with a preview."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widget import Widget

from etabli.core.base import EtabliError, count
from etabli.core.changes.change import FileChange
from etabli.core.checkpoints.history import History
from etabli.core.checkpoints.plan import Outcome, Plan
from etabli.core.protocol.events import FilesChanged
from etabli.tui.commands.diff import ReadOnlyDiff
from etabli.tui.dialogs.base import Dialog
from etabli.tui.dialogs.picker import Picker, Row
from etabli.tui.dialogs.simple import paragraph
from etabli.tui.display.text import one_line
from etabli.tui.panes.diff import DiffView
lazy from etabli.tui.app.app import EtabliApp

LISTED = 6  # paths above the diff
MOST_WARNINGS = 4  # the report afterwards has them all
VERB_STYLES = {"conflict": "bold $warning", "create": "$success", "delete": "$error", "restore": "$primary"}


async def undo(app: EtabliApp, argument: str) -> None:
    if outcome := await _restore(app, lambda history: history.undo(app.session.conversation.id)):
        await _report(app, outcome)


async def redo(app: EtabliApp, argument: str) -> None:
    if outcome := await _restore(app, lambda history: history.redo(app.session.conversation.id)):
        await _report(app, outcome)


async def rewind(app: EtabliApp, argument: str) -> None:
    session = app.session
    _require_idle(app)
    turns = session.turns()
    history = await asyncio.to_thread(session.checkpoints.history)
    files = await asyncio.to_thread(history.file_counts, session.conversation.id)
    changed = {name: f"changed {count(number, 'file')}" for name, number in files.items() if number}
    rows = [
        Row(str(index), " ".join(turn.prompt[:200].split()), changed.get(turn.id, ""))
        for index, turn in enumerate(turns)
    ]
    actions = {"enter": "files and conversation", "f": "files only", "c": "conversation only"}
    picked = await app.dialog(Picker("Rewind to just before…", rows[::-1], actions, empty="No turn yet."))
    if picked is None:
        return
    key, index = picked
    dropped = turns[int(index) :]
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
        await _report(app, outcome, tell_model=key == "f" or bool(outcome.left or outcome.plan.lost))


def _require_idle(app: EtabliApp) -> None:
    if app.session.busy:
        raise EtabliError("A turn is running. Let it end, or press Esc, first.")


async def _restore(app: EtabliApp, choose: Callable[[History], Plan]) -> Outcome | None:
    """Preview a plan and carry it out, unless the user declines."""
    _require_idle(app)
    history = await asyncio.to_thread(app.session.checkpoints.history)
    plan = await asyncio.to_thread(choose, history)
    changes = await asyncio.to_thread(history.preview, plan)

    async def apply(overwrite: bool) -> Outcome:
        _require_idle(app)
        return await asyncio.to_thread(history.apply, plan, overwrite)

    if not (plan.moving or plan.warnings()):
        return await apply(overwrite=False)
    foreign = plan.conversation != app.session.conversation.id
    dialog = Preview(plan, changes, ReadOnlyDiff(app.session.root), apply, foreign)
    applied = await app.dialog(dialog)
    return None if applied is None else await applied


async def _report(app: EtabliApp, outcome: Outcome, tell_model: bool = True) -> None:
    session = app.session
    plan = outcome.plan
    if tell_model:
        session.remind_of_undo(plan.conversation, await asyncio.to_thread(outcome.news))
    lines = [*outcome.report(), *plan.warnings()]
    if outcome.done and plan.undoing:
        lines[0] += " /redo brings them back."
    app.notice("\n".join(lines), "warning" if len(lines) > 1 else "info")
    files = (session.root / step.name for step in outcome.done if not step.is_folder)
    app.show(FilesChanged(await asyncio.to_thread(tuple, files)))


class Preview(Dialog[asyncio.Future[Outcome]]):
    """Stays up until the plan has been carried out, so that no turn can start on a half-restored tree."""

    DEFAULT_CSS = """
    Preview > #frame { width: 120; height: 100%; max-height: 48; padding: 0 2; }
    Preview .warning { color: $warning; }
    Preview DiffView { margin-top: 1; }
    """
    AUTO_FOCUS = "DiffView"
    BINDINGS = [
        Binding("y", "go(False)", "go ahead", id="undo.confirm", tooltip="Go ahead, leaving conflicts alone"),
        Binding("o", "go(True)", "overwrite conflicts too", id="undo.overwrite", tooltip="Overwrite too"),
        Binding("n", "cancel", "cancel", id="undo.cancel", tooltip="Change nothing"),
    ]

    def __init__(
        self,
        plan: Plan,
        changes: list[FileChange],
        view: DiffView,
        apply: Callable[[bool], Awaitable[Outcome]],
        foreign: bool,
    ) -> None:
        super().__init__(plan.title)
        self._plan = plan
        self._changes = changes
        self._view = view
        self._apply = apply
        self._foreign = foreign
        self._applying: asyncio.Future[Outcome] | None = None

    def body(self) -> ComposeResult:
        lines = map(_coloured, self._plan.listing(most=LISTED) or ["No file can be changed."])
        yield paragraph(Content("\n").join(lines))
        yield self._view

    def foot(self) -> Iterator[Widget]:
        warnings = self._plan.warnings()[:MOST_WARNINGS]
        if self._foreign:
            warnings.insert(0, f"{self._plan.origin}, in another conversation.")
        if conflicts := self._plan.conflicts:
            files = count(len(conflicts), "file")
            warnings.append(f"{files} in conflict will be left alone, unless you overwrite.")
        for warning in warnings:
            yield paragraph(f"! {warning}", "warning")

    def on_mount(self) -> None:
        self._view.set_changes(self._changes)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self._applying:
            return False
        return (action, parameters) != ("go", (True,)) or bool(self._plan.conflicts)

    def action_go(self, overwrite: bool) -> None:
        self._applying = asyncio.ensure_future(self._apply(overwrite))
        self._applying.add_done_callback(partial(self.call_later, self.answer))
        self.query_one("#frame").border_title = Content(f"{self._plan.verb}ing…")
        self.refresh_bindings()


def _coloured(line: str) -> Content:
    verb = line.partition(" ")[0]
    text = Content(one_line(line))
    if verb in VERB_STYLES:
        return text.stylize(VERB_STYLES[verb], 0, len(verb))
    return text.stylize("$text-muted")
