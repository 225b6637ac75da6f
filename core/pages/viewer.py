"""One open tab, and what it has yet to be sent.

Viewers share the strings of a message, and each is handed only a small piece at a time. So memory does
not grow with the number of viewers times the size of the data, however slowly they read.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Iterator, Sequence

from etabli.core.pages.grants import Grant

PIECE_BYTES = 64 * 2**10
MAX_BACKLOG_BYTES = 128 * 2**20
MAX_BACKLOG_MESSAGES = 50_000
# The codes that a channel closes with.
REFUSED = 4403  # do not reconnect
BEHIND = 1013  # reconnect, and start from the current data
DISCONNECTED = 1008  # the viewer left, or sent something unknown

Message = Sequence[str]  # the parts of one line of JSON


def message(kind: str, **fields: object) -> Message:
    return (json.dumps({"type": kind, **fields}),)


class Viewer:
    def __init__(self, grant: Grant) -> None:
        self.grant = grant
        self.close_code: int | None = None
        self._outbox: asyncio.Queue[Message] = asyncio.Queue()
        self._backlog = 0

    def send(self, message: Message) -> None:
        if self._backlog > MAX_BACKLOG_BYTES or self._outbox.qsize() > MAX_BACKLOG_MESSAGES:
            self.end(BEHIND)
        if not self.close_code:
            self._backlog += sum(map(len, message))
            self._outbox.put_nowait(message)

    def end(self, code: int) -> None:
        """What is still unsent is dropped."""
        self.close_code = self.close_code or code
        while not self._outbox.empty():
            self._outbox.get_nowait()
        self._outbox.put_nowait(())  # wakes `pieces`

    async def pieces(self) -> AsyncIterator[str]:
        """Until the viewer is ended. The last piece of each message ends in a newline."""
        while not self.close_code:
            message = await self._outbox.get()
            self._backlog -= sum(map(len, message))
            for piece in _split(message):
                if self.close_code:
                    return
                yield piece


def _split(message: Message) -> Iterator[str]:
    piece = ""
    for part in message:
        for start in range(0, len(part), PIECE_BYTES):
            if len(piece) >= PIECE_BYTES:
                yield piece
                piece = ""
            piece += part[start : start + PIECE_BYTES]
    yield f"{piece}\n"
