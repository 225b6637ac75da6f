"""What stands above an item's hunks: its name, its size, warnings and comments on the whole of it."""

from collections.abc import Iterator

from etabli.core.base import count
from etabli.tui.panes.diff.rows import Label, Span
from etabli.tui.panes.diff.sections import DiffOptions, Section, Stretch, comment_rows, fixed
from etabli.tui.review.items import ReviewItem
from etabli.tui.review.wording import hold_note

SHOWN_PROBLEMS = 5


class ItemHeading(Section):
    def __init__(self, item: ReviewItem, look: DiffOptions, first: bool) -> None:
        self.title = title_of(item, look)
        self._above = look.preface if first else [Label()]
        self.title_row = len(self._above)
        self._item = item
        self._look = look

    def stretches(self) -> list[Stretch]:
        notes = [Label((note,), wraps=True) for note in self._notes() if note.text]
        return [fixed(*self._above, self.title, *notes, *self._comments())]

    def _notes(self) -> Iterator[Span]:
        item, file = self._item, self._item.file
        if item.repeat:
            return
        yield Span(file.note, "muted")
        if note := hold_note(file):
            yield Span(note, "muted") if file.is_output else Span(f"⚠ {note}", "warning")
        if file.warning:
            yield Span(f"⚠ {file.warning}", "warning")
        problems = [problem for problem in self._look.state.problems or () if problem.name == file.name]
        yield from (
            Span(f"✗ line {each.line}: {each.message}", "removed") for each in problems[:SHOWN_PROBLEMS]
        )
        if more := problems[SHOWN_PROBLEMS:]:
            yield Span(f"  and {count(len(more), 'more diagnostic')}", "removed")
        if shared := [hunk for hunk in file.hunks if hunk.repeat >= 0]:
            moved = "".join(f" ({hunk.about})" for hunk in shared if not hunk.runs)
            yield Span(f"Also has {count(len(shared), 'change')} that other files share{moved}.", "muted")

    def _comments(self) -> Iterator[Label]:
        """Those on the file, and those whose hunk has changed since."""
        item = self._item
        for comment in self._look.state.comments:
            if comment.place.name == item.file.name and not item.repeat:
                key = comment.place.key
                if not any(key in hunk.keys for hunk in item.file.hunks):
                    yield from comment_rows(comment, comment.where if key else "this file")


def title_of(item: ReviewItem, look: DiffOptions) -> Label:
    facts = [*_facts(item, look)]
    counts = (Span("".join(f"{fact} " for fact in facts), "muted"), *size_spans(item))
    if item.repeat:
        return Label((Span(f"{item.title}: ", "bold"), Span(item.repeat)), counts, shaded=True)
    return Label((Span(item.title, "bold"),), counts, shaded=True)


def size_spans(item: ReviewItem) -> tuple[Span, ...]:
    added, removed = item.tally
    return (
        Span(f"+{added:,}" if added else "", "added"),
        Span(f"{' ' if added else ''}−{removed:,}" if removed else "", "removed"),
    )


def _facts(item: ReviewItem, look: DiffOptions) -> Iterator[str]:
    file = item.file
    if file.landed and look.state.scope.kind == "waiting":
        yield "landed"
    if not item.repeat:
        if any(hunk.runs for hunk in file.hunks) and file.encodings[1] != "utf-8":
            yield file.encodings[1] + (" (a guess)" if file.guessed else "")
        if file.status != "changed" and not file.is_output:
            yield file.status
