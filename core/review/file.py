"""One file in a review: its hunks, their keys, and the bytes that any set of marks gives."""

import hashlib
import itertools
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from etabli.core.base import EtabliError
from etabli.core.changes.change import FileChange
from etabli.core.changes.compare import Comparison, are_near
from etabli.core.changes.diffs import FileDiff, Hunk
from etabli.core.changes.hunks import Run
from etabli.core.changes.pairing import Pairing
from etabli.core.review.repeats import Signature, edit_signature, folded_as, move_signature
from etabli.core.review.source import Conflict, PathOutcome, ReviewChange, Source, mode_change, replayed

LISTED_FILES = 200  # of a folder of ignored output

Marks = Mapping[str, bool]
Amendment = tuple[bytes, bytes]  # the file as it was proposed, and as the user amended it


class ReviewedFile:
    def __init__(
        self,
        source: Source,
        change: ReviewChange,
        name: str,
        renamed: tuple[ReviewChange, str] | None,
        amendment: Amendment | None,
    ) -> None:
        """`renamed` is the deletion of the file that this one was, with its name."""
        self.source, self.change, self.name, self.renamed = source, change, name, renamed
        self.amendment = amendment
        self.id = self.id_of(source, name)
        self.amendment_conflicts = False
        self._before = renamed[0].before if renamed else change.before
        # Earlier marks must not cover a new hold. Lines that overlap have new keys anyway.
        hold = "" if change.hold == "overlap" and change.overlaps else change.hold
        self._seed = os.fsencode(f"{self.id}\0{hold}")
        self._modes = (renamed[0] if renamed else change).modes[0], change.modes[1]
        self._mode_change = "" if change.whole else mode_change(self._modes)
        self._mode_key = self._key(self._mode_change.encode()) if self._mode_change else ""
        self.after = change.after
        if amendment:
            try:
                self.after = replayed(*amendment, change.after)
            except Conflict:
                self.amendment_conflicts = True
        self.comparison = self._compare(self.after)
        self._proposed_runs = set(self._compare(change.after).runs) if self.after != change.after else None
        self._whole = change.whole or (
            "" if renamed and self._before == self.after else self.comparison.opaque
        )
        self._whole_key = self._key(b"whole", self._before or b"", self.after or b"") if self._whole else ""
        self._move_key = self._key(b"moved", os.fsencode(renamed[1])) if renamed else ""
        self._folded = "ignored output" if change.contains else folded_as(name, self._before)
        self.runs: dict[str, Run] = {}  # by key, in order
        self._unsplit = self._keyed(self.comparison.runs)
        # Only then can a mark join or part its hunks.
        self.has_neighbours = any(
            self._folded or are_near(*pair) for pair in itertools.pairwise(self.comparison.runs)
        )
        self.hunks: list[Hunk] = []
        self.keys: list[str] = []
        self.signatures: list[Signature | None] = []
        self._arranged: list[list[str]] | None = None
        self._shown: tuple[list[int], FileDiff] | None = None

    @staticmethod
    def id_of(source: Source, name: str) -> str:
        return f"{'landed' if source.landed else 'draft'}:{name}"

    def _compare(self, after: bytes | None) -> Comparison:
        if self.change.whole:
            return Comparison(FileChange(self.change.path, b"", b"", self.change.whole))
        return Comparison(FileChange(self.change.path, self._before, after, self.change.note))

    def _key(self, *parts: bytes) -> str:
        digest = hashlib.blake2b(self._seed, digest_size=10)
        for part in parts:
            digest.update(b"\0%d\0" % len(part) + part)
        return digest.hexdigest()

    def _keyed(self, runs: Sequence[Run]) -> dict[str, Run]:
        """A key is made of a run's lines and those around its start, numbered if the file has them twice.

        So a key holds when the rest of the file changes, and never passes to another run.
        """
        padded = (b"", *self.comparison.old, b"", b"")
        starts = {padded[run.start : run.start + 3]: dict[int, int]() for run in runs}
        middles = {around[1] for around in starts}
        for start, line in enumerate(padded[1:-1]):
            if line in middles and (like := starts.get(padded[start : start + 3])) is not None:
                like[start] = len(like)
        keyed: dict[str, Run] = {}
        for run in runs:
            around = padded[run.start : run.start + 3]
            like = starts[around]
            place = b"%d of %d" % (like[run.start], len(like))
            removed = b"".join(padded[run.start + 1 : run.end + 1])
            key = self._key(removed, b"".join(run.lines), b"".join(around), place)
            keyed[key] = run
        return keyed

    def arrange(self, marks: Marks, splits: Mapping[str, str]) -> bool:
        """Group the runs into hunks, and say whether those have changed.

        Runs with different marks stay apart, so that a revision shows by itself.
        """
        self.runs = {}
        groups: list[list[str]] = []
        joinable = False
        for key, run in self._unsplit.items():
            if splits.get(key) == "lines":
                pieces = Pairing(run, self.comparison.old).row_by_row()
                numbered = {f"{key}.{number}": piece for number, piece in enumerate(pieces)}
                self.runs |= numbered
                groups += ([each] for each in numbered)
            else:
                last = groups[-1][-1] if joinable else ""
                near = last and (self._folded or are_near(self.runs[last], run))
                if near and key not in splits and marks.get(last) == marks.get(key):
                    groups[-1].append(key)
                else:
                    groups.append([key])
                self.runs[key] = run
            joinable = key not in splits
        if groups == self._arranged:
            return False
        self._arranged = groups
        self._shown = None
        self._make_hunks(groups)
        self.keys = [key for hunk in self.hunks for key in hunk.keys]
        return True

    def _make_hunks(self, groups: list[list[str]]) -> None:
        self.hunks, self.signatures = [], []
        if self.renamed:
            self.hunks.append(Hunk((), (self._move_key,), f"renamed from {self.renamed[1]}"))
            self.signatures.append(move_signature(self.renamed[1], self.name))
        if self._mode_key:
            self.hunks.append(Hunk((), (self._mode_key,), self._mode_change))
            self.signatures.append(None)
        if self._whole:
            self.hunks.append(
                Hunk((), (self._whole_key,), self._whole, overlap=self.change.hold == "overlap")
            )
            self.signatures.append(None)
        alone = self.change.hold or self._folded or self.change.note or None in (self._before, self.after)
        for keys in groups:
            runs = tuple([self.runs[key] for key in keys])
            amended = self._proposed_runs is not None and any(
                self._unsplit[key.partition(".")[0]] not in self._proposed_runs for key in keys
            )
            overlap = any(
                first <= runs[-1].end and runs[0].start <= last for first, last in self.change.overlaps
            )
            self.hunks.append(Hunk(runs, tuple(keys), amended=amended, overlap=overlap))
            self.signatures.append(None if alone or amended else edit_signature(self.comparison.old, runs))

    def shown(self, repeats: Mapping[Signature, int]) -> FileDiff:
        numbers = [
            repeats.get(signature, -1) if repeats and signature else -1 for signature in self.signatures
        ]
        if self._shown is None or self._shown[0] != numbers:
            hunks = [
                hunk if number < 0 else Hunk(hunk.runs, hunk.keys, hunk.about, repeat=number)
                for hunk, number in zip(self.hunks, numbers, strict=True)
            ]
            file = self.comparison.file_diff(self.name, hunks)
            status = "new" if self._before is None else "deleted" if self.after is None else "changed"
            file = replace(
                file,
                status="renamed" if self.renamed else status,  # type: ignore[arg-type]
                note="" if self.renamed or self.change.note == self._whole else self.change.note,
                amended=self.after != self.change.after,
                folded=self._folded,
                hold=self.change.hold,
                landed=self.source.landed,
                contains=self.change.contains[:LISTED_FILES],
            )
            self._shown = numbers, file
        return self._shown[1]

    @property
    def names(self) -> list[str]:
        """A renamed file has two."""
        return [self.name, self.renamed[1]] if self.renamed else [self.name]

    def split(self, hunk: Hunk) -> dict[str, str]:
        """What to add to the splits: a hunk falls into its runs, and a single run into its lines."""
        if len(hunk.runs) > 1:
            return dict.fromkeys(hunk.keys, "run")
        is_whole_run = hunk.keys[0] in self._unsplit and self.comparison.editable
        if not (is_whole_run and len(Pairing(hunk.runs[0], self.comparison.old).row_by_row()) > 1):
            raise EtabliError("This hunk cannot be split further.")
        return {hunk.keys[0]: "lines"}

    def amended(self, hunk: Hunk, text: str) -> bytes | None:
        """The whole file with this text as a hunk's new side. None if that is just the old lines."""
        run = self.comparison.rewritten(hunk.runs, hunk.start, hunk.end, text)
        if list(run.lines) == list(self.comparison.old[run.start : run.end]):
            return None
        runs = [each for key, each in self.runs.items() if key not in hunk.keys[1:]]
        return self.comparison.content([run if each is hunk.runs[0] else each for each in runs])

    def line_of(self, key: str, without: Collection[str] = ()) -> int:
        """Where a run begins in the new file, from 1, if the runs with those keys are left out."""
        if key not in self.runs:
            return 1
        earlier = itertools.takewhile(lambda each: each != key, self.runs)
        return (
            self.runs[key].start + 1 + sum(self.runs[each].growth for each in earlier if each not in without)
        )

    def outcomes(self, marks: Marks) -> list[PathOutcome]:
        """One for each path. None at all if neither a mark nor an amendment changes anything."""
        keys = self.keys
        accepted = {key for key in keys if marks.get(key) and self.change.hold != "denied"}
        remaining = {key for key in keys if marks.get(key) is not False}
        unchanged = self.after == self.change.after
        if not accepted and len(remaining) == len(keys) and unchanged:
            return []
        contents = [self._content(accepted), self._content(remaining)]
        modes = self._mode(accepted), self._mode(remaining)
        if not self.renamed:
            return [PathOutcome(self.change, contents[0], contents[1], modes)]
        at: defaultdict[int, list[bytes | None]] = defaultdict(lambda: [None, None])
        for index, taken in enumerate((accepted, remaining)):
            at[self._move_key in taken][index] = contents[index]
        changes = enumerate((self.renamed[0], self.change))
        return [PathOutcome(change, at[moved][0], at[moved][1], modes) for moved, change in changes]

    def _mode(self, keys: Collection[str]) -> int:
        return self._modes[self._mode_key in keys] if self._mode_key else 0

    def _content(self, keys: Iterable[str]) -> bytes | None:
        taken = set(keys)
        if self._whole:
            return self.after if self._whole_key in taken else self._before
        return self.comparison.content([run for key, run in self.runs.items() if key in taken])
