"""Takes changes out of a draft, and keeps them so that they can be brought back."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from etabli.core.base import EtabliError, short_path
from etabli.core.checkpoints.states import MergeConflict, replay
from etabli.core.checkpoints.store import Change, Entry, dump, parse, status_of
from etabli.core.disk import replace_file
from etabli.core.workspace.changes import DraftChange
from etabli.core.workspace.draft import Draft
from etabli.core.workspace.manifest import DraftFile
from etabli.core.workspace.tree import folders_above, names_in, remove


def drop(draft: Draft, changes: Sequence[DraftChange], batch: int = 0) -> None:
    with draft.lock:
        draft.acquire()
        draft.refresh()
        files = {
            change.path: draft.files[change.path]
            for change in changes
            if not change.files and change.path in draft.files
        }
        files |= _emptied_folders(draft, files) | _deleted_folders(draft, files)
        output = [file for change in changes for file in change.files]
        dropped = {path: Change(file.entry, file.project) for path, file in files.items()}
        dropped |= {file.path: Change(*reversed(file.entries)) for file in output}
        remember(draft, dropped, batch)
        draft.save(dict.fromkeys(file.path for file in output))
        draft.put({path: file.project for path, file in files.items()}, rebase=True)
        draft.tidy()


def remember(draft: Draft, changes: Mapping[Path, Change], batch: int = 0) -> None:
    """Each change leads from what the draft held to what it holds instead."""
    changes = {path: change for path, change in changes.items() if change.before != change.after}
    if not changes:
        return
    folder = draft.folder / "rejected" / str(batch or next_batch(draft))
    rows = []
    if folder.with_suffix(".json").exists():
        rows = json.loads(folder.with_suffix(".json").read_bytes())
    else:
        remove(folder)
        folder.mkdir(parents=True)
    for number, (path, (held, now)) in enumerate(changes.items(), len(rows)):
        if held and not held.saved:  # too large for the store, or build output
            os.link(draft.tree.upper(path), folder / str(number), follow_symlinks=False)
        origin = file.origin if (file := draft.files.get(path)) else ""
        rows.append(
            [short_path(path, draft.root), dump(held), dump(now), origin, bool(file and file.ignored)]
        )
    replace_file(folder.with_suffix(".json"), json.dumps(rows).encode())


def next_batch(draft: Draft) -> int:
    return _last_number(draft) + 1


def can_bring_back(draft: Draft) -> bool:
    return _last_number(draft) > 0


def bring_back(draft: Draft) -> list[Path]:
    """Return what was last rejected or discarded to the draft, merged with what has changed since."""
    with draft.lock:
        draft.acquire()
        if not (last := _last_number(draft)):
            raise EtabliError("Nothing was rejected or discarded from this draft.")
        draft.refresh()
        folder = draft.folder / "rejected" / str(last)
        rows = json.loads(folder.with_suffix(".json").read_bytes())
        files: dict[Path, DraftFile | None] = {}
        for number, (name, held_text, instead, origin, ignored) in enumerate(rows):
            path, held = draft.root / name, parse(held_text)
            if held and not held.saved:
                draft.tree.open_folder(path.parent)
                (folder / str(number)).replace(draft.tree.upper(path))
            elif not origin:
                draft.tree.write(path, held, draft.store)
            if origin:
                project = draft.store.capture(path)
                base = draft.files[path].base if path in draft.files else project
                entry, base = _restored(draft, path, held, parse(instead), base)
                files[path] = DraftFile(base, project, entry, origin, ignored)
        draft.save(files, rewrite=True)
        draft.rescan()
        folder.with_suffix(".json").unlink()
        remove(folder)
        return [draft.root / name for name, *_ in rows]


def _restored(
    draft: Draft, path: Path, held: Entry | None, instead: Entry | None, base: Entry | None
) -> tuple[Entry | None, Entry | None]:
    """The draft's version and its base. If the same lines have changed since, they show as an overlap."""
    try:
        return replay(draft.store, draft.capture(path), [Change(instead, held)]), base
    except MergeConflict:
        return held, instead


def _emptied_folders(draft: Draft, dropped: Mapping[Path, DraftFile]) -> dict[Path, DraftFile]:
    """New folders that held nothing but what is dropped."""
    gone = {path for path, file in dropped.items() if not file.project}
    emptied = {}
    for folder in sorted({folder for path in gone for folder in path.parents}, reverse=True):
        file = draft.files.get(folder)
        if (
            file
            and not status_of(folder)
            and all(
                folder / name in gone or folder / name not in draft.files
                for name in names_in(draft.tree.upper(folder))
            )
        ):
            gone.add(folder)
            emptied[folder] = file
    return emptied


def _deleted_folders(draft: Draft, dropped: Mapping[Path, DraftFile]) -> dict[Path, DraftFile]:
    """Those that the project's files need again."""
    above = folders_above(path for path, file in dropped.items() if file.project)
    files = ((folder, file) for folder in above if (file := draft.files.get(folder)))
    return {folder: file for folder, file in files if not (file.entry and file.entry.is_folder)}


def _last_number(draft: Draft) -> int:
    names = names_in(draft.folder / "rejected")
    return max((int(name.removesuffix(".json")) for name in names if name.endswith(".json")), default=0)
