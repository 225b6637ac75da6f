"""The sections of a whole diff, made only when they show, so that their number costs a key nothing."""

import copy
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from etabli.core.changes.diffs import CONTEXT
from etabli.tui.panes.diff.headings import ItemHeading
from etabli.tui.panes.diff.hunk import HunkSection
from etabli.tui.panes.diff.sections import DiffOptions, Section, locate
from etabli.tui.review.items import ReviewItem

HEADING = 2  # rows: a gap and the title
AROUND_A_HUNK = 2 * CONTEXT + 1  # rows: its header and its usual context


class FileSections(NamedTuple):
    """One file's sections."""

    starts: list[int]  # roughly the row at which each begins, and then that at which the last ends
    section: Callable[[int], Section]

    @classmethod
    def single(cls, section: Section) -> FileSections:
        return cls([0, len(section)], lambda _: section)


def item_starts(item: ReviewItem) -> list[int]:
    """As if nothing were decided, so that a mark costs no new layout."""
    hunks = [step.hunk for step in item.steps]
    shows_lines = item.repeat or not item.folded
    sizes = [hunk.end - hunk.start + hunk.added + AROUND_A_HUNK if shows_lines else 1 for hunk in hunks]
    return [0, *accumulate(sizes, initial=HEADING)]


def item_section(item: ReviewItem, number: int, look: DiffOptions, index: int) -> Section:
    """The heading of an item, or one of its steps."""
    if index == 0:
        return ItemHeading(item, look, first=number == 0)
    return HunkSection(item, (number, index - 1), look)


class Outline:
    """Sections by number. Its rows are estimates, good enough for a scrollbar."""

    def __init__(self, parts: Sequence[FileSections] = ()) -> None:
        self._parts = parts
        self.first_sections = [0, *accumulate(len(part.starts) - 1 for part in parts)]
        self._first_rows = [0, *accumulate(part.starts[-1] for part in parts)]
        self.height = self._first_rows[-1]
        self._made: dict[int, Section] = {}
        self._earlier: dict[int, Section] = {}

    def renewed(self) -> Outline:
        """The same parts, whose sections are made anew unless they would look the same."""
        twin = copy.copy(self)
        twin._made, twin._earlier = {}, self._made or self._earlier
        return twin

    def __len__(self) -> int:
        return self.first_sections[-1]

    def __getitem__(self, number: int) -> Section:
        if number not in self._made:
            part, index = locate(self.first_sections, number)
            section, earlier = self._parts[part].section(index), self._earlier.get(number)
            is_same = earlier is not None and section.inputs is not None and section.inputs == earlier.inputs
            self._made[number] = self._earlier[number] if is_same else section
        return self._made[number]

    def first_row(self, number: int) -> int:
        part, index = locate(self.first_sections, number)
        return self._first_rows[part] + self._parts[part].starts[index]

    def at_row(self, row: int) -> tuple[int, int]:
        """A section's number, and a row in it."""
        part, row = locate(self._first_rows, row)
        index, row = locate(self._parts[part].starts, row)
        return self.first_sections[part] + index, row
