"""A diff as sections of rows. A row is made only when asked for, so the size of a hunk costs nothing."""

import bisect
import itertools
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from etabli.core.base import count, size
from etabli.core.changes.choices import Place
from etabli.core.changes.filediff import FileDiff, Hunk
from etabli.core.changes.hunks import Run
from etabli.core.changes.pairing import Pairing
from etabli.core.changes.partial_input import PartialToolInput
from etabli.tui.panes.diff.rows import LEAD_IN, Label, Line, Pair, Row, Source, Span, bare, is_definition

HEADING_REACH = 200  # lines searched above a hunk for the definition it is in

Stretch = tuple[int, Callable[[int], Row]]  # how many rows, and how to make each


class Section:
    """Rows that belong together, under the `title` of their file."""

    place: Place | None = None

    def __init__(self, title: Label) -> None:
        self.title = title

    def stretches(self) -> list[Stretch]:
        raise NotImplementedError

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


class FileHeading(Section):
    def __init__(self, file: FileDiff, name: str, first: bool) -> None:
        added, removed = file.tally
        counts = (
            Span("".join(f"{fact} " for fact in _facts(file)), "muted"),
            Span(f"+{added:,}" if added else "", "added"),
            Span(f" −{removed:,}" if removed else "", "removed"),
        )
        super().__init__(Label((Span(name, "bold"),), counts, shaded=True))
        self._file = file
        self._first = first
        self.added = added

    def stretches(self) -> list[Stretch]:
        file = self._file
        notes = [Span(file.change.note, "muted")] if file.change.note not in ("", file.opaque) else []
        if file.warning:
            notes.append(Span(f"⚠ {file.warning}", "warning"))
        gap = [] if self._first else [Label()]
        return [fixed(*gap, self.title, *(Label((note,), wraps=True) for note in notes))]


def _facts(file: FileDiff) -> Iterator[str]:
    if not file.opaque and file.new_text.encoding != "utf-8":
        yield file.new_text.encoding
    if file.change.before is None:
        yield "new"
    elif file.change.after is None:
        yield "deleted"


class Words(NamedTuple):
    """What a decided hunk is called."""

    accepted: str
    rejected: str


@dataclass(frozen=True)
class Look:
    context: int
    side_by_side: bool
    current: Place | None
    words: Words | None  # None: there is nothing to choose


class HunkSection(Section):
    place: Place

    def __init__(self, heading: FileHeading, file: FileDiff, place: Place, shift: int, look: Look) -> None:
        """`shift` is how far earlier hunks move the new line numbers."""
        self.title = heading.title
        self._added_lines = heading.added
        self.place = place
        self._file = file
        self._shift = shift
        self._look = look
        self._pairings: dict[tuple[int, int], Pairing] = {}

    def stretches(self) -> list[Stretch]:
        file = self._file
        index = self.place[1]
        hunk = file.hunks[index]
        stretches = [fixed(self._header(hunk))]
        if hunk.comment:
            stretches.append(fixed(Label((Span(f"  » {hunk.comment}", "comment"),), wraps=True)))
        if file.opaque or not self._is_open(index):
            return stretches
        position = hunk.start - self._context(-1)
        shift = self._shift
        for run in hunk.runs:
            stretches.append((run.start - position, partial(self._unchanged, position, shift)))
            removed, added = run.end - run.start, len(run.lines)
            if self._in_columns:
                stretches.append((max(removed, added), partial(self._pair, run, shift)))
            else:
                stretches += (removed, partial(self._removed, run)), (added, partial(self._added, run, shift))
            position = run.end
            shift = shift + run.growth
        return [*stretches, (self._context(1), partial(self._unchanged, position, shift))]

    def changed_rows_from(self, row: int) -> int:
        """How many rows there are from this one to the hunk's last changed line."""
        return 0 if self._file.opaque else max(len(self) - self._context(1) - row, 0)

    def _is_open(self, index: int) -> bool:
        return self._file.hunks[index].accepted is None or (self.place[0], index) == self._look.current

    def _context(self, side: int) -> int:
        """The unchanged lines shown above (-1) or below (1). Open neighbours share those between them."""
        hunks = self._file.hunks
        index = self.place[1]
        upper, lower = sorted((index, index + side))
        start = hunks[upper].end if upper >= 0 else 0
        gap = (hunks[lower].start if lower < len(hunks) else len(self._file.old)) - start
        if 0 <= index + side < len(hunks) and self._is_open(index + side):
            gap = gap // 2 if side > 0 else gap - gap // 2
        return min(self._look.context, gap)

    @property
    def _in_columns(self) -> bool:
        return self._look.side_by_side and bool(self._file.old) and self._file.change.after is not None

    @cached_property
    def _sources(self) -> tuple[Source, Source]:
        file = self._file
        digits = len(str(len(file.old) + self._added_lines))
        name = file.change.path.name
        return (
            Source(name, file.old_text.encoding, file.ending, digits),
            Source(name, file.new_text.encoding, file.ending, digits),
        )

    def _header(self, hunk: Hunk) -> Label:
        file = self._file
        words = self._look.words
        current = self.place == self._look.current
        where = file.opaque or f"@@ {hunk.start + 1}"
        left = [
            Span("▶ " if current else "  ", "current"),
            Span(f"{where}  ", "current" if current else "muted"),
        ]
        if words and hunk.accepted is not None:
            role = "added" if hunk.accepted else "removed"
            left[0] = Span("✓ " if hunk.accepted else "✗ ", role)
            left.append(Span(f"{words.accepted if hunk.accepted else words.rejected}  ", role))
        if hunk.amended:
            left.append(Span("amended  ", "comment"))
        if definition := _definition_around(hunk.runs[0], file.old):
            left.append(Span(file.readable([definition[:200]])[0].strip() + " ", "muted"))
        if not (words and current):
            return Label(tuple(left), ruled=hunk.accepted is None)
        buttons = Span(" ✓ ", "added-button", "accept"), Span(" "), Span(" ✗ ", "removed-button", "reject")
        return Label(tuple(left), buttons, ruled=True)

    def _unchanged(self, start: int, shift: int, row: int) -> Row:
        old = self._file.old
        index = start + row
        line = Line(" ", index + 1, index + shift + 1, old[index], self._sources[0], old, index)
        return Pair(line, line) if self._in_columns else line

    def _pairing(self, run: Run) -> Pairing:
        if (run.start, run.end) not in self._pairings:
            self._pairings[run.start, run.end] = Pairing(run, self._file.old)
        return self._pairings[run.start, run.end]

    def _removed(self, run: Run, row: int) -> Line:
        old = self._file.old
        index = run.start + row
        pairing = self._pairing(run)
        _, new = pairing.at(pairing.old_rows[row])
        partner = None if new is None else (run.lines[new], self._sources[1].encoding)
        return Line("−", index + 1, None, old[index], self._sources[0], old, index, partner)

    def _added(self, run: Run, shift: int, row: int) -> Line:
        index = run.start + row
        pairing = self._pairing(run)
        old, _ = pairing.at(pairing.new_rows[row])
        partner = None if old is None else (self._file.old[run.start + old], self._sources[0].encoding)
        among = run.lines
        place = row
        if row < LEAD_IN:  # the first new lines are coloured as following the old ones above them
            above = self._file.old[max(run.start - LEAD_IN, 0) : run.start]
            among = [*above, *run.lines[: 2 * LEAD_IN]]
            place = len(above) + row
        return Line("+", None, index + shift + 1, run.lines[row], self._sources[1], among, place, partner)

    def _pair(self, run: Run, shift: int, row: int) -> Pair:
        old, new = self._pairing(run).at(row)
        return Pair(
            None if old is None else self._removed(run, old),
            None if new is None else self._added(run, shift, new),
        )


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


class DraftSection(Section):
    """An Edit or a Write as far as the model has got with it."""

    def __init__(self, draft: PartialToolInput, name: str, first: bool) -> None:
        # The draft's own lists, which only grow. Copies, kept by painted rows, would stall the collector.
        self._old = draft.fields.get("old_string", [])
        self._new = draft.fields.get("new_string") or draft.fields.get("content", [])
        self._numbered = "content" in draft.fields  # where an Edit goes is not known yet
        self._source = Source(name, digits=len(str(len(self._new))) if self._numbered else 0)
        self._first = first
        progress = Span(f"writing… {count(len(self._new), 'line')}, {size(draft.received)}", "muted")
        super().__init__(Label((Span(name, "bold"),), (progress,), shaded=True))

    def stretches(self) -> list[Stretch]:
        heading = fixed(self.title) if self._first else fixed(Label(), self.title)
        return [heading, (len(self._old), self._removed), (len(self._new), self._added)]

    def _removed(self, row: int) -> Line:
        return Line("−", None, None, self._old[row], self._source, self._old, row)

    def _added(self, row: int) -> Line:
        number = row + 1 if self._numbered else None
        return Line("+", None, number, self._new[row], self._source, self._new, row)
