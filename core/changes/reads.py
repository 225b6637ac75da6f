"""What the model has read: which content of which file, and which lines of it."""

import hashlib
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.changes.hunks import Run

NAMED_RANGES = 5


@dataclass
class _Knowledge:
    digest: bytes
    unread: bytearray  # 1 for each line not yet shown; may be empty when there is none


class ReadTracker:
    """`wrote`, `knows` and `require_whole` take a path whose links are resolved."""

    def __init__(self, resolve: Callable[[Path], Path], load: Callable[[Path], bytes | None]) -> None:
        self._resolve = resolve
        self._load = load
        self._files: dict[Path, _Knowledge] = {}

    def saw(self, path: Path, data: bytes, line_count: int = 0, lines: Iterable[int] = ()) -> None:
        """Record that these lines of `line_count`, counted from 0, were shown; by default the whole file."""
        path = self._resolve(path)
        known = self._current(path, data)
        if known is None or not line_count:
            known = _Knowledge(_digest(data), bytearray(b"\1" * line_count))
            self._files[path] = known
        if known.unread:
            for line in lines:
                known.unread[line] = 0

    def wrote(self, path: Path, data: bytes, runs: Sequence[Run]) -> None:
        """The content that the model knew became `data` through these runs, which it knows too."""
        known = self._files.setdefault(path, _Knowledge(b"", bytearray()))
        known.digest = _digest(data)
        if known.unread:
            for run in reversed(runs):
                known.unread[run.start : run.end] = bytes(len(run.lines))

    def knows(self, path: Path, data: bytes) -> bool:
        return self._current(path, data) is not None

    def require_whole(self, path: Path, data: bytes) -> None:
        """Refuse to replace a file unless the model knows all of it as it is now."""
        if path not in self._files:
            raise EtabliError(f"{path} exists and has not been read. Read it first.")
        known = self._current(path, data)
        if known is None:
            raise EtabliError(f"{path} has changed since you read it. Read it again first.")
        if unread := _name_lines(known.unread):
            raise EtabliError(
                f"Write replaces all of {path}, and you have not read {unread}. Read on, or use Edit."
            )

    def unread(self, path: Path) -> str | None:
        """None if the model knows all of the file as it is now; else a phrase for what it does not."""
        try:
            data = self._load(path)
        except EtabliError, OSError:
            data = None
        known = None if data is None else self._current(self._resolve(path), data)
        return "the whole file" if known is None else _name_lines(known.unread)

    def forget(self) -> None:
        self._files.clear()

    def _current(self, path: Path, data: bytes) -> _Knowledge | None:
        known = self._files.get(path)
        return known if known and known.digest == _digest(data) else None


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def _name_lines(unread: bytearray) -> str | None:
    spans = [match.span() for match in itertools.islice(re.finditer(b"\1+", unread), NAMED_RANGES + 1)]
    if not spans:
        return None
    names = [str(end) if end == start + 1 else f"{start + 1}-{end}" for start, end in spans[:NAMED_RANGES]]
    more = " and more" if len(spans) > NAMED_RANGES else ""
    return f"line{'s' if unread.count(1) > 1 else ''} {', '.join(names)}{more}"
