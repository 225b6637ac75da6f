"""On Linux, inotify says which paths are worth looking at, so that a scan need not look at them all."""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import os
import struct
import sys
import termios
from pathlib import Path

_EVENT = struct.Struct("iIII")  # watch, mask, cookie, length of the name
_CHANGES = 0xFCE  # anything but opening and reading
_ONLY_A_REAL_FOLDER = 0x1000000 | 0x2000000
_LOOK_AT_ALL = 0x6800  # a folder was moved or unmounted, or events were lost
_WATCH_ENDED = 0x8000
# ext, XFS, Btrfs, tmpfs, overlay, ZFS, F2FS. A network or Windows drive changes without telling this kernel.
_LOCAL = {0xEF53, 0x58465342, 0x9123683E, 0x01021994, 0x794C7630, 0x2FC12FC1, 0xF2F52010}


class Hints:
    """Gives up for good at the first doubt. Nothing is read between scans, so it costs nothing when idle."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folders: dict[int, str] = {}
        self._descriptor = -1
        if sys.platform == "linux":
            with contextlib.suppress(OSError, ValueError):
                # Editors and development servers need the user's watches too.
                self._most = int(Path("/proc/sys/fs/inotify/max_user_watches").read_text()) // 4
                self._libc = ctypes.CDLL(None)
                self._descriptor = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)

    def watch(self, folder: str) -> None:
        if self._descriptor < 0:
            return
        path = os.fsencode(f"{self._root}/{folder}")
        watch = self._libc.inotify_add_watch(self._descriptor, path, _CHANGES | _ONLY_A_REAL_FOLDER)
        if watch < 0 and not os.access(path + b"/.", os.R_OK):
            return  # gone or closed to us, which the scan finds out too
        facts = (ctypes.c_ulong * 32)()
        self._libc.statfs(path, facts)
        self._folders[watch] = folder
        if watch < 0 or facts[0] & 0xFFFFFFFF not in _LOCAL or len(self._folders) > self._most:
            self.close()

    def take(self) -> set[str] | None:
        """The paths touched since the last call, with their folders. None means that any may have been."""
        if self._descriptor < 0:
            return None
        data = self._queued()
        touched: set[str] = set()
        at = seen = 0
        while at < len(data):
            watch, mask, _, length = _EVENT.unpack_from(data, at)
            at += _EVENT.size + length
            seen |= mask
            folder = self._folders.pop(watch, "") if mask & _WATCH_ENDED else self._folders.get(watch, "")
            touched.update((folder, os.path.join(folder, os.fsdecode(data[at - length : at].rstrip(b"\0")))))
        return None if seen & _LOOK_AT_ALL else touched

    def _queued(self) -> bytes:
        (waiting,) = struct.unpack("i", fcntl.ioctl(self._descriptor, termios.FIONREAD, bytes(4)))
        return os.read(self._descriptor, waiting) if waiting else b""

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor = -1
