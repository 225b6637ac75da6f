"""The parts in which a project's checkpoints are kept, opened when first needed."""

from __future__ import annotations

import contextlib
import threading
from pathlib import Path

from core.base import EtabliError
from core.changes.checkpoints import pruning
from core.changes.checkpoints.journal import Journal
from core.changes.checkpoints.store import Store
from core.changes.checkpoints.unreviewed import Unreviewed
from core.disk import project_folder


class Parts:
    def __init__(self, root: Path) -> None:
        folder = project_folder(root, "checkpoints")
        self.store = Store(folder)
        self.journal = Journal(folder)
        self.unreviewed = Unreviewed(root, self.store, self.journal)

    def prune(self) -> None:
        with contextlib.suppress(OSError, EtabliError):
            pruning.prune_if_due(self.store, self.journal)


class Storage:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._parts: Parts | None = None
        self._lock = threading.Lock()

    @property
    def is_open(self) -> bool:
        return self._parts is not None

    def open(self) -> Parts:
        with self._lock:
            self._parts = self._parts or Parts(self.root)
            return self._parts

    def close(self) -> None:
        with self._lock:
            if self._parts:
                self._parts.journal.close()
                self._parts = None
