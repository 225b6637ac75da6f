"""What undo needs of a conversation's draft. The draft is built on this package, so it is passed in."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from etabli.core.checkpoints.store import Entry, Store


class DraftAccess(Protocol):
    store: Store

    def opened(self, writing: bool) -> AbstractContextManager[None]:
        """Inside the block it is up to date with the user's saves, and no other thread changes it."""

    def covers(self, path: Path) -> bool:
        """False if the conversation sees the project's version."""

    def capture(self, path: Path) -> Entry | None:
        """What the conversation sees: the draft's version, or else the project's."""

    def put(self, entries: Mapping[Path, Entry | None], rebased: Mapping[Path, Entry | None]) -> None:
        """Make it see these. `rebased` is what was just written to the project, which it must not follow."""


OpenDraft = Callable[[Path, str], DraftAccess]  # from the project's root and a conversation's id


class DraftView:
    """An open draft, with all content passing through the checkpoints' store."""

    def __init__(self, draft: DraftAccess, store: Store) -> None:
        self._draft = draft
        self._store = store
        self.covers = draft.covers

    def capture(self, path: Path) -> Entry | None:
        if not self.covers(path):
            return self._store.capture(path)
        entry = self._draft.capture(path)
        self._store.take(self._draft.store, entry)
        return entry

    def put(self, entries: Mapping[Path, Entry | None], rebased: Mapping[Path, Entry | None]) -> None:
        for entry in (*entries.values(), *rebased.values()):
            self._draft.store.take(self._store, entry)
        self._draft.put(entries, rebased)
