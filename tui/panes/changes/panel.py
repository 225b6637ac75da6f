"""The Changes pane: edits as the model writes them, and then the review."""

import asyncio
import textwrap
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.content import Content

from etabli.core.base import EtabliError, clip
from etabli.core.protocol.events import (
    Event,
    Replayed,
    ReplyStarted,
    TextDelta,
    TurnEnded,
    TurnStarted,
)
from etabli.core.protocol.operations import Connection, Operation
from etabli.core.protocol.review import LoadReview, ReviewChanged, ReviewState, Scope
from etabli.tui.display.text import one_line
from etabli.tui.panes.changes.diff import ReviewDiff
from etabli.tui.panes.changes.streaming import StreamingEdits
from etabli.tui.panes.changes.summary import FileList, check_rows, status_row, unplaced_rows
from etabli.tui.panes.changes.text_box import TextBox
from etabli.tui.panes.diff.painted import LabelRows
from etabli.tui.panes.diff.preloading import load_lexers
from etabli.tui.panes.diff.rows import Label, Span
from etabli.tui.panes.diff.sections import DiffOptions, GrowingSection
from etabli.tui.review.cursor import ReviewCursor, Spot
from etabli.tui.widgets.keys import chosen_key

LIST_BESIDE_FROM = 104  # columns; in a narrower pane the list of files is above the diff
FEW_FILES = 3  # with more, the review needs the whole screen
WATCH_SECONDS = 2.0  # between two looks at the files while the review has the focus
WATCH_RESTS = 10  # times as long as the last look took, so that a huge review does not slow the keys


class ReviewPanel(Vertical):
    """Draws a review and keeps it up to date. `ChangesPane` adds the keys."""

    DEFAULT_CSS = """
    ReviewPanel > #body { height: 1fr; }
    ReviewPanel > #body.beside { layout: horizontal; }
    ReviewPanel ReviewDiff { width: 1fr; }
    ReviewPanel LabelRows { display: none; }
    """

    def __init__(self, root: Path, on_change: Callable[[], None]) -> None:
        super().__init__()
        self._on_change = on_change
        self.border_title = Content("Changes")
        self.cursor = ReviewCursor()
        self.view = ReviewDiff(self._went_to)
        self.box = TextBox(closed=self._box_closed)
        self.alone = False  # the conversation is out of sight, so the model's last words are shown here
        self.in_background = False  # with its task: drawing would only cost the screen a layout pass
        self.reason = ""  # why a call waits for this review
        self.rerunning = False
        self._connection: Connection | None = None
        self._list, self._foot = FileList(), LabelRows()
        self._body = Container(self._list, self.view, id="body")
        self._revised: set[str] = set()
        self._unplaced: list[Label] = []
        self._streaming = StreamingEdits(root, self._edits_grew, self._edits_ended)
        self._is_streaming = False
        self._reply: list[str] = []
        self._description = ""
        self._occupied = False  # applying, or away in the editor
        self._load_due = False
        self._watch_after = 0.0
        self._loading = asyncio.Lock()

    def compose(self) -> ComposeResult:
        yield from (self._body, self._foot, self.box)

    def on_mount(self) -> None:
        self.set_interval(WATCH_SECONDS, self._watch)

    def on_unmount(self) -> None:
        self._streaming.clear()

    @property
    def has_content(self) -> bool:
        return self._is_streaming or bool(self.cursor.tally.files)

    @property
    def needs_whole_screen(self) -> bool:
        return self.cursor.tally.files > FEW_FILES

    @property
    def shows_review(self) -> bool:
        """Ignored output alone shows only while the user is in the pane."""
        if self._is_streaming:
            return False
        return self.has_content or (bool(self.cursor.items) and self.has_focus_within)

    def attach(self, connection: Connection) -> None:
        self._connection = connection

    async def request[Result](self, operation: Operation[Result]) -> Result:
        if self._connection is None:
            raise EtabliError("The conversation has not started yet.")
        return await self._connection.request(operation)

    def start(self, work: Callable[[], Awaitable[None]], occupies: bool = False) -> None:
        """For work that takes a while. If it `occupies` the review, keys do nothing until it ends."""

        async def run() -> None:
            try:
                await self._reporting(work())
            finally:
                self._occupied &= not occupies
                self.refresh_bindings()

        self._occupied |= occupies
        self.run_worker(run)  # type: ignore[arg-type]

    async def _reporting(self, work: Awaitable[object]) -> None:
        try:
            await work
        except (EtabliError, OSError) as error:
            self.notify(str(error), severity="warning")

    def show(self, event: Event) -> None:
        self._streaming.show(event)
        if isinstance(event, TextDelta):
            self._reply.append(event.text)
        elif isinstance(event, Replayed):
            last = event.events[-1] if event.events else None
            self._reply, self._description = [], last.text if isinstance(last, TextDelta) else ""
        elif isinstance(event, ReplyStarted | TurnStarted):
            self._reply, self._description = [], ""
        elif isinstance(event, TurnEnded):
            self._description = "".join(self._reply)
        elif isinstance(event, ReviewChanged):
            self.load_soon()

    # Loading

    def load_soon(self) -> None:
        if self._connection and not self._load_due:
            self._load_due = True
            self.run_worker(self._load_when_due)  # type: ignore[arg-type]

    async def _load_when_due(self) -> None:
        try:
            await self.load()
        except (EtabliError, OSError) as error:
            self.notify(f"The changes cannot be listed: {error}", severity="warning")

    async def load(self, scope: Scope | None = None) -> None:
        async with self._loading:
            self._load_due = False
            start = time.monotonic()
            state = await self.request(LoadReview(scope))
            self._watch_after = start + (time.monotonic() - start) * WATCH_RESTS
            if state != replace(self.cursor.state, marks=self.cursor.marks):
                self.take(state)
                await asyncio.to_thread(load_lexers, [item.file.name for item in self.cursor.items])

    def _watch(self) -> None:
        """The user may save a file under review from their editor."""
        is_open = self.has_focus_within and self.cursor.items and self.cursor.state.scope.kind == "waiting"
        if is_open and time.monotonic() > self._watch_after:
            self.load_soon()

    def take(self, state: ReviewState) -> None:
        reading = self.has_focus_within
        same_scope = state.scope == self.cursor.state.scope
        stayed = self.cursor.load(state)
        self._revised = set(state.revised)
        self._unplaced = unplaced_rows(self.cursor)
        if not (reading and same_scope):
            self.cursor.to_first_undecided()
        self.draw(seek=not (reading and stayed and same_scope))
        self._on_change()
        if not self.in_background:
            self.app.refresh_bindings()

    # Drawing

    def _edits_grew(self, sections: list[GrowingSection]) -> None:
        if not (self.in_background or (self.has_focus_within and self.shows_review)):
            self._is_streaming = True
            self.view.show_growing(sections)
            self.draw()

    def _edits_ended(self) -> None:
        if self._is_streaming:
            self._is_streaming = False
            self.draw()

    def on_descendant_focus(self) -> None:
        if self.cursor.items:
            was_streaming, self._is_streaming = self._is_streaming, False
            self.draw(seek=was_streaming)

    def on_descendant_blur(self) -> None:
        if not self.has_content and self.app.is_running:
            self.draw()

    def on_resize(self) -> None:
        self.draw(seek=False)

    def _went_to(self, spot: Spot) -> None:
        self.cursor.go_to(spot)
        self.draw(seek=False)

    def _box_closed(self) -> None:
        if self.has_focus_within:
            self.screen.set_focus(self.view)

    def draw(self, seek: bool = True) -> None:
        if self.in_background:
            return
        cursor = self.cursor
        title = Content(one_line(self._title()))
        if self.border_title != title.markup:  # setting it redraws the whole pane
            self.border_title = title
            self.refresh_bindings()
        self._list.display = self.shows_review and len(cursor.items) > 1
        self._foot.display = self.shows_review
        if not self._is_streaming:
            items = cursor.items if self.shows_review else ()
            current = cursor.spot if items else None
            look = DiffOptions(current=current, state=cursor.state, marks=cursor.marks, revised=self._revised)
            self.view.show_items(items, replace(look, preface=self._preface()), seek)
        if self.shows_review:
            self._draw_list()
            rows = [
                status_row(cursor, chosen_key(self.app, "review.apply", "ctrl+s")),
                *check_rows(cursor, self.rerunning, self.size.width),
            ]
            if self.reason:
                lines = textwrap.wrap(
                    f"● {self.reason}", max(self.size.width - 3, 20), max_lines=2, placeholder="…"
                )
                rows += (Label((Span(line, "warning"),)) for line in lines)
            self._foot.styles.height = len(rows)
            self._foot.show_labels(rows)

    def _draw_list(self) -> None:
        width, height = self.size
        beside = width >= LIST_BESIDE_FROM
        rows = height if beside else min(len(self.cursor.items), max(3, height // 6)) + 1
        if self._body.has_class("beside") != beside:
            self._body.set_class(beside, "beside")
        self._list.styles.width = min(max(34, width // 4), 44) if beside else "100%"
        self._list.styles.height = "100%" if beside else rows
        self._list.show_items(self.cursor, self._revised, beside)

    def _title(self) -> str:
        if self._is_streaming:
            return "Changes · being written"
        name = self.cursor.state.title
        return f"Review · {name}" if name else "Review" if self.shows_review else "Changes"

    def _preface(self) -> list[Label]:
        state = self.cursor.state
        rows = (
            [Label((Span(line, "muted"),), wraps=True) for line in state.git_moves]
            if self.cursor.items
            else []
        )
        if self.alone and self._description and state.scope == Scope():
            room = (self.view.size.width - 12) * max(self.size.height // 10, 1)
            text = clip(" ".join(self._description.replace("**", "").replace("`", "").split()), max(room, 40))
            rows.append(Label((Span(text),), wraps=True, margin=Span("▏", "faint")))
        rows += self._unplaced
        return [*rows, Label()] if rows else []
