"""The widget under the conversation pane: it paints the viewport, and scrolls it."""

import asyncio
import time
from collections.abc import Sequence
from typing import NamedTuple

from rich.segment import Segment
from textual.geometry import Region, Spacing
from textual.strip import Strip

from etabli.tui.display import highlight
from etabli.tui.display.internals import CachingWidget
from etabli.tui.markdown.blocks import Block
from etabli.tui.markdown.lines import Line, Mark, Row
from etabli.tui.markdown.palette import Palette
from etabli.tui.panes.conversation.entries import TranscriptEntry
from etabli.tui.panes.conversation.viewport import Placed, Viewport

FRAME = 1 / 11  # seconds between repaints while events arrive
_BLANK = Row(Line(), 0, 0)


class Look(NamedTuple):
    """All that decides how a row is drawn."""

    row: Row
    marks: tuple[Mark, ...] = ()
    cursor: bool = False
    thumb: bool = False


class Surface(CachingWidget):
    """It has no virtual size and no child widgets, so nothing that happens in it needs a layout pass."""

    def __init__(self, entries: Sequence[TranscriptEntry]) -> None:
        super().__init__()
        self.auto_links = False
        self.viewport = Viewport(entries, lambda: self.palette)
        self.in_view: list[Placed] = []
        self._palette: Palette | None = None
        self._frame: list[Strip] = []
        self._looks: list[Look] = []
        self._strips: dict[Look, Strip] = {}
        self._fixed_rows: dict[Block, list[Row]] = {}
        self._next_frame: asyncio.TimerHandle | None = None
        self._painted_at = 0.0
        self._subtitle: str | None = None
        self._preparing: set[str] = set()  # languages

    # What a subclass adds to the entries.

    def head(self) -> list[Block]:
        """Shown while there are no entries."""
        return []

    def foot(self) -> list[Block]:
        return []

    def marks(self, placed: Placed) -> list[Mark]:
        return []

    def has_cursor(self, placed: Placed) -> bool:
        return False

    # Painting.

    @property
    def palette(self) -> Palette:
        self._palette = self._palette or Palette(self, self._can_colour)
        return self._palette

    def _can_colour(self, language: str) -> bool:
        """The first code in a language gets its colours a moment late, so that no key waits for a lexer."""
        if highlight.is_prepared(language):
            return True
        if language not in self._preparing:
            self._preparing.add(language)
            self.run_worker(self._prepare(language))
        return False

    async def _prepare(self, language: str) -> None:
        await asyncio.to_thread(highlight.prepare, language)
        self.call_later(self._restyle)

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.call_later(self._restyle))

    def on_unmount(self) -> None:
        if self._next_frame:
            self._next_frame.cancel()

    def on_resize(self) -> None:
        self.paint()

    def _restyle(self) -> None:
        self._palette = None
        self._forget_rows()
        self.paint()

    def _forget_rows(self) -> None:
        self.viewport.forget_rows()
        self._looks = []
        self._strips = {}
        self._fixed_rows = {}

    def paint_soon(self, delay: float = FRAME) -> None:
        """Paint `delay` seconds after the last time, unless that is planned for sooner.

        A hidden pane is painted by the resize that comes when it is shown.
        """
        planned, due = self._next_frame, self._painted_at + delay
        if (planned is None or due < planned.when()) and self.is_attached and self.display:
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
            self._forget_rows()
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
            return [Look(row) for block in blocks for row in self._fixed_rows[block]]

        foot = fixed(self.foot())[-max(1, height // 2) :]
        room = height - len(foot)
        viewport.fit(width, room)
        self.in_view = viewport.in_view()
        thumb = self._thumb()
        looks = [
            Look(placed.row, tuple(self.marks(placed)), self.has_cursor(placed), y in thumb)
            for y, placed in enumerate(self.in_view)
        ] or fixed(self.head())[:room]
        return looks + [Look(_BLANK)] * (room - len(looks)) + foot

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

    def drop_cache(self) -> None:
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

    # Scrolling.

    def scroll_rows(self, distance: int) -> None:
        self.viewport.scroll(distance)
        self.paint()

    def action_page(self, direction: int) -> None:
        self.scroll_rows(direction * max(1, self.viewport.height - 2))
