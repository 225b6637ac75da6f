"""On Linux, inotify says which paths are worth looking at, so that a scan need not look at them all."""

import contextlib
import ctypes
import os
import sys
from pathlib import Path

from etabli.core import inotify

_CHANGES = inotify.CONTENT_CHANGED | inotify.ENTRIES_CHANGED | inotify.FOLDER_DELETED | inotify.FOLDER_MOVED
_LOOK_AT_ALL = inotify.FOLDER_MOVED | inotify.UNMOUNTED | inotify.OVERFLOWED
# ext, XFS, Btrfs, tmpfs, overlay, ZFS, F2FS. A network or Windows drive changes without telling this kernel.
_LOCAL = {0xEF53, 0x58465342, 0x9123683E, 0x01021994, 0x794C7630, 0x2FC12FC1, 0xF2F52010}


class Hints:
    """After any inotify error, always scan in full."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folders: dict[int, str] = {}
        self._inotify: inotify.Inotify | None = None
        if sys.platform == "linux":
            with contextlib.suppress(OSError, ValueError):
                # Editors and development servers need the user's watches too.
                self._most = int(Path("/proc/sys/fs/inotify/max_user_watches").read_text()) // 4
                self._inotify = inotify.Inotify()

    def watch(self, folder: str) -> None:
        if not (self._inotify and self._inotify.is_open):
            return
        path = f"{self._root}/{folder}"
        watch = self._inotify.watch(path, _CHANGES | inotify.ONLY_A_REAL_FOLDER)
        if watch is None:
            if os.access(f"{path}/.", os.R_OK):  # or it is gone or closed to us, which the scan finds too
                self.close()
            return
        self._folders[watch] = folder
        if _file_system(self._inotify.libc, path) not in _LOCAL or len(self._folders) > self._most:
            self.close()

    def take(self) -> set[str] | None:
        """The paths touched since the last call, with their folders. None means that any may have been."""
        if not (self._inotify and self._inotify.is_open):
            return None
        touched: set[str] = set()
        seen = 0
        for watch, mask, name in self._inotify.take():
            seen |= mask
            folder = self._folders.get(watch, "")
            touched.update((folder, os.path.join(folder, os.fsdecode(name))))
            if mask & inotify.WATCH_ENDED:
                self._folders.pop(watch, None)
        return None if seen & _LOOK_AT_ALL else touched

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()


def _file_system(libc: ctypes.CDLL, path: str) -> int:
    """The magic number of its type, which is the first field of `struct statfs`."""
    facts = (ctypes.c_ulong * 32)()
    libc.statfs(os.fsencode(path), facts)
    return int(facts[0]) & 0xFFFFFFFF
