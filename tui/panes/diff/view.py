"""The widget that shows a diff: its keys, its mouse and its edges. Only what shows is laid out."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from textual import events
from textual.binding import Binding
from textual.geometry import Size

from etabli.core.base import count, short_path
from etabli.core.changes.change import FileChange
from etabli.core.changes.compare import Comparison
from etabli.core.changes.diffs import CONTEXT, FileDiff
from etabli.tui.panes.diff.hunk import HunkSection
from etabli.tui.panes.diff.outline import FileSections, Outline, item_section, item_starts
from etabli.tui.panes.diff.paint import Cells, Painter
from etabli.tui.panes.diff.painted import Painted
from etabli.tui.panes.diff.preloading import load_lexers
from etabli.tui.panes.diff.rows import Label, Span
from etabli.tui.panes.diff.sections import DiffOptions, Section
from etabli.tui.panes.diff.viewport import DiffViewport, Frame, Position
from etabli.tui.review.items import ReviewItem, list_items
from etabli.tui.widgets.workers import restart

SIDE_BY_SIDE_FROM = 170  # columns, until the user chooses
CONTEXTS = (0, CONTEXT, 10, 30, 100, 1_000_000)
WHEEL_LINES = 3
SLICE_SECONDS = 0.002


class DiffView(Painted, can_focus=True):
    DEFAULT_CSS = "DiffView { height: 1fr; }"
    BINDINGS = [
        Binding("v", "switch_view", "view", tooltip="Unified or side by side", id="diff.view"),
        Binding(
            "plus,equals_sign",
            "context(1)",
            "context",
            tooltip="More context",
            key_display="+",
            id="diff.more_context",
        ),
        Binding("minus", "context(-1)", "less context", show=False, id="diff.less_context"),
        Binding("down", "lines(1)", "scroll down", show=False, id="diff.down"),
        Binding("up", "lines(-1)", "scroll up", show=False, id="diff.up"),
        Binding("pagedown,space", "pages(1)", "page down", show=False, id="diff.page_down"),
        Binding("pageup,b", "pages(-1)", "page up", show=False, id="diff.page_up"),
        Binding("home,g", "jump(0)", "top", show=False, id="diff.top"),
        Binding("end,G", "jump(1)", "bottom", show=False, id="diff.bottom"),
    ]

    def __init__(self, root: Path | None = None, *, empty: str = "", id: str | None = None) -> None:
        super().__init__(id=id)
        self._root = root or Path.cwd()
        self._empty = empty
        self._items: Sequence[ReviewItem] = ()
        self._starts: dict[ReviewItem, list[int]] = {}  # kept, since most items outlast a split
        self._look = DiffOptions()
        self._context_lines = CONTEXT
        self._side_by_side: bool | None = None
        self._sections = Outline()
        self._top = Position(0)
        self._seeking = False  # the current hunk is to be scrolled to at the next paint
        self._following = False  # the end stays in view
        self._line: Position | None = None  # the line that is picked out
        self._frame: Frame = []
        self._thumb = range(0)
        self._painting_ahead: asyncio.Task[None] | None = None

    def set_changes(self, changes: list[FileChange]) -> None:
        """Show these changes, with nothing to choose."""

        def compare() -> list[FileDiff]:
            files = [Comparison(change).file_diff(short_path(change.path, self._root)) for change in changes]
            load_lexers(file.name for file in files)
            return files

        async def load() -> None:
            self._top = Position(0)
            self.show_items(list_items(await asyncio.to_thread(compare)), DiffOptions())
            self.refresh_bindings()  # until now there was nothing to scroll

        restart(self, "loading", load)

    def show_items(self, items: Sequence[ReviewItem], look: DiffOptions, seek: bool = True) -> None:
        if items is not self._items or not items:
            self._items = items
            self._starts = {item: self._starts.get(item) or item_starts(item) for item in items}
            parts = (
                FileSections(self._starts[item], partial(self._section, item, at))
                for at, item in enumerate(items)
            )
            self._sections = Outline(list(parts))
        self._look = look
        self._following = False
        self._rebuild(seek)

    def show_growing(self, sections: Sequence[Section]) -> None:
        """Follow the end of these sections, unless the user has scrolled away from it."""
        self._following = self._following or bool(self._items) or not self._sections
        self._items = ()
        self._look = DiffOptions()
        self._sections = Outline([FileSections.single(section) for section in sections])
        self.refresh()

    def _section(self, item: ReviewItem, number: int, index: int) -> Section:
        return item_section(item, number, self._look, index)

    def _rebuild(self, seek: bool = True) -> None:
        self._look = replace(self._look, context=self._context_lines, side_by_side=self._in_columns)
        self._sections = self._sections.renewed()
        self._seeking = self._seeking or seek
        self.refresh()

    @property
    def _in_columns(self) -> bool:
        return self.size.width >= SIDE_BY_SIDE_FROM if self._side_by_side is None else self._side_by_side

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return viewport.height

    # Keys and the mouse

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._items if action in ("switch_view", "context") else self._sections)

    def action_switch_view(self) -> None:
        self._side_by_side = not self._in_columns
        self._rebuild()

    def action_context(self, step: int) -> None:
        index = CONTEXTS.index(self._context_lines) + step
        self._context_lines = CONTEXTS[max(0, min(index, len(CONTEXTS) - 1))]
        self._rebuild()

    def action_lines(self, lines: int) -> None:
        if self._sections and self.size.height:
            viewport = self._viewport()
            self._settle(viewport)
            self._top = viewport.moved(self._top, lines)
            self._following = not self._items and lines > 0 and self._top >= viewport.last_top()
            self.scrolled()
            self.refresh()

    def action_pages(self, pages: int) -> None:
        self.action_lines(pages * max(self.size.height - 2, 1))

    def action_jump(self, share: float) -> None:
        """Scroll to a share, from 0 to 1, of the way down."""
        if self._sections:
            row = int(share * self._sections.height)
            self._top = self._viewport().last_top() if share >= 1 else Position(*self._sections.at_row(row))
            self._seeking = False
            self._following = share >= 1 and not self._items
            self.scrolled()
            self.refresh()

    def scrolled(self) -> None:
        """For a subclass to act on."""

    def on_mouse_scroll_down(self) -> None:
        self.action_lines(WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self.action_lines(-WHEEL_LINES)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and self._thumb and offset.x == self.size.width - 1:
            self.action_jump(offset.y / max(self.size.height - 1, 1))

    def on_resize(self) -> None:
        if self._items:
            self._rebuild()

    def on_unmount(self) -> None:
        if self._painting_ahead:
            self._painting_ahead.cancel()

    # Drawing

    def _viewport(self) -> DiffViewport:
        return DiffViewport(self._sections, self.painter(), self.size.height)

    def _settle(self, viewport: DiffViewport) -> None:
        """Choose the top line, and lay out the screen from it."""
        if self._following:
            self._top = viewport.last_top()
        elif self._seeking and self._look.current:
            self._top = viewport.above(self._look.current)
        self._seeking = False
        self._frame = viewport.frame(self._top)
        self._top = self._frame[0][0]

    def painted_lines(self, painter: Painter) -> list[Cells]:
        if not (self._sections and self.size.height):
            self._frame = []
            blank = painter.sign(" ", "plain")
            return [[blank, *painter.paint(Label((Span(self._empty, "muted"),)))[0], blank]]
        viewport = self._viewport()
        self._settle(viewport)
        self._thumb = viewport.thumb(self._frame)
        if self._items:
            self._painting_ahead = asyncio.create_task(self._paint_ahead(viewport, self._frame))
        return list(self._edged_frame(viewport))

    async def _paint_ahead(self, viewport: DiffViewport, frame: Frame) -> None:
        """In slices between keys: colouring a whole page can take longer than a frame."""
        lines = viewport.likely_next(frame, self._look.current)
        pause_at = 0.0
        while True:
            if time.monotonic() > pause_at:
                await asyncio.sleep(SLICE_SECONDS / 2)
                pause_at = time.monotonic() + SLICE_SECONDS
            if frame is not self._frame or viewport.sections is not self._sections or not next(lines, None):
                return

    def _unseen_rows(self, viewport: DiffViewport) -> int:
        """Of the hunk that the next key would decide, what the screen is too short for."""
        last = self._frame[-1][0]
        section = self._sections[last.section]
        if not (isinstance(section, HunkSection) and section.spot == self._look.current):
            return 0
        return 0 if viewport.is_last(last) else section.changed_rows_from(last.row)

    def _edged_frame(self, viewport: DiffViewport) -> Iterator[Cells]:
        """The lines between a bar, which marks the current hunk, and the scrollbar."""
        painter = viewport.painter
        lines = [cells for _, cells in self._frame]
        top = self._frame[0][0]
        section = self._sections[top.section]
        if top.row > section.title_row:
            lines[0] = painter.paint(section.title)[0]  # the file's name stays in view
        if unseen := self._unseen_rows(viewport):
            more = Span(f"↓ {count(unseen, 'more line')} in this hunk", "warning")
            lines[-1] = painter.paint(Label((more,), shaded=True))[0]
        blank, thumb = painter.sign(" ", "plain"), painter.sign("▐", "muted")
        bar = painter.sign("▎", "current" if self.has_focus else "muted")
        for y, ((position, _), cells) in enumerate(zip(self._frame, lines, strict=True)):
            marked = y and self._look.current and self._sections[position.section].spot == self._look.current
            if self._line and position == self._line:
                cells = painter.with_cursor(cells)
            yield [bar if marked else blank, *cells, thumb if y in self._thumb else blank]
