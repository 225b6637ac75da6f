"""The SDK's client, as one conversation and its subagents share it."""

import asyncio
import threading

lazy from anthropic import AsyncAnthropic

from etabli.core.model import credentials
from etabli.core.settings import Settings


class ApiConnection:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._current: AsyncAnthropic | None = None
        self._opened: list[AsyncAnthropic] = []
        self._connecting = threading.Lock()

    def connect(self) -> AsyncAnthropic:
        """The first call imports the SDK, which takes long enough to belong in a thread."""
        with self._connecting:
            if not (client := self._current):
                client = self._current = credentials.connect(self._settings)
                self._opened.append(client)
            return client

    async def client(self) -> AsyncAnthropic:
        return self._current or await asyncio.to_thread(self.connect)

    def renew(self) -> None:
        """The next request reads the credentials again. One under way ends on the client that it has."""
        self._current = None

    async def close(self) -> None:
        self.renew()
        while self._opened:
            await self._opened.pop().close()
