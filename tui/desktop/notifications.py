"""The bell or desktop notification that calls back a user who is elsewhere."""

from typing import Any

from textual.app import App

from etabli.core.base import EtabliError
from etabli.core.settings import Settings
from etabli.tui.display.internals import write_to_terminal
from etabli.tui.display.text import one_line

AWAY_AFTER = 10  # seconds without a key; not every terminal reports losing the focus


class Notifier:
    def __init__(self, app: App[Any], settings: Settings) -> None:
        self._app = app
        self.window_focused = True
        self._how = settings.personal("notifications", "bell")
        if self._how not in ("bell", "desktop", "off"):
            raise EtabliError(f'{settings.user_file}: "notifications" must be one of bell, desktop, off')

    def call(self, why: str, idle_seconds: float) -> None:
        app = self._app
        if self._how == "off" or (self.window_focused and idle_seconds < AWAY_AFTER):
            return
        if self._how == "desktop":
            write_to_terminal(app, f"\x1b]9;etabli: {one_line(why)}\a")
        app.bell()
