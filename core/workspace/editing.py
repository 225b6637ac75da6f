"""Carries out one edit: in the draft, in the scratch folder or straight in the project."""

import os
import stat
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from etabli.core.base import EtabliError, size
from etabli.core.changes.change import FileChange
from etabli.core.changes.hunks import Run, diff, raw_lines
from etabli.core.changes.text import MAX_FILE_BYTES, decode, load
from etabli.core.changes.write import write_file
from etabli.core.checkpoints.storage import project_lock
from etabli.core.checkpoints.store import Change, Entry, status_of
from etabli.core.disk import file_stamp
from etabli.core.workspace.merge import resolved
from etabli.core.workspace.workspace import Workspace

Propose = Callable[[bytes | None], bytes]

_UMASK = os.umask(0o022)  # it can only be read by setting it
os.umask(_UMASK)


@dataclass(frozen=True)
class Edited:
    change: FileChange
    runs: list[Run]
    place: Literal["draft", "project", "scratch"]


def edit(
    workspace: Workspace,
    path: Path,
    propose: Propose,
    *,
    rewrites: bool,
    record: Callable[[FileChange], None] | None,
) -> Edited:
    """With `record`, which saves a checkpoint, it lands at once, unless the file has changes that wait."""
    path = workspace.resolve(path)
    draft = workspace.draft
    if workspace.in_scratch(path):
        change = _proposed(workspace, path, propose, rewrites)
        write_file(workspace.source(path), change.after)
        return _finished(workspace, change, "scratch")
    with draft.lock:
        draft.refresh([path])
        not_in_draft = workspace.source(path) == path and workspace.source(path.parent) == path.parent
        if record and not_in_draft:
            with project_lock(workspace.root):
                change = _proposed(workspace, path, propose, rewrites)
                _write_to_project(change, record)
            draft.refresh_mount()
            return _finished(workspace, change, "project")
        was_waiting = path in draft.files and draft.files[path].changed
        change = _write_to_draft(workspace, path, propose, rewrites)
        lands = record and not was_waiting and change.before != change.after
        if lands:
            workspace.land(
                [each for each in draft.changes(with_output=False) if each.path == path], by_user=False
            )
        return _finished(workspace, change, "project" if lands else "draft")


def _proposed(workspace: Workspace, path: Path, propose: Propose, rewrites: bool) -> FileChange:
    source = workspace.source(path)
    before = load(source)
    # The mode is asked too, since root may write anything.
    if before is not None and not (os.access(source, os.W_OK) and source.stat().st_mode & 0o222):
        raise EtabliError(f"{path} is read-only.")
    if before is not None and rewrites:
        workspace.reads.require_whole(path, before)
    after = propose(before)
    if len(after) > MAX_FILE_BYTES:
        raise EtabliError(f"The result would be over the limit of {size(MAX_FILE_BYTES)}.")
    return FileChange(path, before, after)


def _write_to_project(change: FileChange, record: Callable[[FileChange], None]) -> None:
    if change.before != change.after:
        record(change)
        was = file_stamp(change.path)
        if load(change.path) != change.before:  # the user's editor takes no lock
            raise EtabliError(f"{change.path} changed on disk just now, so nothing was written. Try again.")
        write_file(change.path, change.after, was=was)


def _write_to_draft(workspace: Workspace, path: Path, propose: Propose, rewrites: bool) -> FileChange:
    draft = workspace.draft
    if ".git" in Path(workspace.name(path)).parts:
        raise EtabliError(f"{path} is git's own data, which a draft cannot hold. Use a git command.")
    for folder in path.parents:
        if status := status_of(workspace.source(folder)):
            if not stat.S_ISDIR(status.st_mode):
                raise EtabliError(f"{folder} is a file, not a folder.")
            break
    draft.acquire()
    change = _proposed(workspace, path, propose, rewrites)
    assert change.after is not None
    if change.before == change.after and not (path in draft.files and draft.files[path].overlaps):
        return change
    status = status_of(workspace.source(path))
    mode = status.st_mode if status else stat.S_IFREG | 0o666 & ~_UMASK
    before, after = (
        None if data is None else Entry(mode, draft.store.put(data), len(data))
        for data in (change.before, change.after)
    )
    assert after
    if (file := draft.files.get(path)) and file.overlaps and path not in draft.new_overlaps:
        base = resolved(file, after, draft.store, rewrites)
        draft.save({path: replace(file, base=base, entry=after, origin="edit")})
    else:
        # The base is what the edit was made on, even if the user saves the file at this very moment.
        draft.put({path: after}, bases={path: before} if workspace.source(path) == path else {})
    draft.on_change([(path, Change(before, after))])
    if path.name == ".gitignore":
        draft.rescan()
    return change


def _finished(
    workspace: Workspace, change: FileChange, place: Literal["draft", "project", "scratch"]
) -> Edited:
    """A file that the model had read counts as read after its own edit."""
    assert change.after is not None
    old, new = (raw_lines(data, decode(data)) for data in (change.before or b"", change.after))
    runs = diff(old, new)
    if change.before is None:
        workspace.reads.saw(change.path, change.after)
    elif workspace.reads.knows(change.path, change.before):
        workspace.reads.wrote(change.path, change.after, runs)
    return Edited(change, runs, place)
