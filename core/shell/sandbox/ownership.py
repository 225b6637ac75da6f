"""Files of another owner or group, which an ordinary user's overlay cannot change (EOVERFLOW).

Their user namespace maps one user and one group, so the kernel cannot give a copy the original's owner.
A copy made beforehand, from outside, belongs to the user and changes like any other file.
"""

import contextlib
import itertools
import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path

from etabli.core.shell.sandbox.index import walk
from etabli.core.shell.sandbox.layer import Layer

MAX_COPIES = 2_000


def problem(folders: Iterable[Path]) -> str:
    """A folder that hands down its group has nothing but such files."""
    for folder in folders:
        status = folder.stat()
        if _is_foreign(status) and (status.st_mode & stat.S_ISGID or status.st_uid != os.getuid()):
            return (
                f"{folder} belongs to another user or group, whose files an overlay cannot change. "
                "For a shared group, start etabli with `sg GROUP etabli`."
            )
    return ""


def foreign_paths(layers: Iterable[Layer]) -> list[Path]:
    """Walks the whole project, so it is for after a command has failed this way."""
    entries = (entry for layer in layers for entry in walk(layer.lower))
    foreign = (Path(entry.path) for entry in entries if _needs_copy(Path(entry.path)))
    return list(itertools.islice(foreign, MAX_COPIES))


def steps_to_copy(layer: Layer, path: Path) -> list[Path]:
    """The folders down to `path`, and itself, as far as the last that is foreign and not in the draft yet."""
    steps = [step for step in (*reversed(path.parents), path) if layer.lower in step.parents]
    steps = [step for step in steps if layer.source(step) == step]
    while steps and not _needs_copy(steps[-1]):
        steps.pop()
    return steps


def copy_up(layer: Layer, path: Path) -> None:
    copy = layer.upper / path.relative_to(layer.lower)
    with contextlib.suppress(OSError):  # the command then meets the kernel's error
        if path.is_dir(follow_symlinks=False):
            copy.mkdir(parents=True)
            shutil.copystat(path, copy)
        else:
            partial = layer.work / "copy"
            layer.upper.mkdir(parents=True, exist_ok=True)
            partial.unlink(missing_ok=True)
            shutil.copy2(path, partial, follow_symlinks=False)
            partial.rename(copy)


def _needs_copy(path: Path) -> bool:
    """What the user could not change in the project stays unchangeable in the draft."""
    try:
        status = path.lstat()
    except OSError:
        return False
    is_plain = stat.S_IFMT(status.st_mode) in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)
    if not is_plain or not _is_foreign(status) or path.name == ".git":
        return False
    return os.access(path, os.W_OK) or (not path.is_dir() and os.access(path.parent, os.W_OK))


def _is_foreign(status: os.stat_result) -> bool:
    return os.getuid() != 0 and (status.st_uid, status.st_gid) != (os.getuid(), os.getgid())
