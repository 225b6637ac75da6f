"""Records in the manifest what commands have written to the draft's upper tree."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from etabli.core.checkpoints.store import Change, status_of
from etabli.core.workspace.baseline import Baseline, last_change
from etabli.core.workspace.manifest import UNKNOWN, DraftFile, Origin, stamp
from etabli.core.workspace.merge import merged
from etabli.core.workspace.scan import Scan
from etabli.core.workspace.state import DraftState


class CommandWindow(NamedTuple):
    """The time since a command began, and what is known about it."""

    since: int  # in nanoseconds
    origin: Origin
    baseline: Baseline | None  # None if the process that ran the command was killed
    still_running: bool


def absorb(state: DraftState, window: CommandWindow, scan: Scan) -> dict[Path, Change]:
    """Returns each path that was written, with what the conversation saw there before and sees now."""
    rewritten = _rewritten(state, window.origin)
    changes = {
        path: Change(state.files[path].entry, file.entry)
        for path, file in rewritten.items()
        if file.entry != state.files[path].entry
    }
    scan.run()
    new = {path: _newly_changed(state, window, path, ignored) for path, ignored in scan.found.items()}
    changes |= {path: Change(file.base, file.entry) for path, file in new.items()}

    # Saved before the merges rewrite the upper tree, so that a kill during them loses nothing.
    state.manifest.update(
        new | rewritten,
        branch=state.branch(),
        outputs=state.names(scan.outputs),
        approved=_approved_outputs(state, window.origin, scan.outputs),
        since=window.since if window.still_running else 0,
    )
    updates: dict[Path, DraftFile | None] = {}
    for path, file in (new | rewritten).items():
        updates |= state.merge_user_save(path, file, may_include=path in new)
    state.save(updates)

    for path, file in new.items():
        if file.base == UNKNOWN:
            changes[path] = Change(file.project, file.entry)
    return changes


def _rewritten(state: DraftState, origin: Origin) -> dict[Path, DraftFile]:
    """The tracked files that may have been written again, as they are now."""
    files = {}
    for path, file in state.files.items():
        now = stamp(state.tree.status(path))
        if now and now == file.draft_stamp:
            continue
        entry = state.capture(path)
        # A formatter's pass over an edited file leaves it an edit. Deleting it does not.
        keeps_origin = entry == file.entry or (entry is not None and file.origin == "edit")
        files[path] = replace(
            file, entry=entry, origin=file.origin if keeps_origin else origin, draft_stamp=now
        )
    return files


def _newly_changed(state: DraftState, window: CommandWindow, path: Path, ignored: bool) -> DraftFile:
    stamps = stamp(status_of(path)), stamp(state.tree.status(path))  # taken before the files are read
    base = project = state.store.capture(path)
    entry = state.capture(path)
    only_folders = all(each.is_folder for each in (project, entry) if each)
    if last_change(path) > window.since and not only_folders:
        # The user saved it while the command ran, so the project no longer holds the base.
        base = window.baseline.base_of(path, state.store) if window.baseline and not ignored else UNKNOWN
        if base == UNKNOWN and project is None:
            base = None
        saved = window.baseline.earlier_save(path, state.store) if window.baseline else None
        if saved and saved != project:
            file = merged(DraftFile(base, base, entry, window.origin), saved, state.store, may_include=True)
            if file.entry == entry:  # it had read that save
                base = file.base
    return DraftFile(base, project, entry, window.origin, ignored, *stamps)


def _approved_outputs(state: DraftState, origin: Origin, outputs: set[Path]) -> list[str]:
    """The ignored folders that an approved command deleted, this one or an earlier one."""
    approved = set(state.manifest.facts.get("approved", ()))
    if origin == "approved":
        approved.update(state.names(top for top in outputs if state.tree.find(top) is None))
    return [name for name in state.names(outputs) if name in approved]
