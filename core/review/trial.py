"""A throwaway layer that holds only what is marked accepted, for checks to run on."""

import stat
from collections.abc import Mapping, Sequence
from pathlib import Path

from etabli.core.checkpoints.store import Entry, status_of
from etabli.core.review.file import ReviewedFile
from etabli.core.review.source import PathOutcome
from etabli.core.review.sources import DraftSource
from etabli.core.shell.sandbox.layer import Layer
from etabli.core.workspace.draft import Draft
from etabli.core.workspace.tree import UpperTree


def accepted_layers(
    draft: Draft, files: Sequence[ReviewedFile], marks: Mapping[str, bool], folder: Path
) -> list[Layer]:
    """What has landed but is not accepted is hidden too. Blocks."""
    tree = UpperTree(draft.root, folder / "files")
    for top in draft.folders:
        tree.open_folder(top)
    with draft.lock:
        draft.acquire()
        entries: dict[Path, Entry | None] = {}
        for file in files:
            for outcome in file.outcomes({key: marks.get(key, False) for key in file.keys}):
                entries |= _entries(draft, file, outcome)
        for path, entry in sorted(entries.items()):
            if entry is None or entry.saved or entry.is_folder:
                tree.write(path, entry, draft.store)
            else:  # too large for the store, or build output
                tree.open_folder(path.parent)
                draft.tree.upper(path).copy(tree.upper(path), follow_symlinks=False, preserve_metadata=True)
    return [Layer(top, tree.upper(top), folder / f"work{number}") for number, top in enumerate(draft.folders)]


def _entries(draft: Draft, file: ReviewedFile, outcome: PathOutcome) -> dict[Path, Entry | None]:
    change, accepted = outcome.change, outcome.accepted
    if outcome.accepts_all if file.source.landed else outcome.accepts_none:
        return {}  # as the project has it
    if isinstance(file.source, DraftSource) and outcome.accepts_all:
        original = file.source.originals[change]
        return {each.path: each.after.entry if each.after else None for each in original.files or [original]}
    if accepted is None:
        return {change.path: None}
    if change.whole:
        return {}
    status = status_of(change.path)
    old_mode = status.st_mode if status else change.modes[0] or stat.S_IFREG | 0o644
    mode = outcome.modes[0] or change.modes[1] or old_mode
    return {change.path: Entry(mode, draft.store.put(accepted), len(accepted))}
