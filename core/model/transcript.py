"""A conversation's file: one JSON record a line, only ever appended to, by one process at a time."""

import contextlib
import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

from etabli.core.base import EtabliError, Json
from etabli.core.disk import project_folder
from etabli.core.lock import open_locked
from etabli.core.model.encoding import encode

FORMAT = 1
TITLE_LENGTH = 300
TAIL_BYTES = 1 << 17


@dataclass(frozen=True)
class SavedConversation:
    id: str
    title: str
    changed: float


def saved_conversations(root: Path) -> list[SavedConversation]:
    """The newest first. Only the first line of each file is read."""
    found = []
    for path in project_folder(root, "conversations").glob("*.jsonl"):
        with contextlib.suppress(OSError), path.open("rb") as file:
            if line := file.readline(8192):
                title = (_parse(line) or {}).get("title", "(its first line is damaged)")
                found.append(SavedConversation(path.stem, title, path.stat().st_mtime))
    return sorted(found, key=lambda saved: saved.changed, reverse=True)


def find_conversation(root: Path, prefix: str) -> str:
    """The newest conversation whose id begins so."""
    for saved in saved_conversations(root):
        if saved.id.startswith(prefix):
            return saved.id
    which = f"{prefix!r}; `etabli -r` lists them" if prefix else "yet"
    raise EtabliError(f"This folder has no conversation {which}.")


def read_records(root: Path, conversation_id: str) -> list[Json]:
    """Without the lock or any repair, so that another etabli may have the conversation open."""
    path = Transcript(root, conversation_id).path
    with path.open("rb") as file:
        records = list(filter(None, map(_parse, file)))
    _require_known_format(records, path)
    return records


def _require_known_format(records: list[Json], path: Path) -> None:
    if records and records[0].get("format", FORMAT) > FORMAT:
        raise EtabliError(f"{path} was written by a newer etabli (format {records[0]['format']}).")


def last_records(root: Path, conversation_id: str) -> list[Json]:
    """The end of a conversation, to show while the whole is loading. Faults are left for `load` to report."""
    try:
        with Transcript(root, conversation_id).path.open("rb") as file:
            if (_parse(file.readline(8192)) or {}).get("format") != FORMAT:
                return []
            file.seek(max(file.tell(), os.fstat(file.fileno()).st_size - TAIL_BYTES))
            lines = file.readlines()
    except OSError:
        return []
    records: list[Json] = []
    for record in filter(None, map(_parse, lines)):
        if record["kind"] == "rewind":  # what came before may have been taken back
            records.clear()
        else:
            records.append(record)
    return records


def as_line(record: Json) -> bytes:
    return encode(record) + b"\n"


def _parse(line: bytes) -> Json | None:
    try:
        record = json.loads(line)
    except ValueError:
        return None
    return record if isinstance(record, dict) and "kind" in record else None


class Transcript:
    def __init__(self, root: Path, conversation_id: str) -> None:
        self.path = project_folder(root, "conversations") / f"{conversation_id}.jsonl"
        self._descriptor: int | None = None
        self._unsaved = bytearray()
        self._titled = False
        self._size_at_close = 0

    def load(self) -> tuple[list[Json], int]:
        """The records, and how many lines before the last were too damaged to read."""
        if not self.path.is_file():
            raise EtabliError(f"This folder has no conversation {self.path.stem!r}. `etabli -r` lists them.")
        descriptor = self._open()
        records, damaged, whole = [], 0, 0
        with self.path.open("rb") as file:
            for line in file:
                if not line.endswith(b"\n"):
                    break
                whole += len(line)
                if record := _parse(line):
                    records.append(record)
                else:
                    damaged += 1
        try:
            _require_known_format(records, self.path)
        except EtabliError:
            self.close()
            raise
        if whole < self.path.stat().st_size:  # killed in the middle of its last record
            os.ftruncate(descriptor, whole)
        self._titled = True
        return records, damaged

    def entitle(self, title: str) -> None:
        """Nothing is written before there is a title, so an unused conversation leaves no file."""
        if not self._titled:
            title = " ".join(title[: 4 * TITLE_LENGTH].split())[:TITLE_LENGTH]
            start = {"kind": "start", "format": FORMAT, "title": title, "at": time.time()}
            self._unsaved[:0] = as_line(start)
            self._titled = True

    def append(self, line: bytes) -> None:
        """What a full disk refuses is kept, and written before the next record."""
        self._unsaved += line
        while self._titled and self._unsaved:
            del self._unsaved[: os.write(self._open(), self._unsaved)]

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.append(b"")
        if self._descriptor is not None:
            self._size_at_close = os.fstat(self._descriptor).st_size
            os.close(self._descriptor)
            self._descriptor = None

    def reopen(self) -> bool:
        """Lock the file again after `close`. False, and no lock, if another process has added to it."""
        if self._descriptor is None and os.fstat(descriptor := self._open()).st_size != self._size_at_close:
            os.close(descriptor)
            self._descriptor = None
        return self._descriptor is not None

    def _open(self) -> int:
        if self._descriptor is None:
            try:
                self._descriptor = open_locked(self.path, os.O_WRONLY | os.O_APPEND)
            except BlockingIOError:
                raise EtabliError(
                    "That conversation is open in another etabli. Close it there first."
                ) from None
        return self._descriptor
