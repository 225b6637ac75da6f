"""The widget that shows a diff: its keys, its mouse and its edges. Only what shows is laid out."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from etabli.core.base import count, short_path
from etabli.core.changes.change import FileChange
from etabli.core.changes.choices import Place
from etabli.core.changes.filediff import CONTEXT, FileDiff
from etabli.tui.panes.diff.outline import FileLayout, Outline, Part
from etabli.tui.panes.diff.paint import Cells, Painter, palette
from etabli.tui.panes.diff.preloading import prepare
from etabli.tui.panes.diff.rows import Label, Span
from etabli.tui.panes.diff.sections import FileHeading, HunkSection, Look, Section, Words
from etabli.tui.panes.diff.viewport import Frame, Position, Viewport
from etabli.tui.widgets.workers import restart

SIDE_BY_SIDE_FROM = 170  # columns, until the user chooses
CONTEXTS = (0, CONTEXT, 10, 30, 100, 1_000_000)
WHEEL_LINES = 3
SLICE_SECONDS = 0.002


class DiffView(Widget, can_focus=True):
    DEFAULT_CSS = "DiffView { height: 1fr; }"
    ALLOW_SELECT = False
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

    class Picked(Message):
        """A hunk was clicked; `choice` is "accept" or "reject" if it was on one of its buttons."""

        def __init__(self, place: Place, choice: str | None) -> None:
            super().__init__()
            self.place = place
            self.choice = choice

    def __init__(self, root: Path | None = None, *, empty: str = "", id: str | None = None) -> None:
        super().__init__(id=id)
        self._root = root or Path.cwd()
        self._empty = empty
        self._files: Sequence[FileDiff] = ()
        self._current: Place | None = None
        self._words: Words | None = None
        self._context_lines = CONTEXT
        self._side_by_side: bool | None = None
        self._layouts: dict[tuple[int, FileDiff], FileLayout] = {}
        self._sections = Outline()
        self._top = Position(0)
        self._seeking = False  # the current hunk is to be scrolled to at the next paint
        self._following = False  # the end stays in view
        self._painter: tuple[object, Painter] | None = None
        self._frame: Frame = []
        self._thumb = range(0)
        self._painting_ahead: asyncio.Task[None] | None = None

    def set_changes(self, changes: list[FileChange]) -> None:
        """Show these changes, with nothing to choose."""

        async def load() -> None:
            files = await asyncio.to_thread(lambda: prepare([FileDiff(change) for change in changes]))
            self.show_files(files)
            self.refresh_bindings()  # until now there was nothing to scroll

        restart(self, "loading", load)

    def show_files(
        self,
        files: Sequence[FileDiff],
        current: Place | None = None,
        words: Words | None = None,
        seek: bool = True,
    ) -> None:
        if seek and files is not self._files:
            self._top = Position(0)
        self._files = files
        self._current = current
        self._words = words
        self._following = False
        self._rebuild(seek)

    def show_growing(self, sections: Sequence[Section]) -> None:
        """Follow the end of these sections, unless the user has scrolled away from it."""
        self._following = self._following or bool(self._files) or not self._sections
        self._files = ()
        self._current = None
        self._sections = Outline([Part.single(section) for section in sections])
        self.refresh()

    def _rebuild(self, seek: bool = True) -> None:
        look = Look(self._context_lines, self._in_columns, self._current, self._words)
        self._layouts = {each: self._layout_of(*each) for each in enumerate(self._files)}
        self._sections = Outline([layout.part(look) for layout in self._layouts.values()])
        self._seeking = self._seeking or seek
        self.refresh()

    def _layout_of(self, number: int, file: FileDiff) -> FileLayout:
        known = self._layouts.get((number, file))
        if known and known.hunks is file.hunks:
            return known
        return FileLayout(file, number, short_path(file.change.path, self._root))

    @property
    def _in_columns(self) -> bool:
        return self.size.width >= SIDE_BY_SIDE_FROM if self._side_by_side is None else self._side_by_side

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return viewport.height

    # Keys and the mouse

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._files if action in ("switch_view", "context") else self._sections)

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
            self._following = not self._files and lines > 0 and self._top >= viewport.last_top()
            self.refresh()

    def action_pages(self, pages: int) -> None:
        self.action_lines(pages * max(self.size.height - 2, 1))

    def action_jump(self, share: float) -> None:
        """Scroll to a share, from 0 to 1, of the way down."""
        if self._sections:
            row = int(share * self._sections.height)
            self._top = self._viewport().last_top() if share >= 1 else Position(*self._sections.at_row(row))
            self._seeking = False
            self._following = share >= 1 and not self._files
            self.refresh()

    def on_mouse_scroll_down(self) -> None:
        self.action_lines(WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self.action_lines(-WHEEL_LINES)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or offset.y >= len(self._frame):
            return
        if self._thumb and offset.x == self.size.width - 1:
            self.action_jump(offset.y / max(self.size.height - 1, 1))
        elif place := self._sections[min(self._frame[offset.y][0].section, len(self._sections) - 1)].place:
            # The second click of a double click would land on the next hunk's button.
            self.post_message(
                self.Picked(place, event.style.meta.get("choice") if event.chain == 1 else None)
            )

    def on_resize(self) -> None:
        if self._files:
            self._rebuild()

    def on_unmount(self) -> None:
        if self._painting_ahead:
            self._painting_ahead.cancel()

    # Drawing

    def _paints(self) -> Painter:
        theme = self.app.current_theme
        ground = self.background_colors[1]
        ink = self.styles.color
        ink = self.colors[3] if self.styles.auto_color or not self.styles.has_rule("color") else ink
        filters = self.get_line_filters()
        key = (self.size.width, theme.name, ground, ink, *filters)
        if self._painter is None or self._painter[0] != key:
            styles = palette(theme, ground, ink, indexed=self.app.console.color_system == "256")
            self._painter = key, Painter(max(self.size.width - 2, 8), styles, theme.dark, filters, ground)
        return self._painter[1]

    def _viewport(self) -> Viewport:
        return Viewport(self._sections, self._paints(), self.size.height)

    def _settle(self, viewport: Viewport) -> None:
        """Choose the top line, and lay out the screen from it."""
        if self._following:
            self._top = viewport.last_top()
        elif self._seeking and self._current:
            self._top = viewport.above(self._current)
        self._seeking = False
        self._frame = viewport.frame(self._top)
        self._top = self._frame[0][0]

    def render_lines(self, crop: Region) -> list[Strip]:
        """The view has no border or padding, so Textual's styling of each line would only copy it twice."""
        viewport = self._viewport()
        painter = viewport.painter
        blank = painter.sign(" ", "plain")
        if self._sections and self.size.height:
            self._settle(viewport)
            self._thumb = viewport.thumb(self._frame)
            lines = list(self._edged_frame(viewport))
            if self._files:
                self._painting_ahead = asyncio.create_task(self._paint_ahead(viewport, self._frame))
        else:
            self._frame = []
            lines = [[blank, *painter.paint(Label((Span(self._empty, "muted"),)))[0], blank]]
        lines += [[blank, *painter.paint(Label())[0], blank]] * (crop.bottom - len(lines))
        return [Strip(lines[y], painter.width + 2).crop(crop.x, crop.right) for y in crop.line_range]

    async def _paint_ahead(self, viewport: Viewport, frame: Frame) -> None:
        """The next page, in slices between keys: colouring all of it can take longer than a frame."""
        below = viewport.walk(frame[-1][0])
        pause_at = 0.0
        for _ in frame:
            if time.monotonic() > pause_at:
                await asyncio.sleep(SLICE_SECONDS)
                pause_at = time.monotonic() + SLICE_SECONDS
            if frame is not self._frame or viewport.sections is not self._sections or not next(below, None):
                return

    def _unseen_rows(self, viewport: Viewport) -> int:
        """Of the hunk that the next key would decide, what the screen is too short for."""
        last = self._frame[-1][0]
        section = self._sections[last.section]
        if not (self._words and isinstance(section, HunkSection) and section.place == self._current):
            return 0
        return 0 if viewport.is_last(last) else section.changed_rows_from(last.row)

    def _edged_frame(self, viewport: Viewport) -> Iterator[Cells]:
        """The lines between a bar, which marks the current hunk, and the scrollbar."""
        painter = viewport.painter
        lines = [cells for _, cells in self._frame]
        top = self._frame[0][0]
        section = self._sections[top.section]
        if top.row or not isinstance(section, FileHeading):
            lines[0] = painter.paint(section.title)[0]  # the file's name stays in view
        if unseen := self._unseen_rows(viewport):
            more = Span(f"↓ {count(unseen, 'more line')} in this hunk", "warning")
            lines[-1] = painter.paint(Label((more,), shaded=True))[0]
        blank, thumb = painter.sign(" ", "plain"), painter.sign("▐", "muted")
        bar = painter.sign("▎", "current" if self.has_focus else "muted")
        for y, ((position, _), cells) in enumerate(zip(self._frame, lines, strict=True)):
            marked = y and self._current and self._sections[position.section].place == self._current
            yield [bar if marked else blank, *cells, thumb if y in self._thumb else blank]
