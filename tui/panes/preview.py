"""The Preview pane: one file, highlighted, with a key to go from match to match."""

import asyncio
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rich.segment import Segment
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from etabli.core.base import EtabliError, count
from etabli.core.protocol.files import ReadLines
from etabli.core.protocol.operations import Requester
from etabli.tui.display.highlight import highlight
from etabli.tui.display.text import one_line, visible

BLOCK = 1_500  # lines that are highlighted together, off the event loop, when one of them comes into view
WIDEST = 1_000  # characters of a line


class PreviewText(NamedTuple):
    lines: Sequence[str]
    widest: int = 0
    message: str = ""  # why there are no lines


class PreviewPane(ScrollView, can_focus=True):
    COMPONENT_CLASSES = {"preview--muted", "preview--match", "preview--current"}
    DEFAULT_CSS = """
    PreviewPane { overflow: auto auto; }
    PreviewPane > .preview--muted { color: $text-muted; }
    PreviewPane > .preview--match { background: $primary 12%; }
    PreviewPane > .preview--current { background: $primary 28%; }
    """
    ALLOW_SELECT = False
    BINDINGS = [
        Binding("n", "match(1)", "next match", id="preview.next"),
        Binding("N,p", "match(-1)", "previous", id="preview.previous", tooltip="Previous match"),
        Binding(
            "down,j", "scroll_down", "scroll", key_display="j/k", id="preview.down", tooltip="Scroll down"
        ),
        Binding("up,k", "scroll_up", "scroll up", show=False, id="preview.up"),
        Binding("right,l", "sideways(16)", "right", show=False, id="preview.right"),
        Binding("left,h", "sideways(-16)", "left", show=False, id="preview.left"),
        Binding("g", "scroll_home", "top", show=False, id="preview.top"),
        Binding("G", "scroll_end", "bottom", show=False, id="preview.bottom"),
    ]

    def __init__(self, session: Requester) -> None:
        super().__init__()
        self._session = session
        self._path: Path | None = None
        self._name_shown = self._message = ""
        self._lines: Sequence[str] = []
        self._matches: Sequence[int] = ()
        self._current = 0
        self._coloured: dict[tuple[int, bool], list[list[Segment]]] = {}  # by block and theme

    async def open(self, path: Path, lines: Sequence[int]) -> None:
        """Show a file at the first of these lines, which count from 1."""
        self._take(path, await self._read(path), lines)
        self.scroll_to(0, 0, animate=False, immediate=True)

    async def reload(self) -> None:
        """A file that has changed is shown anew in place, without its matches, which may have moved."""
        if path := self._path:
            reading = await self._read(path)
            if path == self._path and reading.lines != self._lines:
                self._take(path, reading, ())

    async def _read(self, path: Path) -> PreviewText:
        try:
            lines = await self._session.request(ReadLines(path))
        except (EtabliError, OSError) as error:
            return PreviewText((), message=str(error))
        if not lines:
            return PreviewText((), message="This file is empty.")
        return PreviewText(lines, len(_printable(max(lines, key=len))))

    def _take(self, path: Path, reading: PreviewText, matches: Sequence[int]) -> None:
        self._path = path
        self._name_shown = path.name
        self._coloured = {}
        self._lines = reading.lines
        self._message = reading.message
        self._matches = [line for line in matches if line <= len(self._lines)]
        self._current = 0
        self.virtual_size = Size(reading.widest + self._gutter_width, len(self._lines))
        self.call_after_refresh(self.action_match, 0)
        self.refresh(layout=True)
        self.refresh_bindings()

    @property
    def _gutter_width(self) -> int:
        return len(str(len(self._lines))) + 3

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "match" or bool(self._matches)

    def action_match(self, step: int) -> None:
        place = count(len(self._lines), "line") if self._lines else ""
        if self._matches:
            self._current = (self._current + step) % len(self._matches)
            place = f"match {self._current + 1} of {len(self._matches)}"
            self.scroll_to(
                y=self._matches[self._current] - 1 - self.size.height // 3, animate=False, immediate=True
            )
        self.border_title = Content(" · ".join(filter(None, ("Preview", one_line(self._name_shown), place))))
        self.refresh()

    def action_sideways(self, columns: int) -> None:
        self.scroll_relative(x=columns, animate=False)

    def render_line(self, y: int) -> Strip:
        left = self.scroll_offset.x
        index = self.scroll_offset.y + y
        width = self.scrollable_content_region.width
        ground = self.rich_style
        muted = self.get_component_rich_style("preview--muted", partial=True)
        if index >= len(self._lines):
            words = one_line(self._message)[y * (width - 2) : (y + 1) * (width - 2)]
            return Strip([Segment(f" {words}", ground + muted)]).adjust_cell_length(width, ground)
        sign = " "
        if index + 1 in self._matches:
            current = index + 1 == self._matches[self._current]
            sign = "▶" if current else "›"
            ground = self.get_component_rich_style("preview--current" if current else "preview--match")
        gutter = Strip([Segment(sign), Segment(f"{index + 1:>{self._gutter_width - 3}}  ", muted)])
        code = Strip(self._segments(index)).crop(left, left + width - self._gutter_width)
        return Strip.join([gutter, code]).apply_style(ground).adjust_cell_length(width, ground)

    def _segments(self, index: int) -> list[Segment]:
        key = (index // BLOCK, self.app.current_theme.dark)
        if key not in self._coloured:
            self._coloured[key] = []
            self.run_worker(partial(self._colour, self._coloured[key], *key))  # type: ignore[arg-type]
        block = self._coloured[key]
        return block[index % BLOCK] if block else [Segment(_printable(self._lines[index]))]

    async def _colour(self, into: list[list[Segment]], block: int, dark: bool) -> None:
        lines = self._lines[block * BLOCK : (block + 1) * BLOCK]
        name = self._name_shown
        into += await asyncio.to_thread(lambda: highlight("\n".join(map(_printable, lines)), name, dark))
        self.refresh()


def _printable(line: str) -> str:
    shown = visible(line[:WIDEST].expandtabs(4))
    return f"{shown}…" if len(line) > WIDEST else shown
