"""One file's change as hunks, each of which can be accepted, rejected, split, amended or commented on."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from etabli.core.base import count, size
from etabli.core.changes.change import FileChange
from etabli.core.changes.hunks import Run, apply, carry, diff, raw_lines
from etabli.core.changes.pairing import Pairing
from etabli.core.changes.replace import encode_lines, with_endings
from etabli.core.changes.text import Text, decode, ending_of, split_lines, usual_ending

CONTEXT = 3  # as in git, runs whose context would touch form one hunk
MANY_LINES = 20  # dropping this many, and a third of the file, earns a warning


@dataclass(frozen=True, eq=False)
class Hunk:
    runs: tuple[Run, ...]
    accepted: bool | None = None  # None: undecided
    amended: bool = False
    comment: str = ""
    restored: tuple[int, int] = (0, 0)  # lines above and below, where an amendment undid the proposal

    @property
    def start(self) -> int:
        return self.runs[0].start

    @property
    def end(self) -> int:
        return self.runs[-1].end

    @cached_property
    def added(self) -> int:
        return sum(len(run.lines) for run in self.runs)

    @cached_property
    def size(self) -> int:
        """The lines it takes to show, without the context around it."""
        return self.end - self.start + self.added

    @cached_property
    def growth(self) -> int:
        return sum(run.growth for run in self.runs)


class FileDiff:
    def __init__(self, change: FileChange) -> None:
        self.change = change
        before, after = change.before or b"", change.after or b""
        self.old_text, self.new_text = decode(before), decode(after)
        # `opaque` describes a change that has no lines to show; it is one hunk, all or nothing.
        self.opaque = _opaque(change, self.old_text, self.new_text)
        if self.opaque:
            self.bom = b""
            self.old = [before]
            runs = [Run(0, 1, [after])]
        else:
            self.bom = self.old_text.bom if change.after is None else self.new_text.bom
            self.old = raw_lines(before, self.old_text)
            runs = diff(self.old, raw_lines(after, self.new_text))
        # Two guesses at one legacy encoding may differ, though no edit ever changes it.
        if self.old_text.encoding != "utf-8" and (self.new_text.encoding != "utf-8" or after.isascii()):
            self.new_text = replace(self.new_text, encoding=self.old_text.encoding)
        self.hunks = _grouped(runs)  # replaced by each choice, never altered
        self.superseded: list[Hunk] = []  # rejected, and then their lines changed on disk

    @property
    def tally(self) -> tuple[int, int]:
        """Lines added and lines removed, if every hunk is accepted."""
        if self.opaque:
            return 0, 0
        added = sum([hunk.added for hunk in self.hunks])
        return added, added - sum([hunk.growth for hunk in self.hunks])

    @cached_property
    def ending(self) -> str:
        return usual_ending(self.old_text.text or self.new_text.text)

    @property
    def decided(self) -> bool:
        return all(hunk.accepted is not None for hunk in self.hunks)

    @property
    def editable(self) -> bool:
        return not self.opaque and self.change.after is not None

    def runs(self, accepted_only: bool = False) -> list[Run]:
        return [run for hunk in self.hunks if hunk.accepted or not accepted_only for run in hunk.runs]

    def content(self, with_undecided: bool = False) -> bytes | None:
        """The file with its accepted hunks, and the undecided ones too if asked."""
        taken = [hunk for hunk in self.hunks if hunk.accepted or (with_undecided and hunk.accepted is None)]
        if not taken:
            return self.change.before
        if self.change.after is None:
            return None
        return self.bom + b"".join(apply(self.old, (run for hunk in taken for run in hunk.runs)))

    def decide_rest(self, accept: bool) -> None:
        self.hunks = [
            replace(hunk, accepted=accept) if hunk.accepted is None else hunk for hunk in self.hunks
        ]

    def readable(self, lines: Sequence[bytes]) -> list[str]:
        return [line.decode(self.new_text.encoding, "replace") for line in lines]

    @property
    def warning(self) -> str:
        added, removed = self.tally
        dropped = removed - added
        if self.change.after is None or dropped < MANY_LINES or dropped * 3 < len(self.old):
            return ""
        return f"This drops {dropped:,} of the file's {count(len(self.old), 'line')}."

    def pieces(self, hunk: Hunk) -> list[Hunk]:
        """A hunk as its runs; a single run as its lines."""
        if not self.editable:
            return [hunk]
        runs = hunk.runs if len(hunk.runs) > 1 else Pairing(hunk.runs[0], self.old).row_by_row()
        gaps = [later.start - run.end if hunk.amended else 0 for run, later in itertools.pairwise(runs)]
        first, *others = (
            Hunk((run,), amended=hunk.amended, restored=(0, below))
            for run, below in zip(runs, [*gaps, hunk.restored[1]], strict=True)
        )
        return [replace(first, comment=hunk.comment, restored=(hunk.restored[0], first.restored[1])), *others]

    def proposal(self, hunk: Hunk) -> str:
        """The new side of a hunk, for the user to amend."""
        lines = self.readable(apply(self.old, hunk.runs, hunk.start, hunk.end))
        return "\n".join(line.rstrip("\r\n") for line in lines)

    def amended(self, hunk: Hunk, text: str) -> Hunk:
        """The hunk with the user's text, in the form `proposal` gives, as its new side."""
        if text == self.proposal(hunk):
            return hunk
        proposed = apply(self.old, hunk.runs, hunk.start, hunk.end)
        was = "".join(self.readable(proposed))
        unfinished = hunk is self.hunks[-1] and hunk.end == len(self.old) and was and not ending_of(was)
        text = "".join(line.rstrip("\r\n") + "\n" if ending_of(line) else line for line in split_lines(text))
        if text and not unfinished:
            text += "\n"
        text = with_endings(text, was, usual_ending(was) if ending_of(was) else self.ending)
        lines = encode_lines(text, self.new_text, [*self.old[hunk.start : hunk.end], *proposed])
        runs = diff(self.old[hunk.start : hunk.end], lines)
        if not runs:
            return replace(hunk, accepted=False)
        moved = tuple(Run(hunk.start + run.start, hunk.start + run.end, run.lines) for run in runs)
        above, below = hunk.restored
        restored = above + moved[0].start - hunk.start, below + hunk.end - moved[-1].end
        return Hunk(moved, amended=True, comment=hunk.comment, restored=restored)

    def rebase(self, current: bytes | None) -> bool:
        """Move the hunks onto `current`. False if that changed lines which a hunk still means to change."""
        if current is None or self.change.before is None or self.opaque:
            return False
        theirs = FileDiff(FileChange(self.change.path, self.change.before, current))
        if theirs.opaque or not self._fits(theirs.new_text.encoding):
            return False
        moved = iter(carry(self.runs(), theirs.runs()))
        hunks = []
        superseded = []
        for hunk in self.hunks:
            runs = tuple(filter(None, list(itertools.islice(moved, len(hunk.runs)))))
            if len(runs) == len(hunk.runs):
                hunks.append(replace(hunk, runs=runs))
            elif hunk.accepted is False:
                superseded.append(hunk)
            else:
                return False
        self.old_text = decode(current)
        self.old = raw_lines(current, self.old_text)
        self.hunks = hunks
        self.superseded += superseded
        self.change = replace(self.change, before=current, note="Changed on disk meanwhile; that is kept.")
        return True

    def _fits(self, encoding: str) -> bool:
        """Whether the new lines mean the same in a file that may have been converted."""
        return encoding == self.new_text.encoding or all(
            line.isascii() for run in self.runs() for line in run.lines
        )


def _opaque(change: FileChange, old: Text, new: Text) -> str:
    before, after = change.before, change.after
    if before == after:
        return change.note or "unchanged"
    if old.binary or new.binary:
        return "binary, " + " → ".join(size(len(data)) for data in (before, after) if data is not None)
    if before is None or after is None:
        return "" if old.text or new.text else "empty file"
    if (old.bom, old.wide) != (new.bom, new.wide):
        return f"{_encoding_of(old)} → {_encoding_of(new)}"
    return ""


def _encoding_of(text: Text) -> str:
    return f"{text.encoding} with a byte-order mark" if text.bom else text.encoding


def _grouped(runs: list[Run]) -> list[Hunk]:
    groups: list[list[Run]] = []
    for run in runs:
        if groups and run.start - groups[-1][-1].end <= 2 * CONTEXT:
            groups[-1].append(run)
        else:
            groups.append([run])
    return [Hunk(tuple(group)) for group in groups]
