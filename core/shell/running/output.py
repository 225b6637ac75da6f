"""A command's output: its head and tail in bounded memory, and the whole of it on disk."""

import codecs
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import IO
lazy import tempfile

from etabli.core.base import size
from etabli.core.shell.running.redraws import ESCAPE, Redraws

HEAD_BYTES = 10_000
TAIL_BYTES = 20_000
MAX_LOG_BYTES = 64 << 20
LOG_PREFIX = "etabli-output-"
_LONGEST_CUT_LINE = 500  # that is dropped rather than shown in part, which could be part of a secret
_CHUNK_BYTES = 1 << 19
_ESCAPE = re.compile(ESCAPE)


class OutputLog:
    """All of a command's output. It reaches the scratch folder only when asked for, and redacted."""

    def __init__(self, scratch: Callable[[], Path], redact: Callable[[str], str]) -> None:
        self.name = f"{LOG_PREFIX}{os.urandom(4).hex()}.log"
        self.is_complete = True
        self._scratch = scratch
        self._redact = redact
        self._start = bytearray()  # most commands print too little to need a file
        self._file: IO[bytes] | None = None
        self._size = self._published = 0

    def add(self, data: bytes) -> None:
        self.is_complete &= self._size + len(data) <= MAX_LOG_BYTES
        if not self.is_complete:
            return
        self._start += data
        try:
            if self._file or len(self._start) > HEAD_BYTES + TAIL_BYTES:
                self._file = self._file or tempfile.TemporaryFile(dir=self._scratch().parent)  # noqa: SIM115
                self._file.write(self._start)
                self._file.flush()
                self._start.clear()
            self._size += len(data)
        except OSError:  # a full disk must not end the command
            self.is_complete = False

    def publish(self) -> None:
        """Brings the file in the scratch folder up to date. Blocks."""
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW | os.O_NONBLOCK
        with open(os.open(self._scratch() / self.name, flags, 0o600), "wb") as target:
            while self._file and (chunk := os.pread(self._file.fileno(), _CHUNK_BYTES, self._published)):
                if len(chunk) == _CHUNK_BYTES:
                    chunk = chunk[: chunk.rfind(b"\n") + 1 or None]
                self._published += len(chunk)
                target.write(self._redact(_plain(chunk.decode(errors="replace"))).encode())

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None


class Output:
    """With `redraws`, a line that is drawn again keeps only its last state."""

    def __init__(
        self,
        head_bytes: int = HEAD_BYTES,
        tail_bytes: int = TAIL_BYTES,
        *,
        redraws: bool = False,
        log: OutputLog | None = None,
    ) -> None:
        self._head_bytes = head_bytes
        self._tail_bytes = tail_bytes
        self._redraws = Redraws() if redraws else None
        self.log = log
        self._head = bytearray()
        self._tail = b""
        self._size = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.pending = 0  # bytes added since the last `take`
        self.was_cut = False  # at the last `take`

    def add(self, data: bytes) -> None:
        self.pending += len(data)
        self._keep(self._redraws.add(data) if self._redraws else data)

    def take(self, *, final: bool = True) -> str:
        """What came since the last time. Unless `final`, half a character waits for its other half."""
        if self._redraws:
            self._keep(self._redraws.flush())
        self.was_cut = self._size > len(self._head) + len(self._tail)
        text = self._decoder.decode(self._kept(), final)
        self._head = bytearray()
        self._tail = b""
        self.pending = self._size = 0
        return _plain(text)

    def peek(self) -> str:
        held = self._redraws.held()[-self._tail_bytes :] if self._redraws else b""
        return _plain((self._kept() + held).decode(errors="replace"))

    def _keep(self, data: bytes) -> None:
        room = self._head_bytes - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[max(room, len(data) - self._tail_bytes) :])[-self._tail_bytes :]
        self._size += len(data)
        if self.log and data:
            self.log.add(data)

    def _kept(self) -> bytes:
        head, tail = bytes(self._head), self._tail
        if self._size == len(head) + len(tail):
            return head + tail
        if (end := head.rfind(b"\n", -_LONGEST_CUT_LINE)) >= 0:
            head = head[:end]
        tail = tail[tail.find(b"\n", 0, _LONGEST_CUT_LINE) + 1 :]
        return (
            head + f"\n[… {size(self._size - len(head) - len(tail))} of output left out …]\n".encode() + tail
        )


def _plain(text: str) -> str:
    return _ESCAPE.sub("", text).replace("\0", "\ufffd")
