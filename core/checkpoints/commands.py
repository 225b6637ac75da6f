"""Finds what a command changed, by a scan before it and one after, even if etabli was killed in between."""

import contextlib
import itertools
import json
import os
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from etabli.core.base import EtabliError, few, short_path
from etabli.core.checkpoints import endangered as named
from etabli.core.checkpoints.databases import is_sidecar
from etabli.core.checkpoints.git_tracker import GitTracker
from etabli.core.checkpoints.journal import GitChange, Journal, UndoStep
from etabli.core.checkpoints.moves import file_clock, moved_in
from etabli.core.checkpoints.scanner import Scanner
from etabli.core.checkpoints.snapshot import LARGEST_FILE
from etabli.core.checkpoints.states import same_content
from etabli.core.checkpoints.store import UNSEEN, Change, Store, status_of
from etabli.core.checkpoints.wording import IGNORED, PUSHED
from etabli.core.lock import HEARTBEAT_SECONDS, ProcessLock

BACKGROUND = "changed while a background command ran, perhaps by you"
MOVED = "moved here from a place that undo does not cover"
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
    git: dict[str, str] = field(default_factory=dict)  # by work tree, its state when the command began
    checked_out: set[str] = field(default_factory=set)  # the changed files that git wrote
    doubted: set[str] = field(default_factory=set)  # the changed files that undo leaves unless told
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
        self.scanner = Scanner(root, store, journal, slot.number)
        self._git = GitTracker(root, store)
        self._running: list[Running] = []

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
            self.scanner.drop()
            self.slot.close()

    def warm(self) -> None:
        with self._lock:
            if not (self.scanner.has_scanned or self._running):
                self.scanner.scan(self._closing)
                with self.scanner.recording():
                    pass  # the scan is all there is to write
                self._git.read(self.scanner.work_trees)

    def begin(self, turn: UndoStep, label: str, also: Sequence[Path], edited: Iterable[str]) -> Running:
        """Files that were `edited` or that the label spells out are saved too, if the snapshot lacks them."""
        with self._lock:
            position = self._journal.position()
            changes, failure = self.scanner.scan(self._closing)
            if self._closing.is_set():
                raise EtabliError("etabli is closing")
            likely = (*edited, *named.spelled_in(label, self._root))
            uncovered = (path for path in likely if not self.scanner.covers(path))
            files = (self._root / path for path in uncovered if not os.path.isdir(self._root / path))
            survey = named.survey([*also, *files], self._store)
            saved = named.EndangeredPaths.save(survey, self._store)
            git = self._git.read(self.scanner.work_trees)
            with self.scanner.recording():
                if self._running:  # otherwise, these changes are the user's
                    self._record(self._likeliest(), changes)
                    position = self._running[0].since
                command = Running(
                    0, self._journal.enter(turn), label, since=position, scanned=not failure, named=saved
                )
                command.git = git
                command.id = self._enter(command)
                if failure:
                    self._warn(command, f"Undo does not cover all that commands change here: {failure}.")
                if survey.left_out:
                    names = few([short_path(Path(path), self._root) for path in survey.left_out])
                    command.warnings.append(f"No checkpoint of {names}: {survey.reason}.")
            self.git_trace(command).unlink(missing_ok=True)  # ids are used again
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
        lost = {path: old.size for path, (old, _) in command.changes if old and old.mode and not old.saved}
        if lost:
            reason = "too large, or unreadable"
            if (smallest := min(lost.values())) <= LARGEST_FILE:
                reason = self._store.why_unsaved(smallest, reason)
            command.warnings.append(f"Undo cannot restore {few([*lost])}: {reason}.")

    def _collect(self, command: Running) -> None:
        changes, failure = self.scanner.scan(None, resuming=True) if command.scanned else ({}, "")
        named_changes = command.named.changes(self._root, self._store)
        git_changes = self._git_changes(command)
        with self.scanner.recording():
            if command.background and self._running and not (likeliest := self._likeliest()).background:
                self._record(likeliest, changes)
                changes = {}
            for path, change in named_changes.items():
                if path not in changes or not change.before or change.before.saved:
                    changes[path] = change
            self._record(command, changes)
            self._note_rewritten(command)
            self._record_git(command, git_changes)
            if changes and (uncovered := self.scanner.uncovered()):
                self._journal.note(command.turn, uncovered)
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
            "SELECT running.id, turn, label, since, scanned, named, time, background, git FROM running"
            " JOIN turns ON turns.id = turn WHERE slot = ? ORDER BY background, running.id"
        )
        for row in self._journal.query(sql, self.slot.number):
            number, turn, label, since, scanned, saved, began, background, git = row
            paths = named.EndangeredPaths.parse(saved)
            self.end(
                Running(
                    number, turn, label, since, scanned, paths, began, background, killed_at, json.loads(git)
                )
            )
            self.scanner.drop()

    def _enter(self, command: Running) -> int:
        """Put on record all that `finish_killed` would need."""
        return self._journal.insert(
            "INSERT INTO running VALUES (NULL, ?, ?, ?, ?, ?, ?, 0, ?)",
            command.turn,
            self.slot.number,
            ascii(command.label[:60]),
            command.since,
            command.scanned,
            command.named.dump(),
            json.dumps(command.git),
        )

    def _record(self, command: Running, changes: dict[str, Change]) -> None:
        """Record as the command's what no edit, undo or other process has accounted for meanwhile."""
        others = self._journal.since(command.since)
        own: list[tuple[str, Change]] = []
        for path, change in sorted(changes.items()):
            if is_sidecar(self._root, path, changes):
                continue  # what it holds is part of the database's entry
            if change.before and not change.before.saved and self._has_named_copy(path):
                continue  # the command that saved it records the change, with that copy
            if change.after and not command.background and self._is_log_of_another(command, path):
                continue
            if other := others.get(path):
                gaps = (Change(change.before, other.before), Change(other.after, change.after))
                own += ((path, gap) for gap in gaps if not same_content(*gap))
            else:
                own.append((path, change))
        moved = moved_in(self._root, changes, command.began)
        for path, change in own:
            late = STOPPED if self._came_late(command, path, change) else ""
            if doubt := BACKGROUND if command.background else MOVED if path in moved else late:
                self._journal.add_doubts(command.turn, [(path, change)], doubt)
                command.doubted.add(path)
        self._journal.add(command.turn, (each for each in own if each[0] not in command.doubted))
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
        unnamed = (
            path for path in self.scanner.rewritten if str(self._root / path) not in command.named.entries
        )
        if lost := [path for path in unnamed if not is_sidecar(self._root, path)]:
            self._journal.note(command.turn, f"Cannot restore {few(lost)}: {IGNORED}.")

    def _git_changes(self, command: Running) -> list[GitChange]:
        """Nothing for a background command, whose commit cannot be told from the user's."""
        if command.background:
            return []
        states = self._git.read(self.scanner.work_trees)
        changes = self._git.changes(command.git, states, command.began, self.git_trace(command))
        for other in self._running:  # so that they do not record it again
            other.git = other.git | {change.work_tree: change.after for change in changes}
        return changes

    def git_trace(self, command: Running) -> Path:
        return self._store.scratch() / f"git-trace-{command.id}"

    def _record_git(self, command: Running, changes: list[GitChange]) -> None:
        if self._git.pushed(command.git, self.git_trace(command)):
            self._journal.note(command.turn, PUSHED)
        for change in changes:
            if command.killed_at and self._git.moved_since(change, command.killed_at):
                self._journal.note(command.turn, f"git's state {STOPPED}, so undo leaves it alone.")
            else:
                self._journal.add_git_change(command.turn, change)
                command.checked_out.update(change.files)

    def _forget(self, command: Running) -> None:
        self._running = [other for other in self._running if other is not command]
        with contextlib.suppress(OSError):
            self.git_trace(command).unlink()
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
