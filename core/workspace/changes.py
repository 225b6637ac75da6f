"""A draft's changes as a review sees them."""

import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from etabli.core.checkpoints.store import Change, Entry, Store, status_of
from etabli.core.workspace.manifest import DraftFile
from etabli.core.workspace.merge import overlapping_runs
from etabli.core.workspace.scan import output_files
from etabli.core.workspace.tree import UpperTree, is_whiteout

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
        needs_review=unasked and file.project is not None and (not file.entry or file.entry.is_folder),
    )


def output_changes(
    top: Path, tree: UpperTree, store: Store, guard: Guard, skip: Callable[[Path], bool], approved: bool
) -> Iterator[DraftChange]:
    """One row for what is new, and one for what would replace or delete the project's files."""
    rows: dict[Hold, list[DraftChange]] = {"": [], "ignored": []}
    for path in output_files(tree, top):
        if skip(path) or (guarded := guard(path)) == "denied":
            continue
        upper = tree.upper(path)
        lower, seen = status_of(path), status_of(upper)
        before = FileState(Entry.unsaved(lower), path, store) if lower else None
        after = FileState(Entry.unsaved(seen), upper, store) if seen and not is_whiteout(seen) else None
        if before != after:
            hold: Hold = "ignored" if guarded or (before and not approved) else ""
            rows[hold].append(DraftChange(path, before, after, hold))
    for hold, files in rows.items():
        if files:
            yield DraftChange(
                top, None, None, hold, files=tuple(sorted(files, key=lambda file: str(file.path)))
            )
