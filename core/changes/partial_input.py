"""The strings of a call's JSON input, read while the model is still writing it. Only ever for display."""

import json
import re
from collections import deque
from pathlib import Path

_STRING_BODY = re.compile(r'(?:[^"\\]++|\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])*+')
_STRUCTURE = re.compile(r'["{}\[\]:,]')
_LONGEST_ESCAPE = 6
LONGEST_LINE = 4096  # bytes kept of a line, so that an endless one costs no more than a short one
STEP = 128 * 1024  # characters read at a time, so that a backlog never holds up a key


class PartialToolInput:
    """Each character is looked at once. Input that is not JSON ends the reading, and never raises."""

    def __init__(self) -> None:
        self.fields: dict[str, list[bytes]] = {}  # the lines so far, in UTF-8, of each top-level string
        self._finished: set[str] = set()
        self.received = 0  # characters
        self._pending: deque[str] = deque()
        self._escape = ""  # the start of one, where a fragment ended
        self._depth = 0
        self._key = ""
        self._in_value = False
        self._string: list[bytes] | None = None  # the one being read
        self._half = ""  # of a surrogate pair
        self._broken = False

    def add(self, fragment: str) -> None:
        self.received += len(fragment)
        self._pending += (fragment[start : start + STEP] for start in range(0, len(fragment), STEP))

    @property
    def path(self) -> Path:
        return Path(_joined(self.fields["file_path"]) if "file_path" in self._finished else "…")

    def catch_up(self) -> bool:
        """Read on through what was added, by about a step. False if there was nothing."""
        if not self._pending:
            return False
        pieces = [self._escape]
        room = STEP
        while self._pending and room > 0:
            pieces.append(self._pending.popleft())
            room -= len(pieces[-1])
        source = "".join(pieces)
        position = 0
        self._escape = ""
        while position < len(source) and not self._broken:
            read = self._read_structure if self._string is None else self._read_string
            position = read(source, position)
        return True

    def _read_structure(self, source: str, position: int) -> int:
        match = _STRUCTURE.search(source, position)
        if match is None:
            return len(source)
        if match[0] == '"':
            self._string = []
            if self._in_value and self._depth == 1:
                self.fields[self._key] = self._string
        elif match[0] in ":,":
            if self._depth == 1:
                self._in_value = match[0] == ":"
        else:
            self._depth += 1 if match[0] in "{[" else -1
        return match.end()

    def _read_string(self, source: str, position: int) -> int:
        body = _STRING_BODY.match(source, position)
        assert body is not None and self._string is not None
        closed = source.startswith('"', body.end())
        text = self._half + json.loads(f'"{body[0]}"', strict=False)
        self._half = text[-1] if not closed and "\ud800" <= text[-1:] <= "\udbff" else ""
        paired = text.removesuffix(self._half).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        unfinished = self._string.pop() if self._string and not self._string[-1].endswith(b"\n") else b""
        self._string += map(_cut, (unfinished + paired.encode()).splitlines(keepends=True))
        if not closed:
            self._escape = source[body.end() :][:_LONGEST_ESCAPE]
            self._broken = len(self._escape) == _LONGEST_ESCAPE
            return len(source)
        if self._depth == 1 and self._in_value:
            self._finished.add(self._key)
        elif self._depth == 1:
            self._key = _joined(self._string)
        self._string = None
        return body.end() + 1


def _cut(line: bytes) -> bytes:
    text = line.rstrip(b"\r\n")
    return line if len(text) <= LONGEST_LINE else text[:LONGEST_LINE] + "…".encode() + line[len(text) :]


def _joined(lines: list[bytes]) -> str:
    return b"".join(lines).decode(errors="replace")
