"""A diff as sections of rows. A row is made only when asked for, so the size of a hunk costs nothing."""

import bisect
import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from etabli.core.base import count, size
from etabli.core.changes.diffs import CONTEXT
from etabli.core.changes.partial_input import PartialToolInput
from etabli.core.protocol.review import Comment, ReviewState
from etabli.tui.panes.diff.paint import Cells, Painter
from etabli.tui.panes.diff.rows import DiffLine, FileSide, Label, Row, Span
from etabli.tui.review.cursor import Spot

KEPT_ROWS = 300
COMMENT_MARGIN = Span("      ┃ ", "comment")

Stretch = tuple[int, Callable[[int], Row]]  # how many rows, and how to make each


@dataclass(frozen=True)
class DiffOptions:
    """All that decides how items are drawn."""

    context: int = CONTEXT
    side_by_side: bool = False
    current: Spot | None = None  # None: there is nothing to choose
    state: ReviewState = field(default_factory=ReviewState)
    marks: Mapping[str, bool] = field(default_factory=dict)
    revised: Collection[str] = ()
    preface: Sequence[Label] = ()  # above the first item


class Section:
    """Rows that belong together, under the `title` of their file."""

    spot: Spot | None = None
    title: Label
    title_row = -1  # from the row after this one on, the title is kept at the top of the screen
    inputs: object = None  # all that a key can change about its rows, if that is known
    _painted: tuple[Painter, dict[int, list[Cells]]] | None = None

    def stretches(self) -> list[Stretch]:
        raise NotImplementedError

    def painted(self, row: int, painter: Painter) -> list[Cells]:
        if self._painted is None or self._painted[0] is not painter or len(self._painted[1]) > KEPT_ROWS:
            self._painted = painter, {}
        rows = self._painted[1]
        if row not in rows:
            rows[row] = painter.paint(self[row])
        return rows[row]

    @cached_property
    def _index(self) -> tuple[list[Stretch], list[int]]:
        stretches = self.stretches()
        return stretches, [0, *itertools.accumulate(length for length, _ in stretches)]

    def __len__(self) -> int:
        return self._index[1][-1]

    def __getitem__(self, row: int) -> Row:
        stretches, starts = self._index
        found, row = locate(starts, row)
        return stretches[found][1](row)


def locate(starts: list[int], position: int) -> tuple[int, int]:
    """Which of the pieces that begin at `starts` holds a position, and how far into that piece it is."""
    found = bisect.bisect_right(starts, position) - 1
    return found, position - starts[found]


def fixed(*rows: Row) -> Stretch:
    return len(rows), rows.__getitem__


def comment_rows(comment: Comment, where: str = "") -> Iterator[Label]:
    who = "you" if comment.answer is None else "you asked"
    yield from _said(f"{who}{where and f', on {where}'}: ", comment.text, "comment")
    if comment.answer is not None:
        yield from _said("answer: ", comment.answer or "…", "plain")


def _said(lead: str, text: str, role: str) -> Iterator[Label]:
    for number, line in enumerate(text.splitlines()):
        yield Label(
            (Span("" if number else lead, "muted"), Span(line, role)), wraps=True, margin=COMMENT_MARGIN
        )


class GrowingSection(Section):
    """An Edit or a Write as far as the model has got with it."""

    def __init__(self, call: PartialToolInput, name: str, first: bool) -> None:
        # The call's own lists, which only grow. Copies, kept by painted rows, would stall the collector.
        self._old = call.fields.get("old_string", [])
        self._new = call.fields.get("new_string") or call.fields.get("content", [])
        self._numbered = "content" in call.fields  # where an Edit goes is not known yet
        self._source = FileSide(name, digits=len(str(len(self._new))) if self._numbered else 0)
        self._first = first
        progress = Span(f"writing… {count(len(self._new), 'line')}, {size(call.received)}", "muted")
        self.title = Label((Span(name, "bold"),), (progress,), shaded=True)

    def stretches(self) -> list[Stretch]:
        heading = fixed(self.title) if self._first else fixed(Label(), self.title)
        return [heading, (len(self._old), self._removed), (len(self._new), self._added)]

    def _removed(self, row: int) -> DiffLine:
        return DiffLine("−", None, None, self._old[row], self._source, self._old, row)

    def _added(self, row: int) -> DiffLine:
        number = row + 1 if self._numbered else None
        return DiffLine("+", None, number, self._new[row], self._source, self._new, row)
