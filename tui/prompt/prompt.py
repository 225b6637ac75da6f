"""The prompt, where the user writes to the model."""

from __future__ import annotations

import time
from dataclasses import dataclass
from pathlib import Path

from textual import events
from textual.binding import Binding
from textual.message import Message
from textual.widgets import TextArea


class Prompt(TextArea):
    DEFAULT_CSS = "Prompt, Prompt:focus { height: auto; max-height: 10; border: none; }"
    BINDINGS = [
        Binding("enter", "send", "send", id="prompt.send", priority=True),
        Binding("ctrl+j,shift+enter", "new_line", "new line", id="prompt.new_line"),
    ]

    @dataclass
    class Submitted(Message):
        text: str
        images: tuple[Path, ...]

    def __init__(self, root: Path) -> None:
        super().__init__()
        self.root = root
        self.cursor_blink = False
        self.last_key_at = 0.0
        self.commands: dict[str, str] = {}

    def set_commands(self, commands: dict[str, str]) -> None:
        self.commands = commands

    def on_key(self, event: events.Key) -> None:
        self.last_key_at = time.monotonic()

    def action_new_line(self) -> None:
        self.insert("\n")

    def action_send(self) -> None:
        if self.text.strip():
            self.post_message(self.Submitted(self.text, ()))
            self.clear()
