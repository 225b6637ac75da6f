"""Which rows of the transcript are in view.

The view is tied to a place in the text, not to a row number. So no height is ever needed but those of the
blocks in view, and neither new text nor a new width can move what the user is reading.
"""

import sys
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from etabli.tui.markdown.blocks import Block
from etabli.tui.markdown.lines import Row
from etabli.tui.markdown.palette import Palette
from etabli.tui.panes.conversation.entries import TranscriptEntry

LAST = sys.maxsize


class TextPosition(NamedTuple):
    entry: int
    block: int = 0
    line: int = 0
    offset: int = 0


class Placed(NamedTuple):
    place: TextPosition
    row: Row


START, END = TextPosition(0), TextPosition(LAST)


class Viewport:
    def __init__(self, entries: Sequence[TranscriptEntry], palette: Callable[[], Palette]) -> None:
        self.entries = entries
        self._palette = palette
        self.top: TextPosition | None = None  # None follows the end
        self.width, self.height = 80, 0  # a search may come before the first frame
        self._rows: dict[Block, list[tuple[int, Row]]] = {}
        self._earlier_rows = self._rows
        self._starts = [0]  # the summed weights of the entries before each

    def fit(self, width: int, height: int) -> None:
        """Begin a frame. Only the layouts that the last frame used are kept."""
        self._earlier_rows, self._rows = self._rows, {}
        self.width, self.height = width, height

    def forget_rows(self) -> None:
        """Before a frame of another width or palette."""
        self._earlier_rows, self._rows = {}, {}

    def in_view(self) -> list[Placed]:
        if self.top is not None:
            next(self.blocks_from(LAST, LAST, -1), None)  # a reply growing out of view is split as it comes
            rows = list(islice(self.rows_from(self.top), self.height + 1))
            if len(rows) > self.height:
                return rows[:-1]
            self.top = None
        return list(islice(self.rows_before(END), self.height))[::-1]

    def scroll(self, distance: int) -> None:
        if rows := self.in_view():
            self.put(rows[0].place, -distance)

    def put(self, place: TextPosition, row: int) -> None:
        """Scroll so that `place` is on this row of the view, which may be out of it."""
        if row > 0:
            passed = list(islice(self.rows_before(place), row))
        else:
            passed = list(islice(self.rows_from(place), 1 - row))
        self.top = passed[-1].place if passed else place

    def rows_from(self, place: TextPosition) -> Iterator[Placed]:
        """From the row that holds `place`, downward."""
        for entry, block in self.blocks_from(place.entry, place.block, 1):
            rows = self.placed(entry, block)
            yield from rows[max(0, bisect_right(rows, place, key=_place) - 1) :]

    def rows_before(self, place: TextPosition) -> Iterator[Placed]:
        """From the row above the one that holds `place`, upward."""
        for entry, block in self.blocks_from(place.entry, place.block, -1):
            rows = self.placed(entry, block)
            if (entry, block) == place[:2]:
                rows = rows[: max(0, bisect_right(rows, place, key=_place) - 1)]
            yield from reversed(rows)

    def blocks_from(self, entry: int, block: int, step: int) -> Iterator[tuple[int, int]]:
        """This block if it exists, then those after it (`step` 1) or before it (-1)."""
        entries = self.entries
        for index in indexes_from(entry, len(entries), step):
            edge = 0 if step > 0 else LAST
            for number in indexes_from(block if index == entry else edge, len(entries[index].blocks), step):
                yield index, number

    def text_between(self, start: TextPosition, end: TextPosition) -> str:
        pieces = []
        rows = takewhile(lambda placed: placed.place <= end, self.rows_from(start._replace(offset=0)))
        for place, row in rows:
            if row.start == 0:
                pieces += [row.line.copy(*span_in_line(place, start, end)), row.line.ending]
        return "".join(pieces[:-1])

    def share_before(self, place: TextPosition) -> float:
        """Roughly how much of the transcript lies before `place`, from 0 to 1."""
        total, entry = self._total_weight(), self.entries[place.entry]
        return (self._starts[place.entry] + entry.weight * place.block / len(entry.blocks)) / total

    def jump(self, share: float) -> None:
        weight = max(0.0, share) * self._total_weight()
        index = bisect_right(self._starts, weight) - 1
        entry = self.entries[index]
        self.top = TextPosition(index, int(len(entry.blocks) * (weight - self._starts[index]) / entry.weight))

    def entries_removed(self) -> None:
        self._starts = [0]

    def _total_weight(self) -> int:
        starts = self._starts
        for entry in self.entries[len(starts) - 1 : -1]:
            starts.append(starts[-1] + entry.weight)
        return starts[-1] + self.entries[-1].weight

    def placed(self, entry: int, number: int) -> list[Placed]:
        block = self.entries[entry].blocks[number]
        known = self._rows.get(block) or self._earlier_rows.get(block)
        rows = self._rows[block] = known or block.rows(self.width, self._palette())
        return [Placed(TextPosition(entry, number, line, row.start), row) for line, row in rows]


def indexes_from(start: int, length: int, step: int) -> range:
    """Those of a sequence, from `start` to its end (`step` 1) or back to its beginning (-1)."""
    return range(start, length) if step > 0 else range(min(start, length - 1), -1, -1)


def span_in_line(place: TextPosition, start: TextPosition, end: TextPosition) -> tuple[int, int]:
    """Which characters of the line at `place` lie between `start` and `end`."""
    line = place[:3]
    if not start[:3] <= line <= end[:3]:
        return 0, 0
    return start.offset if line == start[:3] else 0, end.offset if line == end[:3] else LAST


def _place(placed: Placed) -> TextPosition:
    return placed.place
