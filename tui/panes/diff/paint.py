"""Rows as lines of one width. Long lines wrap, so that no part of a change is out of sight."""

import itertools
from collections.abc import Sequence
from functools import lru_cache

from rich.cells import cell_len, chop_cells
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter
from textual.strip import Strip
from textual.theme import Theme

from etabli.tui.display.text import one_line
from etabli.tui.panes.diff.code import cut, styled
from etabli.tui.panes.diff.rows import DiffLine, Label, Pair, Row, Span

BOTH_NUMBERS_FROM = 60  # columns; narrower, a line shows one number
# With 256 colours, blends of green and of red round to one grey. These serve on a dark and a light ground.
INDEXED_TINTS = {
    "added-line": (22, 194),
    "removed-line": (52, 224),
    "added-word": (28, 157),
    "removed-word": (88, 217),
    "added-button": (22, 194),
    "removed-button": (52, 224),
}

Cells = list[Segment]  # not a Strip, whose seven caches would weigh on the collector


def palette(theme: Theme, ground: Color, ink: Color, indexed: bool) -> dict[str, Style]:
    colours = theme.to_color_system()
    green, red = colours.success or ink, colours.error or ink

    def style(
        colour: Color | None = None, tint: Color | None = None, share: float = 0, bold: bool = False
    ) -> Style:
        # Terminal-palette themes have no colours to blend; there the signs and underlines do the work.
        behind = ground.blend(tint, share).rich_color if tint and tint.ansi is None else None
        return Style(color=colour.rich_color if colour else None, bgcolor=behind, bold=bold or None)

    word = Style(underline=green.ansi is not None or None)
    styles = {
        "ground": Style(color=ink.rich_color, bgcolor=ground.rich_color),
        "plain": Style.null(),
        "bold": style(bold=True),
        "muted": style(ground.blend(ink, 0.62)) if ink.ansi is None else Style(dim=True),
        "faint": style(ground.blend(ink, 0.2)) if ink.ansi is None else Style(dim=True),
        "shade": style(tint=ink, share=0.08),
        "current": style(colours.primary, bold=True),
        "comment": style(colours.accent),
        "cursor": style(colours.primary, bold=True) + Style(reverse=True),
        "warning": style(colours.warning, bold=True),
        "mark": style(colours.warning) + Style(reverse=True),
        "added": style(green),
        "removed": style(red),
        "added-line": style(tint=green, share=0.13),
        "removed-line": style(tint=red, share=0.13),
        "added-word": style(tint=green, share=0.27, bold=True) + word,
        "removed-word": style(tint=red, share=0.27, bold=True) + word,
        "added-button": style(green, green, 0.2, bold=True),
        "removed-button": style(red, red, 0.2, bold=True),
    }
    if indexed and green.ansi is None:
        for role, (on_dark, on_light) in INDEXED_TINTS.items():
            styles[role] += Style(bgcolor=f"color({on_dark if theme.dark else on_light})")
        for role in ("added-word", "removed-word"):  # syntax colours drown in these stronger tints
            styles[role] += Style(color=ink.rich_color)
    return styles


class Painter:
    def __init__(
        self, width: int, styles: dict[str, Style], dark: bool, filters: Sequence[LineFilter], ground: Color
    ) -> None:
        self.width = width
        self.styles = styles
        self.dark = dark
        self._filters = filters
        self._ground = ground
        self.paint = lru_cache(maxsize=512)(self._paint)
        self.sign = lru_cache(maxsize=32)(self._sign)

    def _sign(self, character: str, role: str) -> Segment:
        return self._filtered([Segment(character, self.styles["ground"] + self.styles[role])])[0]

    def with_cursor(self, cells: Cells) -> Cells:
        """A painted line with its first cells, the line numbers, picked out."""
        return [self.sign(cells[0].text, "cursor"), *cells[1:]]

    def _paint(self, row: Row) -> list[Cells]:
        return [self._filtered(cells) for cells in self._lay_out(row)]

    def _filtered(self, cells: Cells) -> Cells:
        for line_filter in self._filters:
            cells = line_filter.apply(cells, self._ground)
        return cells

    def _lay_out(self, row: Row) -> list[Cells]:
        if isinstance(row, Label):
            return self._label(row)
        if isinstance(row, Pair):
            return self._pair(row)
        if self.width < BOTH_NUMBERS_FROM or row.source.ending is None:
            return self._line(row, [row.new_number or row.old_number], self.width)
        return self._line(row, [row.old_number, row.new_number], self.width)

    def _label(self, label: Label) -> list[Cells]:
        ground = self.styles["ground"] + self.styles["shade" if label.shaded else "plain"]
        left, right = self._spans(label.left), self._spans(label.right)
        if label.wraps:
            margin = self._spans([label.margin] if label.margin else [])
            parts = _wrapped(left, max(self.width - Segment.get_line_length(margin), 2))
            return [_filled([*margin, *part], self.width, ground) for part in parts]
        room = max(self.width - Segment.get_line_length(right) - 1, 1)
        text = Strip(left)
        if text.cell_length > room:  # a path is known by its end, anything else by its start
            dots = Strip([Segment("…", self.styles["muted"])])
            cut = text.cell_length - room + 1
            is_path = label.shaded and len(left) == 1
            text = dots + text.crop(cut) if is_path else text.crop(0, room - 1) + dots
        gap = Segment(("─" if label.ruled else " ") * (room - text.cell_length) + " ", self.styles["faint"])
        return [_filled([*text, gap, *right], self.width, ground)]

    def _spans(self, spans: Sequence[Span]) -> list[Segment]:
        return [
            Segment(
                one_line(text), self.styles[role] + (Style.from_meta({"choice": action}) if action else None)
            )
            for text, role, action in spans
        ]

    def _pair(self, pair: Pair) -> list[Cells]:
        left = (self.width - 1) // 2
        right = self.width - 1 - left
        old = self._line(pair.old, [pair.old.old_number], left) if pair.old else []
        new = self._line(pair.new, [pair.new.new_number], right) if pair.new else []
        ground = self.styles["ground"]
        rule = Segment("│", ground + self.styles["muted"])
        return [
            [*(one or _filled([], left, ground)), rule, *(other or _filled([], right, ground))]
            for one, other in itertools.zip_longest(old, new)
        ]

    def _line(self, line: DiffLine, numbers: list[int | None], width: int) -> list[Cells]:
        role = {"+": "added", "−": "removed"}.get(line.sign)
        ground = self.styles["ground"] + self.styles[f"{role}-line" if role else "plain"]
        gutter = "".join(f"{number or '':>{line.source.digits}} " for number in numbers)
        muted = self.styles["muted"]
        first = [Segment(gutter, muted), Segment(f"{line.sign} ", self.styles[role or "plain"])]
        code = styled(line, self.styles, self.dark)
        room = max(width - len(gutter) - 2, 2)
        text = "".join(segment.text for segment in code)
        hang = min(len(text) - len(text.lstrip(" ")), room // 3)
        later = [Segment(f"{' ' * len(gutter)}↪ {' ' * hang}", self.styles[role or "muted"])]
        parts = _wrapped(code, room, hang)
        return [
            _filled([*(later if index else first), *part], width, ground) for index, part in enumerate(parts)
        ]


def _wrapped(segments: list[Segment], width: int, hang: int = 0) -> list[list[Segment]]:
    """Parts after the first leave room to be indented by `hang`."""
    text = "".join(segment.text for segment in segments)
    if cell_len(text) <= width:
        return [segments]
    starts = set()
    start = 0
    while start < len(text):
        room = width - hang if start else width
        part = next(filter(None, chop_cells(text[start : start + 2 * room], room)))
        if start + len(part) < len(text) and (space := part.rfind(" ")) > room * 2 // 3:
            part = part[: space + 1]
        starts.add(start)
        start += len(part)
    parts: list[list[Segment]] = []
    for position, piece, style in cut(segments, starts):  # Rich's own `divide` takes quadratic time
        if position in starts:
            parts.append([])
        parts[-1].append(Segment(piece, style))
    return parts


def _filled(segments: list[Segment], width: int, ground: Style) -> Cells:
    return Segment.adjust_line_length(list(Segment.apply_style(segments, ground)), width, ground)
