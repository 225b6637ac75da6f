"""The lock by which processes that share a project's checkpoints tell whether one another is alive."""

import contextlib
import fcntl
import os
from collections.abc import Iterable
from pathlib import Path

HEARTBEAT_SECONDS = 0.2


class ProcessLock:
    """Each process keeps its snapshot under a number that it locks. The lock's time is its heartbeat."""

    def __init__(self, folder: Path, number: int) -> None:
        self.number = number
        self.descriptor = os.open(folder / f"slot-{number}", os.O_CREAT | os.O_RDWR, 0o600)
        try:
            fcntl.flock(self.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            self.close()
            raise

    @classmethod
    def first_free(cls, folder: Path, numbers: Iterable[int]) -> ProcessLock | None:
        for number in numbers:
            with contextlib.suppress(BlockingIOError):
                return cls(folder, number)
        return None

    def close(self) -> None:
        os.close(self.descriptor)
