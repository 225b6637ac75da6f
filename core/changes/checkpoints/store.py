"""The state of one path, and the private git object store that holds file contents."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import stat
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from core.base import EtabliError

LARGEST_FILE = 128 << 20
DISK_RESERVE = 512 << 20  # snapshots leave this much of the disk free


@dataclass(frozen=True, slots=True)
class Entry:
    """A file, link or folder. Wherever an entry may be None, None means that nothing is there."""

    mode: int  # type and permissions, as in st_mode
    blob: str = ""  # the object with its bytes or link target; if none was saved, `?` and its time of change
    size: int = 0
    hard_linked: bool = field(default=False, compare=False)

    @classmethod
    def unsaved(cls, status: os.stat_result) -> Entry:
        if stat.S_ISDIR(status.st_mode):
            return cls(status.st_mode)
        return cls(status.st_mode, f"?{status.st_mtime_ns}", status.st_size, status.st_nlink > 1)

    @property
    def kind(self) -> int:
        return stat.S_IFMT(self.mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def saved(self) -> bool:
        return not self.blob.startswith("?")


UNSEEN = Entry(0, "?")  # something that is there but was not looked at, such as an ignored folder
MOVED_IN = Entry(0, "?moved")  # nothing was at this path, but its file was somewhere that is not covered


class Change(NamedTuple):
    before: Entry | None
    after: Entry | None


def dump(entry: Entry | None) -> str:
    return f"{entry.mode:o},{entry.blob},{entry.size},{entry.hard_linked:d}" if entry else ""


def parse(text: str) -> Entry | None:
    if not text:
        return None
    mode, blob, size, hard_linked = text.split(",")
    return Entry(int(mode, 8), blob, int(size), hard_linked == "1")


def status_of(path: str | Path) -> os.stat_result | None:
    """None only if the path is certainly absent. Any other failure is raised, never taken for absence."""
    try:
        return os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_direct(path: str | Path) -> bool:
    """Whether no symbolic link lies on the way to `path`."""
    folder = os.path.dirname(path)
    return os.path.realpath(folder) == folder


class Store:
    """Loose git objects, written here so that an edit starts no process and no filter alters a byte."""

    def __init__(self, folder: Path) -> None:
        self.objects = folder / "objects"
        self.written = 0

    def put(self, data: bytes) -> str:
        header = b"blob %d\0" % len(data)
        name = _name(header, data)
        path = self._path(name)
        with contextlib.suppress(FileNotFoundError):
            os.utime(path)  # keeps another process from pruning it before it is recorded
            if os.path.getsize(path):
                return name
        packer = zlib.compressobj(1)
        packed = packer.compress(header) + packer.compress(data) + packer.flush()
        if not os.path.isdir(os.path.dirname(path)):
            self.objects.mkdir(0o700, exist_ok=True)
            (self.objects / name[:2]).mkdir(0o700, exist_ok=True)
        # Not synced: that would cost minutes in a first snapshot. `get` checks every object instead.
        temporary = f"{path}.{os.urandom(4).hex()}"
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(packed)
        os.replace(temporary, path)
        self.written += len(packed)
        return name

    def get(self, name: str) -> bytes:
        with contextlib.suppress(OSError, zlib.error):
            header, nul, data = zlib.decompress(Path(self._path(name)).read_bytes()).partition(b"\0")
            if _name(header + nul, data) == name:
                return data
        raise EtabliError("its saved copy is missing or damaged")

    def check(self, entry: Entry | None) -> None:
        """Raises if the content of this entry cannot be had."""
        if entry and entry.blob:
            self.get(entry.blob)

    def capture(self, path: Path) -> Entry | None:
        """What is at `path` itself: nothing, if a link has taken the place of a folder above it."""
        status = status_of(path) if is_direct(path) else None
        return self.save(path, status, LARGEST_FILE) if status else None

    def save(self, path: str | Path, status: os.stat_result, limit: int) -> Entry:
        """An entry whose content is saved, unless it is unreadable or over `limit`."""
        entry = Entry.unsaved(status)
        try:
            if entry.kind == stat.S_IFLNK:
                data = os.fsencode(os.readlink(path))
            elif entry.kind == stat.S_IFREG and entry.size <= limit:
                with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb", 0) as file:
                    data = file.readall()
            else:
                return entry
        except OSError:
            return entry
        return replace(entry, blob=self.put(data), size=len(data))

    def room(self) -> int:
        return shutil.disk_usage(self.objects.parent).free - DISK_RESERVE

    def listing(self) -> Iterator[tuple[str, os.stat_result]]:
        for folder, _, names in os.walk(self.objects):
            for name in names:
                if status := status_of(f"{folder}/{name}"):
                    yield folder[-2:] + name, status

    def remove(self, name: str, unused_since: float) -> None:
        with contextlib.suppress(FileNotFoundError):
            if os.path.getmtime(self._path(name)) < unused_since:
                os.unlink(self._path(name))

    def _path(self, name: str) -> str:
        return f"{self.objects}/{name[:2]}/{name[2:]}"


def _name(header: bytes, data: bytes) -> str:
    digest = hashlib.sha1(header, usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()
