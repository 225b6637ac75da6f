"""The full-screen app: its start, and what the keys and the widgets' messages do."""

import asyncio
from collections.abc import Callable
from functools import partial
from importlib import import_module
from time import monotonic

from etabli.core.base import EtabliError, short_path
from etabli.core.settings import Options
from etabli.tui.app.frame import Frame
from etabli.tui.app.router import Router
from etabli.tui.app.strip import TaskStrip
from etabli.tui.prompt.prompt import Prompt
from etabli.tui.widgets.keys import APP_KEYS, chosen_keys
from etabli.tui.widgets.workers import restart
lazy from etabli.core.protocol.events import Replayed, Severity
lazy from etabli.core.protocol.operations import Connection, CycleMode, Interrupt, Operation, TakeBackQueued
lazy from etabli.core.protocol.pages import OpenLatestPage
lazy from etabli.core.session.connect import recent_events
lazy from etabli.tui.app import keymap
lazy from etabli.tui.app.tasks import Tasks
lazy from etabli.tui.panes.changes import ChangesPane
lazy from etabli.tui.panes.conversation import ConversationPane
lazy from etabli.tui.panes.files import FilesPane

QUIT_WINDOW = 2  # seconds within which a second Ctrl+C quits
AFTER_FIRST_FRAME = ("etabli.tui.app.tasks", "etabli.tui.panes.files", "etabli.tui.panes.preview")


class EtabliApp(Frame, inherit_bindings=False):
    CSS_PATH = "app.tcss"
    BINDINGS = [*APP_KEYS]
    tasks: Tasks  # from when the panes are loaded

    def __init__(self, options: Options, prompt: str | None = None, pick_conversation: bool = False) -> None:
        super().__init__(options)
        self.keymap = chosen_keys(self.settings)
        self._first_router = Router(self)
        self._pick_conversation = pick_conversation
        self._early_actions: list[Callable[[], None]] = []  # keys pressed before there were tasks
        self._stopped_at = 0.0
        self.quitting = False  # the user is being asked to confirm it
        if prompt:
            self.router.submit(prompt)

    def on_mount(self) -> None:
        self.set_keymap(self.keymap)
        self.screen.set_focus(self.prompt)  # at once, for the keys typed before the first frame
        self.call_after_refresh(self.run_worker, self._start)

    async def _start(self) -> None:
        """All that follows the first frame, while the user can already type."""
        recent = await asyncio.to_thread(self._load)
        self.tasks = Tasks(self, self._first_router)
        for action in self._early_actions:
            action()
        await self.tasks.show_first(recent)
        if self.keymap:
            self.set_keymap(await asyncio.to_thread(self._checked_keys))
        await self.tasks.start_first(self._pick_conversation)

    def _load(self) -> Replayed | None:
        for module in AFTER_FIRST_FRAME:
            import_module(module)
        if self.options.resume:
            import_module("etabli.tui.markdown.render")
        return recent_events(self.options)

    def _checked_keys(self) -> dict[str, str]:
        try:
            return keymap.checked(self.keymap)
        except EtabliError as error:
            raise EtabliError(f"{self.settings.user_file}: {error}") from None

    def window_focus_changed(self, focused: bool) -> None:
        self.notifier.window_focused = focused
        if focused and self.ready.is_set():
            self.tasks.refresh()  # the user may have committed, switched branch or left a draft elsewhere

    def on_exit_app(self) -> None:
        self.prompt.discard()  # into the history
        for task in self.tasks.all if hasattr(self, "tasks") else ():
            task.save_unsent()

    async def on_unmount(self) -> None:
        if hasattr(self, "tasks"):
            await self.tasks.close()

    # The task in front

    @property
    def session(self) -> Connection:
        return self.tasks.current.session

    @property
    def router(self) -> Router:
        return self.tasks.current.router if hasattr(self, "tasks") else self._first_router

    @property
    def conversation(self) -> ConversationPane:
        return self.panes.conversation

    @property
    def changes(self) -> ChangesPane:
        return self.panes.changes

    async def request[Result](self, operation: Operation[Result]) -> Result:
        task = self.tasks.current
        await task.ready.wait()
        return await task.session.request(operation)

    def notice(self, text: str, severity: Severity = "info") -> None:
        """A line that stays in the conversation. `notify` is for those that pass."""
        self.tasks.current.notice(text, severity)

    # Messages from the widgets

    def on_prompt_submitted(self, message: Prompt.Submitted) -> None:
        if not self.prompt.text:
            self.guard.typing_ended()
        if self.panes.loaded:
            self.conversation.follow()
        (message.recipient or self._first_router).submit(message.text, message.images)

    async def on_prompt_wants_queued(self) -> None:
        queued = await self.session.request(TakeBackQueued()) if self._is_busy else ()
        self.prompt.insert(self.router.take_back(queued))

    async def on_files_pane_preview(self, message: FilesPane.Preview) -> None:
        self.panes.previewing = True
        self.panes.arrange_panes()
        if not self.panes.preview.display:
            self.bring_forward(self.panes.preview)
        restart(self, "preview", partial(self.panes.preview.open, message.path, message.lines))

    def on_files_pane_mention(self, message: FilesPane.Mention) -> None:
        self.bring_forward(self.prompt)
        self.prompt.mention(short_path(message.path, self.options.root))

    def on_changes_pane_finished(self) -> None:
        if self.changes.has_focus_within:
            self.bring_forward(self.prompt)

    def on_task_strip_clicked(self, message: TaskStrip.Clicked) -> None:
        if self.tasks.can_switch and message.index < len(self.tasks.all):
            self.tasks.switch(self.tasks.all[message.index])

    def on_descendant_focus(self) -> None:
        if self.is_running and self.focused and not self.screen.is_modal:
            self.panes.put_in_front(self.panes.name_of(self.focused) or "conversation")

    # Keys

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "interrupt":
            return self._is_busy or bool(self.router.held)
        if action == "back":
            in_review = self.panes.reviewing and self.panes.front == "changes"
            return self.focused is not self.prompt and not in_review
        if action == "to_review":
            return self.panes.loaded and self.panes.front != "changes" and self.changes.has_content
        if action in ("new_task", "next_task"):
            several = action == "new_task" or (self.ready.is_set() and len(self.tasks.all) > 1)
            return several and self.ready.is_set() and self.tasks.can_switch
        if action == "palette":
            return not self.screen.is_modal
        if action == "leave":
            return self.focused is self.prompt and not self.prompt.text
        return self.panes.loaded or action not in ("pane", "page", "find")

    @property
    def _is_busy(self) -> bool:
        return self.ready.is_set() and self.tasks.current.busy

    async def action_interrupt(self) -> None:
        if self._is_busy:
            await self.session.request(Interrupt())
        else:
            await self.on_prompt_wants_queued()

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

    def action_open_page(self) -> None:
        self._when_ready(lambda: self.tasks.request(OpenLatestPage()))

    def action_help(self) -> None:
        self._when_ready(lambda: self.tasks.run_screen_command("help"))

    async def action_palette(self) -> None:
        self._when_ready(lambda: self.tasks.run_screen_command("palette"))
        await asyncio.sleep(0)  # it opens now, before the next key is looked at

    def action_next_mode(self) -> None:
        self._when_ready(lambda: self.tasks.request(CycleMode()))

    def _when_ready(self, action: Callable[[], None]) -> None:
        if hasattr(self, "tasks"):
            action()  # which waits for the session itself
        else:
            self._early_actions.append(action)

    async def action_new_task(self) -> None:
        await self.tasks.open()

    def action_next_task(self) -> None:
        self.tasks.switch(self.tasks.next_to_attend())

    def action_tasks(self) -> None:
        self._when_ready(lambda: self.tasks.run_screen_command("tasks"))

    async def action_quit(self) -> None:
        if self.ready.is_set() and self.tasks.running_elsewhere and not self.quitting:
            self.tasks.run_screen_command("quit")
        else:
            self.exit()

    async def action_leave(self) -> None:
        await self.action_quit()

    async def action_stop(self) -> None:
        if self.panes.loaded and self.conversation.selection:
            self.conversation.copy_selection()
        elif self.focused is self.prompt and self.prompt.text:
            self.prompt.discard()
        elif self.check_action("interrupt", ()):
            await self.action_interrupt()
        elif monotonic() - self._stopped_at < QUIT_WINDOW:
            await self.action_quit()
        else:
            self._stopped_at = monotonic()
            self.notify("Press Ctrl+C again to quit.", timeout=QUIT_WINDOW)
