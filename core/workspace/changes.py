"""A draft's changes as a review sees them."""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from etabli.core.checkpoints.store import Change, Entry, Store, status_of
from etabli.core.workspace.manifest import DraftFile
from etabli.core.workspace.merge import overlapping_runs
from etabli.core.workspace.scan import output_files
from etabli.core.workspace.tree import UpperTree, folders_above, is_whiteout

# Why a change lands only when it is marked by itself; "denied" never lands.
Hold = Literal["", "guarded", "ignored", "overlap", "denied"]
Guard = Callable[[Path], Literal["", "guarded", "denied"]]


@dataclass(frozen=True, slots=True)
class FileState:
    """One version of a file, link or folder."""

    entry: Entry
    source: Path = field(compare=False)  # read if the file was too large to copy
    store: Store = field(compare=False)

    @property
    def mode(self) -> int:
        return self.entry.mode

    @property
    def size(self) -> int:
        return self.entry.size

    def read(self) -> bytes:
        """A link reads as its target, and a folder as empty."""
        if self.entry.is_folder:
            return b""
        if self.entry.saved:
            return self.store.get(self.entry.blob)
        is_link = self.entry.kind == stat.S_IFLNK
        return os.fsencode(os.readlink(self.source)) if is_link else self.source.read_bytes()


@dataclass(frozen=True, slots=True)
class DraftChange:
    path: Path
    before: FileState | None  # in the project now
    after: FileState | None
    hold: Hold = ""
    overlaps: tuple[tuple[int, int], ...] = ()  # lines of `before`, from 0; none means the whole file
    files: tuple[DraftChange, ...] = ()  # for ignored output, which is listed by its top folder
    needs_review: bool = False  # does not land by itself in acceptEdits: an unasked deletion

    @property
    def entries(self) -> Change:
        return Change(self.before.entry if self.before else None, self.after.entry if self.after else None)


def file_change(path: Path, file: DraftFile, tree: UpperTree, store: Store, guard: Guard) -> DraftChange:
    unasked = file.origin == "unasked"
    hold: Hold = guard(path)
    if not hold and file.overlaps:
        hold = "overlap"
    elif not hold and file.ignored and unasked and file.project:
        hold = "ignored"
    return DraftChange(
        path,
        FileState(file.project, path, store) if file.project else None,
        FileState(file.entry, tree.upper(path), store) if file.entry else None,
        hold,
        tuple((run.start, run.end) for run, _ in overlapping_runs(file, store)),
        needs_review=unasked and _removes(file),
    )


def _removes(file: DraftFile) -> bool:
    """Putting a folder in a file's place, or the reverse, counts."""
    return file.project is not None and (not file.entry or file.entry.is_folder != file.project.is_folder)


def landable(
    changes: Sequence[DraftChange], is_chosen: Callable[[DraftChange], bool] = lambda change: not change.hold
) -> list[DraftChange]:
    """The chosen ones, less those that need one which is not, where a file and a folder trade places."""
    left = [change for change in changes if not is_chosen(change)]
    still_folders = folders_above(change.path for change in left if change.before or change.files)
    still_files = {change.path for change in left if change.before and not change.before.entry.is_folder}

    def is_blocked(change: DraftChange) -> bool:
        replaces_folder = change.after and not change.after.entry.is_folder and change.path in still_folders
        return bool(replaces_folder or (still_files and not still_files.isdisjoint(change.path.parents)))

    return [change for change in changes if is_chosen(change) and not is_blocked(change)]


def output_changes(
    top: Path, tree: UpperTree, store: Store, guard: Guard, skip: Callable[[Path], bool], approved: bool
) -> Iterator[DraftChange]:
    """One row each for what is new, what would replace or delete the project's files, and guarded paths."""
    rows: dict[Hold, list[DraftChange]] = {"": [], "ignored": [], "guarded": []}
    for path in output_files(tree, top):
        if skip(path) or (guarded := guard(path)) == "denied":
            continue
        upper = tree.upper(path)
        lower, seen = status_of(path), status_of(upper)
        before = FileState(Entry.unsaved(lower), path, store) if lower else None
        after = FileState(Entry.unsaved(seen), upper, store) if seen and not is_whiteout(seen) else None
        if before != after:
            hold: Hold = guarded or ("ignored" if before and not approved else "")
            rows[hold].append(DraftChange(path, before, after, hold))
    for hold, files in rows.items():
        if files:
            yield DraftChange(
                top, None, None, hold, files=tuple(sorted(files, key=lambda file: str(file.path)))
            )
