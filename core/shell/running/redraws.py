"""Reduces output that redraws itself, such as progress bars, to what a terminal shows in the end."""

import re

ESCAPE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)"
HELD_LINES = 50  # as far up as the cursor can go
LONGEST_LINE = 1 << 16  # that waits to see whether it will be redrawn
_ONLY_ESCAPES = re.compile(f"(?:{ESCAPE})*".encode())
_CURSOR_ESCAPE = re.compile(rb"\x1b\[(?:[01]?G|\d{0,4}[AF])")
_MOVE = re.compile(rb"(\r|\n|\x08+|%s)" % _CURSOR_ESCAPE.pattern)
_UNFINISHED_ESCAPE = re.compile(rb"\x1b(?:\[\d{0,4})?\Z")


class Redraws:
    """A line that is started again is replaced whole, and only once there is text to replace it with."""

    def __init__(self) -> None:
        self._lines = [b""]
        self._row = 0
        self._restarts = False
        self._backspaces = 0
        self._unread = b""

    def add(self, data: bytes) -> bytes:
        """Returns the lines that can no longer change."""
        data = self._unread + data
        unfinished = _UNFINISHED_ESCAPE.search(data, max(len(data) - 6, 0))
        self._unread = unfinished[0] if unfinished else b""
        data = data.removesuffix(self._unread).replace(b"\r\n", b"\n")
        if b"\r" in data or b"\b" in data or _CURSOR_ESCAPE.search(data) or self._row + 1 < len(self._lines):
            text, *rest = _MOVE.split(data)
            self._write(text)
            for move, text in zip(rest[::2], rest[1::2], strict=True):
                self._move(move)
                self._write(text)
        else:  # most output, which is too much to take line by line
            text, *lines = data.rsplit(b"\n", HELD_LINES + 1)
            first, newline, block = text.partition(b"\n")
            self._write(first)
            for line in [block, *lines] if newline else lines:
                self._move(b"\n")
                self._lines[-1], self._restarts = line, False
        if len(self._lines[self._row]) > LONGEST_LINE:
            return self.flush()
        done = self._lines[: max(min(len(self._lines) - HELD_LINES - 1, self._row), 0)]
        del self._lines[: len(done)]
        self._row -= len(done)
        return b"\n".join([*done, b""])

    def held(self) -> bytes:
        return b"\n".join(self._lines)

    def flush(self) -> bytes:
        held = self.held()
        self._lines, self._row = [b""], 0
        return held

    def _move(self, move: bytes) -> None:
        if move.startswith(b"\b"):
            self._backspaces += len(move)
            return
        self._restarts, self._backspaces = True, 0
        if move == b"\n":
            self._row += 1
            if self._row == len(self._lines):
                self._lines.append(b"")
                self._restarts = False
        elif move.endswith((b"A", b"F")):
            highest = max(len(self._lines) - HELD_LINES - 1, 0)
            self._row = max(self._row - (int(move[2:-1] or 1) or 1), highest)

    def _write(self, text: bytes) -> None:
        if not text or ((self._restarts or self._backspaces) and _ONLY_ESCAPES.fullmatch(text)):
            return
        line = b"" if self._restarts else self._lines[self._row]
        if self._backspaces:
            line = line.decode(errors="surrogateescape")[: -self._backspaces].encode(errors="surrogateescape")
        self._lines[self._row] = line + text
        self._restarts, self._backspaces = False, 0
