"""Keeps a project's stored data with its folder when that is renamed or moved within a file system.

Data is stored under a hash of the project's path, beside a record of which folder was at that path. A folder
is identified by its inode and its time of creation, since the inode of a deleted folder is soon used again.
Nothing inside the folder counts, so a copy or a clone can never claim another project's trust.
"""

import contextlib
import ctypes
import fcntl
import json
import os
import struct
import sys
from collections.abc import Callable
from pathlib import Path

from etabli.core.base import Json

RECORD = "folder.json"
_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX_FIELDS = struct.Struct("I76xqI164x")  # of `struct statx`: the mask, then the time of creation
_libc = ctypes.CDLL(None)


def follow_rename(root: Path, data_of: Callable[[Path], Path]) -> None:
    """Bring the data that belongs to the folder now at `root` to `data_of(root)`."""
    data = data_of(root)
    record = {"root": str(root), "identity": _identity(root)}
    if not record["identity"] or _read(data) == record:
        return
    with contextlib.suppress(OSError), open(data.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (previous := _read(data)) == record:
            return
        # After `mv shop shop-old`, a new `shop` is another project. Any other new folder at a known path,
        # such as a fresh clone or a rebuilt container, goes on with that path's data.
        if previous and (renamed := _sibling_with(previous["identity"], root)):
            _move(data, data_of(renamed))
        for other in data.parent.iterdir():
            found = _read(other)
            # A folder that is still at its recorded path is only mounted in two places.
            if found.get("identity") == record["identity"] != _identity(Path(found["root"])):
                _move(other, data)
                break
        data.mkdir(mode=0o700, exist_ok=True)
        (data / RECORD).write_text(json.dumps(record))


def _move(source: Path, target: Path) -> None:
    if source == target:
        return
    if target.exists():  # an earlier project's, which can still be found by its record
        target.rename(target.with_name(f"{target.name}-{os.urandom(4).hex()}"))
    source.rename(target)


def _sibling_with(identity: str, root: Path) -> Path | None:
    with contextlib.suppress(OSError), os.scandir(root.parent) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and _identity(Path(entry)) == identity:
                return Path(entry)
    return None


def _read(data: Path) -> Json:
    try:
        return dict(json.loads((data / RECORD).read_bytes()))
    except OSError, ValueError:
        return {}


def _identity(folder: Path) -> str:
    """Empty if the folder is missing, or its file system keeps no time of creation."""
    try:
        status = folder.stat()
    except OSError:
        return ""
    if sys.platform == "darwin":
        return f"{status.st_ino}:{status.st_birthtime}"
    # `os.statx` is missing from builds of Python made against an older C library, such as uv's.
    buffer = ctypes.create_string_buffer(_STATX_FIELDS.size)
    if not hasattr(_libc, "statx") or _libc.statx(_AT_FDCWD, os.fsencode(folder), 0, _STATX_BTIME, buffer):
        return ""
    mask, seconds, nanoseconds = _STATX_FIELDS.unpack(buffer)
    return f"{status.st_ino}:{seconds}.{nanoseconds}" if mask & _STATX_BTIME else ""
