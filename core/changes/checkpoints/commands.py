"""Finds what a command changed, by a scan before it and one after, even if etabli was killed in between."""

from __future__ import annotations

import contextlib
import fcntl
import itertools
import os
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from core import repository
from core.base import EtabliError, short_path
from core.changes.checkpoints import named
from core.changes.checkpoints.journal import Journal, Turn
from core.changes.checkpoints.moves import moved_in
from core.changes.checkpoints.snapshot import Snapshot, TooLarge
from core.changes.checkpoints.states import same_content
from core.changes.checkpoints.store import UNATTRIBUTED, Change, Store, status_of
from core.changes.checkpoints.wording import IGNORED, few

HEARTBEAT_SECONDS = 0.2


class Slot:
    """Each process keeps its snapshot under a number that it locks. The lock's time is its heartbeat."""

    def __init__(self, folder: Path, number: int) -> None:
        self.number = number
        self.descriptor = os.open(folder / f"slot-{number}", os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(self.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            self.close()
            raise

    @classmethod
    def first_free(cls, folder: Path, numbers: Iterable[int]) -> Slot | None:
        for number in numbers:
            with contextlib.suppress(BlockingIOError):
                return cls(folder, number)
        return None

    def close(self) -> None:
        os.close(self.descriptor)


@dataclass
class Running:
    id: int
    turn: int
    label: str
    since: int  # the journal's position at the last scan
    scanned: bool
    named: named.Named
    began: float = field(default_factory=time.time)
    head: str = ""  # of the user's repository, when the command began
    warnings: list[str] = field(default_factory=list)
    changes: list[tuple[str, Change]] = field(default_factory=list)


class Commands:
    """Every method blocks, and one runs at a time."""

    def __init__(
        self, root: Path, store: Store, journal: Journal, slot: Slot, closing: threading.Event
    ) -> None:
        self._root = root
        self._store = store
        self._journal = journal
        self._closing = closing
        self.slot = slot
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None
        self._running: list[Running] = []
        self.no_snapshot = why_no_snapshot(root)

    @classmethod
    def open(cls, root: Path, store: Store, journal: Journal, closing: threading.Event) -> Commands:
        slot = Slot.first_free(journal.folder, itertools.count())
        assert slot
        commands = cls(root, store, journal, slot, closing)
        try:
            commands.finish_killed()
        except BaseException:
            commands.close()
            raise
        return commands

    def close(self) -> None:
        with self._lock:
            self._drop_snapshot()
            self.slot.close()

    def warm(self) -> None:
        with self._lock:
            if self._snapshot is None and not self._running:
                self._scan(self._closing)
                with self._with_snapshot():
                    pass  # the scan is all there is to write

    def begin(self, turn: Turn, label: str, also: Sequence[Path], edited: Iterable[str]) -> Running:
        """`edited` files are watched like `also`, where the snapshot does not cover them."""
        with self._lock:
            position = self._journal.position()
            changes, failure = self._scan(self._closing)
            uncovered = (path for path in edited if not (self._snapshot and self._snapshot.covers(path)))
            survey = named.survey([*also, *(self._root / path for path in uncovered)], self._store)
            saved = named.Named.save(survey, self._store)
            with self._with_snapshot():
                if self._running:  # otherwise, these changes are the user's
                    self._record(self._running[0], changes)
                    position = self._running[0].since
                command = Running(
                    0, self._journal.enter(turn), label, since=position, scanned=not failure, named=saved
                )
                command.head = repository.head(self._root)
                command.id = self._enter(command)
                if failure:
                    self._warn(command, f"Undo does not cover all that commands change here: {failure}.")
                if survey.left_out:
                    names = few([short_path(Path(path), self._root) for path in survey.left_out])
                    command.warnings.append(f"Too large or out of reach for a checkpoint: {names}.")
            self._running.append(command)
            os.utime(self.slot.descriptor)
            return command

    def end(self, command: Running, killed_at: float | None = None) -> None:
        with self._lock, contextlib.ExitStack() as afterwards:
            afterwards.callback(self._forget, command)
            changes, failure = self._scan(None) if command.scanned else ({}, "")
            for path, change in command.named.changes(self._root, self._store).items():
                if path not in changes or not change.before or change.before.saved:
                    changes[path] = change
            changes |= moved_in(self._root, changes, command.began)
            if killed_at:
                changes = {path: self._doubted(path, change, killed_at) for path, change in changes.items()}
            with self._with_snapshot():
                self._record(command, changes)
                self._note_rewritten(command)
                self._note_moved_head(command)
                if failure:
                    self._warn(command, f"What a command changed could not be recorded: {failure}.")
                if killed_at and changes:
                    self._warn(
                        command,
                        f"etabli was stopped while {command.label} ran; its changes were found later.",
                    )
            lost = [path for path, (old, _) in command.changes if old and old.mode and not old.saved]
            if lost:
                command.warnings.append(f"Undo cannot restore {few(lost)}: too large, or unreadable.")

    def abandon(self, command: Running) -> None:
        """The command never started."""
        with self._lock:
            self._forget(command)

    def finish_killed(self) -> None:
        """Complete the record of commands that the last owner of this slot left running."""
        killed_at = os.fstat(self.slot.descriptor).st_mtime + 2 * HEARTBEAT_SECONDS
        sql = (
            "SELECT running.id, turn, label, since, scanned, named, time FROM running"
            " JOIN turns ON turns.id = turn WHERE slot = ? ORDER BY running.id"
        )
        for row, turn, label, since, scanned, saved, began in self._journal.query(sql, self.slot.number):
            self.end(Running(row, turn, label, since, scanned, named.Named.parse(saved), began), killed_at)

    def _enter(self, command: Running) -> int:
        """Put on record all that `finish_killed` would need."""
        return self._journal.insert(
            "INSERT INTO running VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            command.turn,
            self.slot.number,
            ascii(command.label[:60]),
            command.since,
            command.scanned,
            command.named.dump(),
        )

    def _scan(self, stop: threading.Event | None) -> tuple[dict[str, Change], str]:
        """The changes since the last scan, or why they are not known."""
        if self.no_snapshot:
            return {}, self.no_snapshot
        try:
            if self._snapshot is None:
                self._snapshot = Snapshot(self._root, self._store, self._journal, self.slot.number)
            return self._snapshot.scan(stop), ""
        except (OSError, EtabliError) as error:
            self._drop_snapshot()
            self.no_snapshot = str(error) if isinstance(error, TooLarge) else ""
            return {}, str(error)

    def _record(self, command: Running, changes: dict[str, Change]) -> None:
        """Record as the command's what no edit, undo or other process has accounted for meanwhile."""
        others = self._journal.since(command.since)
        own: list[tuple[str, Change]] = []
        for path, change in sorted(changes.items()):
            if other := others.get(path):
                gaps = (Change(change.before, other.before), Change(other.after, change.after))
                own += ((path, gap) for gap in gaps if not same_content(*gap))
            else:
                own.append((path, change))
        self._journal.add(command.turn, own)
        command.changes += own
        for running in self._running:  # the snapshot has caught up with all of that
            running.since = self._journal.position()
            self._journal.query("UPDATE running SET since = ? WHERE id = ?", running.since, running.id)

    def _note_rewritten(self, command: Running) -> None:
        """Ignored files that changed without having been named, and so without a copy."""
        rewritten = self._snapshot.rewritten if self._snapshot else []
        if lost := [path for path in rewritten if str(self._root / path) not in command.named.entries]:
            self._journal.note(command.turn, f"Cannot restore {few(lost)}: {IGNORED}.")

    def _note_moved_head(self, command: Running) -> None:
        if command.head and (head := repository.head(self._root)) not in ("", command.head):
            moved = f"HEAD went from {command.head} to {head}"
            self._journal.note(command.turn, f"{moved}. Undo leaves commits and branches alone.")

    def _forget(self, command: Running) -> None:
        self._running = [other for other in self._running if other is not command]
        with contextlib.suppress(EtabliError):
            self._journal.query("DELETE FROM running WHERE id = ?", command.id)

    def _doubted(self, path: str, change: Change, killed_at: float) -> Change:
        """A file that changed after etabli was killed may hold the user's work."""
        status = status_of(self._root / path)
        late = change.after and not change.after.is_folder and status and status.st_ctime > killed_at
        return Change(change.before, UNATTRIBUTED) if late else change

    def _warn(self, command: Running, text: str) -> None:
        command.warnings.append(text)
        self._journal.note(command.turn, text)

    @contextlib.contextmanager
    def _with_snapshot(self) -> Iterator[None]:
        """Write to the journal, the last scan included. If that fails, go back to the journal's snapshot."""
        try:
            with self._journal.together():
                yield
                if self._snapshot:
                    self._snapshot.write()
        except BaseException:
            self._drop_snapshot()
            raise

    def _drop_snapshot(self) -> None:
        if self._snapshot:
            self._snapshot.close()
        self._snapshot = None


def why_no_snapshot(root: Path) -> str:
    return "a home folder is not copied" if Path.home().resolve().is_relative_to(root) else ""
