"""While several tasks are at work, their processes give way to the screen: tests can fill every core."""

import asyncio
import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

NICENESS = 10
# Linux may schedule each session as a group, and then only the group's niceness counts against the screen.
# A sandbox starts a session of its own, which its shell is the first to know of.
LOWER_OWN_SESSION = f"{{ echo {NICENESS} >/proc/self/autogroup; }} 2>/dev/null; "
# Without privileges, the whole system may change one group every tenth of a second.
_RETRY_SECONDS = 0.11
_RETRIES = 30
_DEPTH = 4  # the supervisor, bubblewrap, its init and the shell

_at_work: set[object] = set()


@contextlib.contextmanager
def at_work(task: object) -> Iterator[None]:
    _at_work.add(task)
    try:
        yield
    finally:
        _at_work.discard(task)


def is_crowded() -> bool:
    return len(_at_work) > 1


def prefix() -> list[str]:
    """The words to put before a program that stays in our session."""
    nice = is_crowded() and shutil.which("nice", path=os.defpath)
    return [nice, "-n", str(NICENESS)] if nice else []


def lower(pid: int) -> None:
    """For the leader of a new session, before it starts anything."""
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PGRP, pid, max(NICENESS, os.nice(0)))
    _lower_session(pid)


async def keep_lowering(pid: int) -> None:
    """Try again for the sessions of a command that started too soon after another."""
    for _ in range(_RETRIES):
        await asyncio.sleep(_RETRY_SECONDS)
        await asyncio.to_thread(_lower_sessions, pid, _DEPTH)


def _lower_sessions(pid: int, depth: int) -> None:
    """The innermost first, since the work is done there."""
    with contextlib.suppress(OSError):
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split() if depth > 1 else []
        for child in children[:1]:
            _lower_sessions(int(child), depth - 1)
        _lower_session(pid)


def _lower_session(pid: int) -> None:
    group = Path(f"/proc/{pid}/autogroup")
    with contextlib.suppress(OSError):
        # Even a write that changes nothing would use up the tenth of a second.
        if os.getsid(pid) != os.getsid(0) and group.read_text().endswith(" nice 0\n"):
            group.write_text(str(NICENESS))
