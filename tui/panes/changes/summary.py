"""Around the diff: the list of files, and below it the checks and what applying would do."""

from collections.abc import Iterator
from functools import lru_cache

from rich.cells import cell_len

from etabli.core.base import clip, count
from etabli.tui.panes.diff.headings import SHOWN_PROBLEMS, size_spans
from etabli.tui.panes.diff.painted import LabelRows
from etabli.tui.panes.diff.rows import Label, Span
from etabli.tui.panes.diff.sections import comment_rows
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
    room = width - 5 - sum(cell_len(span.text) for span in right)
    name, folder = item.title, ""
    if item.repeat:  # in a narrow list, what is replaced tells one repeated edit from another
        fits = room >= len(name) + 20
        name = f"{name if fits else count(len(item.names), 'file')}: {item.repeat}"
    else:
        name = name if cell_len(name) <= room else f"…{name[-max(room - 1, 1) :]}"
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
    elif not item.repeat and file.status == "deleted":
        yield Span(file.status, "removed")
    else:
        if not item.repeat and (file.status != "changed" or not any(item.tally)):
            yield Span(file.status + " " * any(item.tally), "muted")
        yield from size_spans(item)


def check_rows(cursor: ReviewCursor, running: bool, width: int) -> list[Label]:
    """Their number changes only with the number of checks, so that marking never moves the diff."""
    checks = wording.evidence(cursor)
    note = Span("")
    if more := checks[SHOWN_CHECKS:]:
        failed = sum(check.verdict == "failed" for check in more)
        text = count(len(more), "more check") + (f", {failed} failed" if failed else "")
        note = Span(text, "removed" if failed else "muted")
    rows = []
    for check in checks[:SHOWN_CHECKS]:
        words = Span(f" {check.words}", "removed" if check.verdict == "failed" else "plain")
        if running:
            words = Span(" is running on what you accepted…", "comment")
        # What it ran on matters more than the end of the command.
        command = clip(check.command, max(width - len(words.text) - len(note.text) - 6, 12))
        summary = Span(f" · {check.summary}" if check.summary and not running else "", "muted")
        sign = Span("  ") if running else SIGNS[check.verdict]
        rows.append(Label((sign, Span(command, "bold"), words, summary), (note,)))
        note = Span("")
    return rows or [
        Label((Span("  running…", "comment") if running else Span("○ no check has run", "muted"),))
    ]


def status_row(cursor: ReviewCursor, apply_key: str) -> Label:
    left = [Span("─", "faint"), Span(f" {wording.position(cursor)} ", "muted")]
    if problems := wording.diagnostics(cursor):
        left += Span("· ", "muted"), Span(f"{problems} ", "removed" if cursor.state.problems else "muted")
    pending = wording.pending(cursor)
    right = Span(apply_key, "current"), Span(f" {pending}", "current" if cursor.done else "plain")
    return Label(tuple(left), right if pending else (), ruled=True)


def unplaced_rows(cursor: ReviewCursor) -> list[Label]:
    """The diagnostics and comments that belong to no item."""
    state = cursor.state
    if not (state.problems or state.comments):
        return []
    names = {item.file.name for item in cursor.items if not item.repeat}
    elsewhere = [each for each in state.problems or () if each.name not in names]
    rows = [
        Label((Span(f"✗ {each.name}:{each.line}: {each.message}", "removed"),), wraps=True)
        for each in elsewhere[:SHOWN_PROBLEMS]
    ]
    for comment in state.comments:
        if comment.place.name not in names and not cursor.tally.has(comment.place.key):
            rows += comment_rows(comment, comment.where)
    return rows
