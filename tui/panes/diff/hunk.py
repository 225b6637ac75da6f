"""One step of a review as rows: its header, its lines and the comments on them."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import PurePath

from etabli.core.base import count, few
from etabli.core.changes.hunks import Run
from etabli.core.changes.pairing import Pairing
from etabli.core.protocol.review import Place
from etabli.tui.panes.diff.headings import title_of
from etabli.tui.panes.diff.rows import (
    LEAD_IN,
    DiffLine,
    FileSide,
    Label,
    Pair,
    Row,
    Span,
    bare,
    is_definition,
)
from etabli.tui.panes.diff.sections import DiffOptions, Section, Stretch, comment_rows, fixed
from etabli.tui.review.cursor import Spot
from etabli.tui.review.items import ReviewItem, mark_of
from etabli.tui.review.wording import mark_word

HEADING_REACH = 200  # lines searched above a hunk for the definition it is in
NAMED_FILES = 3  # under a repeated edit


class HunkSection(Section):
    spot: Spot

    def __init__(self, item: ReviewItem, spot: Spot, look: DiffOptions) -> None:
        self.spot = spot
        self._item = item
        self._step = item.steps[spot[1]]
        self._file = self._step.file
        self._hunk = self._step.hunk
        self._look = look
        self._pairings: dict[int, Pairing] = {}
        self._rows_after_changes = 0
        around = self._context(-1), self._context(1), look.side_by_side
        mark = mark_of(self._step, look.marks)
        self.inputs = spot == look.current, mark, around, look.state.comments, self._is_revised

    @cached_property
    def title(self) -> Label:  # type: ignore[override]
        return title_of(self._item, self._look)

    @property
    def _is_revised(self) -> bool:
        return bool(self._look.revised) and any(key in self._look.revised for key in self._step.keys)

    def stretches(self) -> list[Stretch]:
        keys = set(self._step.keys)
        comments = [comment for comment in self._look.state.comments if comment.place.key in keys]
        is_open = self._is_open(self.spot[1])
        stretches = [fixed(self._header())]
        below: defaultdict[int, list[Label]] = defaultdict(list)  # by the row that they follow
        starts = self._add_lines(stretches) if is_open and self._shows_lines else {}
        last_change = sum(length for length, _ in stretches) - 1 - self._rows_after_changes
        for comment in comments:
            if comment.place.side and comment.place.key in starts:
                row = starts[comment.place.key] + self._row_in_run(comment.place)
                below[max(0, min(row, last_change + self._rows_after_changes))] += comment_rows(comment)
            else:
                below[last_change] += comment_rows(comment, comment.where if comment.place.side else "")
        more = list(self._footer()) if is_open else []
        self._rows_after_changes += len(more) + sum(len(below[row]) for row in below if row >= last_change)
        return [*_with_rows_inserted(stretches, below), fixed(*more)]

    def changed_rows_from(self, row: int) -> int:
        """How many rows there are from this one to the hunk's last changed line."""
        return max(len(self) - self._rows_after_changes - row, 0) if self._shows_lines else 0

    @property
    def _shows_lines(self) -> bool:
        return bool(self._hunk.runs and (self._item.repeat or not self._item.folded))

    def _add_lines(self, stretches: list[Stretch]) -> dict[str, int]:
        """Returns the row at which each run begins, by its key."""
        hunk = self._hunk
        position = hunk.start - self._context(-1)
        shift = self._step.shift
        row = 1
        starts = {}
        for index, run in enumerate(hunk.runs):
            removed, added = run.end - run.start, len(run.lines)
            rows: list[Stretch] = [(run.start - position, partial(self._unchanged, index, position, shift))]
            starts[self._key(index)] = row + run.start - position
            if self._in_columns:
                rows.append((max(removed, added), partial(self._pair, index, shift)))
            else:
                rows += (removed, partial(self._removed, index)), (added, partial(self._added, index, shift))
            stretches += rows
            row += sum(length for length, _ in rows)
            position = run.end
            shift += run.growth
        self._rows_after_changes = self._context(1)
        stretches.append((self._context(1), partial(self._unchanged, len(hunk.runs) - 1, position, shift)))
        return starts

    def _row_in_run(self, place: Place) -> int:
        index = self._hunk.keys.index(place.key)
        run = self._hunk.runs[index]
        removed, added = run.end - run.start, len(run.lines)
        if place.side == "old" and not 0 <= place.offset < removed:  # an unchanged line
            height = max(removed, added) if self._in_columns else removed + added
            return place.offset if place.offset < 0 else place.offset - removed + height
        if self._in_columns:
            pairing = self._pairing(index)
            return (pairing.old_rows if place.side == "old" else pairing.new_rows)[place.offset]
        return place.offset + (removed if place.side == "new" else 0)

    def _footer(self) -> Iterator[Label]:
        item = self._item
        if item.repeat and item.folded:
            places = Span(f"  {count(len(item.members), 'place')}. ", "muted")
            others = Span(f" Also in {few(item.names[1:], NAMED_FILES)}.", "muted")
            yield Label((places, Span("o opens them.", "current"), others))
        elif self._file.contains and not item.folded:
            yield from (Label((Span(f"  {name}", "muted"),)) for name in self._file.contains)

    def _is_open(self, index: int) -> bool:
        undecided = mark_of(self._item.steps[index], self._look.marks) is None
        return undecided or (self.spot[0], index) == self._look.current

    def _context(self, side: int) -> int:
        """The unchanged lines shown above (-1) or below (1). Open neighbours share those between them."""
        hunks = self._file.hunks
        upper, lower = sorted((self._step.number, self._step.number + side))
        start = hunks[upper].end if upper >= 0 else 0
        gap = (hunks[lower].start if lower < len(hunks) else len(self._file.old)) - start
        index = self.spot[1] + side
        if 0 <= index < len(self._item.steps) and self._is_open(index):
            other = self._item.steps[index]
            if other.file is self._file and other.number == self._step.number + side and other.hunk.runs:
                gap = gap // 2 if side > 0 else gap - gap // 2
        return min(self._look.context, gap)

    @property
    def _in_columns(self) -> bool:
        return self._look.side_by_side and self._file.status not in ("new", "deleted")

    @cached_property
    def _sources(self) -> list[FileSide]:
        file = self._file
        digits = len(str(len(file.old) + self._item.tally[0]))
        return [
            FileSide(PurePath(file.name).name, encoding, file.ending, digits) for encoding in file.encodings
        ]

    def _header(self) -> Label:
        item, file, hunk, look = self._item, self._file, self._hunk, self._look
        current = self.spot == look.current
        mark = mark_of(self._step, look.marks)
        where = hunk.about or f"@@ {self._step.line}"
        if item.repeat:
            where = f"{file.name}  {where}"
        elif item.folded:
            where = hunk.about if file.is_output else f"{file.folded}, folded"
        left = [
            Span("▶ " if current else "  ", "current"),
            Span(f"{where}  ", "current" if current else "muted"),
        ]
        if mark is not None:
            role = "added" if mark else "removed"
            left[0] = Span("✓ " if mark else "✗ ", role)
            left.append(Span(f"{mark_word(file, mark)}  ", role))
        if hunk.overlap:
            left.append(Span("replaces your lines  ", "warning"))
        if hunk.amended:
            left.append(Span("amended  ", "comment"))
        elif mark is None and self._is_revised:
            left.append(Span("new since your marks  ", "comment"))
        if item.folded and not item.repeat:
            left.append(Span("o opens it ", "muted"))
        elif hunk.runs and (definition := _definition_around(hunk.runs[0], file.old)):
            left.append(Span(definition[:200].decode(file.encodings[1], "replace").strip() + " ", "muted"))
        if not current:
            return Label(tuple(left), ruled=mark is None)
        buttons = Span(" ✓ ", "added-button", "accept"), Span(" "), Span(" ✗ ", "removed-button", "reject")
        return Label(tuple(left), buttons, ruled=True)

    def _key(self, index: int) -> str:
        return self._hunk.keys[index] if self._hunk.keys else ""

    def _unchanged(self, index: int, start: int, shift: int, row: int) -> Row:
        old = self._file.old
        at = start + row
        place = Place(self._file.name, self._key(index), "old", at - self._hunk.runs[index].start)
        line = DiffLine(" ", at + 1, at + shift + 1, old[at], self._sources[0], old, at, place=place)
        return Pair(line, line) if self._in_columns else line

    def _pairing(self, index: int) -> Pairing:
        if index not in self._pairings:
            self._pairings[index] = Pairing(self._hunk.runs[index], self._file.old)
        return self._pairings[index]

    def _removed(self, index: int, row: int) -> DiffLine:
        old, run = self._file.old, self._hunk.runs[index]
        at = run.start + row
        pairing = self._pairing(index)
        _, new = pairing.at(pairing.old_rows[row])
        partner = None if new is None else (run.lines[new], self._sources[1].encoding)
        place = Place(self._file.name, self._key(index), "old", row)
        return DiffLine("−", at + 1, None, old[at], self._sources[0], old, at, partner, place)

    def _added(self, index: int, shift: int, row: int) -> DiffLine:
        run = self._hunk.runs[index]
        pairing = self._pairing(index)
        old, _ = pairing.at(pairing.new_rows[row])
        partner = None if old is None else (self._file.old[run.start + old], self._sources[0].encoding)
        among, at = run.lines, row
        if row < LEAD_IN:  # the first new lines are coloured as following the old ones above them
            above = self._file.old[max(run.start - LEAD_IN, 0) : run.start]
            among, at = [*above, *run.lines[: 2 * LEAD_IN]], len(above) + row
        place = Place(self._file.name, self._key(index), "new", row)
        number = run.start + row + shift + 1
        return DiffLine("+", None, number, run.lines[row], self._sources[1], among, at, partner, place)

    def _pair(self, index: int, shift: int, row: int) -> Pair:
        old, new = self._pairing(index).at(row)
        return Pair(
            None if old is None else self._removed(index, old),
            None if new is None else self._added(index, shift, new),
        )


def _with_rows_inserted(stretches: list[Stretch], below: dict[int, list[Label]]) -> Iterator[Stretch]:
    start = 0
    for length, make in stretches:
        done = 0
        for row in sorted(row for row in below if start <= row < start + length):
            yield row - start + 1 - done, partial(_shifted, make, done)
            yield fixed(*below[row])
            done = row - start + 1
        yield length - done, partial(_shifted, make, done)
        start += length


def _shifted(make: Callable[[int], Row], by: int, row: int) -> Row:
    return make(row + by)


def _definition_around(run: Run, old: Sequence[bytes]) -> bytes | None:
    """The definition that a run begins with, or else the innermost one that holds it."""
    own = old[run.start : min(run.end, run.start + HEADING_REACH)] or run.lines[:HEADING_REACH]
    first = next((line for line in own if bare(line).strip()), b"")
    depth = sys.maxsize
    for line in (first, *reversed(old[max(run.start - HEADING_REACH, 0) : run.start])):
        text = bare(line)
        words = text.lstrip()
        indent = len(text) - len(words)
        if indent < depth and words.strip(b"{\r\n") and not words.startswith((b")", b"#")):
            if is_definition(line):
                return line
            depth = indent
    return None
