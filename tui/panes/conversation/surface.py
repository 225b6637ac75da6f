"""The widget under the conversation pane: it paints the viewport, scrolls, and selects with the mouse."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence

from rich.segment import Segment
from textual import events
from textual.geometry import Region, Spacing
from textual.strip import Strip
from textual.widget import Widget

from tui.markdown.blocks import Block
from tui.markdown.lines import Line, Mark, Row
from tui.markdown.palette import Palette
from tui.panes.conversation.entries import Entry
from tui.panes.conversation.viewport import Place, Placed, Viewport, span_in_line

FRAME = 1 / 11  # seconds between repaints while events arrive
_WHEEL_ROWS = 3
_BLANK = Row(Line(), 0, 0)

# A row, its marks, whether the cursor is beside it, and whether the scrollbar's thumb is.
Look = tuple[Row, tuple[Mark, ...], bool, bool]


class Surface(Widget):
    """It has no virtual size and no child widgets, so nothing that happens in it needs a layout pass."""

    ALLOW_SELECT = False  # Textual's selection counts rows from the top, and would copy gutters
    FOCUS_ON_CLICK = False  # the mouse never takes the keyboard from the prompt

    def __init__(self, entries: Sequence[Entry]) -> None:
        super().__init__()
        self.auto_links = False
        self.viewport = Viewport(entries)
        self.in_view: list[Placed] = []
        self.selection: tuple[Place, Place] | None = None
        self._palette: Palette | None = None
        self._frame: list[Strip] = []
        self._looks: list[Look] = []
        self._strips: dict[Look, Strip] = {}
        self._fixed_rows: dict[Block, list[Row]] = {}
        self._next_frame: asyncio.TimerHandle | None = None
        self._painted_at = 0.0
        self._subtitle: str | None = None
        self._pressed_at: Place | None = None
        self._on_scrollbar = False

    # What a subclass adds to the entries.

    def head(self) -> list[Block]:
        """Shown while there are no entries."""
        return []

    def foot(self) -> list[Block]:
        return []

    def marks(self, placed: Placed) -> list[Mark]:
        start, end = span_in_line(placed.place, *self.selection) if self.selection else (0, 0)
        return [(start, end, self.palette.selected)] if start < end else []

    def has_cursor(self, placed: Placed) -> bool:
        return False

    def clicked(self, place: Place) -> None:
        pass

    # Painting.

    @property
    def palette(self) -> Palette:
        self._palette = self._palette or Palette(self)
        return self._palette

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.call_later(self._restyle))

    def on_unmount(self) -> None:
        if self._next_frame:
            self._next_frame.cancel()

    def on_resize(self) -> None:
        self.paint()

    def _restyle(self) -> None:
        self._palette, self._looks, self._strips, self._fixed_rows = None, [], {}, {}
        self.paint()

    def paint_soon(self, delay: float = FRAME) -> None:
        """Paint `delay` seconds after the last time, unless that is planned for sooner."""
        planned, due = self._next_frame, self._painted_at + delay
        if (planned is None or due < planned.when()) and self.is_attached:
            if planned:
                planned.cancel()
            self._next_frame = asyncio.get_running_loop().call_at(due, self.call_next, self.paint)

    def paint(self) -> None:
        """Work out every row, and have Textual redraw those that changed."""
        if self._next_frame:
            self._next_frame.cancel()
        self._next_frame, self._painted_at = None, time.monotonic()
        width, height = self.size
        if width < 8 or not height:
            return
        if width - 2 != self.viewport.width:
            self._looks, self._strips, self._fixed_rows = [], {}, {}
        before, self._looks = self._looks, self._compose_looks(width - 2, height)
        if (subtitle := None if self.viewport.top is None else "↓ more below") != self._subtitle:
            self.border_subtitle = self._subtitle = subtitle
        self._strips = {look: self._strips[look] for look in self._looks if look in self._strips}
        changed = [y for y, look in enumerate(self._looks) if y >= len(before) or look != before[y]]
        if changed:
            gutter = self.gutter  # rows are sent with their borders, which spares Textual cutting them off
            self.refresh(*(Region(-gutter.left, y, width + gutter.width, 1) for y in changed))

    def _compose_looks(self, width: int, height: int) -> list[Look]:
        viewport, earlier = self.viewport, self._fixed_rows
        self._fixed_rows = {}

        def fixed(blocks: list[Block]) -> list[Look]:
            for block in blocks:
                rows = earlier.get(block) or [row for _, row in block.rows(width, self.palette)]
                self._fixed_rows[block] = rows
            return [(row, (), False, False) for block in blocks for row in self._fixed_rows[block]]

        foot = fixed(self.foot())[-max(1, height // 2) :]
        room = height - len(foot)
        viewport.fit(width, room, self.palette)
        self.in_view = viewport.in_view()
        thumb = self._thumb()
        looks = [
            (placed.row, tuple(self.marks(placed)), self.has_cursor(placed), y in thumb)
            for y, placed in enumerate(self.in_view)
        ] or fixed(self.head())[:room]
        return looks + [(_BLANK, (), False, False)] * (room - len(looks)) + foot

    def _thumb(self) -> range:
        """The rows of the scrollbar's thumb, which shows only when scrolled up."""
        if self.viewport.top is None or not self.in_view:
            return range(0)
        height = len(self.in_view)
        top, bottom = (self.viewport.share_before(self.in_view[y].place) for y in (0, -1))
        first = min(height - 1, int(top * height))
        return range(first, max(first + 1, round(bottom * height)))

    def render_lines(self, crop: Region) -> list[Strip]:
        """Textual would style, pad and frame each row anew. Here it draws only the empty frame, once."""
        if not self._frame:
            self._frame, self._strips = super().render_lines(self.outer_size.region), {}
        gutter = self.gutter
        rows = [self._strip(look, gutter) for look in self._looks[: len(self._frame) - gutter.height]]
        strips = [*self._frame[: gutter.top], *rows, *self._frame[gutter.top + len(rows) :]]
        return [strip.crop(crop.x, crop.right) for strip in strips[crop.y : crop.bottom]]

    def render_line(self, y: int) -> Strip:
        return Strip.blank(self.size.width, self.palette.plain)

    def _set_dirty(self, *regions: Region) -> None:
        super()._set_dirty(*regions)
        if not regions:
            self._frame = []

    def _strip(self, look: Look, gutter: Spacing) -> Strip:
        if strip := self._strips.get(look):
            return strip
        row, marks, cursor, thumb = look
        palette, empty = self.palette, self._frame[gutter.top]
        width, blank = empty.cell_length, Segment(" ", palette.plain)
        segments = [
            *empty.crop(0, gutter.left),
            Segment("▌", palette.plain + palette.primary) if cursor else blank,
            *row.draw(width - gutter.width - 2, palette.plain, marks),
            Segment("▐", palette.plain + palette.muted) if thumb else blank,
            *empty.crop(width - gutter.right, width),
        ]
        strip = Strip(segments, width)
        for line_filter in () if palette.full_colour else self.get_line_filters():
            strip = strip.apply_filter(line_filter, self.background_colors[1])
        self._strips[look] = strip
        return strip

    # Scrolling and the mouse.

    def scroll_rows(self, distance: int) -> None:
        self.viewport.scroll(distance)
        self.paint()

    def page(self, direction: int) -> None:
        self.scroll_rows(direction * max(1, self.viewport.height - 2))

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-_WHEEL_ROWS)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(_WHEEL_ROWS)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        at = event.get_content_offset(self)
        if event.button != 1 or at is None or at.y >= len(self.in_view):
            return
        self.capture_mouse()
        self._on_scrollbar = at.x == self.size.width - 1
        self._pressed_at, self.selection = self._place_at(at.x, at.y), None
        self.paint()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._pressed_at is None or not self.in_view:
            return
        x, y = event.get_content_offset_capture(self)
        if self._on_scrollbar:
            self.viewport.jump(y / len(self.in_view))
        else:
            place = self._place_at(x, y)
            start, end = sorted((self._pressed_at, place))
            self.selection = (start, end._replace(offset=end.offset + 1)) if start != end else None
            if not 0 <= y < len(self.in_view):
                self.viewport.scroll(-1 if y < 0 else 1)
        self.paint()

    def on_mouse_up(self, event: events.MouseUp) -> None:
        if self._pressed_at is None:
            return
        if self.selection:
            self.copy(self.viewport.text_between(*self.selection))
        elif self._on_scrollbar:
            self.on_mouse_move(events.MouseMove.from_event(self, event))
        elif self._pressed_at.entry < len(self.viewport.entries):
            self.clicked(self._pressed_at)
        self._pressed_at = None
        self.release_mouse()

    def _place_at(self, x: int, y: int) -> Place:
        place, row = self.in_view[max(0, min(y, len(self.in_view) - 1))]
        return place._replace(offset=row.offset_at(x - 1))

    def copy(self, text: str) -> None:
        from tui import clipboard

        self.run_worker(clipboard.copy(self.app, text))
