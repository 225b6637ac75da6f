"""The app as the engine sees it: it shows events, and puts questions to the user."""

import asyncio
from functools import partial
from typing import Any

from etabli.core.protocol.events import (
    Approve,
    ApprovePlan,
    Choose,
    Event,
    FilesChanged,
    Notice,
    Question,
    Replayed,
    ReviewChanges,
    Severity,
    StatusChanged,
    TurnEnded,
    TurnStarted,
)
from etabli.tui.app.asking import ask_with_dialog, attention
from etabli.tui.app.unreviewed import reload
from etabli.tui.dialogs.approval import ApprovalDialog
from etabli.tui.dialogs.choice import ChoiceDialog
from etabli.tui.dialogs.plan import PlanDialog
from etabli.tui.dialogs.simple import AskText
from etabli.tui.panes.diff.preloading import prepare
from etabli.tui.widgets.workers import restart
lazy from etabli.tui.app.app import EtabliApp

CATCH_UP_DELAY = 0.15  # seconds; a burst of events costs one layout and one look at the disk


class ScreenClient:
    can_ask = True

    def __init__(self, app: EtabliApp) -> None:
        self._app = app
        self._catching_up = False
        self._files_changed = False
        self._jobs: set[asyncio.Task[None]] = set()  # the ends of the background commands that are running

    def show(self, event: Event) -> None:
        app = self._app
        if not app.is_running:
            return
        app.panes.show(event)
        app.prompt.show(event)
        if isinstance(event, StatusChanged):
            app.header.show_status(event)
        elif isinstance(event, TurnStarted | TurnEnded):
            app.refresh_bindings()
        if isinstance(event, TurnEnded) and event.ending != "interrupted":
            app.notifier.call("the turn has ended", app.guard.idle_seconds)
        self._files_changed |= isinstance(event, FilesChanged | TurnEnded | Replayed)
        if not self._catching_up:
            self._catching_up = True
            asyncio.get_running_loop().call_later(CATCH_UP_DELAY, self._catch_up)

    async def ask(self, question: Question[Any]) -> Any:
        if not self._app.is_running:
            return None
        with self._app.conversation.awaiting(question):
            return await self._put(question)

    async def _put(self, question: Question[Any]) -> Any:
        app = self._app
        match question:
            case ReviewChanges():
                return await self._review(question)
            case Approve():
                return await ask_with_dialog(app, ApprovalDialog(question, app.options.root))
            case Choose(options=()):
                words = await ask_with_dialog(app, AskText(question.text))
                return (words,) if words else None
            case Choose():
                return await ask_with_dialog(app, ChoiceDialog(question))
            case ApprovePlan():
                return await ask_with_dialog(app, PlanDialog(question))

    async def _review(self, question: ReviewChanges) -> bool:
        app = self._app
        await asyncio.to_thread(lambda: prepare(question.review.files))  # so that it shows as keys go deaf
        async with attention(app):
            app.panes.reviewing = True
            try:
                app.bring_forward(app.changes)
                return await app.changes.review(question.review)
            finally:
                app.panes.reviewing = False

    def notice(self, text: str, severity: Severity) -> None:
        self.show(Notice(text, severity))
        if not self._app.conversation.display:
            self._app.notify(text, severity="information" if severity == "info" else severity)

    def refresh_changes(self) -> None:
        self._files_changed = False
        restart(self._app, "unreviewed", partial(reload, self._app))

    def _catch_up(self) -> None:
        self._catching_up = False
        if self._app.is_running:
            self._app.panes.arrange_panes()
            self._count_jobs()
            if self._files_changed:
                self.refresh_changes()

    def _count_jobs(self) -> None:
        if not self._app.ready.is_set():
            return
        running = {job.ended for job in self._app.session.shell.jobs.values() if not job.ended.done()}
        for ended in running - self._jobs:
            ended.add_done_callback(lambda _: self._count_jobs())  # one that is stopped sends no event
        self._jobs = running
        self._app.header.jobs = len(running)
