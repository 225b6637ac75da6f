"""Works out the writes that land some of a draft's changes. The project is only read."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from etabli.core.base import EtabliError, short_path
from etabli.core.checkpoints.store import Entry, is_direct, status_of
from etabli.core.workspace.changes import DraftChange
from etabli.core.workspace.draft import Draft
from etabli.core.workspace.merge import rebased
from etabli.core.workspace.tree import folders_above, is_folder, names_in


class PartialChange(NamedTuple):
    landed: bytes | None
    kept: bytes | None  # what the draft then holds
    landed_mode: int = 0  # 0 stands for the mode that the draft has now
    kept_mode: int = 0


Contents = Mapping[Path, PartialChange]


class Outdated(EtabliError):
    """The project or the draft is no longer as it was reviewed. Nothing has landed."""


class LandingStep(NamedTuple):
    path: Path
    before: Entry | None  # in the project
    after: Entry | None
    kept: Entry | None  # what the draft holds afterwards
    base: Entry | None  # and what that starts from

    @classmethod
    def whole(cls, path: Path, before: Entry | None, after: Entry | None) -> LandingStep:
        """Nothing is left waiting in the draft."""
        return cls(path, before, after, after, after)


def plan_landing(draft: Draft, changes: Sequence[DraftChange], contents: Contents) -> list[LandingStep]:
    steps: dict[Path, LandingStep] = {}
    for change in changes:
        if change.hold == "denied":
            raise EtabliError(f"A rule denies changes to {short_path(change.path, draft.root)}.")
        for file in change.files:
            steps[file.path] = _output_step(draft, file)
        if not change.files:
            steps[change.path] = _file_step(draft, change, contents.get(change.path))
    _add_folders(draft, steps)
    return sorted(steps.values(), key=lambda step: str(step.path))


def _file_step(draft: Draft, change: DraftChange, part: PartialChange | None) -> LandingStep:
    before, after = change.entries
    file = draft.files.get(change.path)
    if not file or (file.project, file.entry) != (before, after):
        raise _outdated(draft, change.path)
    if part is None:
        return LandingStep.whole(change.path, _backed_up(draft, change.path, before), after)

    def holding(data: bytes | None, mode: int) -> Entry | None:
        if data is None or not (template := after or before):
            return None
        return replace(template, mode=mode or template.mode, blob=draft.store.put(data), size=len(data))

    part = PartialChange(*part)
    landed, kept = holding(part.landed, part.landed_mode), holding(part.kept, part.kept_mode)
    return LandingStep(change.path, before, landed, kept, rebased(file, landed, draft.store))


def _output_step(draft: Draft, file: DraftChange) -> LandingStep:
    before, after = file.entries
    if not project_holds(draft, file.path, before):
        raise _outdated(draft, file.path)
    return LandingStep.whole(file.path, _backed_up(draft, file.path, before), after)


def _outdated(draft: Draft, path: Path) -> Outdated:
    return Outdated(f"{short_path(path, draft.root)} has changed since it was shown. Nothing landed.")


def _backed_up(draft: Draft, path: Path, entry: Entry | None) -> Entry | None:
    """Whatever its size, a file of the project is saved before it is replaced."""
    if not entry or entry.saved:
        return entry
    saved = draft.store.save(path, os.lstat(path), sys.maxsize)
    if not saved.saved:
        raise EtabliError(f"No copy of {short_path(path, draft.root)} could be saved, so nothing landed.")
    return saved


def _add_folders(draft: Draft, steps: dict[Path, LandingStep]) -> None:
    """Those that the files need, and those that the draft deleted and that will now be empty."""
    writes = [step for step in steps.values() if step.before != step.after]
    needed = folders_above(step.path for step in writes if step.after)
    for folder in sorted({*folders_above(step.path for step in writes), *steps}, key=str, reverse=True):
        status = status_of(folder)
        file = draft.files.get(folder)
        step = steps.get(folder)
        is_to_go = not (step.after and step.after.is_folder) if step else bool(file and not file.entry)
        if folder in needed and not is_folder(status):
            if status and not step:
                raise EtabliError(f"{short_path(folder, draft.root)} becomes a folder. Accept that too.")
            steps.setdefault(folder, LandingStep.whole(folder, None, draft.capture(folder)))
        elif status and is_folder(status) and is_to_go:
            _remove_folder(draft, steps, folder, Entry.unsaved(status))


def _remove_folder(draft: Draft, steps: dict[Path, LandingStep], folder: Path, before: Entry) -> None:
    """The draft deletes it, or puts a file in its place. Either needs it empty."""
    replacement = steps[folder].after if folder in steps else None
    paths = (folder / name for name in names_in(folder))
    left = [path for path in paths if path not in steps or steps[path].after is not None]
    if not left:
        steps[folder] = LandingStep.whole(folder, before, replacement)
    elif replacement:
        name = short_path(folder, draft.root)
        raise EtabliError(f"{name} still holds {left[0].name}. Accept its deletion too.")
    elif not any(path in draft.files for path in left):  # it holds files that no landing will delete
        steps[folder] = LandingStep.whole(folder, before, before)


def project_holds(draft: Draft, path: Path, entry: Entry | None) -> bool:
    """Whether the project has exactly `entry` at `path`."""
    status = status_of(path) if is_direct(path) else None
    if not (status and entry):
        return not (status or entry)
    if entry.is_folder:
        return is_folder(status)
    if not entry.saved:
        return Entry.unsaved(status) == entry
    return status.st_mode == entry.mode and draft.store.save(path, status, sys.maxsize) == entry
