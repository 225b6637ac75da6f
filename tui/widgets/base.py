"""Textual's app and screen, changed where their behaviour is unsafe or slow here."""

import asyncio
from typing import Any

from textual import events
from textual.binding import Binding
from textual.screen import Screen

from etabli.tui.display import internals
from etabli.tui.display.text import visible
from etabli.tui.widgets.guard import KeyGuard, takes_text
from etabli.tui.widgets.keys import MOVE_FOCUS
lazy from etabli.tui.desktop.clipboard import copy

CLEAR_SCREEN = "\x1b[2J"


class MainScreen(Screen[None], inherit_bindings=False):
    """Leaves Tab and Shift+Tab to the app."""

    AUTO_FOCUS = "Prompt"
    BINDINGS = [Binding("ctrl+c,super+c", "copy_text", show=False)]

    def __init__(self) -> None:
        super().__init__(id="main")

    def action_copy_text(self) -> None:
        """The selection goes once copied, so that the next Ctrl+C interrupts."""
        super().action_copy_text()
        self.clear_selection()

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles = False  # a new theme restyles it at once, even under a dialog


class GuardedApp(internals.QuietApp, inherit_bindings=False):
    """Every key passes the guard, in order. No text is taken for markup, and a crash prints nothing."""

    ENABLE_COMMAND_PALETTE = False  # ours is a Picker

    def __init__(self) -> None:
        super().__init__(internals.TerminalDriver)
        self.guard = KeyGuard()
        self.animation_level = "none"

    def get_default_screen(self) -> Screen[None]:
        return MainScreen()

    def on_mount(self) -> None:
        self.app_suspend_signal.subscribe(self, lambda _: self.guard.set_suspended(True), immediate=True)
        self.app_resume_signal.subscribe(self, lambda _: self._come_back(), immediate=True)

    def _come_back(self) -> None:
        self.guard.set_suspended(False)
        self.action_redraw()  # after `fg` the terminal is blank, and Textual draws only what changes

    def action_redraw(self) -> None:
        internals.write_to_terminal(self, CLEAR_SCREEN)
        self.refresh(layout=True)

    def window_focus_changed(self, focused: bool) -> None:
        """For a subclass to act on."""

    def notify(self, message: str, **options: Any) -> None:
        """What is on the screen already is not stacked up again."""
        message = visible(message)
        if message not in internals.shown_notifications(self):
            options["markup"] = False
            super().notify(message, **options)

    def copy_to_clipboard(self, text: str) -> None:
        self.run_worker(copy(self, text))

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.AppBlur | events.AppFocus):
            # Textual would drop the focus, and with it a file dragged in from another window.
            self.window_focus_changed(isinstance(event, events.AppFocus))
        elif not isinstance(event, events.Key | events.Paste):
            await super().on_event(event)
        elif self.is_running and self.guard.admits(event, self.focused):
            if self.screen.is_modal:
                await internals.until_mounted(
                    self.screen
                )  # a dialog that is still opening would drop the key
            if not await self._act_at_once(event):
                await super().on_event(event)

    async def _act_at_once(self, event: events.Key | events.Paste) -> bool:
        """Textual acts on a key after later ones have been handed out, so `c` then `y` could approve."""
        if not isinstance(event, events.Key) or event.is_forwarded:
            return False
        if takes_text(self.focused) and not await self._leaves_prompt(event):
            return False
        if await internals.run_binding(self, event.key):
            await asyncio.sleep(0)  # a dialog that it opens gets the next key
            return True
        return False

    async def _leaves_prompt(self, event: events.Key) -> bool:
        """Whether this key moves the focus away. If so, the prompt first gets the keys before it."""
        if event.is_printable or not isinstance(prompt := self.focused, internals.GrowingTextArea):
            return False
        active = self.screen.active_bindings.get(event.key)
        if not active or active.binding.id not in MOVE_FOCUS:
            return False
        caught_up = asyncio.Event()
        if prompt.call_later(caught_up.set):
            await caught_up.wait()
        return True
