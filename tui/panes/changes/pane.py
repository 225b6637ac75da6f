"""The Changes pane: what each of the review's keys does."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path

from textual.message import Message

from etabli.core.changes.compare import new_side
from etabli.core.protocol.events import ReviewChanges
from etabli.core.protocol.operations import Operation
from etabli.core.protocol.review import (
    AmendFile,
    AmendHunk,
    ApplyReview,
    AskAbout,
    BringBack,
    MarkHunks,
    Place,
    ReadProposed,
    RerunChecks,
    ReviewState,
    Scope,
    SetComment,
    SplitHunk,
    TakeBack,
)
from etabli.tui.desktop import editor
from etabli.tui.dialogs.base import show_dialog
from etabli.tui.dialogs.simple import Confirm, ShowText
from etabli.tui.display.text import visible
from etabli.tui.panes.changes.committing import CommitBox
from etabli.tui.panes.changes.diff import ReviewDiff
from etabli.tui.panes.changes.keys import REVIEW_KEYS
from etabli.tui.panes.changes.panel import ReviewPanel
from etabli.tui.panes.changes.summary import FileList
from etabli.tui.panes.changes.text_box import TextRequest
from etabli.tui.panes.diff.painted import LabelRows
from etabli.tui.review import wording

AMENDED_IN_PLACE = 20_000  # characters; a larger hunk goes to $EDITOR


class ChangesPane(ReviewPanel):
    BINDINGS = [*REVIEW_KEYS]

    class Finished(Message):
        """The user is done here for now, so the prompt can have the focus."""

    def __init__(self, root: Path, on_change: Callable[[], None]) -> None:
        super().__init__(root, on_change)
        self._summaries = wording.TurnSummaries()
        self._left = asyncio.Event()
        self._commit_box = CommitBox(self, self._apply, self._committed)
        self._applied = asyncio.Event()
        self._all_accepted = False

    async def review(self, question: ReviewChanges, asker: str = "") -> bool:
        """Wait until the user has applied their marks. Cancelling withdraws the question."""
        self.reason = " · ".join(filter(None, [asker, wording.reason(question)]))
        self._applied.clear()
        try:
            self.draw()
            await self._applied.wait()
        finally:
            self.reason = ""
            if self.is_attached and self.app.is_running:
                self.draw(seek=False)
        return self._all_accepted

    async def summary_after_turn(self) -> tuple[list[str], str]:
        """What git checked out, and what there is to review.

        The second is empty if the turn left nothing new. Another scope stays open unless the draft waits.
        """
        scope = self.cursor.state.scope
        await self.load()
        if scope != Scope() and self.cursor.state.waiting:
            await self.load(Scope())
        state = self.cursor.state
        if state.scope != Scope():
            return [], ""
        return self._summaries.new_git_moves(state), self._summaries.after_turn(self.cursor)

    async def until_left(self) -> None:
        self._left.clear()
        await self._left.wait()

    def on_descendant_blur(self) -> None:
        if not self.has_focus_within:
            self._left.set()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self._occupied or self.box.form:
            return False
        state = self.cursor.state
        if action == "commit":
            return state.scope.kind == "waiting" and (self.shows_review or state.can_commit)
        if not self.shows_review and action != "bring_back":
            return action == "apply" and bool(self.reason or state.comments)
        return {"rerun": not self.rerunning, "results": bool(state.checks)}.get(action, True)

    async def _change(self, operation: Operation[ReviewState]) -> None:
        self.take(await self.request(operation))

    # Marking and moving

    async def action_mark(self, what: str, accept: bool) -> None:
        cursor = self.cursor
        mark = {"hunk": cursor.mark_step, "file": cursor.mark_item, "all": cursor.mark_all}[what]
        if keys := mark(accept):
            self.draw()
            await self._reporting(self.request(MarkHunks(keys, accept)))
            if what == "all" and not cursor.done:
                self.notify(wording.passed_over(cursor))
        else:
            self.notify(wording.refusal(cursor))

    async def on_review_diff_button_clicked(self, clicked: ReviewDiff.ButtonClicked) -> None:
        if self.check_action("mark", ()):
            await self.action_mark("hunk", clicked.accept)

    def on_label_rows_clicked(self, clicked: LabelRows.Clicked) -> None:
        if isinstance(clicked.rows, FileList) and self.check_action("move", ()):
            self.cursor.go_to((clicked.rows.item_at(clicked.row), 0))
            self.draw()
        elif self.check_action("results", ()):
            self.action_results()
        if not self.box.form:
            self.view.focus()

    def action_move(self, steps: int) -> None:
        self.cursor.move(steps)
        self.draw()

    def action_move_by_files(self, files: int) -> None:
        self.cursor.move_by_items(files)
        self.draw()

    def action_fold(self) -> None:
        if self.cursor.item.can_fold:
            self.cursor.toggle_fold()
            self.draw()

    async def action_split(self) -> None:
        if self.cursor.item.folded:
            self.action_fold()
        else:
            await self._reporting(self._change(SplitHunk(self.cursor.step.keys[0])))

    async def action_take_back(self) -> None:
        async def take_back() -> None:
            state = await self.request(TakeBack())
            self.cursor.take_back(state)
            self.take(state)
            self.draw()

        await self._reporting(take_back())

    def action_bring_back(self) -> None:
        self.start(partial(self._change, BringBack()), occupies=True)

    # Comments and questions

    def _places(self) -> list[tuple[str, Place]]:
        """What the user may mean, the narrowest first."""
        step, line = self.cursor.step, self.view.line
        hunk = (
            "this edit, in all its files"
            if self.cursor.item.repeat and self.cursor.item.folded
            else "this hunk"
        )
        places = [(hunk, Place(step.file.name, step.keys[0])), (step.file.name, Place(step.file.name))]
        if line and line.place:
            places.insert(0, (f"line {line.new_number or line.old_number}", line.place))
        return [*places, ("the whole change", Place())]

    def action_comment(self) -> None:
        async def save(place: Place, text: str) -> None:
            await self._change(SetComment(place, text))

        saved = {each.place: each.text for each in self.cursor.state.comments if each.answer is None}
        forms = [
            TextRequest(f"Comment on {words}", saved.get(place, ""), partial(save, place))
            for words, place in self._places()
        ]
        self.box.open(forms, is_comment=True)

    def action_ask(self) -> None:
        async def ask(place: Place, text: str) -> None:
            if text.strip():
                self.start(partial(self._change, AskAbout(place, text)))

        forms = [
            TextRequest(f"Ask about {words}", "", partial(ask, place)) for words, place in self._places()
        ]
        self.box.open(forms, is_comment=True)

    # Amending

    def action_amend(self) -> None:
        step = self.cursor.step
        text = new_side(step.file, step.hunk)
        mangled = visible(text) != text  # the box would hide or alter such characters
        if not (step.file.editable and step.hunk.runs):
            self.notify("This change has no lines to amend.")
        elif mangled or len(text) > AMENDED_IN_PLACE:
            self.action_amend_outside()
        else:
            form = TextRequest(
                "Amend the new lines", text, lambda text: self._change(AmendHunk(step.keys[0], text))
            )
            self.box.open([form], is_comment=False)

    def action_amend_outside(self) -> None:
        step, line = self.cursor.step, self.view.line

        async def amend() -> None:
            proposed = await self.request(ReadProposed(step.keys[0]))
            number = (line and line.new_number) or proposed.line
            saved = await editor.edit_file(self.app, proposed.content, Path(step.file.name).name, number)
            if saved is not None:
                await self._change(AmendFile(step.keys[0], step.file.name, proposed.content, saved))

        self.start(amend, occupies=True)

    # Checks

    async def action_rerun(self) -> None:
        async def rerun(command: str) -> None:
            try:
                state = await self.request(RerunChecks(command))
            finally:
                self.rerunning = False
                self.draw(seek=False)
            self.take(state)

        async def begin(command: str) -> None:
            self.rerunning = True
            self.draw(seek=False)
            self.start(partial(rerun, command))

        checks = self.cursor.state.checks
        if not all(check.check_alone for check in checks):
            await begin("")
        else:
            text = checks[-1].check_alone if checks else ""
            self.box.open([TextRequest("A command to check what is accepted", text, begin)], is_comment=True)

    def action_results(self) -> None:
        self.app.push_screen(ShowText("Checks", wording.check_results(self.cursor)))

    # Applying and committing

    def action_apply(self) -> None:
        async def apply() -> None:
            sends = any(comment.answer is None for comment in self.cursor.state.comments)
            if await self._apply() and (sends or not self.has_content):
                self.post_message(self.Finished())

        self.start(apply, occupies=True)

    async def _apply(self) -> bool:
        """False if the user thought better of it, or something failed."""
        if not wording.pending(self.cursor) and self.has_content:
            self.notify("Nothing is marked yet: y accepts a hunk, A everything.")
            return False
        applied = await self.request(ApplyReview())
        if applied.confirm:
            if not await show_dialog(self.app, Confirm("Apply the review?", applied.confirm)):
                return False
            applied = await self.request(ApplyReview(confirmed=True))
        await self.load()
        if applied.failures:
            self.notify("\n".join(applied.failures), severity="error")
            return False
        self._all_accepted = applied.all_accepted
        self._applied.set()
        self._summaries.forget()
        return True

    def action_commit(self) -> None:
        self._commit_box.open()

    def _committed(self) -> None:
        if not self.has_content:
            self.post_message(self.Finished())
