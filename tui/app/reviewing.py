"""When one task's review takes the screen: after a turn, for a call that waits, or on request."""

from collections.abc import Awaitable, Callable
from functools import partial

from etabli.core.base import EtabliError
from etabli.core.protocol.events import Event, Notice, ReviewChanges, TurnEnded, TurnStarted
from etabli.core.protocol.review import Scope, ShowReview
from etabli.tui.app.frame import Frame
from etabli.tui.panes.changes import ChangesPane
from etabli.tui.widgets.keys import chosen_key
from etabli.tui.widgets.workers import restart


class ReviewPresenter:
    def __init__(self, frame: Frame, pane: ChangesPane, show: Callable[[Event], None]) -> None:
        self._frame = frame
        self._pane = pane
        self._show = show
        self._missed = False  # the review comes up when the task is in front again

    def follow(self, event: Event) -> None:
        if isinstance(event, TurnEnded):
            self._start(partial(self._after_turn, event))
        elif isinstance(event, ShowReview):
            self._start(partial(self._on_request, event))
        elif isinstance(event, TurnStarted):
            self._missed = False
            self.withdraw()

    def arrive(self) -> None:
        """The task has come to the front."""
        if self._missed:
            self._start(self._come_up)

    def leave(self, is_busy: bool) -> None:
        """The task goes to the background. A finished turn's review that is up comes up again with it."""
        self._missed |= self._pane.has_focus_within and not is_busy
        self.withdraw()

    def withdraw(self) -> None:
        """A review that has yet to come up stays where it is."""
        self._frame.workers.cancel_group(self._pane, "coming up")

    async def ask(self, question: ReviewChanges, asker: str) -> bool:
        frame = self._frame
        await self._pane.load(Scope())  # before keys are ignored
        async with frame.attention():
            frame.panes.reviewing = True
            try:
                frame.bring_forward(self._pane)
                return await self._pane.review(question, asker)
            finally:
                frame.panes.reviewing = False

    def _start(self, work: Callable[[], Awaitable[None]]) -> None:
        async def attempt() -> None:
            try:
                await work()
            except (EtabliError, OSError) as error:
                self._show(Notice(str(error), "error"))

        restart(self._pane, "coming up", attempt)

    async def _after_turn(self, ended: TurnEnded) -> None:
        frame, pane = self._frame, self._pane
        moves, summary = await pane.summary_after_turn()
        for line in moves:
            self._show(Notice(line))
        if not summary:
            return
        self._show(Notice(f"{summary} {chosen_key(frame, 'app.changes', 'f4').upper()} opens the review."))
        if ended.ending != "interrupted":
            await self._come_up()

    async def _come_up(self) -> None:
        frame, pane = self._frame, self._pane
        self._missed = pane is not frame.panes.changes
        if pane.cursor.state.waiting and not self._missed and not pane.has_focus_within:
            async with frame.attention(is_question=False):
                frame.bring_forward(pane)
                await pane.until_left()

    async def _on_request(self, request: ShowReview) -> None:
        pane = self._pane
        await pane.load(request.scope)
        if not (pane.cursor.items or request.commits):
            self._show(Notice("There is nothing to review."))
        elif pane is self._frame.panes.changes:
            self._frame.bring_forward(pane)
            if request.commits:
                pane.action_commit()
