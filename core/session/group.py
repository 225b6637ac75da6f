"""The sessions that are open on one project in this process."""

from typing import Any

from etabli.core.project import Project
from etabli.core.protocol.events import Client, Event, Question
from etabli.core.settings import Options


class SessionGroup[Member]:
    """To the project it is one client: what the project reports goes to every session's."""

    def __init__(self, options: Options, can_ask: bool) -> None:
        self.can_ask = can_ask
        self._clients: dict[Member, Client] = {}
        self.project = Project(options, self)

    @property
    def sessions(self) -> list[Member]:
        return list(self._clients)

    def is_first(self, session: Member) -> bool:
        return self.sessions[0] is session

    def join(self, session: Member, client: Client) -> None:
        self._clients[session] = client

    async def leave(self, session: Member) -> None:
        if self._clients.pop(session, None) and not self._clients:
            await self.project.close()

    def show(self, event: Event) -> None:
        for client in list(self._clients.values()):
            client.show(event)

    async def ask(self, question: Question[Any]) -> None:
        """Only a conversation asks."""
