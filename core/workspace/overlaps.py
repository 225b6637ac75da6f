"""Where two drafts change the same lines, so that the second to land could not be merged."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from etabli.core.changes.hunks import Run, carry, diff, raw_lines
from etabli.core.changes.text import MAX_FILE_BYTES, decode
from etabli.core.workspace.changes import DraftChange
from etabli.core.workspace.draft import Draft


@dataclass(frozen=True)
class Overlap:
    path: Path
    runs: tuple[Run, ...] = ()  # the other draft's, in the project's lines; none means the whole file

    @property
    def lines(self) -> str:
        spans = [f"{run.start + 1}" + (f"–{run.end}" if run.end > run.start + 1 else "") for run in self.runs]
        return ", ".join(spans[:4]) + (", …" if spans[4:] else "")


def overlaps_between(ours: Draft, theirs: Draft) -> Iterator[Overlap]:
    """Blocking, but nearly free for drafts that share no path."""
    if not (shared := set(ours.files).intersection(list(theirs.files))):
        return
    others = {change.path: change for change in theirs.changes(with_output=False) if change.path in shared}
    for change in ours.changes(with_output=False):
        other = others.get(change.path)
        if other and other.entries.after != change.entries.after and (found := _overlap(change, other)):
            yield found


def _overlap(ours: DraftChange, theirs: DraftChange) -> Overlap | None:
    versions = []
    for state in (ours.before, ours.after, theirs.after):
        if not state or state.size > MAX_FILE_BYTES or (text := decode(data := state.read())).binary:
            return Overlap(ours.path)
        versions.append(raw_lines(data, text))
    base, our_lines, their_lines = versions
    our_runs, their_runs = diff(base, our_lines), diff(base, their_lines)
    same = {run[:2]: run for run in our_runs}
    moved = zip(their_runs, carry(their_runs, our_runs), strict=True)
    runs = tuple(run for run, to in moved if not to and same.get(run[:2]) != run)
    return Overlap(ours.path, runs) if runs else None
