"""The full-screen app: it wires the prompt, the panes, the keys and the session together."""

import asyncio
from functools import partial
from time import monotonic

from textual.app import ComposeResult
from textual.screen import Screen
from textual.widget import Widget

from etabli.core.base import short_path
from etabli.core.settings import Options, Settings
from etabli.tui.app.header import Header
from etabli.tui.app.layout import Panes
from etabli.tui.app.routing import Router
from etabli.tui.app.startup import start
from etabli.tui.desktop.notifications import Notifier
from etabli.tui.display.themes import wear_saved_theme
from etabli.tui.prompt.prompt import Prompt
from etabli.tui.widgets.base import GuardedApp
from etabli.tui.widgets.footer import KeyBar
from etabli.tui.widgets.keys import APP_KEYS, chosen_keys
from etabli.tui.widgets.workers import restart
lazy from etabli.core.protocol.events import Event, Severity
lazy from etabli.core.session import Session
lazy from etabli.tui.app.client import ScreenClient
lazy from etabli.tui.app.terminal import run_on_terminal
lazy from etabli.tui.dialogs.base import show_dialog
lazy from etabli.tui.panes.changes import ChangesPane
lazy from etabli.tui.panes.conversation import ConversationPane
lazy from etabli.tui.panes.files import FilesPane

WANTS_DEMO = -1  # returned by `run` in place of an exit status
QUIT_WINDOW = 2  # seconds within which a second Ctrl+C quits


class EtabliApp(GuardedApp, inherit_bindings=False):
    CSS_PATH = "app.tcss"
    BINDINGS = [*APP_KEYS]
    client: ScreenClient  # this and the session come after the first frame: wait for `ready`
    session: Session

    def __init__(self, options: Options, prompt: str | None = None, pick_conversation: bool = False) -> None:
        super().__init__()
        self.options = options
        self.settings = Settings(options.root)
        self.keymap = chosen_keys(self.settings)
        self.ready = asyncio.Event()
        self.notifier = Notifier(self, self.settings)
        self.router = Router(self)
        self._pick_conversation = pick_conversation
        self._stopped_at = 0.0
        wear_saved_theme(self, self.settings)
        if prompt:
            self.router.submit(prompt)

    def compose(self) -> ComposeResult:
        root = self.options.root
        self.header, self.panes, self.prompt = Header(root), Panes(), Prompt(root)
        yield from (self.header, self.panes, self.prompt, KeyBar())

    def on_mount(self) -> None:
        self.set_keymap(self.keymap)
        self.screen.set_focus(self.prompt)  # at once, for the keys typed before the first frame
        self.call_after_refresh(lambda: self.run_worker(start(self, self._pick_conversation)))

    def window_focus_changed(self, focused: bool) -> None:
        self.notifier.window_focused = focused
        if focused and self.ready.is_set():
            self.refresh_changes()  # the user may have committed or switched branch elsewhere

    def on_exit_app(self) -> None:
        self.prompt.discard()  # into the history

    async def on_unmount(self) -> None:
        if hasattr(self, "session"):
            await self.session.close()

    # For the slash commands

    @property
    def conversation(self) -> ConversationPane:
        return self.panes.conversation

    @property
    def changes(self) -> ChangesPane:
        return self.panes.changes

    def show(self, event: Event) -> None:
        self.client.show(event)

    def notice(self, text: str, severity: Severity = "info") -> None:
        """A line that stays in the conversation. `notify` is for those that pass."""
        self.client.notice(text, severity)

    async def dialog[Result](self, screen: Screen[Result]) -> Result | None:
        return await show_dialog(self, screen)

    def bring_forward(self, widget: Widget) -> None:
        """Show and focus a pane, or the prompt."""
        self.panes.put_in_front(self.panes.name_of(widget) or "conversation")
        family = widget.walk_children(Widget, with_self=True)
        widget.screen.set_focus(next((member for member in family if member.can_focus), None))

    def refresh_changes(self) -> None:
        """Look again at the changes that await review, and at the branch."""
        self.client.refresh_changes()

    # Messages from the widgets

    def on_prompt_submitted(self, message: Prompt.Submitted) -> None:
        if not self.prompt.text:
            self.guard.typing_ended()
        if self.panes.loaded:
            self.conversation.follow()
        self.router.submit(message.text, message.images)

    def on_prompt_wants_queued(self) -> None:
        self.prompt.insert(self.router.take_back())

    async def on_files_pane_preview(self, message: FilesPane.Preview) -> None:
        self.panes.previewing = True
        self.panes.arrange_panes()
        if not self.panes.preview.display:
            self.bring_forward(self.panes.preview)
        restart(self, "preview", partial(self.panes.preview.open, message.path, message.lines))

    def on_files_pane_mention(self, message: FilesPane.Mention) -> None:
        self.bring_forward(self.prompt)
        self.prompt.mention(short_path(message.path, self.options.root))

    def on_descendant_focus(self) -> None:
        if self.is_running and self.focused and not self.screen.is_modal:
            self.panes.put_in_front(self.panes.name_of(self.focused) or "conversation")

    # Keys

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "interrupt":
            return self._is_busy or self.router.has_held
        if action == "back":
            in_review = self.panes.reviewing and self.panes.front == "changes"
            return self.focused is not self.prompt and not in_review
        if action == "to_review":
            return self.panes.hides_changes or (self.panes.reviewing and self.panes.front != "changes")
        if action == "palette":
            return not self.screen.is_modal
        if action == "leave":
            return self.focused is self.prompt and not self.prompt.text
        return self.panes.loaded or action not in ("pane", "page", "find")

    @property
    def _is_busy(self) -> bool:
        return self.ready.is_set() and self.session.busy

    def action_interrupt(self) -> None:
        if self._is_busy:
            self.session.interrupt()
        else:
            self.on_prompt_wants_queued()

    async def action_back(self) -> None:
        panes = self.panes
        if panes.previewing and panes.front != "conversation":
            panes.previewing = False
            self.bring_forward(panes.files)
        else:
            self.bring_forward(self.changes if panes.reviewing else self.prompt)

    def action_to_review(self) -> None:
        self.bring_forward(self.changes)

    def action_next_pane(self) -> None:
        name = self.panes.following(self.panes.name_of(self.focused))
        self.bring_forward(self.panes.named(name) if name and self.panes.loaded else self.prompt)

    def action_pane(self, name: str) -> None:
        self.bring_forward(self.panes.named(name))

    def action_find(self, query: str = "") -> None:
        self.bring_forward(self.conversation)
        self.conversation.search(query)

    def action_zoom(self) -> None:
        self.panes.toggle_zoom()

    def action_page(self, direction: int) -> None:
        self.conversation.action_page(direction)

    def action_command(self, target: str) -> None:
        self.router.run(target)

    def action_help(self) -> None:
        self.router.run("screen_commands:help")

    async def action_palette(self) -> None:
        self.router.run("screen_commands:palette")
        await asyncio.sleep(0)  # it opens now, before the next key is looked at

    def action_next_mode(self) -> None:
        self.router.run("screen_commands:next_mode")

    def action_leave(self) -> None:
        self.exit()

    def action_stop(self) -> None:
        if self.panes.loaded and self.conversation.selection:
            self.conversation.copy_selection()
        elif self.focused is self.prompt and self.prompt.text:
            self.prompt.discard()
        elif self.check_action("interrupt", ()):
            self.action_interrupt()
        elif monotonic() - self._stopped_at < QUIT_WINDOW:
            self.exit()
        else:
            self._stopped_at = monotonic()
            self.notify("Press Ctrl+C again to quit.", timeout=QUIT_WINDOW)


def run(options: Options, prompt: str | None = None, pick_conversation: bool = False) -> int:
    return run_on_terminal(EtabliApp(options, prompt, pick_conversation))
