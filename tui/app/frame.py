"""What all tasks share on the screen: the header, the panes, the prompt and the user's attention."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from textual.app import ComposeResult
from textual.screen import Screen
from textual.widget import Widget

from etabli.core.settings import Options, Settings
from etabli.tui.app.header import Header
from etabli.tui.app.layout import Panes
from etabli.tui.app.strip import TaskStrip
from etabli.tui.desktop.notifications import Notifier
from etabli.tui.display.themes import apply_saved_theme
from etabli.tui.prompt.prompt import Prompt
from etabli.tui.widgets.base import GuardedApp
from etabli.tui.widgets.footer import KeyBar
lazy from etabli.core.protocol.files import ListFiles
lazy from etabli.core.protocol.operations import Operation
lazy from etabli.tui.dialogs.base import show_dialog

WANTS_DEMO = -1  # what the app returns in place of an exit status
WAITING = "waiting for you"


class Frame(GuardedApp, inherit_bindings=False):
    def __init__(self, options: Options) -> None:
        super().__init__()
        self.options = options
        self.settings = Settings(options.root, options.settings)
        self.ready = asyncio.Event()  # the first task's session has started
        self._attention = asyncio.Lock()
        self.notifier = Notifier(self, self.settings)
        apply_saved_theme(self, self.settings)

    def compose(self) -> ComposeResult:
        root = self.options.root
        self.header, self.panes, self.prompt = Header(root), Panes(), Prompt(root, self._list_files)
        self.strip = TaskStrip()
        yield from (self.header, self.strip, self.panes, self.prompt, KeyBar())

    async def request[Result](self, operation: Operation[Result]) -> Result:
        """Of the task in front, once it is ready."""
        raise NotImplementedError

    async def _list_files(self) -> tuple[str, ...]:
        await self.ready.wait()
        return await self.request(ListFiles())

    async def dialog[Result](self, screen: Screen[Result]) -> Result | None:
        return await show_dialog(self, screen)

    def bring_forward(self, widget: Widget) -> None:
        """Show and focus a pane, or the prompt."""
        self.panes.put_in_front(self.panes.name_of(widget) or "conversation")
        family = widget.walk_children(Widget, with_self=True)
        widget.screen.set_focus(next((member for member in family if member.can_focus), None))

    @asynccontextmanager
    async def attention(self, is_question: bool = True) -> AsyncIterator[None]:
        """For what the user did not call for: wait for a pause in typing, and ignore the first keys.

        Once a question is answered, the prompt gets the focus back.
        """
        async with self._attention:  # after a change of task, the last holder tidies up first
            self.header.alert = WAITING
            self.notifier.call(WAITING, self.guard.idle_seconds)
            try:
                while self.guard.is_typing or self.screen.is_modal:
                    await asyncio.sleep(0.05)
                self.clear_notifications()  # they would cover what is asked
                self.guard.ignore_keys()
                self.call_after_refresh(self.guard.accept_keys_soon)
                self.guard.asking |= is_question
                try:
                    yield
                finally:
                    self.guard.asking &= not is_question
                    self.guard.accept_keys_soon()
                    if self.is_running and is_question:
                        self.bring_forward(self.prompt)
            finally:
                self.header.alert = ""
