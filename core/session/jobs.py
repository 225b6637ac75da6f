"""What the user has asked for runs one job at a time; the rest waits in a queue."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path

from etabli.core.base import EtabliError, slash_command
from etabli.core.protocol.events import Ending, Event, Notice, QueueChanged, TurnEnded, TurnStarted


@dataclass(frozen=True)
class Message:
    text: str
    images: tuple[Path, ...] = ()
    quoted: str = ""  # follows the text, but is neither a command's argument nor searched for mentions

    @property
    def whole(self) -> str:
        return "\n\n".join(filter(None, [self.text, self.quoted]))


@dataclass(frozen=True)
class Job:
    label: str
    run: Callable[[], Awaitable[Ending]]
    message: Message | None = None  # may join the turn that is running


class Jobs:
    def __init__(
        self, perform: Callable[[Job], Coroutine[None, None, Ending]], show: Callable[[Event], None]
    ) -> None:
        self._perform = perform
        self._show = show
        self._queue: list[Job] = []
        self._running: asyncio.Task[Ending] | None = None
        self._interrupted = False  # the task's own count also rises when a library cancels one of its scopes
        self._closed = False

    @property
    def busy(self) -> bool:
        return self._running is not None

    def add(self, job: Job) -> None:
        self._queue.append(job)
        if self._running:
            self._show_queue()
        else:
            self._run_next()

    def interrupt(self) -> None:
        """Stop the job that is running. What is queued goes on."""
        if self._running and not self._interrupted:  # a second cancel would cut the tidying short
            self._interrupted = True
            self._running.cancel()

    def take_back(self) -> list[str]:
        taken = self._queue
        self._queue = []
        self._show_queue()
        return [job.label for job in taken]

    async def steer(self, take_in: Callable[[Message], Awaitable[object]]) -> None:
        """The messages at the head of the queue join the turn that is running."""
        while self._queue and (message := self._queue[0].message):
            if slash_command(message.text)[0]:  # its model and allowed tools are for a turn of its own
                return
            job = self._queue.pop(0)
            self._show_queue()
            try:
                await take_in(message)
            except EtabliError as error:
                self._show(Notice(str(error), "error"))
            except asyncio.CancelledError:
                self._queue.insert(0, job)
                raise

    async def wait(self) -> None:
        while self._running:
            await asyncio.wait([self._running])

    async def close(self) -> None:
        self._closed = True
        self.interrupt()
        await self.wait()

    def _run_next(self) -> None:
        self._running = asyncio.create_task(self._perform(self._queue.pop(0)))
        self._running.add_done_callback(self._ended)
        self._show(TurnStarted())

    def _ended(self, task: asyncio.Task[Ending]) -> None:
        self._running = None
        self._interrupted = False
        self._show(TurnEnded("interrupted" if task.cancelled() else task.result()))
        if self._queue and not self._running and not self._closed:
            self._run_next()
            self._show_queue()

    def _show_queue(self) -> None:
        self._show(QueueChanged(tuple(job.label for job in self._queue)))
