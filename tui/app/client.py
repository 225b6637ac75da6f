"""One task on the screen: the client of one conversation, with panes of its own."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import Any

from etabli.core.base import clip
from etabli.core.protocol import events
from etabli.core.protocol.events import CommandInfo, Event, Question, Severity
from etabli.core.protocol.forms import ChooseModelSource, Form
from etabli.core.protocol.operations import Connection, GetBranch
from etabli.tui.app.frame import WANTS_DEMO, Frame
from etabli.tui.app.questions import dialog_for, is_unprompted
from etabli.tui.app.reviewing import ReviewPresenter
from etabli.tui.app.router import Router
from etabli.tui.app.strip import State
from etabli.tui.dialogs.base import Dialog
from etabli.tui.panes.changes import ChangesPane
from etabli.tui.panes.conversation import ConversationPane
from etabli.tui.prompt.prompt import Unsent
from etabli.tui.widgets.workers import restart

MOST_FILE_EVENTS = 2_000
CATCH_UP_DELAY = 0.15  # seconds; a burst of events costs one layout and one look at the disk


class TaskClient:
    can_ask = True
    session: Connection  # wait for `ready`

    def __init__(self, frame: Frame, router: Router, on_change: Callable[[], None]) -> None:
        self._frame = frame
        self._on_change = on_change
        self.router = router
        self.conversation = ConversationPane()
        self.changes = ChangesPane(frame.options.root, on_change=self._review_changed)
        self._review = ReviewPresenter(frame, self.changes, self.show)
        self.ready = asyncio.Event()
        self.in_front = False
        self.number = ""  # such as "task 2", while there are several
        self.unsent: Unsent | None = None  # the prompt's text, while another task is in front
        self.busy = False
        self.jobs = 0
        self.status: events.StatusChanged | None = None
        self.commands: dict[str, CommandInfo] = {}
        self._failed = False
        self._queued: tuple[str, ...] = ()  # in the session
        self._held: tuple[str, ...] = ()  # in the router
        self._questions: dict[int, Question[Any]] = {}  # the open ones, as last updated
        self._dialogs: dict[int, Dialog[Any]] = {}
        self._moved = asyncio.Event()  # set and replaced when `in_front` changes
        self._file_events: deque[Event] = deque(maxlen=MOST_FILE_EVENTS)  # to rebuild the shared file tree
        self._catching_up = self._files_changed = False
        router.on_held = self._show_held

    @property
    def state(self) -> State:
        if (self._questions and not self.in_front) or any(map(is_unprompted, self._questions.values())):
            return "needs you"
        if self.busy:
            return "working"
        if self._failed:
            return "failed"
        return "review" if self.changes.cursor.state.waiting else "idle"

    def move(self, in_front: bool) -> None:
        self.in_front = in_front
        self._moved.set()
        self._moved = asyncio.Event()
        frame = self._frame
        self.changes.in_background = not in_front
        if not in_front:
            self._review.leave(self.busy)
            self.unsent = frame.prompt.swap(None)
            return
        if self.unsent:
            frame.prompt.swap(self.unsent)
        frame.prompt.recipient, self.unsent = self.router, None
        for event in (events.Replayed(()), *self._file_events):
            frame.panes.files.show(event)
        self._show_shared_parts()
        self._show_queue()
        self.changes.draw()
        self.refresh_changes()
        self._review.arrive()

    @property
    def title(self) -> str:
        return self.status.title if self.status and self.status.title else "new task"

    @property
    def label(self) -> str:
        """Names the task in its questions."""
        return self.number and f"{self.number}: {clip(self.title, 40)}"

    def save_unsent(self) -> None:
        """Put what was typed for this task in the background into the prompt's history."""
        if self.unsent:
            prompt = self._frame.prompt
            in_front = prompt.swap(self.unsent)
            prompt.discard()
            prompt.swap(in_front)

    def shows(self, screen: object) -> bool:
        return screen in self._dialogs.values()

    def notice(self, text: str, severity: Severity = "info") -> None:
        """A line that stays in the conversation."""
        self.show(events.Notice(text, severity))

    def show(self, event: Event) -> None:
        frame = self._frame
        if not frame.is_running:
            return
        if isinstance(event, events.QueueChanged):
            self._queued = event.texts
            self._show_queue()
            return
        self.conversation.show(event)
        self.changes.show(event)
        self._review.follow(event)
        if self.in_front:
            frame.panes.files.show(event)
            frame.prompt.show(event)
        if isinstance(event, events.Replayed):
            self._file_events.clear()
        if isinstance(event, events.FileRead | events.FilesFound | events.FilesChanged):
            self._file_events.append(event)
        self._track(event)
        self._files_changed |= isinstance(
            event, events.FilesChanged | events.DraftChanged | events.TurnEnded | events.Replayed
        )
        if not self._catching_up:
            self._catching_up = True
            asyncio.get_running_loop().call_later(CATCH_UP_DELAY, self._catch_up)

    def _track(self, event: Event) -> None:
        frame = self._frame
        match event:
            case events.StatusChanged():
                self.status = event
            case events.JobsChanged():
                self.jobs = event.running
            case events.CommandsChanged():
                self.commands = {command.name: command for command in event.commands}
            case events.TurnStarted():
                self.busy, self._failed = True, False
            case events.TurnEnded(ending):
                self.busy, self._failed = False, ending not in ("finished", "interrupted")
                if ending != "interrupted":
                    frame.notifier.call(f"{self.label or 'the turn'} has ended", frame.guard.idle_seconds)
            case _:
                self._act_on(event)
                return
        if self.in_front:
            self._show_shared_parts()
            if isinstance(event, events.TurnStarted | events.TurnEnded):
                frame.refresh_bindings()
        self._on_change()

    def _act_on(self, event: Event) -> None:
        frame = self._frame
        match event:
            case events.QuestionUpdated(question) if question.id in self._questions:
                self._questions[question.id] = question
                if dialog := self._dialogs.get(question.id):
                    dialog.update_question(question)
            case events.Notice(text, severity) if self.in_front and not self.conversation.display:
                frame.notify(text, severity="information" if severity == "info" else severity)
            case events.Toast(text):
                frame.notify(text)
            case events.CopyText(text):
                frame.copy_to_clipboard(text)
            case events.PromptReturned(text) if self.in_front and not frame.prompt.text:
                frame.prompt.set_text(text)

    def _show_shared_parts(self) -> None:
        frame = self._frame
        frame.header.jobs = self.jobs
        frame.prompt.set_commands({name: command.description for name, command in self.commands.items()})
        if self.status:
            frame.header.show_status(self.status)

    def _show_held(self, texts: tuple[str, ...]) -> None:
        if texts != self._held:
            self._held = texts
            self._show_queue()

    def _show_queue(self) -> None:
        queue = events.QueueChanged(self._queued + self._held)
        self.conversation.show(queue)
        if self.in_front:
            self._frame.prompt.show(queue)

    async def ask(self, question: Question[Any]) -> Any:
        """A question shows only while its task is in front, and is put again when the task comes back."""
        self._questions[question.id] = question
        self._on_change()
        try:
            while self._frame.is_running:
                if not self.in_front:
                    self._frame.notifier.call(f"{self.label} needs you", self._frame.guard.idle_seconds)
                    await self._moved.wait()
                    continue
                asking = asyncio.create_task(self._put(question))
                moved = asyncio.create_task(self._moved.wait())
                try:
                    await asyncio.wait([asking, moved], return_when=asyncio.FIRST_COMPLETED)
                finally:
                    moved.cancel()
                    asking.cancel()
                    await asyncio.wait([asking])
                if not asking.cancelled():
                    return asking.result()
            return None
        finally:
            del self._questions[question.id]
            self._on_change()

    async def _put(self, question: Question[Any]) -> Any:
        if not is_unprompted(question):
            return await self._show_dialog(question.id)
        if isinstance(question, Form):
            async with self._frame.attention():
                answer = await self._show_dialog(question.id)
            if isinstance(question, ChooseModelSource) and answer in (None, "demo"):
                self._frame.exit(WANTS_DEMO if answer else 0)
                return None
            return answer
        with self.conversation.awaiting(question):
            if isinstance(question, events.ReviewChanges):
                return await self._review.ask(question, self.number)
            async with self._frame.attention():
                answer = await self._show_dialog(question.id)
        if isinstance(question, events.Choose) and not question.options:
            return (answer,) if answer else None
        return answer

    async def _show_dialog(self, question_id: int) -> Any:
        dialog = self._dialogs[question_id] = dialog_for(
            self._questions[question_id], self._frame.options.root
        )
        dialog.asker = self.label
        try:
            return await self._frame.dialog(dialog)
        finally:
            del self._dialogs[question_id]

    def refresh_changes(self) -> None:
        """Look again at the changes that await review, the preview and the branch."""
        self._files_changed = False
        if self.ready.is_set():
            restart(self.conversation, "refresh", self._reload)

    async def _reload(self) -> None:
        frame = self._frame
        self.changes.load_soon()
        if self.in_front and frame.panes.previewing:
            await frame.panes.preview.reload()
        if self.in_front and not (self.busy and frame.header.branch):  # asking git scans the project
            frame.header.branch = await self.session.request(GetBranch())

    def _review_changed(self) -> None:
        if self.in_front:
            self._frame.panes.arrange_panes()
        self._on_change()

    def _catch_up(self) -> None:
        self._catching_up = False
        if self._frame.is_running and self.conversation.is_attached:
            if self.in_front:
                self._frame.panes.arrange_panes()
            if self._files_changed:
                self.refresh_changes()
            self._on_change()
