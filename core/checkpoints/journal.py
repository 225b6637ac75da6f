"""The SQLite journal of a project's checkpoints, shared by every etabli that runs in it."""

import fcntl
import json
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from etabli.core.base import EtabliError, valid_text
from etabli.core.checkpoints.store import PIECE, Change, dump, parse

FORMAT = 2
UNDONE = 1  # marks a change that an undo took back
OVERWRITTEN = 2  # the same, if it took the user's work with it

# Where a change was made. What a conversation sees changes with DIRECT and DRAFT ones; the project, with
# DIRECT and LANDED ones.
DIRECT, DRAFT, LANDED = range(3)

# Paths are bytes, relative to the project if inside it. Entries are as `store.dump` writes them.
_FORMAT_1 = """
CREATE TABLE turns (  -- `undone` numbers the undo that took the turn back
    id INTEGER PRIMARY KEY AUTOINCREMENT, conversation, name, prompt, time, undone);
CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, turn REFERENCES turns ON DELETE CASCADE,
    path, before, after, undone);
CREATE INDEX changes_by_turn ON changes (turn, path);
CREATE TABLE unreviewed (  -- changes that the user has yet to keep or revert
    id INTEGER PRIMARY KEY AUTOINCREMENT, turn REFERENCES turns ON DELETE CASCADE, path, before, after);
CREATE INDEX unreviewed_by_turn ON unreviewed (turn);
CREATE TABLE doubts (  -- changes that may be a command's or the user's, and why that cannot be told
    id INTEGER PRIMARY KEY, turn REFERENCES turns ON DELETE CASCADE, path, before, after, reason);
CREATE INDEX doubts_by_turn ON doubts (turn);
CREATE TABLE notes (turn REFERENCES turns ON DELETE CASCADE, text, UNIQUE (turn, text));
CREATE TABLE snapshots (slot, path, stamp, entry, PRIMARY KEY (slot, path)) WITHOUT ROWID;
CREATE TABLE running (  -- commands under way, with all that is needed to finish their record after a kill
    id INTEGER PRIMARY KEY, turn REFERENCES turns ON DELETE CASCADE,
    slot, label, since, scanned, named, background);
"""
_FORMAT_2 = """
ALTER TABLE turns ADD kind DEFAULT '';
ALTER TABLE changes ADD place DEFAULT 0;
ALTER TABLE running ADD git DEFAULT '{}';  -- by work tree, its state when the command began
CREATE TABLE git_changes (  -- `before` and `after` name a GitState in the store
    id INTEGER PRIMARY KEY, turn REFERENCES turns ON DELETE CASCADE, work_tree, before, after, files);
CREATE INDEX git_changes_by_turn ON git_changes (turn);
CREATE TABLE restoring (  -- the writes of an undo or redo that has not finished
    turn REFERENCES turns ON DELETE CASCADE, path, before, after);
CREATE TABLE snapshot_tops (slot PRIMARY KEY, top);  -- from the project; with no row, the project itself
INSERT INTO doubts
    SELECT NULL, turn, path, '', after, 'moved here from a place that undo does not cover'
    FROM changes WHERE before LIKE '0,?moved,%' AND turn IS NOT NULL;
DELETE FROM changes WHERE before LIKE '0,?moved,%';
DELETE FROM unreviewed WHERE before LIKE '0,?moved,%';
"""
_UPGRADES = (_FORMAT_1, _FORMAT_2)


@dataclass
class UndoStep:
    """One undo step: a turn, or with a `kind`, something that the user did in a review."""

    conversation: str
    name: str
    prompt: str
    kind: Literal["", "landing", "revert"] = ""
    id: int = 0  # given when it first records something


class GitChange(NamedTuple):
    work_tree: str  # its path from the project
    before: str
    after: str
    files: list[str]  # those that git checked out


class UncertainChanges(NamedTuple):
    reason: str
    changes: list[Change]


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.RLock()
        with self._explained(), open(os.open(folder / "setup", os.O_CREAT | os.O_RDWR, 0o600)) as setup:
            fcntl.flock(setup, fcntl.LOCK_EX)
            path = folder / "journal.sqlite"
            if not path.exists():
                path.touch(0o600)
            self._db = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
            found = self._db.execute("PRAGMA user_version").fetchone()[0]
            if found > FORMAT:
                self._db.close()
                raise EtabliError(f"The checkpoints in {folder} are of format {found}. Upgrade etabli.")
            self._db.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON"
            )
            if found < FORMAT:
                upgrades = "".join(_UPGRADES[found:])
                self._db.executescript(f"BEGIN; {upgrades} PRAGMA user_version = {FORMAT}; COMMIT")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            damaged = type(error) is sqlite3.DatabaseError
            advice = " Delete that folder to start afresh." if damaged else ""
            if not damaged and shutil.disk_usage(self.folder).free < PIECE:
                advice = " The disk is full."
            raise EtabliError(f"The checkpoints in {self.folder} cannot be used: {error}.{advice}") from error

    @contextmanager
    def together(self) -> Iterator[None]:
        """All that is written inside is kept, or none of it."""
        with self._lock, self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def query(self, sql: str, *values: object) -> list[Any]:
        with self._lock, self._explained():
            return self._db.execute(sql, values).fetchall()

    def snapshot(self, slot: int) -> Iterator[tuple[str, int, str]]:
        """Each path with its stamp and entry, read page by page to keep memory and the lock free."""
        sql = "SELECT path, stamp, entry FROM snapshots WHERE slot = ? AND path >= ? ORDER BY path LIMIT 1000"
        start = b""
        while rows := self.query(sql, slot, start):
            yield from ((os.fsdecode(path), stamp, entry) for path, stamp, entry in rows)
            start = rows[-1][0] + b"\0"

    def hard_linked(self) -> list[str]:
        """The files in a snapshot that have other names too, by their path from the project."""
        sql = (
            "SELECT DISTINCT top, path FROM snapshots JOIN snapshot_tops USING (slot) WHERE entry LIKE '%,1'"
        )
        return [os.path.join(top, os.fsdecode(path)) for top, path in self.query(sql)]

    def many(self, sql: str, rows: Iterable[tuple[object, ...]]) -> None:
        with self._lock, self._explained():
            self._db.executemany(sql, rows)

    def insert(self, sql: str, *values: object) -> int:
        with self._lock, self._explained():
            return self._db.execute(sql, values).lastrowid or 0

    def enter(self, turn: UndoStep) -> int:
        """The row of a turn. One that goes on after an undo, or after another step, gets a new row."""
        sql = "SELECT max(id) FROM turns WHERE conversation = ? AND undone IS NULL AND id >= ?"
        if not turn.id or self.query(sql, turn.conversation, turn.id) != [(turn.id,)]:
            values = (turn.conversation, turn.name, valid_text(turn.prompt[:200]), time.time(), turn.kind)
            turn.id = self.insert("INSERT INTO turns VALUES (NULL, ?, ?, ?, ?, NULL, ?)", *values)
        return turn.id

    def add(
        self, turn: int | None, changes: Iterable[tuple[str, Change]], undone: int = 0, place: int = DIRECT
    ) -> None:
        """A change of no turn is never undone, but tells running commands that it was not theirs."""
        rows = ((*row, undone, place) for row in _rows(turn, changes))
        self.many("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)

    def add_unreviewed(self, turn: int, changes: Iterable[tuple[str, Change]]) -> None:
        self.many("INSERT INTO unreviewed VALUES (NULL, ?, ?, ?, ?)", _rows(turn, changes))

    def add_git_change(self, turn: int, change: GitChange) -> None:
        values = (os.fsencode(change.work_tree), change.before, change.after, json.dumps(change.files))
        self.query("INSERT INTO git_changes VALUES (NULL, ?, ?, ?, ?, ?)", turn, *values)

    def git_changes(self, turn: int) -> list[GitChange]:
        sql = "SELECT work_tree, before, after, files FROM git_changes WHERE turn = ? ORDER BY id"
        rows = self.query(sql, turn)
        return [GitChange(os.fsdecode(top), old, new, json.loads(files)) for top, old, new, files in rows]

    def begin_restoring(self, turn: int, changes: Iterable[tuple[str, Change]]) -> None:
        self.many("INSERT INTO restoring VALUES (?, ?, ?, ?)", _rows(turn, changes))

    def restoring(self, turn: int | None = None) -> dict[str, Change]:
        """The writes that an undo or redo of this turn, or of any, had begun when it was cut short."""
        sql = "SELECT path, before, after FROM restoring WHERE turn = coalesce(?, turn) ORDER BY rowid"
        rows = self.query(sql, turn)
        return {os.fsdecode(path): Change(parse(before), parse(after)) for path, before, after in rows}

    def add_doubts(self, turn: int, changes: Iterable[tuple[str, Change]], reason: str) -> None:
        rows = ((*row, reason) for row in _rows(turn, changes))
        self.many("INSERT INTO doubts VALUES (NULL, ?, ?, ?, ?, ?)", rows)

    def doubts(self, turn: int) -> dict[str, UncertainChanges]:
        found: dict[str, UncertainChanges] = {}
        sql = "SELECT path, before, after, reason FROM doubts WHERE turn = ? ORDER BY id"
        for path, before, after, reason in self.query(sql, turn):
            doubt = found.setdefault(os.fsdecode(path), UncertainChanges(reason, []))
            doubt.changes.append(Change(parse(before), parse(after)))
        return found

    def note(self, turn: int, text: str) -> None:
        self.query("INSERT OR IGNORE INTO notes VALUES (?, ?)", turn, valid_text(text))

    def changes(self, turn: int, undone: bool, places: Sequence[int]) -> dict[str, list[Change]]:
        """Each path's changes in a turn, oldest first."""
        found: dict[str, list[Change]] = {}
        sql = (
            "SELECT path, before, after FROM changes"
            f" WHERE turn = ? AND (undone > 0) = ? AND place IN ({', '.join('?' * len(places))}) ORDER BY id"
        )
        for path, before, after in self.query(sql, turn, undone, *places):
            found.setdefault(os.fsdecode(path), []).append(Change(parse(before), parse(after)))
        return found

    def drafted(self, turn: int, undone: bool) -> set[str]:
        """The paths that a turn changed in the draft, or landed from it."""
        sql = "SELECT DISTINCT path FROM changes WHERE turn = ? AND (undone > 0) = ? AND place != ?"
        return {os.fsdecode(path) for (path,) in self.query(sql, turn, undone, DIRECT)}

    def overwritten(self, turn: int) -> set[str]:
        rows = self.query("SELECT path FROM changes WHERE turn = ? AND undone = ?", turn, OVERWRITTEN)
        return {os.fsdecode(path) for (path,) in rows}

    def forget(self, turn: int, paths: Iterable[str], undone: bool) -> None:
        rows = ((turn, os.fsencode(path), undone) for path in paths)
        self.many("DELETE FROM changes WHERE turn = ? AND path = ? AND (undone > 0) = ?", rows)

    def position(self) -> int:
        return int(self.query("SELECT coalesce(max(id), 0) FROM changes")[0][0])

    def since(self, position: int) -> dict[str, Change]:
        """The net change of each path that anyone has edited, undone or recorded after `position`."""
        found: dict[str, Change] = {}
        sql = "SELECT path, before, after, undone FROM changes WHERE id > ? AND place != ? ORDER BY id"
        for path, before, after, undone in self.query(sql, position, DRAFT):
            if undone:
                before, after = after, before
            name = os.fsdecode(path)
            found[name] = Change(found[name].before if name in found else parse(before), parse(after))
        return found


def _rows(turn: int | None, changes: Iterable[tuple[str, Change]]) -> Iterator[tuple[object, ...]]:
    return ((turn, os.fsencode(path), dump(old), dump(new)) for path, (old, new) in changes)
