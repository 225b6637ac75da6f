"""Live data: which files a page may follow, what it gets of them, and noticing that they changed."""

import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple, NoReturn

from etabli.core.base import EtabliError, size
from etabli.core.changes.text import decode
from etabli.core.pages.leaks import find_leaks
from etabli.core.pages.table import describe_table, parse_table
from etabli.core.policy.policy import Policy

MAX_LIVE_FILES = 20
MAX_LIVE_BYTES = 4 * 2**20
TABLES = (".csv", ".tsv")

CurrentPolicy = Callable[[], Policy]


class Reading(NamedTuple):
    json: str | None  # None when there is an error
    error: str = ""


class Inspection(NamedTuple):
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


def read_live(root: Path, name: str, policy: Policy) -> str:
    """The file's data, as JSON."""
    return _as_json(name, _checked_text(root, name, policy))


def inspect_live(root: Path, name: str, policy: Policy) -> Inspection:
    """Before a publication: raises as a reading would."""
    text = _checked_text(root, name, policy)
    data = _as_json(name, text)
    outline = describe_table(name, json.loads(data)) if Path(name).suffix.lower() in TABLES else None
    return Inspection(find_leaks(name, text), outline)


def _checked_text(root: Path, name: str, policy: Policy) -> str:
    """Every reading is checked anew, since the file may have been swapped."""
    path = root / live_name(root, name)
    if Path(os.path.realpath(path)) != path:
        raise EtabliError(f"{name} goes through a symbolic link, so it cannot be live data.")
    require_showable(path, name, policy)
    decoded = decode(read_limited(path, name, MAX_LIVE_BYTES, "a live file"))
    if decoded.binary:
        raise EtabliError(f"{name} is not text, so it cannot be live data.")
    if leaks := find_leaks(name, decoded.text, unmistakable=True):
        raise EtabliError(f"{leaks[0]} Live data is never a secret.")
    return decoded.text


def _as_json(name: str, text: str) -> str:
    try:
        match Path(name).suffix.lower():
            case ".json":
                json.loads(text, parse_constant=refuse_constant)
                return text
            case suffix if suffix in TABLES:
                return json.dumps(parse_table(text))
    except (EtabliError, ValueError, RecursionError) as error:
        raise EtabliError(f"{name} cannot be parsed: {error}") from error
    return json.dumps(text)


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


class Follower:
    """Reads one project's live files whenever they differ from the last look."""

    def __init__(self, root: Path, policy: CurrentPolicy) -> None:
        self._root = root
        self._policy = policy
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._doubted: set[str] = set()

    def changes(self, names: Iterable[str]) -> dict[str, Reading]:
        readings = {}
        for name in names:
            stamp = self._stamp(name)
            if stamp == self._stamps.get(name):
                continue
            reading = self.read(name)
            # A file being saved is briefly gone, empty or unparsable: believe that only at the second look.
            if (reading.error or not stamp or stamp[0] == 0) and name not in self._doubted:
                self._doubted.add(name)
                continue
            self._doubted.discard(name)
            self._stamps[name] = stamp
            readings[name] = reading
        return readings

    def read(self, name: str) -> Reading:
        try:
            return Reading(read_live(self._root, name, self._policy()))
        except EtabliError as error:
            return Reading(None, str(error))

    def _stamp(self, name: str) -> tuple[int, ...]:
        try:
            status = (self._root / name).lstat()
        except OSError:
            return ()
        return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
