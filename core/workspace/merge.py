"""Brings what the user saved into the draft's version of a file.

The user's lines go into the base and the draft alike, except where both changed the same lines. So what is
left between the base and the project is exactly the overlap.
"""

import stat
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from etabli.core.changes.hunks import Run, apply, carry, comparable_lines, diff
from etabli.core.changes.text import MAX_FILE_BYTES
from etabli.core.checkpoints.store import Entry, Store
from etabli.core.workspace.manifest import DraftFile


class Texts(NamedTuple):
    bom: bytes
    base: list[bytes]
    draft: list[bytes]
    project: list[bytes]


def merged(file: DraftFile, project: Entry | None, store: Store, may_include: bool = False) -> DraftFile:
    """With `may_include`, a command may have read the user's save before it wrote the draft's version."""
    file = replace(file, project=project)
    base, draft = file.base, file.entry
    if not file.overlaps or not (base and draft and project and base.kind == draft.kind == project.kind):
        return file
    if draft.mode in (base.mode, project.mode):
        base, draft = replace(base, mode=project.mode), replace(draft, mode=project.mode)
    elif project.mode != base.mode:
        return file
    if draft.blob in (base.blob, project.blob) and project.saved:
        base, draft = replace(project, mode=base.mode), replace(project, mode=draft.mode)
    elif project.blob != base.blob and (texts := _texts(file, store)):
        ours, theirs = diff(texts.base, texts.draft), diff(texts.base, texts.project)
        same = {run[:2]: run for run in ours}
        moved = carry(theirs, ours)
        present = [same.get(run[:2]) == run or (may_include and _is_within(run, ours)) for run in theirs]
        taken = [run for run, to, known in zip(theirs, moved, present, strict=True) if to or known]
        added = [to for to, known in zip(moved, present, strict=True) if to and not known]
        base = _holding(base, texts.bom, apply(texts.base, taken), store)
        draft = _holding(draft, texts.bom, apply(texts.draft, added), store)
    return replace(file, base=base, entry=draft)


def overlapping_runs(file: DraftFile, store: Store) -> list[tuple[Run, Sequence[bytes]]]:
    """Each overlap as a run of the project's lines, with those lines. Empty if the whole file overlaps."""
    texts = _texts(file, store) if file.overlaps else None
    runs = diff(texts.project, texts.base) if texts else []
    return [(run, texts.project[run.start : run.end]) for run in runs if texts]


def resolved(file: DraftFile, edited: Entry, store: Store, rewritten: bool) -> Entry | None:
    """The base after an edit by the model, which settles the overlaps that it touches."""
    before, after = _texts(file, store), _texts(replace(file, entry=edited), store)
    if rewritten or not (before and after and file.base):
        return file.project if rewritten else file.base
    earlier, now = diff(before.base, before.draft), diff(after.base, after.draft)
    touched = [run for run in now if run not in earlier] + [run for run in earlier if run not in now]
    theirs = diff(before.base, before.project)
    settled = [run for run in theirs if any(run.start <= to.end and to.start <= run.end for to in touched)]
    return _holding(file.base, before.bom, apply(before.base, settled), store)


def rebased(file: DraftFile, landed: Entry | None, store: Store) -> Entry | None:
    """The base once part of the change has landed: that part, with the overlaps that are still open."""
    if not file.overlaps or landed == file.entry:
        return landed
    if landed == file.project:
        return file.base
    # The overlaps, seen as a change from the project back to the base, are carried over what landed.
    return merged(replace(file, base=file.project, entry=landed), file.base, store).entry


def _is_within(run: Run, others: Sequence[Run]) -> bool:
    size = len(run.lines)
    around = (other.lines for other in others if other.start <= run.start and run.end <= other.end)
    return size > 0 and any(
        lines[start : start + size] == run.lines for lines in around for start in range(len(lines))
    )


def _holding(entry: Entry, bom: bytes, lines: list[bytes], store: Store) -> Entry:
    data = bom + b"".join(lines)
    return replace(entry, blob=store.put(data), size=len(data))


def _texts(file: DraftFile, store: Store) -> Texts | None:
    """None unless all three versions are lines of one kind."""
    versions = []
    for entry in (file.base, file.entry, file.project):
        if not (entry and entry.kind == stat.S_IFREG and entry.saved and entry.size <= MAX_FILE_BYTES):
            return None
        versions.append(store.get(entry.blob))
    if not (compared := comparable_lines(*versions)):
        return None
    bom, lines = compared
    return Texts(bom, *lines)
