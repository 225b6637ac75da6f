"""The SQLite journal of a project's checkpoints, shared by every etabli that runs in it."""

import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from etabli.core.base import EtabliError, valid_text
from etabli.core.checkpoints.store import Change, dump, parse

FORMAT = 1
UNDONE = 1  # marks a change that an undo took back
OVERWRITTEN = 2  # the same, if it took the user's work with it

# Paths are bytes, relative to the project if inside it. Entries are as `store.dump` writes them.
_SCHEMA = f"""
BEGIN;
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
PRAGMA user_version = {FORMAT};
COMMIT;
"""


@dataclass
class Turn:
    conversation: str
    name: str
    prompt: str
    id: int = 0  # given when it first records something


class Doubt(NamedTuple):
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
            if not found:
                self._db.executescript(_SCHEMA)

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
        """The files in a snapshot that have other names too."""
        rows = self.query("SELECT DISTINCT path FROM snapshots WHERE entry LIKE '%,1'")
        return [os.fsdecode(path) for (path,) in rows]

    def many(self, sql: str, rows: Iterable[tuple[object, ...]]) -> None:
        with self._lock, self._explained():
            self._db.executemany(sql, rows)

    def insert(self, sql: str, *values: object) -> int:
        with self._lock, self._explained():
            return self._db.execute(sql, values).lastrowid or 0

    def enter(self, turn: Turn) -> int:
        """The row of a turn. One that goes on after it was undone gets a new row."""
        if not self.query("SELECT 1 FROM turns WHERE id = ? AND undone IS NULL", turn.id):
            values = (turn.conversation, turn.name, valid_text(turn.prompt[:200]), time.time())
            turn.id = self.insert("INSERT INTO turns VALUES (NULL, ?, ?, ?, ?, NULL)", *values)
        return turn.id

    def add(self, turn: int | None, changes: Iterable[tuple[str, Change]], undone: int = 0) -> None:
        """A change of no turn is never undone, but tells running commands that it was not theirs."""
        rows = ((turn, os.fsencode(path), dump(old), dump(new), undone) for path, (old, new) in changes)
        self.many("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?, ?)", rows)

    def add_doubts(self, turn: int, changes: Iterable[tuple[str, Change]], reason: str) -> None:
        rows = ((turn, os.fsencode(path), dump(old), dump(new), reason) for path, (old, new) in changes)
        self.many("INSERT INTO doubts VALUES (NULL, ?, ?, ?, ?, ?)", rows)

    def doubts(self, turn: int) -> dict[str, Doubt]:
        found: dict[str, Doubt] = {}
        sql = "SELECT path, before, after, reason FROM doubts WHERE turn = ? ORDER BY id"
        for path, before, after, reason in self.query(sql, turn):
            doubt = found.setdefault(os.fsdecode(path), Doubt(reason, []))
            doubt.changes.append(Change(parse(before), parse(after)))
        return found

    def note(self, turn: int, text: str) -> None:
        self.query("INSERT OR IGNORE INTO notes VALUES (?, ?)", turn, valid_text(text))

    def changes(self, turn: int, undone: bool = False) -> dict[str, list[Change]]:
        """Each path's changes in a turn, oldest first."""
        found: dict[str, list[Change]] = {}
        sql = "SELECT path, before, after FROM changes WHERE turn = ? AND (undone > 0) = ? ORDER BY id"
        for path, before, after in self.query(sql, turn, undone):
            found.setdefault(os.fsdecode(path), []).append(Change(parse(before), parse(after)))
        return found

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
        sql = "SELECT path, before, after, undone FROM changes WHERE id > ? ORDER BY id"
        for path, before, after, undone in self.query(sql, position):
            if undone:
                before, after = after, before
            name = os.fsdecode(path)
            found[name] = Change(found[name].before if name in found else parse(before), parse(after))
        return found
