"""Around the diff: the list of files, and below it the checks and what applying would do."""

from collections.abc import Iterator
from functools import lru_cache

from rich.cells import cell_len

from etabli.core.base import count
from etabli.tui.panes.diff.headings import size_spans
from etabli.tui.panes.diff.painted import LabelRows
from etabli.tui.panes.diff.rows import Label, Span
from etabli.tui.review import wording
from etabli.tui.review.cursor import ReviewCursor
from etabli.tui.review.items import Progress, ReviewItem

SIGNS = {
    "accepted": Span("✓ ", "added"),
    "rejected": Span("✗ ", "removed"),
    "mixed": Span("± ", "comment"),
    "begun": Span("◐ ", "comment"),
    "undecided": Span("  "),
    "passed": Span("✓ ", "added"),
    "failed": Span("✗ ", "removed"),
    "unsure": Span("○ ", "warning"),
}
SHOWN_CHECKS = 3


class FileList(LabelRows):
    """It scrolls only when the current item would leave it."""

    top = 0
    _shown: tuple[ReviewCursor, set[str], bool] | None = None

    def __init__(self) -> None:
        super().__init__()
        self._row = lru_cache(maxsize=256)(_row)

    def item_at(self, row: int) -> int:
        return self.top + row - bool(self._shown and self._shown[2])

    def on_resize(self) -> None:
        if self._shown and self._shown[0].items:
            self.show_items(*self._shown)

    def show_items(self, cursor: ReviewCursor, revised: set[str], beside: bool) -> None:
        """Beside the diff it has a heading; above it, a rule at its foot."""
        self._shown = cursor, revised, beside
        self.edge = "│" if beside else " "
        room = max(self.size.height - 1, 1)
        current, total = cursor.spot[0], len(cursor.items)
        margin = min(2, (room - 1) // 2)
        self.top = max(0, min(max(self.top, current + margin + 1 - room), current - margin, total - room))
        commented = {comment.place.name for comment in cursor.state.comments}
        rows = []
        for item in cursor.items[self.top : self.top + room]:
            is_revised, is_commented = not revised.isdisjoint(item.keys), not commented.isdisjoint(item.names)
            progress = item.progress(cursor.marks)
            rows.append(
                self._row(item, self.size.width, progress, item is cursor.item, is_revised, is_commented)
            )
        hidden = Span(f"{current + 1}/{total} " if total > room else "", "muted")
        summary = Label((Span(f"{wording.progress(cursor)} ", "muted"),), (hidden,), ruled=not beside)
        self.show_labels([summary, *rows] if beside else [*rows, summary])


def _row(
    item: ReviewItem, width: int, progress: Progress, current: bool, revised: bool, commented: bool
) -> Label:
    decided = progress not in ("undecided", "begun")
    right = [Span("» " if commented else "", "comment"), *_facts(item), Span(" ")]
    if not decided and revised:
        right.insert(0, Span("● ", "comment"))
    name = item.title
    room = width - 5 - sum(cell_len(span.text) for span in right)
    if cell_len(name) > room and not item.repeat:
        name = f"…{name[-max(room - 1, 1) :]}"
    folder = name[: name.rstrip("/").rfind("/") + 1]
    role = "current" if current else "muted" if decided or item.file.is_output else "plain"
    sign = Span("▶ ", "current") if current and not decided else SIGNS[progress]
    left = sign, Span(folder, "muted"), Span(name.removeprefix(folder), role)
    return Label(left, tuple(right), shaded=current)


def _facts(item: ReviewItem) -> Iterator[Span]:
    file = item.file
    if file.is_output:
        yield Span("ignored", "muted")
    elif file.hold:
        yield Span(file.hold, "warning")
    elif not item.repeat and (file.status == "deleted" or not any(item.tally)):
        yield Span(file.status, "removed" if file.status == "deleted" else "muted")
    else:
        yield from size_spans(item)


def check_rows(cursor: ReviewCursor, running: bool) -> list[Label]:
    """Their number changes only with the number of checks, so that marking never moves the diff."""
    checks = wording.evidence(cursor)
    rows = []
    for check in checks[:SHOWN_CHECKS]:
        role = {"passed": "plain", "failed": "removed", "unsure": "plain"}[check.verdict]
        words = (
            Span(" is running on what you accepted…", "comment") if running else Span(f" {check.words}", role)
        )
        summary = Span(f" · {check.summary}" if check.summary and not running else "", "muted")
        rows.append(
            [Span("  ") if running else SIGNS[check.verdict], Span(check.command, "bold"), words, summary]
        )
    if not rows:
        rows.append([Span("  running…", "comment") if running else Span("○ no check has run", "muted")])
    problems = wording.diagnostics(cursor)
    notes = [Span(problems, "removed" if cursor.state.problems else "muted")]
    if more := checks[SHOWN_CHECKS:]:
        failed = sum(check.verdict == "failed" for check in more)
        text = count(len(more), "more check") + (f", {failed} failed" if failed else "")
        notes.append(Span(f"{' · ' if problems else ''}{text}", "removed" if failed else "muted"))
    return [Label(tuple(row), tuple(notes) if row is rows[0] else ()) for row in rows]


def status_row(cursor: ReviewCursor, apply_key: str) -> Label:
    where = Span(f" {wording.position(cursor)} ", "muted")
    if pending := wording.pending(cursor):
        role = "current" if cursor.done else "plain"
        return Label(
            (Span("─", "faint"), where), (Span(apply_key, "current"), Span(f" {pending}", role)), ruled=True
        )
    return Label((Span("─", "faint"), where), ruled=True)
