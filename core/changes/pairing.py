"""Which new line stands for which old one, within a run."""

import bisect
import itertools
from collections.abc import Sequence

lazy from rapidfuzz import fuzz, process

from etabli.core.changes.hunks import Run, ends_line

MATCHED_LINES = 40  # in a longer run, lines are paired in order
COMPARED_BYTES = 200  # of each line
ALIKE = 60  # percent


class Pairing:
    """A run in two columns. `old_rows` and `new_rows` give the row of each of its lines."""

    def __init__(self, run: Run, old: Sequence[bytes]) -> None:
        self._run = run
        self._old = old
        removed, added = run.end - run.start, len(run.lines)
        self.height = max(removed, added)
        self.old_rows: Sequence[int] = range(removed)
        self.new_rows: Sequence[int] = range(added)
        if 0 < removed < added <= MATCHED_LINES:
            self.old_rows = _rows(old[run.start : run.end], run.lines)
        elif 0 < added < removed <= MATCHED_LINES:
            self.new_rows = _rows(run.lines, old[run.start : run.end])

    def at(self, row: int) -> tuple[int | None, int | None]:
        """The old and the new line in a row, counted from the start of the run."""
        old, new = (rows.index(row) if row in rows else None for rows in (self.old_rows, self.new_rows))
        return old, new

    def row_by_row(self) -> list[Run]:
        run = self._run
        pieces = self.height
        replaces = self.old_rows and self.new_rows
        if replaces and not (ends_line(self._old[run.end - 1]) and ends_line(run.lines[-1])):
            # Nothing may come to stand after a line that has no ending, so the last lines stay together.
            pieces = min(self.old_rows[-1], self.new_rows[-1]) + 1
        cuts = [
            (run.start + bisect.bisect_left(self.old_rows, row), bisect.bisect_left(self.new_rows, row))
            for row in (*range(pieces), self.height)
        ]
        return [
            Run(start, end, run.lines[first:last]) for (start, first), (end, last) in itertools.pairwise(cuts)
        ]


def _rows(fewer: Sequence[bytes], more: Sequence[bytes]) -> list[int]:
    """For each of the fewer lines, in order, the most alike of the others; failing that, the next."""
    others = [line[:COMPARED_BYTES].strip() for line in more]
    rows: list[int] = []
    for index, line in enumerate(fewer):
        first = rows[-1] + 1 if rows else 0
        free = others[first : len(more) - len(fewer) + index + 1]
        best = process.extractOne(line[:COMPARED_BYTES].strip(), free, scorer=fuzz.ratio, score_cutoff=ALIKE)
        rows.append(first + best[2] if best else first)
    return rows
