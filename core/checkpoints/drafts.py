"""What undo needs of a conversation's draft. The draft is built on this package, so it is passed in."""

from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from etabli.core.checkpoints.store import Entry, Store


class DraftAccess(Protocol):
    store: Store

    def opened(self, writing: bool) -> AbstractContextManager[None]:
        """Inside the block it is up to date with the user's saves, and no other thread changes it."""

    def capture(self, path: Path) -> Entry | None:
        """What the conversation sees: the draft's version, or else the project's."""

    def put(self, entries: Mapping[Path, Entry | None], rebased: Collection[Path]) -> None:
        """Make it see these. The project has just changed at `rebased`, which it must not follow."""


OpenDraft = Callable[[Path, str], DraftAccess]  # from the project's root and a conversation's id


class DraftView:
    """An open draft, with all content passing through the checkpoints' store."""

    def __init__(self, draft: DraftAccess, store: Store) -> None:
        self._draft = draft
        self._store = store

    def capture(self, path: Path) -> Entry | None:
        entry = self._draft.capture(path)
        self._store.take(self._draft.store, entry)
        return entry

    def put(self, entries: Mapping[Path, Entry | None], rebased: Collection[Path]) -> None:
        for entry in entries.values():
            self._draft.store.take(self._store, entry)
        self._draft.put(entries, rebased)
