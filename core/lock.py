"""Locks between etabli's processes."""

import contextlib
import fcntl
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

HEARTBEAT_SECONDS = 0.2


def open_locked(path: Path, flags: int = os.O_RDWR) -> int:
    """A descriptor that holds the file's lock until it is closed. `BlockingIOError` if another has it."""
    descriptor = os.open(path, flags | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


class ProcessLock:
    """Each process keeps its snapshot under a number that it locks. The lock's time is its heartbeat."""

    def __init__(self, folder: Path, number: int) -> None:
        self.number = number
        self.descriptor = open_locked(folder / f"slot-{number}")

    @classmethod
    def first_free(cls, folder: Path, numbers: Iterable[int]) -> ProcessLock | None:
        for number in numbers:
            with contextlib.suppress(BlockingIOError):
                return cls(folder, number)
        return None

    def close(self) -> None:
        os.close(self.descriptor)


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Waits for other processes and threads. It needs no file, so nothing is left in the folder."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # NFS cannot lock a folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
