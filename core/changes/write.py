"""The one way a project's file is written or removed."""

import contextlib
import itertools
import os
import stat
import sys
from collections.abc import Iterable
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.changes.text import regular_file
from etabli.core.disk import Stamp, data_folder, replace_file


def write_file(
    path: Path,
    data: bytes | Iterable[bytes] | None,
    mode: int | None = None,
    sync: bool = True,
    was: Stamp = (),
) -> None:
    """Give `path` this content, whole or not at all, keeping its links, its owner and by default its mode.

    None removes it. A symbolic link is followed for a write, and itself removed by a removal.
    `was` is the file's stamp from before the caller looked at its content.
    """
    if data is None:
        path.unlink(missing_ok=True)
        return
    path = Path(os.path.realpath(path))
    try:
        status = regular_file(path)
    except FileNotFoundError:
        _create(path, data, mode, sync)
        return
    ours = (status.st_uid, status.st_gid) == (os.geteuid(), os.getegid())
    replaceable = (
        status.st_nlink == 1 and ours and os.access(path.parent, os.W_OK) and not _has_attributes(path)
    )
    if replaceable or not os.access(path, os.W_OK):
        replace_file(path, data, stat.S_IMODE(status.st_mode) if mode is None else mode, sync, was)
        return
    _rewrite_in_place(path, data if isinstance(data, bytes) else b"".join(data))
    if mode is not None and mode != stat.S_IMODE(status.st_mode):
        path.chmod(mode)


def _create(path: Path, data: bytes | Iterable[bytes], mode: int | None, sync: bool) -> None:
    missing = list(itertools.takewhile(lambda folder: not folder.exists(), path.parents))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, data, mode, sync)
    except OSError:
        for folder in missing:
            with contextlib.suppress(OSError):
                folder.rmdir()
        raise


def _has_attributes(path: Path) -> bool:
    """Such as an access list. Security labels do not count: the system gives every new file one."""
    if sys.platform != "linux":
        return False
    try:
        return any(not name.startswith("security.") for name in os.listxattr(path))
    except OSError:  # the file system has none
        return False


def _rewrite_in_place(path: Path, data: bytes) -> None:
    """For a file that a rename would part from its links, owner or attributes. A crash leaves the copy."""
    original = path.read_bytes()
    copy = data_folder("recovery") / f"{os.urandom(4).hex()}-{path.name[-50:]}"
    replace_file(copy, original)
    try:
        _overwrite(path, data)
    except OSError as error:
        try:
            _overwrite(path, original)  # needs no new space
        except OSError:
            raise EtabliError(
                f"{path} may be damaged ({error.strerror}). Its content is in {copy}."
            ) from error
        copy.unlink()
        raise
    copy.unlink()


def _overwrite(path: Path, data: bytes) -> None:
    with path.open("r+b") as file:
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())
