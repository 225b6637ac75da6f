"""A window on the painted lines of a diff. It works from a position, since wrapping hides heights."""

import itertools
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from etabli.tui.panes.diff.outline import Outline
from etabli.tui.panes.diff.paint import Cells, Painter
from etabli.tui.review.cursor import Spot

LEAD = 3  # lines left above a hunk that is scrolled to
LAST = sys.maxsize  # as a row or a part, it stands for the last there is


class Position(NamedTuple):
    section: int
    row: int = 0
    part: int = 0  # of a wrapped row


Frame = list[tuple[Position, Cells]]


@dataclass(frozen=True)
class DiffViewport:
    sections: Outline  # never empty
    painter: Painter
    height: int

    def walk(self, start: Position, step: int = 1) -> Iterator[tuple[Position, Cells]]:
        """The lines from `start` on, downward or with a `step` of -1 upward."""

        def onward(length: int, first: int | None) -> range:
            if first is None:
                return range(length)[::step]
            return range(min(first, length - 1), length if step > 0 else -1, step)

        for number in onward(len(self.sections), start.section):
            section = self.sections[number]
            for row in onward(len(section), start.row if number == start.section else None):
                parts = section.painted(row, self.painter)
                for part in onward(len(parts), start.part if (number, row) == start[:2] else None):
                    yield Position(number, row, part), parts[part]

    def moved(self, start: Position, lines: int) -> Position:
        *_, (position, _) = itertools.islice(self.walk(start, 1 if lines >= 0 else -1), abs(lines) + 1)
        return position

    def is_last(self, position: Position) -> bool:
        return self.moved(position, 1) == position

    def last_top(self) -> Position:
        return self.moved(Position(len(self.sections) - 1, LAST, LAST), -max(self.height - 1, 1))

    def above(self, spot: Spot) -> Position:
        """A hunk always goes to the top: the eye need not hunt for it, and a key brings in few new lines."""
        file, hunk = spot
        heading = self.sections.first_sections[file]
        # Past the gap between two files. What stands above the first file shows only with its first hunk.
        title = Position(heading, self.sections[heading].title_row if file or hunk else 0)
        lead = min(LEAD, self.height // 6 + 1)
        return max(title, self.moved(Position(heading + hunk + 1), -lead)) if hunk else title

    def frame(self, top: Position) -> Frame:
        """A screenful from `top`, or from higher up if the diff ends too soon."""
        frame = self._screenful(min(top, Position(len(self.sections) - 1, LAST)))
        return frame if len(frame) == self.height else self._screenful(self.last_top())

    def likely_next(self, frame: Frame, current: Spot | None) -> Iterator[tuple[Position, Cells]]:
        """The lines that a key may bring in: those just below, the next file's first page, the next page."""
        below = itertools.islice(self.walk(frame[-1][0]), self.height)
        yield from itertools.islice(below, self.height // 4)
        if current and self.sections.first_sections[current[0] + 1] < len(self.sections):
            yield from itertools.islice(self.walk(self.above((current[0] + 1, 0))), self.height)
        yield from below

    def thumb(self, frame: Frame) -> range:
        """The lines of the screen that the scrollbar's thumb covers."""
        first = frame[0][0]
        last = frame[-1][0]
        above = first > Position(0)
        below = not self.is_last(last)
        if not (above or below):
            return range(0)
        rows = (self.sections.first_row(at.section) + at.row for at in (first, last))
        start, end = (row * self.height // self.sections.height for row in rows)
        end = min(end + 1, self.height - 1) if below else self.height
        start = max(start, 1) if above else start  # the thumb touches an end only when the view does
        return range(min(start, end - 1), end)

    def _screenful(self, top: Position) -> Frame:
        return list(itertools.islice(self.walk(top), self.height))
