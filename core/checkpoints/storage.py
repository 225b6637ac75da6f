"""The parts in which a project's checkpoints are kept, opened when first needed."""

import contextlib
import threading
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.checkpoints import pruning
from etabli.core.checkpoints.journal import Journal
from etabli.core.checkpoints.store import Store
from etabli.core.checkpoints.unreviewed import Unreviewed
from etabli.core.disk import project_folder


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
