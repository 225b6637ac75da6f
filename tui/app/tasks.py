"""The app's tasks: starting each, passing its lines to core or the screen, and switching between them."""

import asyncio
import gc
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

from etabli.core.base import EtabliError, slash_command
from etabli.core.protocol.events import Replayed
from etabli.core.protocol.operations import CheckSandbox, Operation, Preload, Start, Submit
from etabli.core.session.connect import connect, ensure_credentials
from etabli.tui.app.client import TaskClient
from etabli.tui.app.commands import ALIASES, SCREEN_COMMANDS, load_command
from etabli.tui.app.frame import Frame
from etabli.tui.app.router import Router
lazy from etabli.tui.crash import report


class Tasks:
    def __init__(self, frame: Frame, router: Router) -> None:
        self._frame = frame
        self.current = TaskClient(frame, router, self._changed)
        self.all = [self.current]

    async def show_first(self, recent: Replayed | None) -> None:
        frame, task = self._frame, self.current
        await frame.panes.load(frame.options.root, task.conversation, task.changes)
        task.move(in_front=True)
        task.router.on_held(task.router.held)
        if recent:  # drawn before the engine loads, which would slow the drawing down
            drawn = asyncio.Event()
            task.conversation.show(recent)
            task.conversation.call_after_refresh(frame.call_after_refresh, drawn.set)  # size, then rows
            await drawn.wait()

    async def start_first(self, ready: asyncio.Event, pick_conversation: bool) -> None:
        frame, task = self._frame, self.current
        if not await ensure_credentials(frame.settings, task):
            return
        task.session = await connect(frame.options, task)
        preloading = asyncio.create_task(task.session.request(Preload()))
        await self._start(task)
        ready.set()
        await asyncio.sleep(0)  # a mode chosen by now applies to the first message
        if pick_conversation:  # before any message, which belongs to the one picked
            await self._handle(task, "/resume", ())
        task.router.start(partial(self._handle, task))
        await preloading
        if not gc.isenabled():  # the launcher turned it off: what is loaded by now will never be garbage
            gc.freeze()
            gc.enable()
        frame.header.sandboxed = await task.session.request(CheckSandbox())

    async def close(self) -> None:
        await asyncio.gather(*(task.session.close() for task in self.all if hasattr(task, "session")))

    def request(self, operation: Operation[Any]) -> None:
        """Of the task in front, once it is ready."""
        task = self.current
        self._frame.run_worker(_attempt(task, lambda: task.session.request(operation)))

    def run_screen_command(self, name: str, argument: str = "") -> None:
        self._frame.run_worker(_attempt(self.current, lambda: load_command(name)(self._frame, argument)))

    async def _start(self, task: TaskClient) -> None:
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
        pass


async def _attempt(task: TaskClient, work: Callable[[], Awaitable[object]]) -> None:
    """A failure becomes a notice, and does not end the app."""
    await task.ready.wait()
    try:
        await work()
    except (EtabliError, OSError) as error:
        task.notice(str(error), "error")
    except Exception as error:
        task.notice(report(error), "error")
