"""Passes a task's lines on, in order."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from textual.dom import DOMNode

from etabli.core.base import slash_command

Line = tuple[str, tuple[Path, ...]]  # the text and its images


class Router:
    """Lines are held until the session is ready, and while an exclusive command such as /clear runs."""

    def __init__(self, owner: DOMNode) -> None:
        self._owner = owner
        self._held: list[Line] = []
        self._handle: Callable[[str, tuple[Path, ...]], Awaitable[None]] | None = None
        self._draining = False
        self.on_held: Callable[[tuple[str, ...]], None] = lambda texts: None

    @property
    def held(self) -> tuple[str, ...]:
        return tuple(text for text, _ in self._held)

    def submit(self, text: str, images: tuple[Path, ...] = ()) -> None:
        self._held.append((text, images))
        if self._handle and not self._draining:
            self.start(self._handle)
        else:
            self.on_held(self.held)

    def start(self, handle: Callable[[str, tuple[Path, ...]], Awaitable[None]]) -> None:
        """The next line waits until `handle` returns."""

        async def drain() -> None:
            while self._held:
                line = self._held.pop(0)
                self.on_held(self.held)
                await handle(*line)
            self._draining = False

        self._handle, self._draining = handle, True
        self._owner.run_worker(drain())

    def take_back(self, queued: tuple[str, ...] = ()) -> str:
        """The waiting messages, or else the last waiting command: joined, it would swallow the rest."""
        lines = [*queued, *self.held]
        self._held = []
        self.on_held(())
        commands = [text for text in lines if text.startswith("!") or slash_command(text)[0]]
        messages = [text for text in lines if text not in commands]
        taken = commands.pop() if commands and not messages else "\n".join(messages)
        for command in commands:
            self.submit(command)
        return taken
