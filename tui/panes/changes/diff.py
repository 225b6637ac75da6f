"""The diff under review: it adds a cursor on a line, and tells the pane which hunk the user is looking at."""

from collections.abc import Callable, Sequence

from textual import events
from textual.binding import Binding
from textual.message import Message

from etabli.tui.panes.diff import DiffView
from etabli.tui.panes.diff.rows import DiffLine, Pair
from etabli.tui.panes.diff.sections import DiffOptions
from etabli.tui.panes.diff.viewport import Position
from etabli.tui.review.cursor import Spot
from etabli.tui.review.items import ReviewItem

MARGIN = 2  # lines kept between the cursor and an edge


class ReviewDiff(DiffView):
    BINDINGS = [
        Binding("down", "line(1)", "next line", show=False, id="review.next_line", tooltip="Go down a line"),
        Binding(
            "up", "line(-1)", "previous line", show=False, id="review.previous_line", tooltip="Go up a line"
        ),
    ]

    class ButtonClicked(Message):
        def __init__(self, accept: bool) -> None:
            super().__init__()
            self.accept = accept

    def __init__(self, went_to: Callable[[Spot], None]) -> None:
        """`went_to` is called when scrolling or a click makes another hunk the current one."""
        super().__init__(empty="Changes appear here.")
        self._went_to = went_to

    @property
    def line(self) -> DiffLine | None:
        """The line under the cursor, if the user has put it on one."""
        return self._line and self._line_at(self._line)

    def show_items(self, items: Sequence[ReviewItem], look: DiffOptions, seek: bool = True) -> None:
        was = self._look.current
        if seek:
            self._line = None
        elif items is not self._items and was and look.current and self._sections:
            # Sections came or went above the hunk that is being read. It keeps its place on the screen.
            before = self._section_of(was)
            super().show_items(items, look, seek)
            moved = self._section_of(look.current) - before
            self._top = self._top._replace(section=max(self._top.section + moved, 0))
            self._line = self._line and self._line._replace(section=self._line.section + moved)
            return
        super().show_items(items, look, seek)

    def _section_of(self, spot: Spot) -> int:
        return self._sections.first_sections[spot[0]] + spot[1] + 1

    def _line_at(self, position: Position) -> DiffLine | None:
        if position.section >= len(self._sections) or position.row >= len(self._sections[position.section]):
            return None
        row = self._sections[position.section][position.row]
        return (row.new or row.old) if isinstance(row, Pair) else row if isinstance(row, DiffLine) else None

    def action_line(self, step: int) -> None:
        if not (self._look.current and self.size.height):
            self.action_lines(step)
            return
        viewport = self._viewport()
        self._settle(viewport)
        if self._line:
            onward = (position for position, _ in viewport.walk(self._line, step) if position != self._line)
            found = next((at for at in onward if not at.part and self._line_at(at)), None)
        else:
            found = self._first_change()
        if found is None:
            self.action_lines(step)
            return
        self._put_cursor(found)
        viewport = self._viewport()  # a decided hunk that was left has closed
        lowest, highest = (viewport.moved(found, -lines) for lines in (self.size.height - 1 - MARGIN, MARGIN))
        self._top = min(max(self._top, lowest), highest)

    def _first_change(self) -> Position | None:
        """Of the current hunk, on the screen. Failing that, any line on the screen."""
        lines = [(at, line) for at, _ in self._frame[1:] if not at.part and (line := self._line_at(at))]
        own = (
            at
            for at, line in lines
            if line.sign != " " and self._sections[at.section].spot == self._look.current
        )
        return next(own, lines[0][0] if lines else None)

    def _put_cursor(self, position: Position) -> None:
        self._line = position._replace(part=0) if self._line_at(position) else None
        if (spot := self._sections[position.section].spot) and spot != self._look.current:
            self._went_to(spot)
        self.refresh()

    def scrolled(self) -> None:
        """A key must never mark a hunk that is out of sight."""
        if not (self._look.current and self.size.height):
            return
        self._settle(self._viewport())
        shown = [position for position, _ in self._frame[1:]]
        if self._line not in shown:
            self._line = None
        spots = [spot for position in shown if (spot := self._sections[position.section].spot)]
        if spots and self._look.current not in spots:
            self._went_to(spots[0] if self._look.current < spots[0] else spots[-1])

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or offset.y >= len(self._frame) or offset.x == self.size.width - 1:
            return
        choice = event.style.meta.get("choice")
        if (
            choice and event.chain == 1
        ):  # the second click of a double click would be on the next hunk's button
            self.post_message(self.ButtonClicked(choice == "accept"))
        elif self._look.current and self._frame[offset.y][0].section < len(self._sections):
            self._put_cursor(self._frame[offset.y][0])
