"""Stands between the engine and the client, so that its questions come one at a time."""

import asyncio
from collections.abc import Callable
from typing import Any

from etabli.core.protocol.events import Client, Event, Question, QuestionUpdated


class Relay:
    def __init__(self, client: Client, show: Callable[[Event], None]) -> None:
        self._client = client
        self._show = show
        self._asking = asyncio.Lock()
        self._queued: dict[int, Question[Any]] = {}  # by id: the latest form of those not yet asked

    @property
    def can_ask(self) -> bool:
        return self._client.can_ask

    def show(self, event: Event) -> None:
        if not isinstance(event, QuestionUpdated):
            self._show(event)
        elif event.question.id in self._queued:
            self._queued[event.question.id] = event.question
        else:
            self._client.show(event)

    async def ask[Answer](self, question: Question[Answer]) -> Answer | None:
        self._queued[question.id] = question
        try:
            async with self._asking:
                question = self._queued.pop(question.id)
                return await self._client.ask(question)
        finally:
            self._queued.pop(question.id, None)
