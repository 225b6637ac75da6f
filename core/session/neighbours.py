"""Names an overlap between tasks as soon as it appears, while both changes are still drafts."""

import asyncio
import contextlib
from pathlib import Path
from typing import NamedTuple

from etabli.core.base import EtabliError, clip, few
from etabli.core.model.transcript import saved_conversations
from etabli.core.protocol.events import CallEnded, Event, Notice, TurnEnded
from etabli.core.session.session import Session
from etabli.core.workspace.overlaps import Overlap, overlaps_between
from etabli.core.workspace.saved import saved_drafts

MOST_NAMED = 3


class Neighbour(NamedTuple):
    """Another draft that overlaps this one."""

    id: str
    title: str
    overlaps: list[Overlap]


def find_neighbours(session: Session, saved_too: bool) -> list[Neighbour]:
    """Blocking. With `saved_too`, also the drafts that no task here has open."""
    ours = session.workspace.draft
    drafts = [other.workspace.draft for other in session.group.sessions if other is not session]
    if saved_too:
        drafts += saved_drafts(session.root, {ours.id, *(draft.id for draft in drafts)})
    found = {draft.id: overlaps for draft in drafts if (overlaps := [*overlaps_between(ours, draft)])}
    titles = {saved.id: saved.title for saved in saved_conversations(session.root)} if found else {}
    return [Neighbour(name, titles.get(name, name[:8]), overlaps) for name, overlaps in found.items()]


class OverlapWatcher:
    """An observer of one session. It compares with open tasks after each call, and with all after a turn."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._named: set[tuple[str, Path]] = set()  # the other draft's id, and the path
        self._checked = ""  # the digest of this draft at the last look
        self._checking: asyncio.Task[None] | None = None
        self._due: bool | None = None  # whether the next look includes saved drafts; None if none is due

    def __call__(self, event: Event) -> None:
        session = self._session
        is_end = isinstance(event, TurnEnded)
        if (
            is_end or (isinstance(event, CallEnded) and session.group.sessions[1:])
        ) and session.workspace.draft.files:
            self._due = is_end or bool(self._due)
            if not self._checking or self._checking.done():
                self._checking = asyncio.create_task(self._check())

    async def _check(self) -> None:
        while (saved_too := self._due) is not None:
            self._due = None
            with contextlib.suppress(EtabliError, OSError):  # the review shows an overlap in any case
                for neighbour in await asyncio.to_thread(self._look, saved_too):
                    self._name(neighbour)

    def _look(self, saved_too: bool) -> list[Neighbour]:
        before, self._checked = self._checked, self._session.workspace.draft.digest()
        return find_neighbours(self._session, saved_too) if saved_too or before != self._checked else []

    def _name(self, neighbour: Neighbour) -> None:
        session = self._session
        others = [each for each in session.group.sessions if each.conversation.id == neighbour.id]
        if not (new := [each for each in neighbour.overlaps if (neighbour.id, each.path) not in self._named]):
            return
        places = [f"{session.workspace.name(each.path)}:{each.lines}".rstrip(":") for each in new]
        where = few(places, MOST_NAMED, "; ")
        self._warn(neighbour.id, neighbour.title, new, where)
        for watcher in (each for other in others for each in other.observers):
            if isinstance(watcher, OverlapWatcher):
                watcher._warn(session.conversation.id, session.conversation.first_message, new, where)

    def _warn(self, other_id: str, title: str, overlaps: list[Overlap], where: str) -> None:
        self._named.update((other_id, each.path) for each in overlaps)
        text = f"This draft overlaps that of “{clip(title, 50)}” in {where}. /resolve hands it to the model."
        self._session.show(Notice(text, "warning"))
