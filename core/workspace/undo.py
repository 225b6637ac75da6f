"""Joins a draft to the checkpoints: they record what happens in it, and undo puts paths back."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from etabli.core.checkpoints import Recorder, store
from etabli.core.checkpoints.store import Entry
from etabli.core.workspace import merge
from etabli.core.workspace.draft import Changes, Draft
from etabli.core.workspace.ignored import DraftIgnoreRules, is_by_product
from etabli.core.workspace.manifest import DraftFile, Origin
from etabli.core.workspace.tree import folders_above


def record(draft: Draft, checkpoints: Recorder) -> None:
    """Call it before the draft is acquired, which takes in what a killed command left."""

    def on_land(changes: Changes, by_user: bool) -> None:
        if recorded := changes if by_user else _without_new_output(draft, changes):
            checkpoints.record_landing(recorded, draft.store, by_user)

    checkpoints.follow(draft.id, UndoAccess(draft, borrowed=True))
    draft.on_change = lambda changes: checkpoints.record_drafted(changes, draft.store)
    draft.on_land = on_land


def _without_new_output(draft: Draft, changes: Changes) -> Changes:
    """A test run that only left caches behind must not become the turn that undo takes back."""
    reviewable = {
        path
        for path, (before, _) in changes
        if path in draft.files or (before and not is_by_product(path, draft.root))
    }
    needed = reviewable | folders_above(reviewable)
    return [(path, change) for path, change in changes if path in needed]


def open_draft(root: Path, conversation_id: str) -> UndoAccess:
    return UndoAccess(Draft(root, conversation_id or "unnamed"), borrowed=False)


class UndoAccess:
    def __init__(self, draft: Draft, borrowed: bool) -> None:
        """A `borrowed` draft is a session's, and stays open."""
        self._draft = draft
        self._borrowed = borrowed
        self.store = draft.store

    @contextlib.contextmanager
    def opened(self, writing: bool) -> Iterator[None]:
        draft = self._draft
        with draft.lock, contextlib.nullcontext() if self._borrowed else contextlib.closing(draft):
            if writing:
                draft.acquire()
            draft.refresh()
            yield

    def covers(self, path: Path) -> bool:
        draft = self._draft
        return not draft.is_empty and (
            path in draft.files or draft.tree.find(path) != path or os.path.lexists(draft.tree.upper(path))
        )

    def capture(self, path: Path) -> Entry | None:
        file = self._draft.files.get(path)  # a draft that only reads has merged it in memory alone
        return file.entry if file else self._draft.capture(path)

    def put(self, entries: Mapping[Path, Entry | None], rebased: Mapping[Path, Entry | None]) -> None:
        draft = self._draft
        files = {path: self._file(path, entry, rebased) for path, entry in entries.items()}
        held = (
            path for path, file in files.items() if file.changed and file.origin == "unasked" and file.project
        )
        for path in DraftIgnoreRules(draft.tree, draft.folders, {}).among(held):
            files[path] = replace(files[path], ignored=True)
        draft.save(files, rewrite=True)
        if any(
            file.changed and not file.project and is_by_product(path, draft.root)
            for path, file in files.items()
        ):
            draft.rescan()  # which makes build output of them again
        draft.tidy()

    def _file(self, path: Path, entry: Entry | None, rebased: Mapping[Path, Entry | None]) -> DraftFile:
        """What comes back unreviewed counts as an unasked command's, which is held most strictly."""
        file = self._draft.files.get(path)
        rebase = path in rebased
        if file and not rebase:
            # The user's lines that overlapped the change can be merged in once it is gone.
            entry = file.project if entry == file.base else entry
            file = replace(file, entry=entry, origin=file.origin if entry else "unasked")
            return merge.merged(file, file.project, self.store)
        project = rebased.get(path)
        if not rebase or (project and project.size > store.LARGEST_FILE):  # of which the draft keeps no copy
            project = self.store.capture(path)
        origin: Origin = "edit" if rebase and not is_by_product(path, self._draft.root) else "unasked"
        return DraftFile(
            merge.rebased(file, project, self.store) if file else project, project, entry, origin
        )
