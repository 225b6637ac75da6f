"""Pages, versions and shared state in SQLite. A method that writes has reached the disk when it returns."""

import json
import sqlite3
import time
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from etabli.core.base import EtabliError, Json, size
from etabli.core.pages.live import refuse_constant
from etabli.core.pages.readings import LiveValue, Reading, next_value

REMEMBERED_WRITES = 50_000  # for each page
MAX_FAULTS = 10
MAX_FAULT_CHARACTERS = 500
MAX_KEY_CHARACTERS = 200
MAX_VALUE_BYTES = 256 * 2**10
MAX_STATE_BYTES = 4 * 2**20
ENTRY_BYTES = 100  # counted for each key, since a million tiny ones would take far more than their text


class Write(NamedTuple):
    """A change to one key. A tab sends its writes in the order of their ids, and again until answered."""

    key: str
    json: str | None  # None removes the key
    expected: int | None = None  # write only at this revision; an absent key has 0
    writer: str = ""  # a tab's random name
    id: int = 0
    sent_at: int | None = None  # on a repeat: the page's revision, as the tab knew it the first time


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

    def add_fault(self, page: str, version: int, text: str) -> None:
        """Kept in `about`, which the next version replaces."""
        about = self.about(page)
        text = text[:MAX_FAULT_CHARACTERS]
        if about and about["version"] == version:
            faults = about.get("faults", [])
            if text not in faults and len(faults) < MAX_FAULTS:
                changed = json.dumps(about | {"faults": [*faults, text]})
                with self._database:
                    self._run("UPDATE pages SET about=? WHERE key=?", [changed, page])

    def live(self, page: str, name: str) -> LiveValue | None:
        # The name is stored as JSON, since a file's need not be valid Unicode.
        row = self._run(
            "SELECT reading FROM live WHERE page=? AND name=?", [page, json.dumps(name)]
        ).fetchone()
        return LiveValue(*json.loads(row[0])) if row else None

    def put_live(self, page: str, name: str, reading: Reading) -> LiveValue:
        """Returns what the page is now shown."""
        before = self.live(page, name)
        value = next_value(name, reading, before or LiveValue())
        if value != before:
            with suppress(sqlite3.OperationalError), self._database:  # on a full disk, still show it
                self._run("REPLACE INTO live VALUES (?, ?, ?)", [page, json.dumps(name), json.dumps(value)])
        return value

    def revision(self, page: str) -> int:
        """That of the latest write to any key."""
        return int(self._run("SELECT revision FROM pages WHERE key=?", [page]).fetchone()[0])

    def state(self, page: str) -> list[tuple[str, str, int]]:
        """Each key with its value, as JSON text, and its revision."""
        return self._run("SELECT key, json, revision FROM state WHERE page=? ORDER BY key", [page]).fetchall()

    def earlier_outcome(self, page: str, write: Write) -> bool | None:
        """Whether this write was applied before; None if it is still to be tried.

        The first copy may be the one that arrives last, over a connection that was only stalled.
        """
        if not write.writer:
            return None
        query = "SELECT min(id) FROM writes WHERE page=? AND writer=? AND id>=?"
        (applied,) = self._run(query, [page, write.writer, write.id]).fetchone()
        if applied == write.id:
            return True
        if write.sent_at is not None and self.revision(page) - write.sent_at > REMEMBERED_WRITES:
            raise EtabliError("The connection was lost for too long to tell whether it was saved.")
        # If a later write was applied, this one failed. Trying it again would reorder them.
        return None if applied is None else False

    def write_state(self, page: str, write: Write) -> int | None:
        """Returns the key's new revision; None if it did not have the expected one.

        Revisions other than 0 never repeat within a page, so a stale writer cannot match.
        """
        key, value = write.key, write.json
        _check_entry(key, value)
        row = self._run("SELECT json, revision FROM state WHERE page=? AND key=?", [page, key]).fetchone()
        old, old_revision = row or (None, 0)
        if write.expected not in (None, old_revision):
            return None
        revision, used = self._run("SELECT revision+1, state_bytes FROM pages WHERE key=?", [page]).fetchone()
        used += _stored_bytes(key, value) - _stored_bytes(key, old)
        if used > MAX_STATE_BYTES:
            raise EtabliError(f"The page's state would be over its limit of {size(MAX_STATE_BYTES)}.")
        with self._database:
            self._run("UPDATE pages SET revision=?, state_bytes=? WHERE key=?", [revision, used, page])
            self._run("INSERT INTO writes VALUES (?, ?, ?, ?)", [page, revision, write.writer, write.id])
            self._run("DELETE FROM writes WHERE page=? AND revision<=?", [page, revision - REMEMBERED_WRITES])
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


def _stored_bytes(key: str, value: str | None) -> int:
    return 0 if value is None else ENTRY_BYTES + len(key.encode()) + len(value.encode())
