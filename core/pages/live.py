"""Live data: which files a page may follow, what it gets of them, and noticing that they changed."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, NoReturn

from etabli.core.base import EtabliError, size
from etabli.core.changes.text import decode
from etabli.core.pages.leaks import find_leaks
from etabli.core.pages.readings import Reading
from etabli.core.pages.table import describe_table, ends_in_total, parse_table
from etabli.core.policy.policy import Policy

MAX_LIVE_FILES = 20
MAX_LIVE_BYTES = 4 * 2**20
TABLES = (".csv", ".tsv")


class Inspection(NamedTuple):
    reading: Reading
    secrets: list[str]  # the merely likely ones, for the user to judge
    outline: str | None  # how a table was understood


def live_name(root: Path, given: str) -> str:
    """A live file's name from the project's root."""
    path = Path(os.path.normpath(root / given))
    if not path.is_relative_to(root):
        raise EtabliError(f"{given} is outside the project, so it cannot be live data.")
    return str(path.relative_to(root))


def require_showable(path: Path, name: str, policy: Policy) -> None:
    """No page shows a secret, even where a rule or the mode lets the model read it."""
    if policy.is_secret(path) or not policy.may_read(path):
        raise EtabliError(f"{name} is a secret or denied to Read, so no page may show it.")


def read_limited(path: Path, name: str, limit: int, kind: str) -> bytes:
    try:
        if not path.is_file():
            raise EtabliError(f"{name} {'is not a regular file' if path.exists() else 'does not exist'}.")
        with path.open("rb") as file:
            data = file.read(limit + 1)
        if len(data) > limit:
            raise EtabliError(f"{name} is over the limit of {size(limit)} for {kind}.")
    except OSError as error:
        raise EtabliError(f"{name} cannot be read: {error.strerror}.") from error
    return data


def refuse_constant(word: str) -> NoReturn:
    raise ValueError(f"{word} is not JSON")


class LiveFiles:
    """One page's live files. `policy` is called for each reading, and raises if live data is switched off.

    `draft_copies` gives, by name, the files that waited in a draft when the page was published. Such a copy
    is read until it leaves the draft, or the project's file is saved after it.
    """

    def __init__(self, root: Path, policy: Callable[[], Policy], draft_copies: Mapping[str, str]) -> None:
        self._root = root
        self._policy = policy
        self._draft_copies = draft_copies
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._rechecking: set[str] = set()

    def changes(self, names: Iterable[str]) -> dict[str, Reading]:
        """The files that changed since the last call."""
        readings = {}
        for name in names:
            stamp = _stamp(self._source(name))
            if stamp == self._stamps.get(name):
                continue
            reading = self.read(name)
            # A file being saved is briefly missing, empty or cut off: report that only if it lasts.
            suspect = reading.error or reading.unterminated or not stamp or stamp[1] == 0
            if suspect and name not in self._rechecking:
                self._rechecking.add(name)
                continue
            self._rechecking.discard(name)
            self._stamps[name] = stamp
            readings[name] = reading
        return readings

    def read(self, name: str) -> Reading:
        source = None
        try:
            source = self._permitted_source(name)
            return _parse(name, _read_text(source, name))
        except EtabliError as error:
            return Reading(None, str(error), withheld=source is None)

    def inspect(self, name: str) -> Inspection:
        """Before a publication. Raises where `read` would give an error."""
        text = _read_text(self._permitted_source(name), name)
        reading = _parse(name, text)
        outline = None
        if Path(name).suffix.lower() in TABLES:
            outline = describe_table(name, json.loads(reading.json or "[]"), reading.short_row)
        return Inspection(reading, find_leaks(name, text), outline)

    def _source(self, name: str) -> Path:
        path = self._root / name
        if name in self._draft_copies:
            copy = Path(self._draft_copies[name])
            if copy.is_file() and _stamp(copy) >= _stamp(path):
                return copy
        return path

    def _permitted_source(self, name: str) -> Path:
        """Checked at every reading, since the file may have been swapped."""
        path = self._root / live_name(self._root, name)
        source = self._source(name)
        if any(Path(os.path.realpath(each)) != each for each in (path, source)):
            raise EtabliError(f"{name} goes through a symbolic link, so it cannot be live data.")
        require_showable(path, name, self._policy())
        return source


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.lstat()
    except OSError:
        return ()
    return status.st_mtime_ns, status.st_size, status.st_ino, status.st_ctime_ns


def _read_text(source: Path, name: str) -> str:
    decoded = decode(read_limited(source, name, MAX_LIVE_BYTES, "a live file"))
    if decoded.binary:
        raise EtabliError(f"{name} is not text, so it cannot be live data.")
    if leaks := find_leaks(name, decoded.text, unmistakable=True):
        raise EtabliError(f"{leaks[0]} Live data is never a secret.")
    return decoded.text


def _parse(name: str, text: str) -> Reading:
    try:
        match Path(name).suffix.lower():
            case ".json":
                json.loads(text, parse_constant=refuse_constant)
                return Reading(text)
            case suffix if suffix in TABLES:
                rows, short_row = parse_table(text)
                unterminated = text.isspace() or not text.endswith(("\n", "\r"))
                return Reading(
                    json.dumps(rows),
                    unterminated=unterminated,
                    short_row=short_row,
                    has_total=ends_in_total(rows),
                )
    except (EtabliError, ValueError, RecursionError) as error:
        raise EtabliError(f"{name} cannot be parsed: {error}") from error
    return Reading(json.dumps(text))
