"""Watches commands from the event loop, with the scans in threads."""

import asyncio
import contextlib
import os
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from etabli.core.base import EtabliError, clip, few
from etabli.core.checkpoints.journal import UndoStep
from etabli.core.checkpoints.states import only_folders
from etabli.core.checkpoints.storage import Storage
from etabli.core.checkpoints.store import UNSEEN
from etabli.core.lock import HEARTBEAT_SECONDS
lazy from etabli.core.checkpoints import git_trace
lazy from etabli.core.checkpoints.commands import Commands, Running
lazy from etabli.core.checkpoints.scanner import why_no_snapshot

PATIENCE_SECONDS = 2.0
STOP_SECONDS = 1.0  # for background commands to stop, when etabli closes
MOST_REMEMBERED = 10
SLOW_START = "The command waits while files are saved for undo. A project is copied in full only once."


@dataclass
class Watch:
    goes_on: asyncio.Future[None] | None = None  # set inside the block, to the end of a background command
    git_trace: Path | None = None
    # These are filled in when the block has ended.
    changed: tuple[Path, ...] = ()
    warnings: tuple[str, ...] = ()

    def environment(self) -> dict[str, str]:
        """For a shell command. Unless it is asked for, all that happens to git counts as the block's work."""
        return git_trace.start(self.git_trace) if self.git_trace else {}


class Watcher:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._root = storage.root
        self._remembered: set[str] = set()  # watched from then on, ignored or not
        self._said: set[str] = set()
        self._opened: Commands | None = None
        self._opening = threading.Lock()
        self._warming: threading.Thread | None = None
        self._closing = threading.Event()
        self._pending: set[asyncio.Future[Any]] = set()  # work that outlives an interrupt
        self._in_background: set[asyncio.Future[Any]] = set()

    @property
    def _commands(self) -> Commands:
        with self._opening:
            parts = self._storage.open()
            self._opened = self._opened or Commands.open(
                self._root, parts.store, parts.journal, self._closing
            )
            return self._opened

    @property
    def no_snapshot(self) -> str:
        """Why this project cannot have one, if that is known."""
        return self._opened.scanner.no_snapshot if self._opened else why_no_snapshot(self._root)

    def remember(self, names: Sequence[str]) -> None:
        if len(names) <= MOST_REMEMBERED:  # each is saved before every command
            self._remembered.update(names)

    def warm(self) -> None:
        if self._warming is None:
            self._warming = threading.Thread(target=self._warm, name="first snapshot", daemon=True)
            self._warming.start()

    def _warm(self) -> None:
        with contextlib.suppress(OSError, EtabliError):  # the first command meets it again, and says so
            self._commands.warm()

    def catch_up(self) -> None:
        """Record what has changed so far beside the background commands. Blocks."""
        if self._in_background:
            self._commands.catch_up()

    @contextlib.asynccontextmanager
    async def around(
        self, turn: UndoStep, label: str, also: Sequence[Path], notify: Callable[[str], object]
    ) -> AsyncIterator[Watch]:
        watch = Watch()
        starting = self._start(asyncio.to_thread(self._begin, turn, label, also, watch))
        patience = asyncio.get_running_loop().call_later(PATIENCE_SECONDS, notify, SLOW_START)
        try:
            command = await asyncio.shield(starting)
        except asyncio.CancelledError:  # a first snapshot may take a while, and the user need not wait for it
            self._start(self._abandon(starting))
            raise
        finally:
            patience.cancel()
        heartbeat = asyncio.ensure_future(self._beat())
        try:
            yield watch
        finally:
            try:
                if command and watch.goes_on:
                    await asyncio.shield(self._start(self._detach(turn, command, watch, notify)))
                elif command:
                    await asyncio.shield(self._start(asyncio.to_thread(self._end, turn, command, watch)))
            finally:
                heartbeat.cancel()

    def _start[T](self, work: Awaitable[T]) -> asyncio.Future[T]:
        future = asyncio.ensure_future(work)
        self._pending.add(future)
        future.add_done_callback(self._pending.discard)
        return future

    def _begin(self, turn: UndoStep, label: str, also: Sequence[Path], watch: Watch) -> Running | None:
        try:
            command = self._commands.begin(turn, label, also, [*self._remembered])
            watch.git_trace = self._commands.git_trace(command)
            return command
        except (OSError, EtabliError) as error:
            if not self._closing.is_set():
                self._failed(
                    turn, watch, f"No checkpoint was taken, so undo does not cover a command: {error}"
                )
            return None

    async def _abandon(self, starting: asyncio.Future[Running | None]) -> None:
        if command := await starting:
            await asyncio.to_thread(self._commands.abandon, command)

    async def _beat(self) -> None:
        while self._opened:
            os.utime(self._opened.slot.descriptor)
            await asyncio.sleep(HEARTBEAT_SECONDS)

    async def _detach(
        self, turn: UndoStep, command: Running, watch: Watch, notify: Callable[[str], object]
    ) -> None:
        assert watch.goes_on
        watch.warnings = self._new_warnings(command)
        with contextlib.suppress(EtabliError):
            await asyncio.to_thread(self._commands.detach, command)
        ending = asyncio.ensure_future(asyncio.wait([watch.goes_on]))
        self._in_background.add(ending)
        self._start(self._follow(turn, command, ending, notify))

    async def _follow(
        self, turn: UndoStep, command: Running, ending: asyncio.Future[Any], notify: Callable[[str], object]
    ) -> None:
        await asyncio.wait([ending])
        watch = Watch()
        await asyncio.to_thread(self._end, turn, command, watch)
        self._in_background.discard(ending)
        for warning in watch.warnings:
            notify(warning)
        if names := [*dict.fromkeys(name for name, change in command.changes if not only_folders(change))]:
            notify(
                f"Changed while {clip(command.label, 60)!r} ran in the background, by it or by you: "
                f"{few(names)}. Undoing its turn shows them, and takes them back only if you overwrite."
            )

    def _end(self, turn: UndoStep, command: Running, watch: Watch) -> None:
        try:
            self._commands.end(command)
            certain = [] if command.background else command.changes
            files = [(name, change) for name, change in certain if not only_folders(change)]
            parts = self._storage.open()
            with parts.journal.together():
                unlisted = command.checked_out | command.doubted
                parts.journal.add_unreviewed(
                    command.turn, (each for each in files if each[0] not in unlisted)
                )
        except (OSError, EtabliError) as error:
            self._failed(turn, watch, f"What a command changed could not be recorded: {error}")
            return
        # An ignored file that is made afresh would pass for the user's.
        self.remember([name for name, change in files if change.after is None])
        watch.changed = tuple(
            self._root / name for name, change in dict(files).items() if change.before != UNSEEN
        )
        watch.warnings = self._new_warnings(command)
        parts.prune()

    def _new_warnings(self, command: Running) -> tuple[str, ...]:
        warnings = tuple(text for text in command.warnings if text not in self._said)
        if self.no_snapshot:  # a lasting limit, which every undo preview repeats
            self._said.update(command.warnings[:1])
        command.warnings = []
        return warnings

    def _failed(self, turn: UndoStep, watch: Watch, warning: str) -> None:
        watch.warnings = (warning,)
        with contextlib.suppress(OSError, EtabliError), (journal := self._storage.open().journal).together():
            journal.note(journal.enter(turn), warning)

    async def close(self) -> None:
        self._closing.set()
        while self._pending:
            await asyncio.wait(self._pending, timeout=STOP_SECONDS)
            for ending in self._in_background:
                ending.cancel()
        if self._warming or self._opened:
            await asyncio.to_thread(self._close)

    def _close(self) -> None:
        if self._warming:
            self._warming.join()
        commands = self._opened
        self._opened = None
        if commands:
            commands.close()
