"""Lines in and lines out."""

import asyncio
import contextlib
import select
import sys
import termios
import threading
from collections.abc import Callable, Iterator
from typing import BinaryIO

from etabli.tui.display.text import visible


class Lines:
    def __init__(self, interject: Callable[[str], None]) -> None:
        """On a terminal, a line typed while nothing is asked goes to `interject`, so it answers nothing."""
        self._interject = interject
        self._reading = False
        self._typed: asyncio.Queue[str | None] = asyncio.Queue()
        self._mid_line = False
        self._has_terminal = threading.Event()
        self._has_terminal.set()
        threading.Thread(target=self._listen, args=(asyncio.get_running_loop(),), daemon=True).start()

    def write(self, text: str) -> None:
        if text:
            print(visible(text), end="", flush=True)
            self._mid_line = not text.endswith("\n")

    def say(self, *lines: str) -> None:
        new_line = "\n" if self._mid_line else ""
        self.write(new_line + "".join(f"{line}\n" for line in lines if line))

    async def read(self, prompt: str, secret: bool = False) -> str | None:
        """None once the input has ended."""
        self.say()
        self.write(f"{prompt} ")
        self._reading = True
        try:
            with _without_echo() if secret and sys.stdin.isatty() else contextlib.nullcontext():
                line = await self._typed.get()
        finally:
            self._reading = False
        self._mid_line = line is None or secret or not sys.stdin.isatty()
        if line is None:
            self._typed.put_nowait(None)
        return line

    def drop_half_line(self) -> None:
        """What was begun before a question appeared is no answer to it."""
        if sys.stdin.isatty():
            termios.tcflush(sys.stdin, termios.TCIFLUSH)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Leave what is typed to another program, such as an editor."""
        self._has_terminal.clear()
        try:
            yield
        finally:
            self._has_terminal.set()

    def _next_line(self, source: BinaryIO) -> bytes:
        while select.select([source], [], []) and not self._has_terminal.is_set():
            self._has_terminal.wait()
        return source.readline()

    def _take(self, line: str) -> None:
        if self._reading or not sys.stdin.isatty():
            self._reading = False
            self._typed.put_nowait(line)
        else:
            self._interject(line)

    def _listen(self, loop: asyncio.AbstractEventLoop) -> None:
        # Unbuffered, since a thread that holds the buffer's lock would abort the interpreter's exit.
        with contextlib.suppress(RuntimeError), open(sys.stdin.fileno(), "rb", 0, closefd=False) as source:
            with contextlib.suppress(OSError):
                while line := self._next_line(source):
                    loop.call_soon_threadsafe(self._take, line.decode(errors="replace").strip())
            loop.call_soon_threadsafe(self._typed.put_nowait, None)


@contextlib.contextmanager
def _without_echo() -> Iterator[None]:
    before = termios.tcgetattr(sys.stdin)
    termios.tcsetattr(sys.stdin, termios.TCSANOW, [*before[:3], before[3] & ~termios.ECHO, *before[4:]])
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)
