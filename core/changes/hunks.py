"""The one diff: which runs of lines differ between two versions, and how two sets of runs combine."""

import itertools
import operator
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
lazy import subprocess
lazy import tempfile

lazy from rapidfuzz.distance import Indel
lazy from unidiff.patch import PatchSet

from etabli.core.changes.text import Text, decode, split_lines

IN_PROCESS_CELLS = 1_000_000  # past 1,000 lines against 1,000, git is quicker and reads better
GIT_SECONDS = 5
LONGEST_SLIDE = 8  # lines

Span = tuple[int, int, int, int]  # start and end in the old lines, then in the new


class Run(NamedTuple):
    """`lines` take the place of the old lines from `start` up to `end`, counted from 0."""

    start: int
    end: int
    lines: Sequence[bytes]

    @property
    def growth(self) -> int:
        return len(self.lines) - (self.end - self.start)


def raw_lines(data: bytes, text: Text) -> list[bytes]:
    """A file's lines as they are stored, without its byte-order mark."""
    if text.wide:
        lines = [text.encode(line) for line in split_lines(text.text)]
        if text.bom + b"".join(lines) == data:
            return lines
    return data[len(text.bom) :].splitlines(keepends=True)


def ends_line(line: bytes) -> bool:
    return line.rstrip(b"\0").endswith((b"\n", b"\r"))


def diff(old: Sequence[bytes], new: Sequence[bytes]) -> list[Run]:
    head = shared_start(old, new)
    tail = min(shared_start(reversed(old), reversed(new)), min(len(old), len(new)) - head)
    spans = _compare(old[head : len(old) - tail], new[head : len(new) - tail])
    runs: list[Run] = []
    for start, end, first, last in spans:
        run = Run(head + start, head + end, new[head + first : head + last])
        runs.append(_slide(run, old, floor=runs[-1].end + 1 if runs else 0))
    return runs


def apply(old: Sequence[bytes], runs: Iterable[Run], start: int = 0, end: int | None = None) -> list[bytes]:
    """The old lines from `start` to `end`, with these runs in them."""
    lines: list[bytes] = []
    for run in runs:
        lines += old[start : run.start]
        lines += run.lines
        start = run.end
    lines += old[start:end]
    return lines


def tally(runs: Sequence[Run]) -> tuple[int, int]:
    """Lines added and lines removed."""
    return sum(len(run.lines) for run in runs), sum(run.end - run.start for run in runs)


def carry(runs: Iterable[Run], others: Sequence[Run]) -> list[Run | None]:
    """Each run, moved to where it belongs once `others` are applied; None where it collides with one."""
    moved: list[Run | None] = []
    passed = shift = 0
    for run in runs:
        while passed < len(others) and _precedes(others[passed], run):
            shift += others[passed].growth
            passed += 1
        clear = passed == len(others) or _precedes(run, others[passed])
        moved.append(Run(run.start + shift, run.end + shift, run.lines) if clear else None)
    return moved


def comparable_lines(*contents: bytes) -> tuple[bytes, list[list[bytes]]] | None:
    """The byte-order mark, and the lines of each. None unless all are text with one mark and width."""
    texts = [decode(data) for data in contents]
    if len({(text.bom, text.wide) for text in texts}) > 1 or any(text.binary for text in texts):
        return None
    return texts[0].bom, list(map(raw_lines, contents, texts, strict=True))


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Both sets of changes to `base`, or None if they touch the same lines or are not lines of one kind."""
    if not (compared := comparable_lines(base, ours, theirs)):
        return None
    bom, (old, our_lines, their_lines) = compared
    their_runs = diff(old, their_lines)
    shared = {(run.start, run.end): run for run in their_runs}
    moved = carry((run for run in diff(old, our_lines) if shared.get(run[:2]) != run), their_runs)
    if None in moved:
        return None
    return bom + b"".join(apply(their_lines, filter(None, moved)))


def shared_start(one: Iterable[object], other: Iterable[object]) -> int:
    """How many items two sequences have in common before they first differ."""
    return sum(itertools.takewhile(bool, map(operator.eq, one, other, strict=False)))


def _precedes(first: Run, second: Run) -> bool:
    if first.end != second.start:
        return first.end < second.start
    same_place = first.start == second.end  # two insertions, whose order nobody chose
    return not same_place and (not first.lines or ends_line(first.lines[-1]))


def _slide(run: Run, old: Sequence[bytes], floor: int) -> Run:
    """A pure insertion or deletion often fits at several places. Prefer one where it ends a paragraph."""
    if run.lines and run.end > run.start:
        return run
    block = list(run.lines or old[run.start : run.end])
    for steps in range(min(run.start - floor, LONGEST_SLIDE) + 1):
        if not block[-1].strip():
            return Run(run.start - steps, run.end - steps, block if run.lines else [])
        if old[run.start - steps - 1 : run.start - steps] != block[-1:]:
            break
        block.insert(0, block.pop())
    return run


def _compare(old: Sequence[bytes], new: Sequence[bytes]) -> list[Span]:
    if not old or set(old).isdisjoint(new):
        return [(0, len(old), 0, len(new))] if old or new else []
    # Numbers stand for the lines, so that neither differ meets an encoding, a CR or a missing last newline.
    numbers = {line: number for number, line in enumerate({*old, *new})}
    one, other = [numbers[line] for line in old], [numbers[line] for line in new]
    return differences(one, other) if len(old) * len(new) <= IN_PROCESS_CELLS else _ask_git(one, other)


def differences(old: Sequence[int] | Sequence[str], new: Sequence[int] | Sequence[str]) -> list[Span]:
    """Where two short sequences differ."""
    spans: list[Span] = []
    start = first = 0
    for same in Indel.editops(old, new).as_matching_blocks():
        if (same.a, same.b) != (start, first):
            spans.append((start, same.a, first, same.b))
        start = same.a + same.size
        first = same.b + same.size
    return spans


def _ask_git(old: list[int], new: list[int]) -> list[Span]:
    """Patience, since the histogram algorithm takes quadratic time over evenly spread changes."""
    command = ["git", "diff", "--no-index", "--patience", "--unified=0", "old", "new"]
    unconfigured = {
        "PATH": os.environ.get("PATH", os.defpath),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_DIR": os.devnull,
    }
    try:
        with tempfile.TemporaryDirectory(prefix="etabli-diff-") as folder:
            for name, numbers in (("old", old), ("new", new)):
                Path(folder, name).write_text("\n".join(map(str, numbers)) + "\n")
            done = subprocess.run(
                command, cwd=folder, env=unconfigured, capture_output=True, text=True, timeout=GIT_SECONDS
            )
        patch = PatchSet(done.stdout, metadata_only=True)[0]
    except OSError, subprocess.TimeoutExpired, IndexError:
        return [(0, len(old), 0, len(new))]  # coarse, but still exact
    return [
        (*_range(hunk.source_start, hunk.source_length), *_range(hunk.target_start, hunk.target_length))
        for hunk in patch
    ]


def _range(start: int, length: int) -> tuple[int, int]:
    """A patch counts lines from 1, and names an empty range by the line before it."""
    return (start - 1, start - 1 + length) if length else (start, start)
