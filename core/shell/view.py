"""The files that a command is judged against: the disk's, unless it will run on a draft."""

import contextlib
import os
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path


class FileView:
    """The disk as it is."""

    def realpath(self, path: Path | str) -> str:
        return os.path.realpath(path)

    def source(self, path: Path | str) -> str:
        """Where on disk to look at `path`. A link at `path` itself is not followed."""
        return os.fspath(path)

    def names(self, folder: Path | str) -> list[str]:
        try:
            return os.listdir(folder)
        except OSError:
            return []

    def is_drafted(self, path: Path | str) -> bool:
        return False

    def lexists(self, path: Path | str) -> bool:
        return os.path.lexists(self.source(path))

    def is_link(self, path: Path | str) -> bool:
        return os.path.islink(self.source(path))


DISK = FileView()
_current = ContextVar("file view", default=DISK)
current_view = _current.get


@contextlib.contextmanager
def viewing(view: FileView) -> Iterator[None]:
    """It also holds in the tasks and `to_thread` calls that the block starts."""
    with _current.set(view):
        yield
