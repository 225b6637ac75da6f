"""What the project's files held when a command began, for those that the user saves while it runs.

overlayfs keeps no base version, and after such a save the project's copy is no longer the base. Files that
git holds need no copy, so only the uncommitted ones are read, beside the command.

The command may also copy a file into the draft after one save and before the next. Unless the first is known
to be the user's, what the second takes back would pass for the command's work. So the draft is polled while
the command runs, and the project's version is kept as each file appears there.
"""

import contextlib
import itertools
import os
import stat
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from etabli.core import repository
from etabli.core.base import EtabliError
from etabli.core.checkpoints.ignores import is_build_folder
from etabli.core.checkpoints.store import Entry, Store, status_of
from etabli.core.workspace.manifest import UNKNOWN
from etabli.core.workspace.tree import UpperTree, is_folder

DELAY_SECONDS = 0.1  # a command that ends sooner costs nothing
IDLE_FACTOR = 50  # how much longer it rests than it took to look through the draft
MOST_FILES = 2_000
MOST_BYTES = 32 << 20


class Baseline:
    def __init__(self, tree: UpperTree, folders: Sequence[Path], since: int) -> None:
        self._tree = tree
        self._folders = folders
        self._since = since
        self._copies: dict[Path, tuple[int, bytes] | None] = {}  # mode and content; None if it was absent
        self._uncopied: set[Path] = set()
        self._commits: dict[Path, str] = {}  # by folder; empty outside a repository
        self._appeared: dict[str, tuple[int, bytes] | None] = {}  # None if the user had not saved it yet
        self._cancelled = threading.Event()
        self._taken = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def cancel(self) -> None:
        self._cancelled.set()

    def earlier_save(self, path: Path, store: Store) -> Entry | None:
        """What the user had saved, since the command began, when the file appeared in the draft."""
        copy = self._appeared.get(str(path))
        return copy and Entry(copy[0], store.put(copy[1]), len(copy[1]))

    def base_of(self, path: Path, store: Store) -> Entry | None:
        self._taken.wait()
        folder = next((folder for folder in self._commits if path.is_relative_to(folder)), None)
        if folder is None or path in self._uncopied:
            return UNKNOWN
        copy = self._copies[path] if path in self._copies else _committed(folder, self._commits[folder], path)
        return copy and Entry(copy[0], store.put(copy[1]), len(copy[1]))

    def _run(self) -> None:
        try:
            if not self._cancelled.wait(DELAY_SECONDS):
                self._take()
        finally:
            self._taken.set()
        rest = 0.0
        while not self._cancelled.wait(rest):
            started = time.thread_time()
            for folder in self._folders:
                self._note_new_copies(str(folder))
            rest = max(DELAY_SECONDS, IDLE_FACTOR * (time.thread_time() - started))

    def _note_new_copies(self, folder: str) -> None:
        """Only folders that both sides have are walked, and no build output."""
        with contextlib.suppress(OSError), os.scandir(self._tree.upper_name(folder)) as entries:
            for entry in entries:
                path = os.path.join(folder, entry.name)
                if entry.is_dir(follow_symlinks=False):
                    if not is_build_folder(entry.name) and is_folder(status_of(path)):
                        self._note_new_copies(path)
                elif path not in self._appeared:
                    self._appeared[path] = None
                    status = status_of(path)
                    is_file = status and stat.S_ISREG(status.st_mode) and status.st_size <= MOST_BYTES
                    if status and is_file and status.st_ctime_ns > self._since:
                        self._appeared[path] = status.st_mode, Path(path).read_bytes()

    def _take(self) -> None:
        for folder in self._folders:
            with contextlib.suppress(EtabliError, OSError):
                if repository.top_folder(folder):
                    commit = repository.git(folder, "rev-parse", "--revs-only", "HEAD")
                    paths = [folder / name for name in repository.status(folder)]
                else:
                    commit, paths = "", list(itertools.islice(_files(folder), MOST_FILES + 1))
                    if len(paths) > MOST_FILES:
                        continue
                self._copy(paths)
                self._commits[folder] = commit

    def _copy(self, paths: list[Path]) -> None:
        self._uncopied.update(paths)
        room = MOST_BYTES
        for path in paths[:MOST_FILES]:
            with contextlib.suppress(OSError):
                status = status_of(path)
                if status and stat.S_ISREG(status.st_mode) and status.st_size <= room:
                    room -= status.st_size
                    self._copies[path] = status.st_mode, path.read_bytes()
                elif status is None:
                    self._copies[path] = None
                if path in self._copies and last_change(path) <= self._since:
                    self._uncopied.remove(path)


def last_change(path: Path) -> int:
    """When the file last changed or, if it is absent, when it may last have been removed."""
    status = status_of(path) or next(filter(None, map(status_of, path.parents)))
    return status.st_ctime_ns


def _files(top: Path) -> Iterator[Path]:
    for folder, folders, names in top.walk():
        folders[:] = [name for name in folders if name != ".git" and not is_build_folder(name)]
        yield from (folder / name for name in names)


def _committed(folder: Path, commit: str, path: Path) -> tuple[int, bytes] | None:
    listing = ("--literal-pathspecs", "ls-tree", commit, "--", str(path))
    if not (commit and (line := repository.git(folder, *listing))) or line.split()[1] != "blob":
        return None
    mode, _, blob = line.split()[:3]
    data = repository.git_bytes(folder, "cat-file", "blob", blob)
    now = status_of(path)
    if now and stat.S_ISREG(now.st_mode):  # git keeps neither the whole mode nor, with autocrlf, the endings
        with open(path, "rb") as file:
            crlf = file.readline(1 << 16).endswith(b"\r\n") and b"\r" not in data and b"\0" not in data
        return now.st_mode, data.replace(b"\n", b"\r\n") if crlf else data
    return int(mode, 8) | (0o777 if mode == "120000" else 0), data
