"""The conversation pane: the transcript, a cursor over its blocks, and search."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from textual import events

from etabli.core.protocol.events import Event, Question, Replayed, ReplyDiscarded, TurnStarted
from etabli.tui.markdown.blocks import Block
from etabli.tui.markdown.lines import Mark
from etabli.tui.panes.conversation.entries import ReplyEntry
from etabli.tui.panes.conversation.foot import foot_blocks, foot_row
from etabli.tui.panes.conversation.mouse import MouseSurface
from etabli.tui.panes.conversation.search import ConversationSearch
from etabli.tui.panes.conversation.transcript import EntryList
from etabli.tui.panes.conversation.viewport import START, Placed, TextPosition
from etabli.tui.widgets.keys import named_key

_RENDERER = "etabli.tui.markdown.render"

WELCOME = [
    Block("Ask about this project, or describe a change.", " ", gap=True),
    Block("Changes wait in a draft for your review. /undo takes a turn back.", " ", "muted"),
    Block("mention a file or an image", " @  ", "muted", "primary", gap=True),
    Block("run a command, such as /model or /resume", " /  ", "muted", "primary"),
    Block("run a shell command yourself", " !  ", "muted", "primary"),
    Block("see every key", " ?  ", "muted", "primary"),
]


class ConversationPane(MouseSurface, can_focus=True):
    DEFAULT_CSS = "ConversationPane { height: 1fr; }"
    BINDINGS = [
        named_key(
            "conversation.unfold",
            "enter,space",
            "fold",
            "Unfold or fold a call, thinking or a long message",
            "unfold",
        ),
        named_key("conversation.up", "k,up", "move(-1)", "Move to the block above", "up"),
        named_key("conversation.down", "j,down", "move(1)", "Move to the block below", "down"),
        named_key(
            "conversation.copy",
            "c",
            "copy_block",
            "Copy the block; a call's subject, or its output if unfolded",
            "copy",
        ),
        named_key("conversation.copy_all", "C", "copy_entry", "Copy the whole message or call"),
        named_key("conversation.search", "slash", "search", "Search the conversation", "search"),
        named_key("conversation.start", "g,home", "jump(False)", "Go to the start"),
        named_key("conversation.end", "G,end", "jump(True)", "Go to the end, and follow it"),
        named_key("conversation.page_up", "pageup", "page(-1)", "Scroll up a page"),
        named_key("conversation.page_down", "pagedown", "page(1)", "Scroll down a page"),
    ]

    def __init__(self) -> None:
        self.transcript = EntryList()
        super().__init__(self.transcript.entries)
        self.border_title = "Conversation"
        self._cursor: tuple[int, range] | None = None  # an entry, and some of its blocks
        self._search: ConversationSearch | None = None

    def show(self, event: Event) -> None:
        if not self.transcript.take(event):
            return
        if isinstance(event, (Replayed, ReplyDiscarded)):
            self.viewport.entries_removed()
            self.in_view, self.selection, self._cursor = [], None, None
            if self._search:
                self._search.match = None
            if isinstance(event, Replayed):
                self.viewport.top = None
        elif isinstance(event, TurnStarted) and _RENDERER not in sys.modules:
            self.run_worker(asyncio.to_thread(import_module, _RENDERER))  # while the model is yet to answer
        self.paint_soon()

    def follow(self) -> None:
        """Go to the end and stay there, as when the user has just sent something."""
        self.viewport.top = self.selection = None
        self.paint_soon()

    @contextmanager
    def awaiting(self, question: Question[Any]) -> Iterator[None]:
        """While a question is open, the foot and its calls say so."""
        self.transcript.set_asking(question, True)
        self.paint_soon(0)
        try:
            yield
        finally:
            self.transcript.set_asking(question, False)
            self.paint_soon()

    @property
    def last_reply(self) -> str:
        return next(
            (entry.text for entry in reversed(self.transcript.entries) if isinstance(entry, ReplyEntry)), ""
        )

    # What is drawn around and over the entries.

    def paint(self) -> None:
        super().paint()
        transcript = self.transcript
        if (transcript.turn_began is not None or transcript.waiting) and not transcript.asking:
            self.paint_soon(1)  # for the clock at the foot

    def head(self) -> list[Block]:
        return WELCOME

    def foot(self) -> list[Block]:
        blocks = list(foot_blocks(self.transcript))
        if search := self._search:
            hint = "↑ older  ↓ newer  enter done" if search.match or not search.query else "no match"
            blocks.append(foot_row(f"{search.query}▏  {hint}", "Find: ", "", "primary"))
        return [Block(""), *blocks] if blocks else []

    def marks(self, placed: Placed) -> list[Mark]:
        marks = super().marks(placed)
        if search := self._search:
            for start, end in search.spans(placed.row.line):
                current = placed.place._replace(offset=start) == search.match
                marks.append((start, end, self.palette.found if current else self.palette.selected))
        return marks

    def has_cursor(self, placed: Placed) -> bool:
        place = placed.place
        if not self._cursor or place.entry != self._cursor[0]:
            return False
        entry = self.transcript.entries[place.entry]
        in_gap = place.line == 0 and entry.blocks[place.block].gap
        return (place.block in self._cursor[1] or not isinstance(entry, ReplyEntry)) and not in_gap

    # The cursor.

    def on_focus(self) -> None:
        self.call_after_refresh(self._point_at_last)  # a pane that was folded away has yet to be painted

    def _point_at_last(self) -> None:
        self.paint()
        if self.has_focus and self.in_view and not self._cursor and not self._search:
            self._point_at(self.in_view[-1].place)

    def on_blur(self) -> None:
        self._cursor = None
        self._set_search(None)
        self.paint()

    def _point_at(self, place: TextPosition) -> None:
        entry = self.transcript.entries[place.entry]
        self._cursor = place.entry, entry.extent(min(place.block, len(entry.blocks) - 1))
        self.paint()

    def action_move(self, step: int) -> None:
        """To the next block, unless more of this one is yet to be seen."""
        self.paint()
        if not self.in_view:
            return
        first, last = self.in_view[0].place, self.in_view[-1].place
        if not self._cursor or not any(map(self.has_cursor, self.in_view)):
            self._point_at(first if step > 0 else last)
            return
        entry, blocks = self._cursor
        blocks = self.transcript.entries[entry].extent(blocks.start)
        beyond = self.viewport.blocks_from(entry, blocks.stop if step > 0 else blocks.start - 1, step)
        if not self._hidden_rows(step) and (following := next(beyond, None)):
            self._point_at(TextPosition(*following))
            if any(map(self.has_cursor, self.in_view)) and self._hidden_rows(step) >= self._stride:
                return  # a tall block: what shows of it is read first
        self.scroll_rows(step * self._hidden_rows(step))

    @property
    def _stride(self) -> int:
        return max(2, self.viewport.height // 2)

    def _hidden_rows(self, step: int) -> int:
        """How far to scroll to see more of the cursor's block, above or below: half a page at most."""
        viewport, hidden = self.viewport, 0
        rows = (
            viewport.rows_from(self.in_view[-1].place)
            if step > 0
            else viewport.rows_before(self.in_view[0].place)
        )
        for distance, placed in enumerate(rows, start=0 if step > 0 else 1):
            if distance > self._stride:
                break
            hidden = distance if self.has_cursor(placed) else hidden
        return hidden

    def action_jump(self, to_end: bool) -> None:
        self.viewport.top = None if to_end else START
        self.paint()
        if self.in_view:
            self._point_at(self.in_view[-1 if to_end else 0].place)

    def action_fold(self) -> None:
        if self._cursor:
            self.clicked(TextPosition(self._cursor[0]))

    def clicked(self, place: TextPosition) -> None:
        """Fold or unfold, keeping the entry's first line where it is."""
        entry = self.transcript.entries[place.entry]
        if not entry.foldable or not self.in_view:
            return
        entry.toggle()
        self.viewport.top = min(self.in_view[0].place, TextPosition(place.entry))
        self.paint()
        if self._cursor and entry.unfolded:
            start = next((y for y, placed in enumerate(self.in_view) if self.has_cursor(placed)), 0)
            self.scroll_rows(min(start, self._hidden_rows(1)))

    def action_copy_block(self) -> None:
        if self._cursor:
            self.copy(self.transcript.entries[self._cursor[0]].copy(self._cursor[1].start))

    def action_copy_entry(self) -> None:
        if self._cursor:
            self.copy(self.transcript.entries[self._cursor[0]].text)

    # Search.

    def search(self, query: str = "") -> None:
        self._cursor, search = None, ConversationSearch(self.viewport)
        self._set_search(search)
        self.screen.set_focus(self)
        self.paint()  # the search lays blocks out at the width of the last frame
        search.set_query(query)
        self._show_match(search)

    def _set_search(self, search: ConversationSearch | None) -> None:
        self._search = search
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """While searching, letters are typed, and the footer must not offer them."""
        return self._search is None or action == "page"

    def action_search(self) -> None:
        self.search()

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return self._search is not None and character is not None and character.isprintable()

    def on_key(self, event: events.Key) -> None:
        if not (search := self._search):
            return
        if event.key in ("enter", "escape"):
            self._set_search(None)
        elif event.key in ("up", "down", "ctrl+f"):
            search.step(1 if event.key == "down" else -1)
        elif event.key == "backspace":
            search.set_query(search.query[:-1])
        elif event.is_printable:
            search.set_query(f"{search.query}{event.character}")
        else:
            return
        event.stop()
        event.prevent_default()
        self._show_match(search)

    def on_paste(self, event: events.Paste) -> None:
        if self._search:
            event.stop()
            self._search.set_query(self._search.query + " ".join(event.text[:200].split()))
            self._show_match(self._search)

    def _show_match(self, search: ConversationSearch) -> None:
        self.paint()
        if search.match:
            if not (self.in_view and self.in_view[0].place <= search.match <= self.in_view[-1].place):
                self.viewport.put(search.match, self.viewport.height // 2)
            self._point_at(search.match)
