"""The state of one path, and the private git object store that holds file contents."""

import collections
import contextlib
import hashlib
import io
import itertools
import os
import shutil
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from etabli.core.base import EtabliError

LARGEST_FILE = 128 << 20
PIECE = 1 << 20  # larger files are copied piece by piece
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
    except FileNotFoundError, NotADirectoryError:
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
            self.objects.mkdir(0o700, exist_ok=True)
            Path(path).parent.mkdir(0o700, exist_ok=True)
            return os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)

    def get(self, name: str) -> bytes:
        content = io.BytesIO()  # hands over its bytes without a copy, as joining the pieces would not
        try:
            content.writelines(self._unpack(name))
            return content.getvalue()
        except MemoryError:
            raise EtabliError("there is not enough memory to hold its saved copy") from None

    def check(self, entry: Entry | None) -> None:
        """Raises if the content of this entry cannot be had."""
        if entry and entry.blob:
            collections.deque(self._unpack(entry.blob), maxlen=0)

    def _unpack(self, name: str) -> Iterator[bytes]:
        """Raises after the last piece if they do not add up to the object of that name."""
        digest = hashlib.sha1(usedforsecurity=False)
        unpacker = zlib.decompressobj()
        with contextlib.suppress(OSError, zlib.error), open(self._path(name), "rb") as file:
            for number, packed in enumerate(iter(lambda: file.read(PIECE), b"")):
                digest.update(piece := unpacker.decompress(packed))
                yield piece if number else piece.partition(b"\0")[2]
        if digest.hexdigest() != name:
            raise EtabliError("its saved copy is missing or damaged")

    def capture(self, path: Path) -> Entry | None:
        """What is at `path` itself: nothing, if a link has taken the place of a folder above it."""
        status = status_of(path) if is_direct(path) else None
        return self.save(path, status, LARGEST_FILE) if status else None

    def save(self, path: str | Path, status: os.stat_result, limit: int) -> Entry:
        """An entry whose content is saved, unless it is unreadable or over `limit`."""
        size = status.st_size
        is_link = stat.S_ISLNK(status.st_mode)
        if not (is_link or (stat.S_ISREG(status.st_mode) and size <= limit)):
            return Entry.unsaved(status)
        try:
            if size <= PIECE:
                data = b"".join(_pieces(path, status))
                size = len(data)
                blob = self.put(data)
            else:
                blob = self._put(size, lambda: _steady_pieces(path, status))
        except _Unreadable:
            return Entry.unsaved(status)
        return Entry(status.st_mode, blob, size, status.st_nlink > 1)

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
