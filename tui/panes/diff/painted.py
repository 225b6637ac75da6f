"""Widgets that are drawn by a `Painter`, in the theme's colours."""

from collections.abc import Sequence

from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from etabli.tui.panes.diff.paint import Cells, Painter, palette
from etabli.tui.panes.diff.rows import Label


class Painted(Widget):
    """Its lines have one cell on each side of the painter's. It has no border or padding."""

    ALLOW_SELECT = False
    _painter: tuple[object, Painter] | None = None
    _styled_for: tuple[int, str] | None = None
    _strips: dict[tuple[int, ...], Strip] | None = None

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._styled_for = None

    def painter(self) -> Painter:
        width, theme = self.size.width, self.app.current_theme
        if self._painter and self._styled_for == (width, theme.name):  # finding the colours takes a while
            return self._painter[1]
        self._styled_for = width, theme.name
        ground = self.background_colors[1]
        ink = self.styles.color
        ink = self.colors[3] if self.styles.auto_color or not self.styles.has_rule("color") else ink
        filters = self.get_line_filters()
        key = (width, theme.name, ground, ink, *filters)
        if self._painter is None or self._painter[0] != key:
            styles = palette(theme, ground, ink, indexed=self.app.console.color_system == "256")
            self._painter = key, Painter(max(width - 2, 8), styles, theme.dark, filters, ground)
        return self._painter[1]

    def painted_lines(self, painter: Painter) -> list[Cells]:
        raise NotImplementedError

    def render_lines(self, crop: Region) -> list[Strip]:
        """Textual's styling of each line would only copy it twice."""
        painter = self.painter()
        lines = self.painted_lines(painter)
        blank = painter.sign(" ", "plain")
        lines += [[blank, *painter.paint(Label())[0], blank]] * (crop.bottom - len(lines))
        # Most lines only move. Their strips are kept, since each new one brings the collector seven caches.
        known, self._strips = self._strips or {}, {}
        strips = []
        for line in lines[crop.y : crop.bottom]:
            key = tuple(map(id, line))  # the strip keeps these segments alive
            strips.append(known.get(key) or self._strips.get(key) or Strip(line, painter.width + 2))
            self._strips[key] = strips[-1]
        return [strip.crop(crop.x, crop.right) for strip in strips]


class LabelRows(Painted):
    """A label on each line."""

    class Clicked(Message):
        def __init__(self, rows: LabelRows, row: int) -> None:
            super().__init__()
            self.rows = rows
            self.row = row

    edge = " "  # drawn down the right side
    _labels: Sequence[Label] = ()

    def show_labels(self, labels: Sequence[Label]) -> None:
        if labels != self._labels:
            self._labels = labels
            self.refresh()

    def painted_lines(self, painter: Painter) -> list[Cells]:
        blank, edge = painter.sign(" ", "plain"), painter.sign(self.edge, "faint")
        labels = [*self._labels, *[Label()] * (self.size.height - len(self._labels))]
        return [[blank, *painter.paint(label)[0], edge] for label in labels]

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            self.post_message(self.Clicked(self, offset.y))
