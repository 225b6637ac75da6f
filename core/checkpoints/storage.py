"""The parts in which a project's checkpoints are kept, opened when first needed."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.checkpoints.drafts import DraftAccess, DraftView, OpenDraft
from etabli.core.checkpoints.journal import Journal
from etabli.core.checkpoints.store import Store
from etabli.core.disk import data_folder, project_folder
from etabli.core.lock import locked
from etabli.core.repository import top_folder
lazy from etabli.core.checkpoints.pruning import prune_if_due


@contextlib.contextmanager
def project_lock(root: Path) -> Iterator[None]:
    """Held for every write to a project: against this user's other runs, and anyone's in this repository."""
    top = top_folder(root) or root
    with locked(data := data_folder()), contextlib.nullcontext() if top.samefile(data) else locked(top):
        yield


class Parts:
    def __init__(self, storage: Storage) -> None:
        folder = project_folder(storage.root, "checkpoints")
        self.root = storage.root
        self.store = Store(folder)
        self.journal = Journal(folder)
        self._storage = storage

    def prune(self) -> None:
        with contextlib.suppress(OSError, EtabliError):
            prune_if_due(self.store, self.journal)

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Held until what was done to the project is on record, so that closing can wait for it."""
        with self._storage.restoring, project_lock(self.root):
            yield

    @contextlib.contextmanager
    def view(self, conversation: str, writing: bool = False) -> Iterator[DraftView]:
        """With `writing`, raises if another process holds that conversation's draft."""
        draft = self._storage.drafts.get(conversation) or self._storage.open_draft(self.root, conversation)
        with draft.opened(writing):
            yield DraftView(draft, self.store)


class Storage:
    def __init__(self, root: Path, open_draft: OpenDraft) -> None:
        self.root = root
        self.open_draft = open_draft
        self.drafts: dict[str, DraftAccess] = {}  # by conversation, those that sessions here are working in
        self.restoring = threading.Lock()
        self._parts: Parts | None = None
        self._lock = threading.Lock()

    @property
    def is_open(self) -> bool:
        return self._parts is not None

    def open(self) -> Parts:
        with self._lock:
            self._parts = self._parts or Parts(self)
            return self._parts

    def close(self) -> None:
        with self.restoring, self._lock:
            if self._parts:
                self._parts.journal.close()
                self._parts = None
