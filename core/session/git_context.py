"""What the first message says about git. Threads gather it, and the request never waits long."""

import asyncio
import contextlib
import threading
from collections.abc import Callable
from concurrent.futures import Future
from itertools import accumulate
from pathlib import Path

from etabli.core.base import clip
from etabli.core.repository import GitError, quick_git, records, top_folder

WAIT_SECONDS = 0.3
COMMITS = 3
SUBJECT_LENGTH = 60
MOST_FILES = 20
FILES_CHARACTERS = 400  # the first request has little room


class GitContext:
    def __init__(self, root: Path) -> None:
        parts = (_history, _changes) if top_folder(root) else ()
        self._pending = [_in_thread(part, root) for part in parts]

    async def wait(self) -> None:
        if running := [asyncio.wrap_future(part) for part in self._pending if not part.done()]:
            await asyncio.wait(running, timeout=WAIT_SECONDS)

    def take(self) -> str:
        """What is ready. In a huge repository, the changed files come a step later."""
        ready = [part for part in self._pending if part.done()]
        self._pending = [part for part in self._pending if part not in ready]
        return "\n".join(filter(None, (part.result() for part in ready)))


def _in_thread(part: Callable[[Path], str], root: Path) -> Future[str]:
    future: Future[str] = Future()

    def run() -> None:
        try:
            future.set_result(part(root))
        except GitError:
            future.set_result("")

    threading.Thread(target=run, daemon=True).start()  # a daemon, so that the exit never waits for git
    return future


def _history(root: Path) -> str:
    branch = quick_git(root, "branch", "--show-current").strip() or "none (detached)"
    lines = [f"Git branch: {branch}"]
    with contextlib.suppress(GitError):  # no commit yet
        commits = records(quick_git(root, "log", "-z", f"-{COMMITS}", "--format=%h %s"))
        lines += ["Last commits:", *(clip(commit, SUBJECT_LENGTH) for commit in commits)]
    return "\n".join(lines)


def _changes(root: Path) -> str:
    """Paths are relative to `root`, as the tools take them."""
    options = (
        "--short",
        "--no-branch",
        "--no-renames",
        "--ignore-submodules=dirty",
        "--untracked-files=normal",
    )
    lines = quick_git(root, "-c", "status.relativePaths=true", "status", *options).split("\n")[:-1]
    lines.sort(key=lambda line: line.startswith("??"))
    ends = accumulate(len(line) + 2 for line in lines[:MOST_FILES])
    shown = sum(end <= FILES_CHARACTERS for end in ends)
    more = [f"and {len(lines) - shown:,} more"] if len(lines) > shown else []
    return "\n".join(["Uncommitted:", *lines[:shown], *more]) if lines else "Nothing uncommitted."
