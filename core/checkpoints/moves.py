"""Finds the new files that may be the only copy of something, since undo deletes what was created.

One that came from an ignored folder, or from outside the project, cannot be put back there. A backup may be
all that is left of a file that undo does not cover.
"""

import ctypes
import os
import struct
import sys
import time
from pathlib import Path

from etabli.core.checkpoints.plan import Plan
from etabli.core.checkpoints.store import MOVED_IN, Change, Entry, status_of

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


def moved_in(root: Path, changes: dict[str, Change], began: float) -> dict[str, Change]:
    """Those of a command's new files that are older than it, and that undo restores nowhere else."""
    restorable = [before for before, _ in changes.values() if before and before.blob and before.saved]
    blobs, sizes = {entry.blob for entry in restorable}, {entry.size for entry in restorable}

    def is_restored_elsewhere(entry: Entry) -> bool:
        return entry.blob in blobs if entry.saved else entry.size in sizes

    moved = {}
    for name, (before, after) in changes.items():
        if before or not after or after.is_folder or after.hard_linked or is_restored_elsewhere(after):
            continue
        if _existed_before(root / name, began - _CLOCK_TICK):
            moved[name] = Change(MOVED_IN, after)
    return moved


def spare_backups(root: Path, plan: Plan) -> None:
    """Put `dev.db.bak` in conflict if `dev.db` was removed or rewritten since, and will not come back."""
    restored = {step.name for step in plan.steps}
    for step in plan.steps:
        original, suffix = os.path.splitext(step.name)
        if step.target or step.conflict or suffix not in _BACKUPS or original in restored:
            continue
        if original in plan.lost or _written_since(root / original, root / step.name):
            step.conflict = f"may be the only copy of what {original} held"
            step.doubted = True


def _written_since(original: Path, backup: Path) -> bool:
    try:
        return original.is_file() and original.stat().st_mtime_ns >= backup.lstat().st_ctime_ns
    except OSError:
        return False


def _existed_before(path: Path, moment: float) -> bool:
    """The time of change is not enough: `tar` and `cp -p` give a new file an old one."""
    status = status_of(path)
    if status is None or status.st_mtime >= moment:
        return False
    birth = _birth_on_linux(path) if sys.platform == "linux" else getattr(status, "st_birthtime", None)
    return birth is not None and birth < moment


def _birth_on_linux(path: Path) -> float | None:
    statx = getattr(ctypes.CDLL(None), "statx", None)
    facts = ctypes.create_string_buffer(_STATX.size)
    if statx is None or statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, facts):
        return None
    known, seconds, nanoseconds = _STATX.unpack(facts.raw)
    return seconds + nanoseconds / 1e9 if known & _STATX_BTIME else None
