"""SQLite keeps recent rows in files beside the database. A checkpoint holds them all as one file."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
lazy import sqlite3

from etabli.core.base import EtabliError

MAGIC = b"SQLite format 3\0"
LOGS = ("-wal", "-journal")
SIDECARS = (*LOGS, "-shm")
SMALLEST_PAGE = 512
_ATTEMPTS = 3  # to copy one that is being written
_COUNTERS = (slice(24, 28), slice(40, 44), slice(92, 100))  # in the header; a copy into a live one moves them


def is_database(path: str | Path) -> bool:
    if not os.path.isfile(path):  # merely opening a pipe or a device has effects
        return False
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb", 0) as file:
            return file.read(len(MAGIC)) == MAGIC
    except OSError:
        return False


def main_file(sidecar: str) -> str:
    return sidecar.rpartition("-")[0]


def is_sidecar(root: Path, name: str, changed: Collection[str] = ()) -> bool:
    """`changed` are the names that changed with it, among which a deleted database would be."""
    return name.endswith(SIDECARS) and (main_file(name) in changed or is_database(root / main_file(name)))


def has_log(path: str | Path) -> bool:
    return any(size for size, _ in _sizes_and_times(path, LOGS)) and is_database(path)


@contextlib.contextmanager
def folded(path: str | Path, scratch: Path) -> Iterator[Path | None]:
    """A copy with its logs applied, or None if none can be made. The original is only read."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        copies = (_fold(path, Path(folder, str(attempt))) for attempt in range(_ATTEMPTS))
        yield next(filter(None, copies), None)


def _fold(path: str | Path, copy: Path) -> Path | None:
    parts = ("", *LOGS)
    before = _sizes_and_times(path, parts)
    try:
        for suffix in parts:
            with contextlib.suppress(FileNotFoundError):
                shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
        if _sizes_and_times(path, parts) != before:
            return None
        with contextlib.closing(sqlite3.connect(copy)) as database:
            database.executescript(
                "PRAGMA synchronous=OFF; PRAGMA schema_version; PRAGMA wal_checkpoint(TRUNCATE)"
            )
    except sqlite3.Error, PermissionError:
        return None
    return copy


def _sizes_and_times(path: str | Path, suffixes: Iterable[str]) -> list[tuple[int, int]]:
    found = []
    for suffix in suffixes:
        with contextlib.suppress(OSError):
            status = os.lstat(f"{path}{suffix}")
            found.append((status.st_size, status.st_mtime_ns))
    return found


def without_counters(header: bytes) -> bytes:
    masked = bytearray(header)
    for part in _COUNTERS:
        masked[part] = bytes(part.stop - part.start)
    return bytes(masked)


def is_in_use(path: Path) -> bool:
    """Whether another process holds one of SQLite's locks on it."""
    if not is_database(path):
        return False
    with contextlib.suppress(OSError), path.open("r+b", 0) as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError, PermissionError:
            return True
    return False


def copy_into(path: Path, pieces: Iterable[bytes], scratch: Path) -> None:
    """Give an open database other content, as one transaction that its other users see."""

    def give_up_if_locked(status: int, remaining: int, total: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise EtabliError("another program is writing to this database")

    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        with (saved := Path(folder, "saved")).open("wb") as file:
            file.writelines(pieces)
        try:
            with (
                contextlib.closing(sqlite3.connect(saved)) as source,
                contextlib.closing(sqlite3.connect(path)) as live,
            ):
                source.backup(live, progress=give_up_if_locked)
        except sqlite3.Error as error:
            raise EtabliError(f"another program has this database open ({error})") from error


def remove_sidecars(path: Path) -> None:
    for suffix in SIDECARS:
        Path(f"{path}{suffix}").unlink(missing_ok=True)
