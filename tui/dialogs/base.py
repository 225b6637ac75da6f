"""The frame that every dialog shares, and the way to await one."""

import asyncio
from collections.abc import Iterator, Mapping
from typing import Any

from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen, Screen
from textual.widget import Widget

from etabli.tui.display.internals import as_the_app, own_bindings
from etabli.tui.display.text import one_line
from etabli.tui.widgets.footer import KeyBar


class Dialog[Result](ModalScreen[Result | None]):
    """A titled frame around `body()`, with its keys below. Esc dismisses it with None."""

    DEFAULT_CSS = """
    Dialog { align: center middle; background: $background 50%; }
    Dialog > #frame {
        width: 88; max-width: 100%; height: auto; max-height: 100%; padding: 1 2 0 2;
        background: $surface; border: round $primary; border-title-style: bold;
        border-subtitle-style: bold;
    }
    Dialog #foot { dock: bottom; height: auto; padding-top: 1; }
    Dialog .muted { color: $text-muted; }
    Dialog .apart { margin-top: 1; }
    Dialog Input, Dialog Input:focus {
        height: 1; border: none; padding: 0 1; background: $panel; background-tint: $panel 0%;
    }
    Dialog OptionList, Dialog OptionList:focus {
        height: auto; border: none; padding: 0; background: $surface; background-tint: $surface 0%;
    }
    """
    BINDINGS = [
        Binding("escape", "cancel", "close", id="dialog.close"),
        Binding("ctrl+c", "copy_or_cancel", show=False),
    ]

    def __init__(self, title: str) -> None:
        super().__init__()
        self._heading = title
        self.asker = ""  # the task that asks, while there are several

    def bind_choices(self, action: str, labels: Mapping[str, str]) -> None:
        """Each key runs `action_<action>(key)`."""
        for key, label in labels.items():
            own_bindings(self).bind(key, f"{action}({key!r})", label, priority=True)

    def body(self) -> ComposeResult:
        yield from ()

    def foot(self) -> Iterator[Widget]:
        """What stays in sight, above the keys, however long the body is."""
        yield from ()

    def compose(self) -> ComposeResult:
        with Vertical(id="frame") as frame:
            frame.border_title = Content(one_line(self._heading))
            frame.border_subtitle = Content(one_line(self.asker))
            yield from self.body()
            yield Vertical(*self.foot(), KeyBar(wraps=True), id="foot")

    def update_question(self, question: Any) -> None:
        """For a dialog whose question can change while it is open."""

    def answer(self, result: Result | None) -> None:
        """Close with this result. A second key, already on its way, finds the dialog gone."""
        if self.is_active:
            self.dismiss(result)

    def action_cancel(self) -> None:
        self.answer(None)

    def action_copy_or_cancel(self) -> None:
        if self.get_selected_text():
            self.action_copy_text()
        else:
            self.action_cancel()


class Scroller(VerticalScroll):
    """The part of a dialog that scrolls when the terminal is too short for it."""

    DEFAULT_CSS = "Scroller { height: auto; max-height: 100%; }"
    BINDINGS = [
        Binding("down,j", "scroll_down", "scroll", key_display="↑↓"),
        Binding("up,k", "scroll_up", show=False),
    ]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "scroll_down" or self.show_vertical_scrollbar

    def watch_show_vertical_scrollbar(self) -> None:
        self.refresh_bindings()


async def show_dialog[Result](app: App[Any], dialog: Screen[Result]) -> Result | None:
    """Show a dialog and wait for its result. Cancelling closes it, with whatever it opened."""
    closed = asyncio.Event()
    results: list[Result | None] = []

    def keep(result: Result | None) -> None:
        results.append(result)
        closed.set()

    # Pushed by the app itself: Textual hands the result to the pusher, who could be busy or gone.
    with as_the_app(app):
        app.push_screen(dialog, keep)
    try:
        await closed.wait()
    finally:
        while app.is_running and dialog in app.screen_stack:
            app.screen.dismiss(None)
    return results[0]
