"""The sections of a whole diff, made only when they show, so that their number costs a key nothing."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from etabli.core.changes.filediff import CONTEXT, FileDiff
from etabli.tui.panes.diff.sections import FileHeading, HunkSection, Look, Section, locate

AROUND_A_HUNK = 2 * CONTEXT + 1  # rows: its header and its usual context


class Part(NamedTuple):
    """One file's sections."""

    starts: list[int]  # roughly the row at which each begins, and then that at which the last ends
    section: Callable[[int], Section]

    @classmethod
    def single(cls, section: Section) -> Part:
        return cls([0, len(section)], lambda _: section)


class FileLayout:
    """Where a file's heading and hunks stand. It holds until the next choice in that file."""

    def __init__(self, file: FileDiff, number: int, name: str) -> None:
        self.hunks = file.hunks
        self._file = file
        self._number = number
        self._heading = FileHeading(file, name, first=number == 0)
        growths = [0 if hunk.accepted is False else hunk.growth for hunk in file.hunks]
        self._shifts = [0, *accumulate(growths)]
        sizes = [hunk.size + AROUND_A_HUNK if hunk.accepted is None else 1 for hunk in file.hunks]
        self._starts = [0, *accumulate(sizes, initial=len(self._heading))]

    def part(self, look: Look) -> Part:
        def section(index: int) -> Section:
            if index == 0:
                return self._heading
            place = self._number, index - 1
            return HunkSection(self._heading, self._file, place, self._shifts[index - 1], look)

        return Part(self._starts, section)


class Outline:
    """Sections by number. Its rows are estimates, good enough for a scrollbar."""

    def __init__(self, parts: Sequence[Part] = ()) -> None:
        self._parts = parts
        self.first_sections = [0, *accumulate(len(part.starts) - 1 for part in parts)]
        self._first_rows = [0, *accumulate(part.starts[-1] for part in parts)]
        self.height = self._first_rows[-1]
        self._made: dict[int, Section] = {}

    def __len__(self) -> int:
        return self.first_sections[-1]

    def __getitem__(self, number: int) -> Section:
        if number not in self._made:
            part, index = locate(self.first_sections, number)
            self._made[number] = self._parts[part].section(index)
        return self._made[number]

    def first_row(self, number: int) -> int:
        part, index = locate(self.first_sections, number)
        return self._first_rows[part] + self._parts[part].starts[index]

    def at_row(self, row: int) -> tuple[int, int]:
        """A section's number, and a row in it."""
        part, row = locate(self._first_rows, row)
        index, row = locate(self._parts[part].starts, row)
        return self.first_sections[part] + index, row
