"""Keeps the snapshot of one process: of the whole repository, if the project is a folder in one."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from etabli.core.base import EtabliError, short_path
from etabli.core.checkpoints.ignores import enclosing_work_tree
from etabli.core.checkpoints.journal import Journal
from etabli.core.checkpoints.snapshot import Snapshot, TooLarge
from etabli.core.checkpoints.store import Change, Store
from etabli.core.repository import GitError, top_folder


class Scanner:
    """Paths are named as in the journal: relative inside the project, absolute above it."""

    def __init__(self, root: Path, store: Store, journal: Journal, slot: int) -> None:
        self._root = root
        self._store = store
        self._journal = journal
        self._slot = slot
        self._snapshot: Snapshot | None = None
        self.no_snapshot = why_no_snapshot(root)

    @property
    def has_scanned(self) -> bool:
        return self._snapshot is not None

    @property
    def rewritten(self) -> list[str]:
        """The ignored files without a copy that the last scan found changed."""
        return [*map(self._name, self._snapshot.rewritten)] if self._snapshot else []

    @property
    def work_trees(self) -> list[Path]:
        """The project's own first, then submodules and other nested ones."""
        snapshot = self._snapshot
        nested = sorted(snapshot.root / name for name in snapshot.work_trees) if snapshot else []
        return [*dict.fromkeys(filter(None, [top_folder(self._root), *nested]))]

    def covers(self, name: str) -> bool:
        snapshot = self._snapshot
        return snapshot is not None and snapshot.covers(short_path(self._root / name, snapshot.root))

    def scan(self, stop: threading.Event | None, resuming: bool = False) -> tuple[dict[str, Change], str]:
        """The changes since the last scan, or why they are not known.

        `resuming` compares with the snapshot of a killed process, whatever folder that was of.
        """
        if self.no_snapshot:
            return {}, self.no_snapshot
        top = self._root
        try:
            if self._snapshot is None:
                top = self._choose_top(resuming)
                project = "" if top == self._root else short_path(self._root, top)
                self._snapshot = Snapshot(top, self._store, self._journal, self._slot, project)
            top = self._snapshot.root
            changes = {self._name(path): change for path, change in self._snapshot.scan(stop).items()}
        except (OSError, EtabliError) as error:
            self.drop()
            if isinstance(error, TooLarge) and top != self._root and stop:  # no command is to be compared yet
                self._start_afresh(self._root)
                return self.scan(stop)
            self.no_snapshot = str(error) if isinstance(error, TooLarge) and top == self._root else ""
            return {}, str(error)
        changes.pop(".", None)
        return changes, ""

    def uncovered(self) -> str:
        """What to say if the rest of the repository did not fit."""
        is_narrow = self._snapshot and self._snapshot.root == self._root != top_folder(self._root)
        if is_narrow and (top := self._widest_top()) != self._root:
            return f"Changes elsewhere in {top} are not covered: it is too large for a snapshot."
        return ""

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Write to the journal, the last scan included. If that fails, go back to the journal's snapshot."""
        try:
            with self._journal.together():
                yield
                if self._snapshot:
                    self._snapshot.write()
        except BaseException:
            self.drop()
            raise

    def drop(self) -> None:
        if self._snapshot:
            self._snapshot.close()
        self._snapshot = None

    def _name(self, path: str) -> str:
        assert self._snapshot
        top = self._snapshot.root
        return path if top == self._root else short_path(top / path, self._root)

    def _choose_top(self, resuming: bool) -> Path:
        stored = self._stored_top()
        if resuming or stored == self._root:
            return stored or self._root
        if (top := self._widest_top()) != stored:
            self._start_afresh(top)
        return top

    def _widest_top(self) -> Path:
        with contextlib.suppress(GitError):
            if (top := enclosing_work_tree(self._root)) and not why_no_snapshot(top):
                return top
        return self._root

    def _stored_top(self) -> Path | None:
        rows = self._journal.query("SELECT top FROM snapshot_tops WHERE slot = ?", self._slot)
        return Path(os.path.normpath(self._root / rows[0][0])) if rows else None

    def _start_afresh(self, top: Path) -> None:
        with self._journal.together():
            self._journal.query("DELETE FROM snapshots WHERE slot = ?", self._slot)
            sql = "INSERT OR REPLACE INTO snapshot_tops VALUES (?, ?)"
            self._journal.query(sql, self._slot, os.path.relpath(top, self._root))


def why_no_snapshot(root: Path) -> str:
    return "a home folder is not copied" if Path.home().resolve().is_relative_to(root) else ""
