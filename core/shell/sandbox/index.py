"""The paths in a tree that the sandbox must mask or protect, kept current without walking it again."""

from __future__ import annotations

import contextlib
import os
import struct
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterable

MAX_FOLDERS = 50_000
# Other people's code, whose test keys and certificate bundles are nobody's secrets.
_NOT_ENTERED = frozenset({".git", "node_modules", "site-packages", "__pycache__"})
_EVENT = struct.Struct("iIII")
_ENTRIES_CHANGED = 0x40 | 0x80 | 0x100 | 0x200  # moved out, moved in, created, deleted
_OVERFLOWED = -1


class _Inotify:
    """Linux's word on which folders gained or lost an entry. It is read on demand: nothing polls."""

    def __init__(self) -> None:
        import ctypes

        self._libc = ctypes.CDLL(None)
        self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._folders: dict[int, str] = {}
        if self._descriptor >= 0:
            weakref.finalize(self, os.close, self._descriptor)

    def watch(self, folder: str) -> bool:
        watch: int = self._libc.inotify_add_watch(self._descriptor, os.fsencode(folder), _ENTRIES_CHANGED)
        if watch >= 0:
            self._folders[watch] = folder
        return watch >= 0

    def changed(self) -> set[str]:
        watches = set()
        with contextlib.suppress(OSError):  # nothing more to read
            while data := os.read(self._descriptor, 1 << 16):
                offset = 0
                while offset < len(data):
                    watch, _, _, name_length = _EVENT.unpack_from(data, offset)
                    watches.add(watch)
                    offset += _EVENT.size + name_length
        return {self._folders[watch] for watch in (self._folders if _OVERFLOWED in watches else watches)}


class Index:
    """Where no watch can be had, as on macOS, a folder's modification time tells whether to list it again."""

    def __init__(self, roots: Iterable[str], wanted: Callable[[os.DirEntry[str]], bool]) -> None:
        self._wanted = wanted
        self._queue = deque(roots)
        self._children: dict[str, dict[str, int]] = {}  # by folder, the path and inode of each folder in it
        self._found: dict[str, list[str]] = {}
        self._unwatched: dict[str, int] = {}  # by folder, its modification time
        self._inotify: _Inotify | None = None
        self._lock = threading.Lock()

    def paths(self) -> list[str] | None:
        """What is wanted, as of now; None if the tree has too many folders. The first call walks the tree."""
        with self._lock:
            if sys.platform == "linux":
                self._inotify = self._inotify or _Inotify()
                self._queue += self._inotify.changed() & self._children.keys()
            self._queue += (folder for folder, time in self._unwatched.items() if _modified(folder) != time)
            while self._queue and len(self._children) < MAX_FOLDERS:
                self._list(self._queue.popleft())
            return None if self._queue else [path for paths in self._found.values() for path in paths]

    def _list(self, folder: str) -> None:
        # Watched before it is listed, so that nothing slips between.
        if not (self._inotify and self._inotify.watch(folder)):
            self._unwatched[folder] = _modified(folder)
        children, found = {}, []
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if self._wanted(entry):
                    found.append(entry.path)
                elif entry.is_dir(follow_symlinks=False) and entry.name not in _NOT_ENTERED:
                    children[entry.path] = entry.inode()
        before = self._children.get(folder, {})
        for child, _ in before.items() - children.items():
            self._drop(child)
        self._queue += (child for child, _ in children.items() - before.items())
        self._children[folder] = children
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


def _modified(folder: str) -> int:
    try:
        return os.stat(folder).st_ctime_ns
    except OSError:
        return 0
