"""Cheap redrawing of the rows that change all the time: the prompt's, and those of a streaming reply.

For any change, Textual renders every widget that shares a container with it, cuts their rows into columns,
and spells out each piece's colours in full. Here a change inside one uncovered widget renders that alone.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from rich.color import ColorSystem
from rich.console import Console
from rich.style import Style
from textual._compositor import ChopsUpdate, Compositor
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

_RESET = "\x1b[0m"

Pen = tuple[str, str, str]  # the escape parameters for attributes, ink and paper


class LeanCompositor(Compositor):
    def render_partial_update(self) -> ChopsUpdate | None:
        """Anything that spans widgets or lies under another, such as a menu, is left to Textual."""
        dirty_rows: dict[Widget | None, set[int]] = defaultdict(set)
        for region in self._dirty_regions:
            dirty_rows[self._sole_widget(region)].update(region.line_range)
        rows: list[tuple[int, int, Strip]] = []
        for widget, numbers in dirty_rows.items():
            if widget is None or not numbers:
                return super().render_partial_update()
            region, clip = self.visible_widgets[widget]
            shown = region.intersection(clip)
            band = Region.from_corners(shown.x, min(numbers), shown.right, max(numbers) + 1)
            if self._sole_widget(band) is not widget:
                return super().render_partial_update()
            strips = widget.render_lines(band.translate(-region.offset))
            rows += [
                (band.x, y, strip.crop(0, band.width))
                for y, strip in enumerate(strips, start=band.y)
                if y in numbers
            ]
        self._dirty_regions.clear()
        return RowsUpdate(rows) if rows else None

    def _sole_widget(self, area: Region) -> Widget | None:
        """The widget that is all there is to see in this area."""
        for widget, (region, clip) in self.visible_widgets.items():  # from front to back
            if region.overlaps(area) and clip.overlaps(area):
                return widget if region.contains_region(area) and clip.contains_region(area) else None
        return None


class RowsUpdate(ChopsUpdate):
    """Strips, each with the column and row where it starts. Terminal hyperlinks are not written."""

    def __init__(self, rows: list[tuple[int, int, Strip]]) -> None:
        super().__init__((), [], [])
        self._rows = rows

    def render_segments(self, console: Console) -> str:
        return "".join(self._escaped(console))

    def _escaped(self, console: Console) -> Iterator[str]:
        colours = console._color_system or ColorSystem.TRUECOLOR
        current: Style | None = None
        for x, y, strip in self._rows:
            yield f"\x1b[{y + 1};{x + 1}H"
            for text, style, _ in strip:
                if style is not current:
                    yield _transition(current, style, colours)
                    current = style
                yield text
        yield _RESET


@lru_cache(maxsize=4096)
def _transition(old: Style | None, new: Style | None, colours: ColorSystem) -> str:
    """The escape that changes only what differs. Taking something away needs a reset."""
    before, after = _pen(old, colours), _pen(new, colours)
    if before == after:
        return ""
    pairs = list(zip(before, after, strict=True))
    attributes_change = before[0] not in ("", after[0])
    if attributes_change or any(was and not now for was, now in pairs):
        changes = ["0", *after]
    else:
        changes = [now for was, now in pairs if now != was]
    return f"\x1b[{';'.join(filter(None, changes))}m"


def _pen(style: Style | None, colours: ColorSystem) -> Pen:
    style = style or Style()
    return (
        Strip.render_ansi(style.without_color, colours),
        Strip.render_ansi(Style(color=style.color), colours),
        Strip.render_ansi(Style(bgcolor=style.bgcolor), colours),
    )
