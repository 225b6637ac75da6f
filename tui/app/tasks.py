"""The app's tasks: starting each, passing its lines to core or the screen, and switching between them."""

import asyncio
import contextlib
import gc
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from etabli.core.base import EtabliError, clip, count, slash_command
from etabli.core.protocol.events import Replayed
from etabli.core.protocol.operations import CheckSandbox, Operation, Preload, Start, Submit
from etabli.core.protocol.tasks import ListOtherDrafts, SavedDraft
from etabli.core.session.connect import connect, ensure_credentials
from etabli.tui.app.client import TaskClient
from etabli.tui.app.commands import ALIASES, SCREEN_COMMANDS, load_command
from etabli.tui.app.frame import Frame
from etabli.tui.app.router import Router
from etabli.tui.app.strip import TaskSummary
from etabli.tui.widgets.workers import restart
lazy from etabli.tui.crash import report

DRAFTS_SECONDS = 30  # between looks for drafts that other processes have left
# Keys wait for a collection, so the young ones are small and frequent. Full ones stay as rare as by default.
GC_THRESHOLDS = (400, 2, 250)


class Tasks:
    def __init__(self, frame: Frame, router: Router) -> None:
        self._frame = frame
        self.current = TaskClient(frame, router, self._changed)
        self.all = [self.current]
        self.drafts: tuple[SavedDraft, ...] = ()  # that wait, and are open in no task here

    async def show_first(self, recent: Replayed | None) -> None:
        frame, task = self._frame, self.current
        await frame.panes.load(frame.options.root, frame, task.conversation, task.changes)
        task.move(in_front=True)
        task.router.on_held(task.router.held)
        if recent:  # drawn before the engine loads, which would slow the drawing down
            drawn = asyncio.Event()
            task.conversation.show(recent)
            task.conversation.call_after_refresh(frame.call_after_refresh, drawn.set)  # size, then rows
            await drawn.wait()

    async def start_first(self, pick_conversation: bool) -> None:
        frame, task = self._frame, self.current
        needs_model = frame.options.review is None
        if needs_model and not await ensure_credentials(frame.settings, task):
            return
        task.session = await connect(frame.options, task)
        preloading = asyncio.create_task(task.session.request(Preload()))
        await self._start(task)
        frame.ready.set()
        await asyncio.sleep(0)  # a mode chosen by now applies to the first message
        if pick_conversation:  # before any message, which belongs to the one picked
            await self._handle(task, "/resume", ())
        task.router.start(partial(self._handle, task))
        await preloading
        if not gc.isenabled():  # the launcher turned it off: what is loaded by now will never be garbage
            gc.freeze()
            gc.set_threshold(*GC_THRESHOLDS)
            gc.enable()
        await self.find_drafts()
        frame.set_interval(DRAFTS_SECONDS, partial(restart, frame, "drafts", self.find_drafts))
        frame.header.sandboxed = await task.session.request(CheckSandbox())

    async def open(self, resume: str | None = None) -> None:
        """Start another task, and go to it. Its prompt takes text at once."""
        frame, beside = self._frame, next(task.session for task in self.all if task.ready.is_set())
        task = TaskClient(frame, Router(frame), self._changed)
        await frame.panes.add_task(task.conversation, task.changes)
        self.all.append(task)
        self.switch(task)

        async def start() -> None:
            try:
                task.session = await connect(replace(frame.options, resume=resume, review=None), task, beside)
                await self._start(task)
            except (EtabliError, OSError) as error:
                await self.remove(task)
                self.current.notice(str(error), "error")
            else:
                task.router.start(partial(self._handle, task))
                self.drafts = tuple(draft for draft in self.drafts if draft.id != resume)
                self._changed()

        frame.run_worker(start())

    async def remove(self, task: TaskClient) -> None:
        """Its conversation and its draft stay saved."""
        if task is self.current:
            self.switch(self.all[self.all.index(task) - 1])
        task.save_unsent()
        self.all.remove(task)
        self._changed()
        self._frame.refresh_bindings()
        if hasattr(task, "session"):
            await task.session.close()
        await self._frame.panes.remove_children([task.conversation, task.changes])
        self.refresh()

    def switch(self, task: TaskClient) -> None:
        frame = self._frame
        if task is not self.current:
            self.current.move(in_front=False)
            self.current = task
            frame.panes.show_task(task.conversation, task.changes)
            task.move(in_front=True)
            frame.bring_forward(frame.prompt)
            frame.guard.typing_ended()  # so that the question that the user came for shows at once
            self._changed()

    @property
    def can_switch(self) -> bool:
        """A task's question can be left and is put again. Another dialog must be closed first."""
        screen = self._frame.screen
        return not screen.is_modal or self.current.shows(screen)

    @property
    def running_elsewhere(self) -> bool:
        return any(task.busy or task.jobs for task in self.all if task is not self.current)

    def next_to_attend(self) -> TaskClient:
        """The next with a question, or else a review or a failure, or else simply the next."""
        index = self.all.index(self.current)
        others = self.all[index + 1 :] + self.all[:index]
        urgency = {"needs you": 0, "review": 1, "failed": 1}
        return min(others, key=lambda task: urgency.get(task.state, 2), default=self.current)

    def summary(self, task: TaskClient) -> TaskSummary:
        return TaskSummary(task.title, task.state, task.status.cost_usd if task.status else 0, task.in_front)

    def exit_summary(self) -> list[str]:
        """For the terminal, once the app has closed."""
        lines = [f"Stopped: {clip(task.title, 70)}" for task in self.all if task.busy or task.jobs]
        if waiting := sum(bool(task.changes.cursor.state.waiting) for task in self.all):
            drafts = count(waiting + len(self.drafts), "draft waits", "drafts wait")
            lines.append(f"{drafts} for review: `etabli drafts list`, `etabli review`.")
        return lines

    def refresh(self) -> None:
        """Look again at what can change outside this process."""
        self.current.refresh_changes()
        restart(self._frame, "drafts", self.find_drafts)

    async def find_drafts(self) -> None:
        with contextlib.suppress(EtabliError, OSError):  # they are looked for again
            self.drafts = await self._frame.request(ListOtherDrafts())
        self._changed()

    async def close(self) -> None:
        await asyncio.gather(*(task.session.close() for task in self.all if hasattr(task, "session")))

    def request(self, operation: Operation[Any]) -> None:
        """Of the task in front, once it is ready."""
        task = self.current
        self._frame.run_worker(_attempt(task, lambda: task.session.request(operation)))

    def run_screen_command(self, name: str, argument: str = "") -> None:
        self._frame.run_worker(_attempt(self.current, lambda: load_command(name)(self._frame, argument)))

    async def _start(self, task: TaskClient) -> None:
        task.changes.attach(task.session)
        await task.session.request(Start(tuple(SCREEN_COMMANDS.values())))
        task.ready.set()
        task.refresh_changes()

    async def _handle(self, task: TaskClient, text: str, images: tuple[Path, ...]) -> None:
        name, argument = slash_command(text)
        command = task.commands.get(ALIASES.get(name, name))
        submit = partial(_attempt, task, lambda: task.session.request(Submit(text, images)))
        if not command or command.exclusive or not command.accepts(argument):
            await submit()
        elif command.name in SCREEN_COMMANDS:
            self.run_screen_command(command.name, argument)
        else:
            self._frame.run_worker(submit())

    def _changed(self) -> None:
        """Bring the strip up to date."""
        several = len(self.all) > 1
        for number, task in enumerate(self.all, 1):
            task.number = f"task {number}" if several else ""
        self._frame.strip.show([self.summary(task) for task in self.all], len(self.drafts))


async def _attempt(task: TaskClient, work: Callable[[], Awaitable[object]]) -> None:
    """A failure becomes a notice, and does not end the app."""
    await task.ready.wait()
    try:
        await work()
    except (EtabliError, OSError) as error:
        task.notice(str(error), "error")
    except Exception as error:
        task.notice(report(error), "error")
