"""Pages, versions and shared state in SQLite. A method that writes has reached the disk when it returns."""

import json
import sqlite3
import time
from functools import lru_cache
from pathlib import Path

from etabli.core.base import EtabliError, Json, size
from etabli.core.pages.live import Reading, refuse_constant

FORMAT = 1
MAX_KEY_CHARACTERS = 200
MAX_VALUE_BYTES = 256 * 2**10
MAX_STATE_BYTES = 4 * 2**20
ENTRY_BYTES = 100  # counted for each key, since a million tiny ones would take far more than their text


def open_database(path: Path) -> sqlite3.Connection:
    path.touch(0o600)
    database = sqlite3.connect(path)
    try:
        (found,) = database.execute("PRAGMA user_version").fetchone()
        if found > FORMAT:
            raise EtabliError(f"{path} has format {found}, and this etabli knows {FORMAT}. Upgrade etabli.")
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
            database.execute(f"PRAGMA {pragma}")
        if not found:
            schema = Path(__file__).with_name("schema.sql").read_text("utf-8")
            database.executescript(f"BEGIN; {schema} COMMIT;")
    except sqlite3.DatabaseError as error:
        raise EtabliError(f"{path} cannot be opened: {error}") from error
    return database


class Store:
    """A page is named by its key, `SPACE/ID`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._run = database.execute
        self.html = lru_cache(maxsize=2)(self._html)  # every open tab asks for a new version at once

    def keys(self, space: str) -> list[str]:
        return [
            key for (key,) in self._run("SELECT key FROM pages WHERE space=? ORDER BY updated DESC", [space])
        ]

    def about(self, page: str) -> Json | None:
        row = self._run("SELECT about, version, updated FROM pages WHERE key=?", [page]).fetchone()
        return json.loads(row[0]) | {"version": row[1], "updated": row[2]} if row else None

    def publish(self, page: str, about: Json, html: bytes) -> None:
        now = time.time()
        with self._database:
            self._run(
                "INSERT INTO pages (key, space, about, version, updated) VALUES (?, ?, ?, 1, ?) "
                "ON CONFLICT (key) DO UPDATE "
                "SET about=excluded.about, updated=excluded.updated, version=version+1",
                [page, page.split("/")[0], json.dumps(about), now],
            )
            self._run(
                "INSERT INTO versions SELECT key, version, ?, ? FROM pages WHERE key=?", [now, html, page]
            )
            self._run("DELETE FROM live WHERE page=?", [page])
        self.html.cache_clear()

    def versions(self, page: str) -> list[tuple[int, float]]:
        return self._run("SELECT number, created FROM versions WHERE page=? ORDER BY 1", [page]).fetchall()

    def _html(self, page: str, version: int) -> bytes | None:
        row = self._run("SELECT html FROM versions WHERE page=? AND number=?", [page, version]).fetchone()
        return row[0] if row else None

    def delete(self, page: str) -> None:
        with self._database:
            self._run("DELETE FROM pages WHERE key=?", [page])
        self.html.cache_clear()
        self._run("PRAGMA wal_checkpoint(TRUNCATE)")  # the log still held its bytes

    def live(self, page: str) -> dict[str, Reading]:
        rows = self._run("SELECT name, reading FROM live WHERE page=?", [page])
        return {json.loads(name): Reading(*json.loads(reading)) for name, reading in rows}

    def put_live(self, page: str, name: str, reading: Reading) -> None:
        with self._database:  # the name as JSON, since a file's need not be valid Unicode
            self._run("REPLACE INTO live VALUES (?, ?, ?)", [page, json.dumps(name), json.dumps(reading)])

    def state(self, page: str) -> list[tuple[str, str, int]]:
        """Each key with its value, as JSON text, and its revision."""
        return self._run("SELECT key, json, revision FROM state WHERE page=? ORDER BY key", [page]).fetchall()

    def write_state(self, page: str, key: str, value: str | None, expected: int | None) -> int | None:
        """Set a key, or remove it with None, and return its new revision; None if it was not `expected`.

        An absent key has revision 0. Others never repeat within a page, so a stale writer cannot match.
        """
        _check_entry(key, value)
        row = self._run("SELECT json, revision FROM state WHERE page=? AND key=?", [page, key]).fetchone()
        old, old_revision = row or (None, 0)
        if expected not in (None, old_revision):
            return None
        revision, used = self._run("SELECT revision+1, state_bytes FROM pages WHERE key=?", [page]).fetchone()
        used += _weight(key, value) - _weight(key, old)
        if used > MAX_STATE_BYTES:
            raise EtabliError(f"The page's state would be over its limit of {size(MAX_STATE_BYTES)}.")
        with self._database:
            self._run("UPDATE pages SET revision=?, state_bytes=? WHERE key=?", [revision, used, page])
            if value is None:
                self._run("DELETE FROM state WHERE page=? AND key=?", [page, key])
                return 0
            self._run("REPLACE INTO state VALUES (?, ?, ?, ?)", [page, key, value, revision])
        return int(revision)


def _check_entry(key: str, value: str | None) -> None:
    if not 0 < len(key) <= MAX_KEY_CHARACTERS:
        raise EtabliError(f"A key is a string of 1 to {MAX_KEY_CHARACTERS} characters.")
    if value is not None:
        if len(value.encode()) > MAX_VALUE_BYTES:
            raise EtabliError(f"A value is {size(MAX_VALUE_BYTES)} at most.")
        try:
            json.loads(value, parse_constant=refuse_constant)
        except (ValueError, RecursionError) as error:
            raise EtabliError("A value must be JSON.") from error


def _weight(key: str, value: str | None) -> int:
    return 0 if value is None else ENTRY_BYTES + len(key.encode()) + len(value.encode())
