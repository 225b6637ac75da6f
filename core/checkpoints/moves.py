"""Finds the new files that may be the only copy of something, since undo deletes what was created.

One that came from an ignored folder, or from outside the project, cannot be put back there. A backup may be
all that is left of a file that undo does not cover.
"""

import ctypes
import os
import struct
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

from etabli.core.checkpoints.ignores import BY_PRODUCTS
from etabli.core.checkpoints.store import Change, status_of
lazy from etabli.core.checkpoints.plan import Plan

_BACKUPS = (".bak", ".backup", ".old", ".orig", ".gz", ".bz2", ".xz", ".zst", ".zip")
_CLOCK_TICK = 0.02  # by which a file's times may lag behind the clock
_CLOCK_REALTIME_COARSE = 5
_AT_FDCWD = -100
_AT_SYMLINK_NOFOLLOW = 0x100
_STATX_BTIME = 0x800
_STATX = struct.Struct("I76xqI164x")  # which fields are known; birth in seconds and nanoseconds


def file_clock() -> float:
    """Linux stamps files by a coarse clock, which can fall far behind the usual one on a busy machine."""
    return time.clock_gettime(_CLOCK_REALTIME_COARSE) if sys.platform == "linux" else time.time()


def moved_in(root: Path, changes: dict[str, Change], began: float) -> set[str]:
    """Those of a command's files that are older than it, and whose origin undo does not restore."""
    restorable = [before for before, _ in changes.values() if before and before.blob and before.saved]
    blobs, inodes = {entry.blob for entry in restorable}, {entry.inode for entry in restorable}
    return {
        name
        for name, (before, after) in changes.items()
        if after
        and not (after.is_folder or after.hard_linked or after.blob in blobs or after.inode in inodes)
        and not (before and before.inode in (0, after.inode))
        and born_before(root / name, began - _CLOCK_TICK)
    }


def spare_backups(root: Path, plan: Plan) -> None:
    """Put a new file in conflict if it is named after one that will not come back, as `dev.db.bak` is."""
    restored = {step.name for step in plan.steps}
    lost = {_stem(name): name for name in plan.lost if not name.endswith(BY_PRODUCTS)}
    for step in plan.steps:
        if step.target or step.conflict or not step.now or step.now.is_folder:
            continue
        name, suffix = os.path.splitext(step.name)
        is_backup = (
            suffix in _BACKUPS and name not in restored and _written_since(root / name, root / step.name)
        )
        if original := name if is_backup else lost.get(_stem(step.name)):
            step.conflict = f"may be the only copy of what {original} held"


def _stem(name: str) -> str:
    return os.path.basename(name).lstrip(".").partition(".")[0]


def _written_since(original: Path, backup: Path) -> bool:
    try:
        return original.is_file() and original.stat().st_mtime_ns >= backup.lstat().st_ctime_ns
    except OSError:
        return False


def born_before(path: Path, moment: float) -> bool | None:
    """None if the file system does not record it. The time of change says nothing: `cp -p` keeps it."""
    birth = (
        _birth_on_linux(path) if sys.platform == "linux" else getattr(status_of(path), "st_birthtime", None)
    )
    return None if birth is None else birth < moment


@cache
def _statx() -> Callable[..., int] | None:
    return getattr(ctypes.CDLL(None), "statx", None)


def _birth_on_linux(path: Path) -> float | None:
    statx = _statx()
    facts = ctypes.create_string_buffer(_STATX.size)
    if statx is None or statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, facts):
        return None
    known, seconds, nanoseconds = _STATX.unpack(facts.raw)
    return seconds + nanoseconds / 1e9 if known & _STATX_BTIME else None
