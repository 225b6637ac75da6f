"""The state of one path, and the private git object store that holds file contents."""

import collections
import contextlib
import hashlib
import io
import itertools
import os
import shutil
import stat
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from etabli.core.base import EtabliError
from etabli.core.checkpoints import databases

LARGEST_FILE = 128 << 20
PIECE = 1 << 20  # larger files are copied piece by piece
DISK_RESERVE = 512 << 20  # snapshots leave this much of the disk free, or half of what is free
UNSURE = 0  # the stamp of a path that could change again without its times moving
_FINE_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000


@dataclass(frozen=True, slots=True)
class Entry:
    """A file, link or folder. Wherever an entry may be None, None means that nothing is there."""

    mode: int  # type and permissions, as in st_mode
    blob: str = ""  # the object with its bytes or link target; if none was saved, `?` and its time of change
    size: int = 0
    hard_linked: bool = field(default=False, compare=False)
    inode: int = field(default=0, compare=False)  # tells a renamed file from one that came from elsewhere

    @classmethod
    def unsaved(cls, status: os.stat_result) -> Entry:
        if stat.S_ISDIR(status.st_mode):
            return cls(status.st_mode)
        return cls(
            status.st_mode, f"?{status.st_mtime_ns}", status.st_size, status.st_nlink > 1, status.st_ino
        )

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


class Change(NamedTuple):
    before: Entry | None
    after: Entry | None


def dump(entry: Entry | None) -> str:
    return f"{entry.mode:o},{entry.blob},{entry.size},{entry.inode},{entry.hard_linked:d}" if entry else ""


def parse(text: str) -> Entry | None:
    if not text:
        return None
    mode, blob, size, *inode, hard_linked = text.split(",")  # format 1 has no inode
    return Entry(int(mode, 8), blob, int(size), hard_linked == "1", int(*inode))


def status_of(path: str | Path) -> os.stat_result | None:
    """None only if the path is certainly absent. Any other failure is raised, never taken for absence."""
    try:
        return os.lstat(path)
    except FileNotFoundError, NotADirectoryError:
        return None


def stamp(status: os.stat_result) -> int:
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_ino, status.st_size, status.st_mode))


def lasting_stamp(status: os.stat_result) -> int:
    """File times move in ticks, of up to two seconds where they have no fraction."""
    has_fraction = status.st_ctime_ns % 1_000_000 != 0
    tick = _FINE_TICK_NS if has_fraction else _COARSE_TICK_NS
    return UNSURE if abs(time.time_ns() - status.st_ctime_ns) < tick else stamp(status)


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
        return self._put(len(data), lambda: [data])

    def _put(self, size: int, pieces: Callable[[], Iterable[bytes]]) -> str:
        """The pieces are gone through twice, and must be the same both times."""
        header = b"blob %d\0" % size
        name = _name(header, pieces())
        path = self._path(name)
        with contextlib.suppress(FileNotFoundError):
            os.utime(path)  # keeps another process from pruning it before it is recorded
            if os.path.getsize(path) > size:  # or a power cut has emptied it
                return name
        # Not synced: that would cost minutes in a first snapshot. `get` checks every object instead.
        temporary = f"{path}.{os.urandom(4).hex()}"
        try:
            with open(self._create(temporary), "wb", io.DEFAULT_BUFFER_SIZE) as file:
                packer = zlib.compressobj(0)  # compressing would double the time of a first snapshot
                for piece in itertools.chain([header], pieces()):
                    file.write(packer.compress(piece))
                file.write(packer.flush())
            os.replace(temporary, path)
        except BaseException:
            Path(temporary).unlink(missing_ok=True)
            raise
        self.written += size
        return name

    def _create(self, path: str) -> int:
        try:
            return os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
        except FileNotFoundError:
            self._make_folders(path)
            return os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)

    def _make_folders(self, path: str) -> None:
        if not os.path.isdir(folder := os.path.dirname(path)):
            for each in (self.objects.parent, self.objects, Path(folder)):
                each.mkdir(0o700, exist_ok=True)

    def keep(self, name: str) -> bool:
        """Whether the object is there. Pruning spares it for a while."""
        try:
            os.utime(self._path(name))
        except FileNotFoundError:
            return False
        return True

    def take(self, other: Store, entry: Entry | None) -> None:
        """Have the content of an entry of another store too. Objects never change, so it can be linked."""
        if entry and entry.blob and entry.saved and not self.keep(entry.blob):
            path = self._path(entry.blob)
            try:
                self._make_folders(path)
                os.link(other._path(entry.blob), path)
            except OSError:
                self._put(entry.size, lambda: other.pieces(entry.blob))
            else:
                self.keep(entry.blob)
                self.written += entry.size

    def scratch(self) -> Path:
        """For temporary files: on the same disk as the store, and as private."""
        folder = self.objects.with_name("scratch")
        self._make_folders(f"{folder}/")
        return folder

    def get(self, name: str) -> bytes:
        content = io.BytesIO()  # hands over its bytes without a copy, as joining the pieces would not
        try:
            content.writelines(self.pieces(name))
            return content.getvalue()
        except MemoryError:
            raise EtabliError("there is not enough memory to hold its saved copy") from None

    def check(self, entry: Entry | None) -> None:
        """Raises if the content of this entry cannot be had."""
        if entry and entry.blob:
            collections.deque(self.pieces(entry.blob), maxlen=0)

    def pieces(self, name: str) -> Iterator[bytes]:
        """Raises after the last piece if they do not add up to the object of that name."""
        digest = hashlib.sha1(usedforsecurity=False)
        unpacker = zlib.decompressobj()
        with contextlib.suppress(OSError, zlib.error), open(self._path(name), "rb") as file:
            for number, packed in enumerate(iter(lambda: file.read(PIECE), b"")):
                digest.update(piece := unpacker.decompress(packed))
                yield piece if number else piece.partition(b"\0")[2]
        if digest.hexdigest() != name:
            raise EtabliError("its saved copy is missing or damaged")

    def capture(self, path: Path, limit: int = LARGEST_FILE) -> Entry | None:
        """What is at `path` itself: nothing, if a link has taken the place of a folder above it."""
        status = status_of(path) if is_direct(path) else None
        return self.save(path, status, limit) if status else None

    def save(self, path: str | Path, status: os.stat_result, limit: int) -> Entry:
        """An entry whose content is saved, unless it is unreadable or over `limit`."""
        size = status.st_size
        is_link = stat.S_ISLNK(status.st_mode)
        if not (is_link or (stat.S_ISREG(status.st_mode) and size <= limit)):
            return Entry.unsaved(status)
        if size % databases.SMALLEST_PAGE == 0 and databases.has_log(path):
            with databases.folded(path, self.scratch()) as copy:
                whole = copy and self.save(copy, copy.stat(), limit)
            if not (whole and whole.saved):
                return Entry.unsaved(status)
            return replace(Entry.unsaved(status), blob=whole.blob, size=whole.size)
        try:
            if size <= PIECE:
                data = b"".join(_pieces(path, status))
                size = len(data)
                blob = self.put(data)
            else:
                blob = self._put(size, lambda: _steady_pieces(path, status))
        except _Unreadable:
            return Entry.unsaved(status)
        return Entry(status.st_mode, blob, size, status.st_nlink > 1, status.st_ino)

    def room(self) -> int:
        free = shutil.disk_usage(self.objects.parent).free
        return max(free - DISK_RESERVE, free // 2)

    def why_unsaved(self, size: int, otherwise: str) -> str:
        """For something of this size that is within every fixed limit."""
        return (
            f"the disk that holds {self.objects.parent} is nearly full" if size > self.room() else otherwise
        )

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


class _Unreadable(Exception):
    """Unlike a failure to write the store, it concerns one file only."""


def _pieces(path: str | Path, status: os.stat_result) -> Iterator[bytes]:
    try:
        if stat.S_ISLNK(status.st_mode):
            yield os.fsencode(os.readlink(path))
            return
        with io.FileIO(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)) as file:
            left = status.st_size
            if left <= PIECE:
                yield file.readall()  # it may have grown since `status` was taken
                return
            while left and (piece := file.read(min(left, PIECE))):
                left -= len(piece)
                yield piece
    except OSError as error:
        raise _Unreadable from error


def _steady_pieces(path: str | Path, status: os.stat_result) -> Iterator[bytes]:
    """A large file is not held in memory, so it must not change between two readings."""
    yield from _pieces(path, status)
    now = status_of(path)
    if now is None or (now.st_mtime_ns, now.st_size) != (status.st_mtime_ns, status.st_size):
        raise _Unreadable


def _name(header: bytes, pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha1(header, usedforsecurity=False)
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()
