"""The paths in a tree that the sandbox must mask or protect, kept current without walking it again."""

import contextlib
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator
from pathlib import Path

from etabli.core.inotify import ENTRIES_CHANGED, OVERFLOWED, Inotify

MAX_FOLDERS = 200_000
# Other people's code, whose test keys and certificate bundles are nobody's secrets.
_NOT_ENTERED = frozenset({".git", "node_modules", "site-packages", "__pycache__"})
_NO_CHILDREN: dict[str, int] = {}


class PathIndex:
    """Where no watch can be had, as on macOS, a folder's modification time tells whether to list it again."""

    def __init__(self, roots: Iterable[str], wanted: Callable[[os.DirEntry[str]], bool]) -> None:
        self._wanted = wanted
        self._queue = deque(roots)
        self._children: dict[str, dict[str, int]] = {}  # by folder, the path and inode of each folder in it
        self._found: dict[str, list[str]] = {}
        self._unwatched: dict[str, int] = {}  # by folder, its modification time
        self._watched: dict[int, str] = {}  # by the number of its watch
        self._inotify: Inotify | None = None
        self._lock = threading.Lock()

    def paths(self) -> list[str] | None:
        """What is wanted, as of now; None if the tree has too many folders. The first call walks the tree."""
        with self._lock:
            if self._inotify:
                self._queue += self._notified(self._inotify) & self._children.keys()
            self._queue += (folder for folder, time in self._unwatched.items() if _modified(folder) != time)
            while self._list_next():
                pass
            return None if self._queue else [path for paths in self._found.values() for path in paths]

    def warm(self, stop: threading.Event) -> None:
        """Get on with the first walk."""
        while not stop.is_set():
            with self._lock:
                if not self._list_next():
                    return

    def _list_next(self) -> bool:
        if not self._queue or len(self._children) >= MAX_FOLDERS:
            return False
        if sys.platform == "linux":
            self._inotify = self._inotify or Inotify()
        self._list(self._queue.popleft())
        return True

    def _notified(self, inotify: Inotify) -> set[str]:
        """The watched folders that gained or lost an entry."""
        notifications = list(inotify.take())
        if any(notification.mask & OVERFLOWED for notification in notifications):
            return set(self._watched.values())
        return {self._watched[notification.watch] for notification in notifications}

    def _list(self, folder: str) -> None:
        # Watched before it is listed, so that nothing slips between.
        watch = self._inotify.watch(folder, ENTRIES_CHANGED) if self._inotify else None
        if watch is None:
            self._unwatched[folder] = _modified(folder)
        else:
            self._watched[watch] = folder
        children = {}
        found = []
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if self._wanted(entry):
                    found.append(entry.path)
                elif entry.is_dir(follow_symlinks=False) and entry.name not in _NOT_ENTERED:
                    children[entry.path] = entry.inode()
        if before := self._children.get(folder):
            for child, _ in before.items() - children.items():
                self._drop(child)
            self._queue += (child for child, _ in children.items() - before.items())
        else:
            self._queue += children
        self._children[folder] = children or _NO_CHILDREN
        self._found.pop(folder, None)
        if found:
            self._found[folder] = found

    def _drop(self, top: str) -> None:
        folders = [top]
        while folders:
            folder = folders.pop()
            self._found.pop(folder, None)
            self._unwatched.pop(folder, None)
            folders += self._children.pop(folder, ())


def walk(top: Path, skipped: Container[str] = _NOT_ENTERED) -> Iterator[os.DirEntry[str]]:
    """Every entry below `top`. By default, only of the folders that an index would enter."""
    folders = [str(top)]
    while folders:
        with contextlib.suppress(OSError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                yield entry
                if entry.is_dir(follow_symlinks=False) and entry.name not in skipped:
                    folders.append(entry.path)


def _modified(folder: str) -> int:
    try:
        return os.stat(folder).st_ctime_ns
    except OSError:
        return 0
