"""Keeps a confined command from creating the protected names that a project does not have yet."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from core.disk import project_folder

PROTECTED_NAMES = frozenset({".git", ".etabli", ".claude", ".mcp.json"})


class Guard:
    """Only what exists can be mounted read-only. An empty settings folder is harmless, so one stands in while
    checks run. An empty `.git` or `.mcp.json` is not, so one that appears is taken away afterwards."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._running = 0
        self._stand_ins: list[Path] = []

    @contextlib.contextmanager
    def watching(self, remarks: list[str]) -> Iterator[list[Path]]:
        """Yields the stand-ins, to be mounted read-only."""
        for folder in (self._root / ".etabli", self._root / ".claude"):
            with contextlib.suppress(OSError):
                folder.mkdir()
                self._stand_ins.append(folder)
        before = {name: self._target(name) for name in PROTECTED_NAMES}
        self._running += 1
        try:
            yield self._stand_ins
        finally:
            self._running -= 1
            planted = (name for name in before if self._target(name) not in (before[name], None))
            remarks += map(self._set_aside, planted)
            while self._stand_ins and not self._running:
                with contextlib.suppress(OSError):  # it has been put to use meanwhile
                    self._stand_ins.pop().rmdir()

    def _target(self, name: str) -> str | None:
        path = self._root / name
        return os.path.realpath(path) if os.path.lexists(path) else None

    def _set_aside(self, name: str) -> str:
        try:
            folder = tempfile.mkdtemp(dir=project_folder(self._root, "set-aside"))
            shutil.move(self._root / name, folder)
        except OSError as error:
            return f"{name} appeared while this ran in the sandbox, and could not be taken away: {error}"
        return f"{name} appeared while this ran in the sandbox, which forbids that. It was moved to {folder}."
