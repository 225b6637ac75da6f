"""etabli's own colours, dark and light. Textual's built-in themes can be chosen too."""

import os
from typing import Any

from textual.app import App
from textual.theme import Theme

from etabli.core.base import EtabliError
from etabli.core.settings import Settings
from etabli.tui.display.internals import set_colour_filter, use_256_colours
lazy from etabli.tui.display.monochrome import SHADES, WithoutColour


def _quiet(muted: str, line: str, cursor: str, text: str, ground: str) -> dict[str, str]:
    """Frames, scrollbars and cursors that stay behind the text."""
    return {
        "text-muted": muted,
        "border-blurred": line,
        "scrollbar": line,
        "scrollbar-hover": muted,
        "scrollbar-active": muted,
        "scrollbar-background": ground,
        "scrollbar-background-hover": ground,
        "scrollbar-background-active": ground,
        "scrollbar-corner-color": ground,
        "block-cursor-background": cursor,
        "block-cursor-foreground": text,
        "block-cursor-text-style": "bold",
        "block-cursor-blurred-background": cursor,
        "block-cursor-blurred-foreground": text,
        "block-cursor-blurred-text-style": "bold",
    }


DARK = Theme(
    name="dark",
    dark=True,
    primary="#82aad8",
    secondary="#7fb8b0",
    accent="#d9a76a",
    success="#8fbf7f",
    warning="#e0b862",
    error="#e8808a",
    foreground="#d6d9de",
    background="#16181d",
    surface="#1d2027",
    panel="#292d36",
    variables=_quiet(muted="#8a919e", line="#3a404c", cursor="#323d50", text="#eef0f3", ground="#16181d"),
)
LIGHT = Theme(
    name="light",
    dark=False,
    primary="#2b62a3",
    secondary="#24756d",
    accent="#9a5b13",
    success="#2f7a36",
    warning="#8f6400",
    error="#b8323f",
    foreground="#272a30",
    background="#fbfaf7",
    surface="#f3f1ec",
    panel="#e6e3dc",
    variables=_quiet(muted="#686e78", line="#c9c6be", cursor="#d5e1f1", text="#14161a", ground="#fbfaf7"),
)


def apply_saved_theme(app: App[Any], settings: Settings) -> None:
    """Call before the app runs. Assigning `app.theme` would style the first frame twice."""
    app.register_theme(DARK)
    app.register_theme(LIGHT)
    name = settings.personal("theme", DARK.name)
    if not isinstance(name, str) or name not in theme_names(app):
        raise EtabliError(f'{settings.user_file}: "theme" must be one of {", ".join(theme_names(app))}')
    if app.console.color_system == "standard":  # `TERM=xterm`, as in a container: it nearly always has 256
        use_256_colours(app)
    app.no_color = bool(os.environ.get("NO_COLOR"))  # Textual would also obey an empty one
    set_colour_filter(app, WithoutColour() if app.no_color else None)  # its greys are still colours
    if app.no_color:
        app.register_theme(SHADES)
        name = SHADES.name
    app.set_reactive(App.theme, name)
    app.stylesheet.set_variables(app.get_css_variables())


def theme_names(app: App[Any]) -> list[str]:
    ours = [DARK.name, LIGHT.name]
    return ours + sorted(
        name for name, theme in app.available_themes.items() if name not in ours and not theme.ansi
    )
