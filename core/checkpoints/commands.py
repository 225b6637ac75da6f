"""Finds what a command changed, by a scan before it and one after, even if etabli was killed in between."""

import contextlib
import itertools
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from etabli.core import repository
from etabli.core.base import EtabliError, short_path
from etabli.core.checkpoints import endangered as named
from etabli.core.checkpoints.journal import Journal, Turn
from etabli.core.checkpoints.moves import file_clock, moved_in
from etabli.core.checkpoints.snapshot import Snapshot, TooLarge
from etabli.core.checkpoints.states import same_content
from etabli.core.checkpoints.store import UNSEEN, Change, Store, status_of
from etabli.core.checkpoints.wording import IGNORED, few
from etabli.core.lock import HEARTBEAT_SECONDS, ProcessLock

BACKGROUND = "changed while a background command ran, perhaps by you"
STOPPED = "changed after etabli was stopped"


@dataclass
class Running:
    id: int
    turn: int
    label: str
    since: int  # the journal's position at the last scan
    scanned: bool
    named: named.EndangeredPaths
    began: float = field(default_factory=file_clock)
    background: bool = False  # so the user is at work too, and whose a change is cannot be told
    killed_at: float | None = None
    head: str = ""  # of the user's repository, when the command began
    warnings: list[str] = field(default_factory=list)
    changes: list[tuple[str, Change]] = field(default_factory=list)


class Commands:
    """Every method blocks, and one runs at a time."""

    def __init__(
        self, root: Path, store: Store, journal: Journal, slot: ProcessLock, closing: threading.Event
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
        slot = ProcessLock.first_free(journal.folder, itertools.count())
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
        """Files that were `edited` or that the label spells out are saved too, if the snapshot lacks them."""
        with self._lock:
            position = self._journal.position()
            changes, failure = self._scan(self._closing)
            if self._closing.is_set():
                raise EtabliError("etabli is closing")
            likely = (*edited, *named.spelled_in(label, self._root))
            uncovered = (path for path in likely if not (self._snapshot and self._snapshot.covers(path)))
            files = (self._root / path for path in uncovered if not os.path.isdir(self._root / path))
            survey = named.survey([*also, *files], self._store)
            saved = named.EndangeredPaths.save(survey, self._store)
            with self._with_snapshot():
                if self._running:  # otherwise, these changes are the user's
                    self._record(self._likeliest(), changes)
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

    def detach(self, command: Running) -> None:
        """The command goes on in the background."""
        with self._lock:
            command.background = True
            self._journal.query("UPDATE running SET background = 1 WHERE id = ?", command.id)

    def catch_up(self) -> None:
        """Record what has changed so far beside the background commands."""
        with self._lock:
            for command in self._running:
                if command.background:
                    self._collect(command)

    def end(self, command: Running) -> None:
        with self._lock:
            try:
                self._collect(command)
            finally:
                self._forget(command)
        lost = [path for path, (old, _) in command.changes if old and old.mode and not old.saved]
        if lost:
            command.warnings.append(f"Undo cannot restore {few(lost)}: too large, or unreadable.")

    def _collect(self, command: Running) -> None:
        changes, failure = self._scan(None) if command.scanned else ({}, "")
        named_changes = command.named.changes(self._root, self._store)
        with self._with_snapshot():
            if command.background and self._running and not (likeliest := self._likeliest()).background:
                self._record(likeliest, changes)
                changes = {}
            for path, change in named_changes.items():
                if path not in changes or not change.before or change.before.saved:
                    changes[path] = change
            self._record(command, changes)
            self._note_rewritten(command)
            self._note_moved_head(command)
            if failure:
                self._warn(command, f"What a command changed could not be recorded: {failure}.")
            if command.killed_at and changes:
                late = f"etabli was stopped while {command.label} ran; its changes were found later."
                self._warn(command, late)

    def _likeliest(self) -> Running:
        """The running command to which a change is put down."""
        return next((command for command in self._running if not command.background), self._running[-1])

    def abandon(self, command: Running) -> None:
        """The command never started."""
        with self._lock:
            self._forget(command)

    def finish_killed(self) -> None:
        """Complete the record of commands that the last owner of this slot left running."""
        killed_at = os.fstat(self.slot.descriptor).st_mtime + 2 * HEARTBEAT_SECONDS
        sql = (
            "SELECT running.id, turn, label, since, scanned, named, time, background FROM running"
            " JOIN turns ON turns.id = turn WHERE slot = ? ORDER BY background, running.id"
        )
        for row in self._journal.query(sql, self.slot.number):
            number, turn, label, since, scanned, saved, began, background = row
            paths = named.EndangeredPaths.parse(saved)
            self.end(Running(number, turn, label, since, scanned, paths, began, background, killed_at))

    def _enter(self, command: Running) -> int:
        """Put on record all that `finish_killed` would need."""
        return self._journal.insert(
            "INSERT INTO running VALUES (NULL, ?, ?, ?, ?, ?, ?, 0)",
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
        for path, change in sorted((changes | moved_in(self._root, changes, command.began)).items()):
            if change.before and not change.before.saved and self._has_named_copy(path):
                continue  # the command that saved it records the change, with that copy
            if change.after and not command.background and self._is_log_of_another(command, path):
                continue
            if other := others.get(path):
                gaps = (Change(change.before, other.before), Change(other.after, change.after))
                own += ((path, gap) for gap in gaps if not same_content(*gap))
            else:
                own.append((path, change))
        if command.background:
            self._journal.add_doubts(command.turn, own, BACKGROUND)
        else:
            late = {path for path, change in own if self._came_late(command, path, change)}
            self._journal.add(command.turn, (each for each in own if each[0] not in late))
            self._journal.add_doubts(command.turn, (each for each in own if each[0] in late), STOPPED)
        command.changes += own
        for running in self._running:  # the snapshot has caught up with all of that
            if running.background and running.named.tops:
                running.named.follow(self._root, others | dict(own))
            running.since = self._journal.position()
            self._journal.query("UPDATE running SET since = ? WHERE id = ?", running.since, running.id)

    def _has_named_copy(self, path: str) -> bool:
        full = os.path.join(self._root, path)
        return any(running.named.entries.get(full, UNSEEN).saved for running in self._running)

    def _is_log_of_another(self, command: Running, path: str) -> bool:
        """A server started with `> server.log` writes there during every other command too."""
        if not path.endswith((".log", ".out")) or path in command.label:
            return False
        return any(running.background and path in running.label.split() for running in self._running)

    def _note_rewritten(self, command: Running) -> None:
        """Ignored files that changed without having been named, and so without a copy."""
        rewritten = self._snapshot.rewritten if self._snapshot else []
        if lost := [path for path in rewritten if str(self._root / path) not in command.named.entries]:
            self._journal.note(command.turn, f"Cannot restore {few(lost)}: {IGNORED}.")

    def _note_moved_head(self, command: Running) -> None:
        if command.background:
            return  # the commit is as likely the user's
        if command.head and (head := repository.head(self._root)) not in ("", command.head):
            moved = f"HEAD went from {command.head} to {head}"
            self._journal.note(command.turn, f"{moved}. Undo leaves commits and branches alone.")

    def _forget(self, command: Running) -> None:
        self._running = [other for other in self._running if other is not command]
        with contextlib.suppress(EtabliError):
            self._journal.query("DELETE FROM running WHERE id = ?", command.id)

    def _came_late(self, command: Running, path: str, change: Change) -> bool:
        """A file that changed after etabli was killed may hold the user's work."""
        if not (command.killed_at and change.after) or change.after.is_folder:
            return False
        status = status_of(self._root / path)
        return status is not None and status.st_ctime > command.killed_at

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
