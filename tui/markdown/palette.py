"""The styles that text is drawn in, taken from the current theme."""

from __future__ import annotations

from rich.style import Style
from textual.color import Color
from textual.widget import Widget


class Palette:
    def __init__(self, widget: Widget) -> None:
        theme, variables = widget.app.current_theme, widget.app.theme_variables
        ground, text = widget.background_colors[1], Color.parse(variables["foreground"])

        self.full_colour = text.ansi is None and ground.ansi is None and not widget.app.no_color

        def ink(name: str) -> Style:
            return Style(color=Color.parse(variables[name]).rich_color)

        def wash(colour: Color, share: float, without_colour: Style) -> Style:
            if not self.full_colour:
                return without_colour
            return Style(bgcolor=ground.blend(colour, share).rich_color)

        self.dark = theme.dark
        self.plain = Style(color=text.rich_color, bgcolor=ground.rich_color)
        self.muted = Style(color=wash(text, 0.62, Style()).bgcolor) or Style(dim=True)
        self.primary, self.accent = ink("primary"), ink("accent")
        self.success, self.warning, self.error = ink("success"), ink("warning"), ink("error")
        self.faint = Style(color=wash(text, 0.25, Style()).bgcolor) or Style(dim=True)
        self.code_ground = wash(text, 0.05, Style())
        self.user_ground = wash(Color.parse(variables["primary"]), 0.13, Style(bold=True))
        self.selected = wash(Color.parse(variables["primary"]), 0.35, Style(reverse=True))
        self.found = self.warning + Style(reverse=True)

    def named(self, name: str) -> Style:
        style: Style = getattr(self, name)
        return style
