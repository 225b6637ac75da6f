"""The files as one conversation sees them. Tools reach files only through this."""

import copy
import os
from pathlib import Path
from typing import Self

from etabli.core.base import EtabliError, short_path
from etabli.core.changes.reads import ReadTracker
from etabli.core.changes.text import load
from etabli.core.disk import project_folder


class Workspace:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.reads = ReadTracker()
        self._conversation_id = "unnamed"

    def open(self, conversation_id: str) -> None:
        self._conversation_id = conversation_id

    def for_subagent(self) -> Self:
        """The same files. What a subagent reads does not count as read by its parent."""
        twin = copy.copy(self)
        twin.reads = ReadTracker()
        return twin

    @property
    def scratch(self) -> Path:
        """The folder that stands for /tmp in this conversation."""
        return project_folder(self.root, "drafts", self._conversation_id, "tmp")

    def locate(self, path: str) -> Path:
        """The absolute form of a path from the model."""
        if "\0" in path:
            raise EtabliError("A path cannot hold a NUL character.")
        return self.root / os.path.expanduser(path)

    def name(self, path: Path) -> str:
        return short_path(path, self.root)

    def source(self, path: Path) -> Path:
        """Where on disk to find what this conversation sees at `path`. It may not exist."""
        return path

    def load(self, path: Path) -> bytes | None:
        """All of a file, or None if there is none."""
        return load(self.source(path))

    def changed_below(self, folder: Path) -> dict[Path, Path | None]:
        """The files below `folder` that differ from the disk's: the source of each, or None if deleted."""
        return {}
