"""`NO_COLOR`: the terminal's own colours, with only bold, dim and reverse to tell things apart."""

from functools import lru_cache

from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import Theme

WHITE, GREY, BLACK = "#ffffff", "#606060", "#000000"
HALF_BRIGHT = 0.5

# Never seen as such: `WithoutColour` reads white paper as reverse, and grey ink as dim.
SHADES = Theme(
    name="no colour",
    primary=WHITE,
    secondary=WHITE,
    accent=WHITE,
    success=WHITE,
    warning=WHITE,
    error=WHITE,
    foreground=WHITE,
    background=BLACK,
    surface=BLACK,
    panel=BLACK,
    variables={
        "text-muted": GREY,
        "border-blurred": GREY,
        "scrollbar": GREY,
        "screen-selection-background": WHITE,
        "input-selection-background": WHITE,
        "block-cursor-background": WHITE,
        "block-cursor-blurred-background": WHITE,
    },
)


class WithoutColour(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(text, style and _plain(style), control) for text, style, control in segments]


@lru_cache(1024)
def _plain(style: Style) -> Style:
    white_paper = style.bgcolor and Color.from_rich_color(style.bgcolor).brightness > HALF_BRIGHT
    grey_ink = style.color and Color.from_rich_color(style.color).brightness < HALF_BRIGHT
    reverse = bool(white_paper) != bool(style.reverse)
    return style.without_color + Style(reverse=reverse, dim=bool(style.dim or grey_ink) and not reverse)
