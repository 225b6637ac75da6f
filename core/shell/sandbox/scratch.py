"""Makes the conversation's scratch folder pass for /tmp.

A confined command has it mounted there. So has a command on the draft with the sandbox lifted, together with
what it may need of the real /tmp. A command in the real project has no mounts of its own, so the files that
it names are linked into the real /tmp while it runs, and those that it creates there are moved over after.
"""

import contextlib
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.disk import data_folder
from etabli.core.shell.sandbox.layout import TEMPORARY, is_within
from etabli.core.watchdog import run_if_killed

_NAME = re.compile(r"""[^\s/'"`;|&<>(),:=$*?]+""")
_NAME_IN_TEMPORARY = re.compile(rf"(?<![\w./])/tmp/({_NAME.pattern})")


def make_mount_point(scratch: Path, path: Path, link_to: str = "") -> None:
    """For an entry of the real /tmp. A command may have left a link there, which a mount would follow."""
    point = scratch / path.name
    if point.is_symlink():
        point.unlink()
    if link_to:
        with contextlib.suppress(FileExistsError):
            point.symlink_to(link_to)
    elif path.is_dir():
        point.mkdir(exist_ok=True)
    elif not point.exists():
        point.touch()


def shared_with_lifted(command: str, scratch: Path, needed: Iterable[Path]) -> list[Path]:
    """The entries of the real /tmp that stay in sight: what it, a variable or `needed` names, and X11's."""
    names = set(_NAME_IN_TEMPORARY.findall(" ".join((command, *os.environ.values()))))
    names |= {path.parts[2] for path in needed if TEMPORARY in path.parents} | {".X11-unix"}
    real = (TEMPORARY / name for name in names - {".", ".."} if not _has_content(scratch / name))
    kept = [path for path in real if path.exists() and not path.is_symlink()]
    for path in kept:
        make_mount_point(scratch, path)
    return kept


def named_in(command: str, scratch: Path) -> set[str]:
    """The entries of /tmp that a command may mean, also after `cd /tmp` or through a variable."""
    if "/tmp" not in command and "TMPDIR" not in command:
        return set()
    present = (name for name in os.listdir(scratch) if name in command or name in command.replace("\\", ""))
    whole = {name for name in present if not _NAME.fullmatch(name)}  # such as one with a space
    for pattern in re.findall(r"/tmp/([\w.-]*[*?][\w.*?-]*)", command):
        whole |= {path.name for path in scratch.glob(pattern)}
    return (whole | set(_NAME.findall(command))) - {".", ".."}


@contextlib.contextmanager
def bridged(command: str, scratch: Path, is_scratch: Callable[[Path], bool]) -> Iterator[None]:
    """Around a command that sees the real /tmp. `is_scratch` says which new files there are to be moved."""
    linked, absent = [], []
    try:
        for name in named_in(command, scratch):
            real, own = TEMPORARY / name, scratch / name
            if is_bridge(real):  # left by a power cut, or in use by another conversation
                real.unlink()
            if os.path.lexists(real):
                if f"/tmp/{name}" in command and _has_content(own) and not real.samefile(own):
                    raise EtabliError(
                        f"{real} is both a scratch file and another file in the machine's /tmp, which this "
                        "command would get. Copy it to another name first."
                    )
            elif os.path.lexists(own):
                _refuse_links_out(own, real)
                real.symlink_to(own)
                linked.append(name)
            elif len(os.fsencode(name)) < 256 and is_scratch(real):
                absent.append(name)
        unlink = ["find", *(str(TEMPORARY / name) for name in linked), "-prune", "-type", "l"]
        with run_if_killed([*unlink, "-exec", "rm", "{}", "+"]) if linked else contextlib.nullcontext():
            yield
    finally:
        for name in linked + absent:
            with contextlib.suppress(OSError):
                _take_back(TEMPORARY / name, scratch / name, was_linked=name in linked)


def is_bridge(path: Path) -> bool:
    """Whether this entry of the real /tmp is only a link that `bridged` made."""
    return os.path.islink(path) and is_within(
        Path(os.readlink(path)), [data_folder(), data_folder().resolve()]
    )


def _refuse_links_out(own: Path, real: Path) -> None:
    """A script could plant a link to a secret, under a name that the user then approves for upload."""
    if own.is_symlink() and own.parent.resolve() not in own.resolve().parents:
        raise EtabliError(f"{real} is a link to {os.readlink(own)}. Name that path in the command.")


def _take_back(real: Path, own: Path, *, was_linked: bool) -> None:
    if real.is_symlink() and real.readlink() == own:
        real.unlink()
        return
    # Git records where a worktree is, and a socket cannot move.
    is_movable = real.is_file() or (real.is_dir() and not (real / ".git").is_file())
    is_new = is_movable and not real.is_symlink() and real.stat().st_uid == os.getuid()
    if is_new or (was_linked and not os.path.lexists(real)):
        if own.is_dir(follow_symlinks=False):
            shutil.rmtree(own)
        own.unlink(missing_ok=True)
    if is_new:
        shutil.move(real, own)


def _has_content(path: Path) -> bool:
    """As opposed to a mount point."""
    return os.path.isfile(path) and os.path.getsize(path) > 0
