"""The styles that text is drawn in, taken from the current theme."""

from collections.abc import Callable

from rich.style import Style
from textual.color import Color
from textual.widget import Widget


class Palette:
    """Code is drawn plain for as long as `can_colour` says no to its language."""

    def __init__(self, widget: Widget, can_colour: Callable[[str], bool] = lambda _: True) -> None:
        variables = widget.app.theme_variables
        ground = widget.background_colors[1]
        text, primary = Color.parse(variables["foreground"]), Color.parse(variables["primary"])
        self.can_colour = can_colour
        self.dark = widget.app.current_theme.dark
        self.full_colour = text.ansi is None and ground.ansi is None and not widget.app.no_color

        def ink(name: str) -> Style:
            return Style(color=Color.parse(variables[name]).rich_color)

        def faded(share: float) -> Style:
            return Style(color=ground.blend(text, share).rich_color) if self.full_colour else Style(dim=True)

        def wash(colour: Color, share: float, without_colour: Style) -> Style:
            return (
                Style(bgcolor=ground.blend(colour, share).rich_color) if self.full_colour else without_colour
            )

        self.plain = Style(color=text.rich_color, bgcolor=ground.rich_color)
        self.muted = faded(0.62)
        self.faint = faded(0.25)
        self.primary = ink("primary")
        self.accent = ink("accent")
        self.success = ink("success")
        self.warning = ink("warning")
        self.error = ink("error")
        self.code_ground = wash(text, 0.05, Style())
        self.user_ground = wash(primary, 0.13, Style(bold=True))
        self.selected = wash(primary, 0.35, Style(reverse=True))
        self.found = self.warning + Style(reverse=True)

    def named(self, name: str) -> Style:
        style: Style = getattr(self, name)
        return style
