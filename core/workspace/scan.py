"""Finds what commands have put in the upper tree. It costs as much as the change is large."""

import contextlib
import os
import stat
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from pathlib import Path

from etabli.core.checkpoints.store import status_of
from etabli.core.workspace.ignored import DraftIgnoreRules, is_by_product
from etabli.core.workspace.manifest import DraftFile
from etabli.core.workspace.tree import UpperTree, is_folder, is_opaque, is_whiteout, names_in, remove

CLOCK_LAG_NS = 20_000_000  # of the clock that stamps files


class Scan:
    """Ignored output is only named by its top, and is not walked: a build may write 100,000 files."""

    def __init__(
        self,
        tree: UpperTree,
        folders: Sequence[Path],
        tracked: Mapping[Path, DraftFile],
        rules: DraftIgnoreRules,
        is_guarded: Callable[[Path], object],
        since: int,
    ) -> None:
        self.found: dict[Path, bool] = {}  # untracked changes, and whether each is ignored
        self.outputs: set[Path] = set()
        self._tree = tree
        self._folders = folders
        self._tracked = tracked
        self._rules = rules
        self._is_guarded = is_guarded
        self._since = since

    def run(self) -> None:
        for top in self._folders:
            # Each folder to look into, with the outermost ignored folder that it is in.
            level: Sequence[tuple[Path, Path | None]] = [(top, None)]
            while level:  # level by level, since git is asked once for each
                children = [(child, above) for folder, above in level for child in self._children(folder)]
                unknown = (path for path, above in children if not above and path not in self._tracked)
                ignored = self._rules.among(unknown)
                level = [
                    inner
                    for path, above in children
                    for inner in self._visit(path, above or (path if path in ignored else None), top)
                ]

    def _children(self, folder: Path) -> Iterator[Path]:
        upper = self._tree.upper_name(folder)
        status = status_of(upper)
        if status is None or is_folder(status):
            if status and is_opaque(upper):
                self._tree.open_folder(folder)
            names = names_in(upper)
        else:
            names = []
        if not is_folder(status) and self._tree.find(folder) != folder and is_folder(status_of(folder)):
            # Deleted with all that it holds.
            names = names_in(folder)
        return (folder / name for name in names if name != ".git")

    def _visit(self, path: Path, ignored: Path | None, top: Path) -> Iterator[tuple[Path, Path | None]]:
        """Note what changed at `path`, and yield it if it is to be looked into."""
        upper, lower = self._tree.status(path), status_of(path)
        seen = upper if upper and not is_whiteout(upper) else None
        file = self._tracked.get(path)
        if seen and stat.S_IFMT(seen.st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
            return
        if ignored and not file and (not lower or is_by_product(path, top)) and not self._is_guarded(path):
            self.outputs.add(ignored)
            return
        was_deleted = file and not (file.entry and file.entry.is_folder)
        if is_folder(seen) or (is_folder(lower) and not was_deleted):
            yield path, ignored or (path if file and file.ignored else None)
        if file or not (seen or lower):
            return
        if seen and is_folder(seen) and (not lower or is_folder(lower)):
            # A folder also appears merely to hold a change, and the user may change theirs afterwards.
            theirs_is_older = not lower or (
                lower.st_mode != seen.st_mode and lower.st_ctime_ns <= self._since
            )
            # Renaming a folder leaves the times of those inside it alone.
            is_new = seen.st_ctime_ns > self._since - CLOCK_LAG_NS or (
                not lower and path.parent in self.found
            )
            if not (theirs_is_older and is_new):
                return
        self.found[path] = bool(ignored)


def output_files(tree: UpperTree, top: Path) -> Iterator[Path]:
    """The files and links at or below `top` that the draft wrote or deleted."""
    stack = [top] if tree.find(top) != top or tree.status(top) else []
    while stack:
        path = stack.pop()
        upper, lower = tree.status(path), status_of(path)
        if is_folder(upper) and is_opaque(tree.upper_name(path)):
            tree.open_folder(path)
        if is_folder(upper) or is_folder(lower):
            names = names_in(tree.upper(path) if is_folder(upper) else path)
            stack += (path / name for name in names if name != ".git")
        is_file = upper and stat.S_IFMT(upper.st_mode) in (stat.S_IFREG, stat.S_IFLNK)
        if is_file or (lower and not (is_folder(upper) and is_folder(lower))):
            yield path


def drop_stale_output(tree: UpperTree, top: Path, tracked: Mapping[Path, DraftFile]) -> bool:
    """Build output must not hide the user's newer build. Only folders that both sides have are walked."""
    dropped = False
    stack = [top]
    while stack:
        path = stack.pop()
        if not ((lower := status_of(path)) and (upper := tree.status(path))):
            continue
        if is_folder(upper) and is_folder(lower):
            stack += (path / name for name in names_in(tree.upper_name(path)))
        elif lower.st_ctime_ns > upper.st_ctime_ns and path not in tracked:
            remove(tree.upper_name(path))
            dropped = True
    return dropped


def prune(tree: UpperTree, folder: Path | str, outputs: Container[str], tracked: Container[str]) -> list[str]:
    """Remove empty folders, and git's data: it never lands, and would hide the user's later commits.

    Returns the repositories that only the draft had.
    """
    created = []
    with contextlib.suppress(OSError), os.scandir(tree.upper_name(folder)) as entries:
        for entry in list(entries):
            path = os.path.join(folder, entry.name)
            if entry.name == ".git":
                remove(entry.path)
                created += [] if status_of(path) else [path]
            elif entry.is_dir(follow_symlinks=False) and path not in outputs:
                created += prune(tree, path, outputs, tracked)
                is_needed = path in tracked or names_in(entry.path) or is_opaque(entry.path)
                if not is_needed and is_folder(status_of(path)):
                    os.rmdir(entry.path)
    return created
