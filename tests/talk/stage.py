"""The conversation pane and the prompt in a bare app, fed with events by hand."""

import asyncio
import contextlib

from textual import events
from textual.app import App

from etabli.core.protocol.events import CallEnded, CallStarted, ReplyStarted, TextDelta, UserMessage
from etabli.core.tools.support.folder_view import list_files
from etabli.core.workspace.workspace import Workspace
from etabli.tui.display.themes import DARK, LIGHT
from etabli.tui.panes.conversation import ConversationPane
from etabli.tui.prompt.prompt import Prompt
from tests.support.driver import until
from tests.support.picture import screen_text
from tests.support.pilot import key_events


class Stage(App):
    AUTO_FOCUS = "Prompt"
    NOTIFICATION_TIMEOUT = 600

    def __init__(self, root):
        super().__init__()
        self.pane, self.prompt = (
            ConversationPane(),
            Prompt(root, lambda: asyncio.to_thread(list_files, Workspace(root))),
        )
        self.sent, self.copied, self.asked_for = [], [], []
        self.pane.copy = self.copied.append
        for theme in (DARK, LIGHT):
            self.register_theme(theme)
        self.theme = DARK.name

    def compose(self):
        yield from (self.pane, self.prompt)

    def on_prompt_submitted(self, message):
        self.sent.append((message.text, message.images))

    def on_prompt_wants_queued(self):
        self.asked_for.append("queued")

    def action_help(self):
        self.asked_for.append("help")

    @property
    def text(self):
        return screen_text(self)

    @property
    def lines(self):
        return [line.rstrip(" ▐") for line in self.text.split("\n")]

    def where(self, text):
        return next((line.index(text), y) for y, line in enumerate(self.lines) if text in line)

    async def show(self, *happenings):
        for event in happenings:
            self.pane.show(event)
            self.prompt.show(event)
        self.pane.paint()
        await self.pilot.pause(0)

    async def sees(self, text):
        await until(lambda: text in self.text)

    async def type(self, *keys):
        """All at once, as a terminal can deliver them. A name in angle brackets is one key."""
        for key in key_events(keys):
            self.post_message(key)
        await self.settle()

    async def paste(self, text):
        self.post_message(events.Paste(text))
        await self.settle()

    async def settle(self):
        for _ in range(4):  # a key goes to the app, to a widget, and back up
            await self.pilot.pause(0)

    async def focus_pane(self):
        self.screen.set_focus(self.pane)
        await self.settle()


@contextlib.asynccontextmanager
async def staged(root, size=(60, 20)):
    app = Stage(root)
    async with app.run_test(size=size, notifications=True) as app.pilot:
        await app.settle()
        yield app


def ran(name, tool, subject, output="", status="done", summary="", parent=""):
    return [CallStarted(name, tool, subject, {}, parent), CallEnded(name, status, summary, output)]


def exchanges(total):
    """A question and an answer for each number."""
    for n in range(total):
        yield UserMessage(f"Question {n}")
        yield ReplyStarted()
        yield TextDelta(f"Answer {n} is **long** enough to wrap" + " and wrap" * 8 + ".\n\n```py\nx = 1\n```")
