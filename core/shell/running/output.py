"""A command's output in bounded memory: its head, its tail, and how much lay between."""

import codecs
import re

from etabli.core.base import size

HEAD_BYTES = 10_000
TAIL_BYTES = 20_000
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)")


class Output:
    def __init__(self, head_bytes: int = HEAD_BYTES, tail_bytes: int = TAIL_BYTES) -> None:
        self._head_bytes = head_bytes
        self._tail_bytes = tail_bytes
        self._head = bytearray()
        self._tail = b""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.pending = 0  # bytes added since the last `take`

    def add(self, data: bytes) -> None:
        room = self._head_bytes - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[max(room, len(data) - self._tail_bytes) :])[-self._tail_bytes :]
        self.pending += len(data)

    def take(self, *, final: bool = True) -> str:
        """What came since the last time. Unless `final`, half a character waits for its other half."""
        text = self._decoder.decode(self._kept(), final)
        self._head = bytearray()
        self._tail = b""
        self.pending = 0
        return _plain(text)

    def peek(self) -> str:
        return _plain(self._kept().decode(errors="replace"))

    def _kept(self) -> bytes:
        skipped = self.pending - len(self._head) - len(self._tail)
        gap = f"\n[… {size(skipped)} of output left out …]\n".encode() if skipped else b""
        return bytes(self._head) + gap + self._tail


def _plain(text: str) -> str:
    return _ESCAPE.sub("", text).replace("\0", "\ufffd")
