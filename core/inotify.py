"""Linux's inotify, read on demand: nothing polls, so it costs nothing when idle."""

import fcntl
import os
import struct
import termios
import weakref
from collections.abc import Iterator
from typing import NamedTuple
lazy import ctypes

# From <sys/inotify.h>.
CONTENT_CHANGED = 0x2 | 0x4 | 0x8  # modified, attributes, closed after writing
ENTRIES_CHANGED = 0x40 | 0x80 | 0x100 | 0x200  # moved out, moved in, created, deleted
FOLDER_DELETED = 0x400
FOLDER_MOVED = 0x800
UNMOUNTED = 0x2000
OVERFLOWED = 0x4000  # events were lost
WATCH_ENDED = 0x8000
ONLY_A_REAL_FOLDER = 0x1000000 | 0x2000000  # neither a file nor a link

_HEADER = struct.Struct("iIII")  # watch, mask, cookie, length of the name


class Notification(NamedTuple):
    watch: int
    mask: int
    name: bytes  # of the entry in the watched folder


class Inotify:
    """Where the system refuses one, it is closed from the start, and every `watch` fails."""

    def __init__(self) -> None:
        self.libc = ctypes.CDLL(None)
        self._descriptor: int = self.libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._release = weakref.finalize(self, os.close, self._descriptor) if self.is_open else None

    @property
    def is_open(self) -> bool:
        return self._descriptor >= 0

    def watch(self, folder: str, mask: int) -> int | None:
        """The number of the watch, or None if there can be none."""
        watch: int = self.libc.inotify_add_watch(self._descriptor, os.fsencode(folder), mask)
        return watch if watch >= 0 else None

    def take(self) -> Iterator[Notification]:
        """What has happened since the last call."""
        data = self._queued() if self.is_open else b""
        offset = 0
        while offset < len(data):
            watch, mask, _, length = _HEADER.unpack_from(data, offset)
            offset += _HEADER.size + length
            yield Notification(watch, mask, data[offset - length : offset].rstrip(b"\0"))

    def close(self) -> None:
        self._descriptor = -1
        if self._release:
            self._release()

    def _queued(self) -> bytes:
        (waiting,) = struct.unpack("i", fcntl.ioctl(self._descriptor, termios.FIONREAD, bytes(4)))
        return os.read(self._descriptor, waiting) if waiting else b""
