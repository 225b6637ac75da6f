"""What the user has done in a project's reviews, saved as it changes so that it survives a kill."""

import contextlib
import json
import os
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal
lazy import sqlite3

from etabli.core.base import EtabliError
from etabli.core.disk import project_folder

FORMAT = 1
KEPT_DAYS = 90

Kind = Literal["mark", "split", "amendment", "comment", "seen", "check", "accepted"]

# `review` is a conversation's id, "branch", or "" for what belongs to the whole project.
_SCHEMA = f"""
PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;
CREATE TABLE IF NOT EXISTS records (review, kind, key, value, time, UNIQUE (review, kind, key));
PRAGMA user_version = {FORMAT};
"""


class ReviewStore:
    """JSON values by review, kind and key. The file is made by the first write."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._db: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    def read(self, review: str, kind: Kind) -> dict[str, Any]:
        """In the order in which they were last written."""
        with self._opened(create=False) as db:
            sql = "SELECT key, value FROM records WHERE review = ? AND kind = ? ORDER BY rowid"
            rows = db.execute(sql, (review, kind)).fetchall() if db else []
        return {os.fsdecode(key): json.loads(value) for key, value in rows}

    def read_log(self, review: str, kind: Kind) -> dict[str, Any]:
        """What the entries of a log add up to. They are replaced by one that says the same."""
        entries = self.read(review, kind)
        merged = {key: value for entry in entries.values() for key, value in entry.items()}
        merged = {key: value for key, value in merged.items() if value is not None}
        if len(entries) > 1:
            self.write(review, kind, dict.fromkeys(entries) | {os.urandom(8).hex(): merged})
        return merged

    def log(self, review: str, kind: Kind, values: Mapping[str, object]) -> None:
        """Like `write`, but as one row: a key can mark thousands of hunks."""
        if values:
            self.write(review, kind, {os.urandom(8).hex(): values})

    def keys(self, review: str, kind: Kind) -> list[str]:
        with self._opened(create=False) as db:
            sql = "SELECT key FROM records WHERE review = ? AND kind = ?"
            return [os.fsdecode(key) for (key,) in db.execute(sql, (review, kind))] if db else []

    def write(self, review: str, kind: Kind, values: Mapping[str, object]) -> None:
        """All of them or none. None removes a key."""
        if not values:
            return
        now = time.time()
        rows = [(review, kind, os.fsencode(key), value) for key, value in values.items()]
        with self._opened(create=True) as db:
            assert db
            with db:
                db.executemany(
                    "DELETE FROM records WHERE review = ? AND kind = ? AND key = ?",
                    [row[:3] for row in rows if row[3] is None],
                )
                db.executemany(
                    "REPLACE INTO records VALUES (?, ?, ?, ?, ?)",
                    [(*row[:3], json.dumps(row[3]), now) for row in rows if row[3] is not None],
                )

    def close(self) -> None:
        with self._lock:
            if self._db:
                self._db.close()
            self._db = None

    @contextlib.contextmanager
    def _opened(self, create: bool) -> Iterator[sqlite3.Connection | None]:
        with self._lock:
            try:
                self._db = self._db or self._connect(create)
                yield self._db
            except sqlite3.Error as error:
                raise EtabliError(f"The saved reviews in {self._path()} cannot be used: {error}.") from error

    def _path(self) -> Path:
        return project_folder(self._root) / "reviews.sqlite"

    def _connect(self, create: bool) -> sqlite3.Connection | None:
        path = self._path()
        if not (create or path.exists()):
            return None
        path.touch(0o600)
        db = sqlite3.connect(path, timeout=30, check_same_thread=False)
        found = db.execute("PRAGMA user_version").fetchone()[0]
        if found > FORMAT:
            db.close()
            raise EtabliError(f"The saved reviews in {path} are of format {found}. Upgrade etabli.")
        db.executescript(_SCHEMA)
        with db:
            db.execute("DELETE FROM records WHERE time < ?", (time.time() - KEPT_DAYS * 86_400,))
        return db


def packed(data: bytes | None) -> str | None:
    """Bytes as a JSON string. Latin-1 maps each byte to one character and back."""
    return None if data is None else data.decode("latin-1")


def unpacked(text: str | None) -> bytes | None:
    return None if text is None else text.encode("latin-1")
