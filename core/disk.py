"""Where etabli keeps its files, and how any file is replaced without ever being half written."""

import contextlib
import errno
import fcntl
import os
import signal
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
lazy import hashlib

import platformdirs

from etabli.core.base import EtabliError
lazy from etabli.core.renames import follow_rename

TEMPORARY = ".etabli-*.tmp"
_WRITER_WAIT_MS = 200  # a log stays open for ever

type Stamp = tuple[int, ...]


class NoDataFolder(EtabliError, OSError):
    """The home folder is read-only, say, or its disk is full."""


def config_folder() -> Path:
    return platformdirs.user_config_path("etabli")


def _data_path() -> Path:
    return _data_path_under(os.environ.get("HOME"), os.environ.get("XDG_DATA_HOME"))


@cache
def _data_path_under(*environment: str | None) -> Path:
    """Cached, since it is asked for each file that is written."""
    return platformdirs.user_data_path("etabli")


def data_folder(*parts: str) -> Path:
    """A folder for stored data, created if need be, that only its owner can enter."""
    folder = _data_path()
    if os.path.isdir(whole := folder.joinpath(*parts)):
        return whole
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for part in parts:
            folder /= part
            folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        advice = "Set XDG_DATA_HOME to a folder that you can write to."
        raise NoDataFolder(f"Cannot store data in {folder}: {error.strerror}. {advice}") from error
    return folder


def project_folder(root: Path, *parts: str) -> Path:
    """Like `data_folder`, for what belongs to one project. It follows the project's folder when renamed."""
    follow_rename(root, _named_by_path)
    return data_folder("projects", _named_by_path(root).name, *parts)


def _named_by_path(root: Path) -> Path:
    return data_folder("projects") / hashlib.sha256(os.fsencode(root)).hexdigest()[:16]


def replace_file(
    path: Path,
    data: bytes | Iterable[bytes],
    mode: int | None = 0o600,
    sync: bool = True,
    was: Stamp = (),
) -> None:
    """Give `path` this content, whole or not at all. A `mode` of None leaves it to the umask.

    Without `sync` it survives a kill, but perhaps not a power cut. With `was`, it fails rather than replace
    what somebody has saved since that stamp was taken.
    """
    folder = os.path.dirname(path) or os.curdir
    temporary = os.path.join(folder, TEMPORARY.replace("*", os.urandom(6).hex()))
    permissions = 0o666 if mode is None else 0o600
    unnamed = _open_unnamed(folder, permissions)
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    descriptor = os.open(temporary, flags, permissions) if unnamed is None else unnamed
    try:
        with open(descriptor, "wb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            if mode is not None:
                os.fchmod(descriptor, mode)
            if sync:
                os.fsync(descriptor)
            if unnamed is not None:
                temporary = _link(descriptor, temporary)
        with _unless_saved_meanwhile(path, was) if was else contextlib.nullcontext():
            os.replace(temporary, path)
    except BaseException:
        Path(temporary).unlink(missing_ok=True)
        raise


@contextlib.contextmanager
def _unless_saved_meanwhile(path: Path, was: Stamp) -> Iterator[None]:
    """Editors take no lock. The old file stays open, so a save beside the rename can be put back."""
    with open(path, "rb") as old:
        before = os.fstat(old.fileno())
        if _stamp(before) == was:
            yield
            _wait_for_writers(old.fileno())
            after = os.fstat(old.fileno())
            if (after.st_size, after.st_mtime_ns) == (before.st_size, before.st_mtime_ns):
                return
            replace_file(path, old.read(), stat.S_IMODE(after.st_mode))
    raise OSError(errno.EBUSY, "it changed on disk just now", str(path))


def _wait_for_writers(descriptor: int) -> None:
    """A save may have opened the file and not yet written. Linux refuses a lease for as long as one has."""
    if sys.platform != "linux":
        return
    fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # the default, SIGIO, would end this process
    for _ in range(_WRITER_WAIT_MS):
        try:
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            time.sleep(0.001)
        except OSError:  # the file system has no leases
            return
        else:
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
            return


def file_stamp(path: Path | str) -> Stamp:
    """Changes whenever the file does. Empty if there is no such file."""
    try:
        return _stamp(os.stat(path))
    except OSError:
        return ()


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_ctime_ns


def _open_unnamed(folder: str, permissions: int) -> int | None:
    """A file that vanishes if the process is killed, where the system has such files."""
    if sys.platform == "linux" and os.path.exists("/proc/self/fd"):
        with contextlib.suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, permissions)
    return None


def _link(descriptor: int, beside: str) -> str:
    """Only a named file can replace another. Name it in the data folder, if that is on the same mount."""
    source = f"/proc/self/fd/{descriptor}"
    elsewhere = os.path.join(_data_path(), os.path.basename(beside))
    with contextlib.suppress(OSError):
        os.link(source, elsewhere, follow_symlinks=True)
        return elsewhere
    os.link(source, beside, follow_symlinks=True)
    return beside
