"""Keeps a confined command from creating the protected names that a project does not have yet.

A mount can protect only what exists. An empty settings folder is harmless, so one stands in while checks run.
An empty `.git` or `.mcp.json` is not, so one that appears is taken away afterwards.
"""

import contextlib
import fcntl
import json
import os
import shutil
import stat
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from etabli.core.disk import project_folder

PROTECTED_NAMES = frozenset({".git", ".etabli", ".claude", ".mcp.json"})
_STAND_INS = (".etabli", ".claude")
_TIDY = "import sys, etabli.core.shell.sandbox.guard as guard; guard.tidy_for_killed(*sys.argv[1:])"

Targets = dict[str, str | None]  # where each protected name leads; None if the project lacks it


@contextlib.contextmanager
def guarding(root: Path, remarks: list[str]) -> Iterator[list[Path]]:
    """Yields the settings folders, to be mounted read-only. What the model should know goes to `remarks`."""
    claims = project_folder(root, "stand-ins")
    with contextlib.ExitStack() as stack:
        stack.callback(_remove_stand_ins, root)
        # Removing a folder also removes every mount on it, so the checks of all runs share this lock.
        stack.enter_context(_locked(claims, fcntl.LOCK_SH))
        for name in _STAND_INS:
            if not os.path.lexists(root / name):
                (claims / name).touch()
                with contextlib.suppress(OSError):
                    (root / name).mkdir()
        before = _targets(root)
        stack.enter_context(_tidied_if_killed(root, before))
        stack.callback(lambda: remarks.extend(_set_aside_planted(root, before)))
        yield [root / name for name in _STAND_INS if before[name] == str(root / name)]


def tidy_for_killed(root: str, before: str) -> None:
    _set_aside_planted(Path(root), json.loads(before))
    _remove_stand_ins(Path(root))


@contextlib.contextmanager
def _tidied_if_killed(root: Path, before: Targets) -> Iterator[None]:
    """A shell sleeps on a pipe that closes only if this process dies."""
    tidy = [sys.executable, "-I", "-c", _TIDY, str(root), json.dumps(before)]
    with subprocess.Popen(
        ["/bin/sh", "-c", 'read line; exec "$@"', "sh", *tidy],
        cwd="/",
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as sleeper:
        try:
            yield
        finally:
            sleeper.kill()


@contextlib.contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


def _remove_stand_ins(root: Path) -> None:
    """The last check to end removes them, and any that a power cut left."""
    claims = project_folder(root, "stand-ins")
    with contextlib.suppress(BlockingIOError), _locked(claims, fcntl.LOCK_EX | fcntl.LOCK_NB):
        for claim in claims.iterdir():
            with contextlib.suppress(OSError):  # it has been put to use meanwhile
                (root / claim.name).rmdir()
            claim.unlink()


def _targets(root: Path) -> Targets:
    paths = (root / name for name in PROTECTED_NAMES)
    return {path.name: os.path.realpath(path) if os.path.lexists(path) else None for path in paths}


def _set_aside_planted(root: Path, before: Targets) -> list[str]:
    with _opened(root):
        planted = (name for name, target in _targets(root).items() if target not in (before[name], None))
        return [_set_aside(root, name) for name in planted]


@contextlib.contextmanager
def _opened(root: Path) -> Iterator[None]:
    """The command may have taken away the owner's rights to the folder, which would shelter what it made."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            mode = root.stat().st_mode
            if mode & stat.S_IRWXU != stat.S_IRWXU:
                root.chmod(mode | stat.S_IRWXU)
                stack.callback(root.chmod, mode)
        yield


def _set_aside(root: Path, name: str) -> str:
    try:  # even a read-only folder can be renamed where it is
        place = (root / name).rename(root / f"{name}-set-aside-{os.urandom(4).hex()}")
    except OSError as error:
        return f"{name} appeared while this ran in the sandbox, and could not be taken away: {error}"
    with contextlib.suppress(OSError):
        place = Path(shutil.move(place, project_folder(root, "set-aside")))
    return (
        f"{name} appeared while this ran in the sandbox, which forbids that. It was moved to {place}. "
        "If something else made it, the user can move it back."
    )
