"""A review as a list of items: files, and edits that many files share."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from etabli.core.base import count
from etabli.core.changes.diffs import FileDiff, Hunk

Marks = Mapping[str, bool]
Progress = Literal["accepted", "rejected", "mixed", "begun", "undecided"]


class MarkTarget(NamedTuple):
    """What one key marks: a hunk, or all that a folded item holds."""

    file: FileDiff
    number: int  # of the hunk that is shown, in its file
    shift: int  # how far the hunks above move the new line numbers
    keys: tuple[str, ...]

    @property
    def hunk(self) -> Hunk:
        return self.file.hunks[self.number]

    @property
    def line(self) -> int:
        return self.hunk.start + self.shift + 1


class ReviewItem:
    def __init__(self, id: str, members: list[MarkTarget], repeat: str = "", opened: bool = False) -> None:
        """`repeat` describes the edit that the members share; without it they are the hunks of one file."""
        self.id = id
        self.members = members
        self.repeat = repeat
        self.file = members[0].file
        self.keys = tuple([key for step in members for key in step.keys])
        self.can_fold = bool(repeat or self.file.folded)
        self.folded = self.can_fold and not opened
        self.steps = [members[0]._replace(keys=self.keys)] if self.folded else members

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(step.file.name for step in self.members))

    @property
    def title(self) -> str:
        if not self.repeat:
            return self.file.name + ("/" if self.file.is_output else "")
        return f"{count(len(self.names), 'file')}, same {'edit' if self.members[0].hunk.runs else 'move'}"

    @cached_property
    def tally(self) -> tuple[int, int]:
        """Lines added and lines removed."""
        hunks = [step.hunk for step in self.members]
        return sum([hunk.added for hunk in hunks]), sum([hunk.removed for hunk in hunks])

    def progress(self, marks: Marks) -> Progress:
        found = set(map(marks.get, self.keys))
        if None in found:
            return "begun" if len(found) > 1 else "undecided"
        return "mixed" if len(found) > 1 else "accepted" if True in found else "rejected"


def mark_of(step: MarkTarget, marks: Marks) -> bool | None:
    """None unless all that the step holds has the same mark."""
    found = set(map(marks.get, step.keys))
    return found.pop() if len(found) == 1 else None


def list_items(
    files: Sequence[FileDiff],
    repeats: Sequence[str] = (),
    opened: Collection[str] = (),
    earlier: Sequence[ReviewItem] = (),
) -> list[ReviewItem]:
    """Repeated edits come first, since they explain the other files. What is folded comes last.

    An `earlier` item that holds all of an unchanged file is used again.
    """
    whole = {
        item.id: item for item in earlier if not item.can_fold and len(item.members) == len(item.file.hunks)
    }
    shared: list[list[MarkTarget]] = [[] for _ in repeats]
    own = []
    for file in files:
        id = f"{file.landed}:{file.name}"
        if id in whole and whole[id].file is file:
            own.append(whole[id])
            continue
        steps: list[MarkTarget] = []
        shift = 0
        for number, hunk in enumerate(file.hunks):
            (steps if hunk.repeat < 0 else shared[hunk.repeat]).append(
                MarkTarget(file, number, shift, hunk.keys)
            )
            for run in hunk.runs:
                shift += run.growth
        if steps:
            own.append(ReviewItem(id, steps, opened=id in opened))
    own.sort(key=lambda item: (item.file.is_output, item.can_fold))
    pairs = zip(repeats, shared, strict=True)
    return [*(ReviewItem(text, steps, text, text in opened) for text, steps in pairs if steps), *own]
