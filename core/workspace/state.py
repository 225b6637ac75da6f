"""Keeps a draft's manifest and its upper tree in step, so that a kill at any point loses nothing."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from etabli.core import repository
from etabli.core.base import short_path
from etabli.core.checkpoints.store import Entry, Store, status_of
from etabli.core.shell.sandbox.mount import Mount
from etabli.core.workspace.manifest import DraftFile, Manifest
from etabli.core.workspace.merge import merged
from etabli.core.workspace.tree import UpperTree, folders_above, is_folder, names_in


class DraftState:
    def __init__(self, root: Path, folder: Path) -> None:
        self.root = root
        self.folder = folder
        self.store = Store(folder)
        self.tree = UpperTree(root, folder / "files")
        self.manifest = Manifest(root, folder / "draft.jsonl")
        self.new_overlaps: set[Path] = set()  # not yet reported to the model
        self._mount: Mount | None = None
        self.manifest.load()

    @property
    def is_mounted(self) -> bool:
        return self._mount is not None and self._mount.live

    def refresh_mount(self) -> None:
        if self._mount:
            self._mount.refresh()

    @property
    def files(self) -> dict[Path, DraftFile]:
        return self.manifest.files

    @property
    def outputs(self) -> list[Path]:
        return [self.root / name for name in self.manifest.facts.get("outputs", ())]

    def names(self, paths: Iterable[Path]) -> list[str]:
        """As the manifest stores them."""
        return sorted(short_path(path, self.root) for path in paths)

    def capture(self, path: Path) -> Entry | None:
        """What the conversation sees at `path` itself, saved in `store`."""
        source = self.tree.find(path)
        if source == path and is_folder(status_of(upper := self.tree.upper(path))):
            source = upper
        return self.store.capture(source) if source else None

    def save(self, updates: Mapping[Path, DraftFile | None], rewrite: bool = False) -> None:
        """Track these, and bring the upper tree in line. None lets the project's version be seen."""
        if not updates:
            return
        # An unchanged copy stays if a command may have it open, or a build needs its newer time.
        mounted = self.is_mounted
        keeps_copies = mounted or (rewrite and bool(self.outputs))
        files = {
            path: file if file and (file.changed or (keeps_copies and file.entry)) else None
            for path, file in updates.items()
        }
        due = {
            path: replace(file, written=False)
            for path, file in files.items()
            if file and (rewrite or path not in self.files or file.entry != self.files[path].entry)
        }
        cleared = [path for path, file in files.items() if not file]
        if self.manifest.read_only:
            self.manifest.update(files)
            return
        # Logged as not yet written first, so that `Draft.acquire` can finish the writes after a kill.
        tracked = {path: file for path, file in files.items() if file}
        self.manifest.update(tracked | due, branch=self.branch())
        for path in sorted(cleared, key=str, reverse=True):
            self.tree.clear(path)
        for path in sorted(due, key=str):
            file = due[path]
            if not file.entry or file.entry.saved:
                with (
                    self._mount.through(path) if mounted and self._mount else contextlib.nullcontext() as live
                ):
                    self.tree.write(path, file.entry, self.store, live)
        done = {path: replace(file, written=True, draft_stamp="") for path, file in due.items()}
        self.manifest.update(dict.fromkeys(cleared) | done)
        if shown := dict(self._reopened([*cleared, *due])):
            self.manifest.update(shown)
        if due or cleared:
            self.refresh_mount()

    def merge_user_save(
        self, path: Path, file: DraftFile, may_include: bool = False
    ) -> dict[Path, DraftFile | None]:
        """The updates to `save`. `may_include` is for a file that a command has just begun to change."""
        project = file.project if may_include else self.store.capture(path)
        saved = project != file.project or (may_include and file.overlaps)
        if saved and (file.entry == file.base or (file.ignored and file.origin != "edit")):
            return {path: None}
        after = merged(file, project, self.store, may_include) if saved else file
        if saved and after.overlaps and after.changed:
            self.new_overlaps.add(path)
        updates: dict[Path, DraftFile | None] = {path: after}
        deletes_folder = project and project.is_folder and not file.entry
        if deletes_folder and not may_include:  # what the user has added to it stays
            added = (path / name for name in names_in(path) if name != ".git")
            outputs = self.outputs
            updates |= {each: None for each in added if each not in self.files and each not in outputs}
        return updates

    def _reopened(self, paths: Iterable[Path]) -> Iterator[tuple[Path, DraftFile | None]]:
        """Deleted folders that hold something again."""
        for folder in folders_above(paths):
            file = self.files.get(folder)
            if (
                file
                and not (file.entry and file.entry.is_folder)
                and (entry := self.capture(folder)) != file.entry
            ):
                yield folder, replace(file, entry=entry) if entry != file.project else None

    def branch(self) -> str:
        """The project's branch when the waiting changes began."""
        if "branch" in self.manifest.facts and any(file.changed for file in self.files.values()):
            return self.manifest.facts["branch"]
        return repository.current_branch(self.root)
