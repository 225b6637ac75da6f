"""Works out the state that a path should have, shows it, and puts it on disk."""

import contextlib
import itertools
import os
import stat
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from etabli.core.base import EtabliError, size
from etabli.core.changes import hunks
from etabli.core.changes.change import FileChange
from etabli.core.changes.text import MAX_FILE_BYTES
from etabli.core.changes.write import write_file
from etabli.core.checkpoints import databases
from etabli.core.checkpoints.store import Change, Entry, Store, is_direct
from etabli.core.disk import Stamp

LARGEST_SHOWN = 4 << 20


class MergeConflict(Exception):
    """A change cannot be made without losing other work on the same lines."""


def joined(changes: Iterable[Change]) -> list[Change]:
    """The same changes, with those that follow on from each other made into one."""
    result: list[Change] = []
    for change in changes:
        follows = result and result[-1].after == change.before
        result.append(Change(result.pop().before, change.after) if follows else change)
    return [change for change in result if change.before != change.after]


def backward(changes: Iterable[Change]) -> list[Change]:
    return [Change(after, before) for before, after in reversed(joined(changes))]


def replay(store: Store, now: Entry | None, changes: Iterable[Change]) -> Entry | None:
    """`now` with these changes made to it, and all else that happened to it kept. Raises Overlap."""
    for old, new in changes:
        now = new if now == old else _merge(store, now, old, new)
    return now


def _merge(store: Store, now: Entry | None, old: Entry | None, new: Entry | None) -> Entry | None:
    if now == new or (now and new and now.is_folder and new.is_folder and not (old and old.is_folder)):
        return now
    if not (now and old and now.kind == old.kind):
        raise MergeConflict
    if not (new and new.kind == old.kind):
        if now.blob == old.blob:
            return new
        raise MergeConflict
    mode = now.mode if new.mode == old.mode else new.mode
    if new.blob in (old.blob, now.blob) or now.blob == old.blob:
        return replace(now if new.blob == old.blob else new, mode=mode)
    versions = (old, now, new)
    if now.kind == stat.S_IFREG and all(each.saved and each.size <= MAX_FILE_BYTES for each in versions):
        merged = hunks.merge(*(store.get(each.blob) for each in versions))
        if merged is not None:
            return Entry(mode, store.put(merged), len(merged), now.hard_linked)
    if _same_database(store, now, old) or _same_database(store, now, new):
        return replace(new, mode=mode)
    raise MergeConflict


def _same_database(store: Store, one: Entry, other: Entry) -> bool:
    if not (one.saved and other.saved and one.size == other.size and _is_database(store, one)):
        return False
    pairs = itertools.zip_longest(store.pieces(one.blob), store.pieces(other.blob))
    start, other_start = map(databases.without_counters, next(pairs))
    return start == other_start and all(piece == other_piece for piece, other_piece in pairs)


def _is_database(store: Store, entry: Entry) -> bool:
    if entry.kind != stat.S_IFREG or not entry.size or entry.size % databases.SMALLEST_PAGE:
        return False
    return next(store.pieces(entry.blob), b"").startswith(databases.MAGIC)


def is_described(change: Change) -> bool:
    """Whether a diff has to describe the two sides, since their bytes are equal, too many or not saved."""
    ends = [entry for entry in change if entry and not entry.is_folder]
    same = len(ends) == 2 and ends[0].blob == ends[1].blob
    return same or any(not entry.saved or entry.size > LARGEST_SHOWN for entry in ends)


def shown(store: Store, path: Path, change: Change, note: str = "") -> FileChange:
    before, after = change
    described = is_described(change)
    notes = [note, "content not shown" if described else ""]
    if has_link := any(entry and entry.kind == stat.S_IFLNK for entry in change):
        notes.append("symbolic link")
    elif before and after and before.kind == after.kind and before.mode != after.mode:
        notes[1] = f"mode {stat.S_IMODE(before.mode):o} → {stat.S_IMODE(after.mode):o}"

    def content(entry: Entry | None) -> bytes | None:
        if entry is None or entry.is_folder:
            return None
        if before and after and same_content(before, after):
            return f"{stat.filemode(entry.mode)}\n".encode()
        if described:
            version = f"version {entry.blob[:7]}" if entry.saved else f"no copy kept ({entry.blob[1:]})"
            return f"{stat.filemode(entry.mode)}  {size(entry.size)}  {version}\n".encode()
        return b"-> %s\n" % store.get(entry.blob) if entry.kind == stat.S_IFLNK else store.get(entry.blob)

    return FileChange(
        path, content(before), content(after), "; ".join(filter(None, notes)), described or has_link
    )


def same_content(one: Entry | None, other: Entry | None) -> bool:
    return (one and (one.kind, one.blob)) == (other and (other.kind, other.blob))


def only_folders(change: Change) -> bool:
    return all(entry is None or entry.is_folder for entry in change)


def make_way(path: Path, now: Entry | None, target: Entry | None) -> None:
    """Remove what is there, unless it can become `target` in place. A folder must be empty by now."""
    if now is None or _belongs_to_open_database(path):
        return
    same_kind = target is not None and target.kind == now.kind
    # Writing to a file that has since been linked to another would change that other too.
    newly_linked = now.hard_linked and not (target and target.hard_linked)
    if now.is_folder:
        if not same_kind:
            path.rmdir()
    elif not same_kind or newly_linked or now.kind != stat.S_IFREG:
        if now.size % databases.SMALLEST_PAGE == 0 and databases.is_database(path):
            databases.remove_sidecars(path)
        write_file(path, None)


def _belongs_to_open_database(path: Path) -> bool:
    """A sidecar that its program is using. What it holds is part of the database's own entry."""
    return path.name.endswith(databases.SIDECARS) and databases.is_in_use(
        Path(databases.main_file(str(path)))
    )


def place(store: Store, path: Path, target: Entry | None, sync: bool = False, was: Stamp = ()) -> None:
    """Put `target` where the way has been made. A folder is left open, until `close_folder`."""
    if target is None or _belongs_to_open_database(path):
        return
    if not is_direct(path):
        raise EtabliError("a folder above it is now a symbolic link")
    if target.is_folder:
        path.mkdir(0o700, parents=True, exist_ok=True)
    elif target.kind == stat.S_IFLNK:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.fsdecode(store.get(target.blob)))
    elif (is_database := _is_database(store, target)) and databases.is_in_use(path):
        databases.copy_into(path, store.pieces(target.blob), store.scratch())
    else:
        if is_database:  # SQLite would apply a stale log to it
            databases.remove_sidecars(path)
        write_file(path, store.pieces(target.blob), stat.S_IMODE(target.mode), sync, was)


def close_folder(path: Path, entry: Entry | None) -> None:
    """Give a folder its mode, once all is done inside it."""
    with contextlib.suppress(OSError):
        if entry and entry.is_folder and is_direct(path / "inside"):
            path.chmod(stat.S_IMODE(entry.mode))
