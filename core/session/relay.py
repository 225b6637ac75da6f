"""Stands between the parts and the client, so that questions come one at a time."""

import asyncio
from collections.abc import Callable

from etabli.core.protocol.events import Client, Event, Question


class Relay:
    def __init__(self, client: Client, show: Callable[[Event], None]) -> None:
        self._client = client
        self._show = show
        self._asking = asyncio.Lock()

    @property
    def can_ask(self) -> bool:
        return self._client.can_ask

    def show(self, event: Event) -> None:
        self._show(event)

    async def ask[Answer](self, question: Question[Answer]) -> Answer | None:
        async with self._asking:
            return await self._client.ask(question)
