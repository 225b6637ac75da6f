"""Lines in and lines out."""

from __future__ import annotations

import asyncio
import contextlib
import sys
import termios
import threading

from tui.text import visible


class Lines:
    def __init__(self) -> None:
        self._typed: asyncio.Queue[str | None] = asyncio.Queue()
        self._mid_line = False
        threading.Thread(target=self._listen, args=(asyncio.get_running_loop(),), daemon=True).start()

    def write(self, text: str) -> None:
        if text:
            print(visible(text), end="", flush=True)
            self._mid_line = not text.endswith("\n")

    def say(self, *lines: str) -> None:
        self.write("\n" * self._mid_line + "".join(f"{line}\n" for line in lines if line))

    async def read(self, prompt: str) -> str | None:
        """None once the input has ended."""
        self.say()
        self.write(f"{prompt} ")
        line = await self._typed.get()
        self._mid_line = line is None or not sys.stdin.isatty()
        if line is None:
            self._typed.put_nowait(None)
        return line

    def typed_ahead(self) -> list[str]:
        """What was typed before a question appeared, and so is no answer to it."""
        if not sys.stdin.isatty():
            return []
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        lines = [self._typed.get_nowait() for _ in range(self._typed.qsize())]
        if None in lines:
            self._typed.put_nowait(None)
        return [line for line in lines if line]

    def _listen(self, loop: asyncio.AbstractEventLoop) -> None:
        # Unbuffered, since a thread that holds the buffer's lock would abort the interpreter's exit.
        with contextlib.suppress(RuntimeError), open(sys.stdin.fileno(), "rb", 0, closefd=False) as source:
            with contextlib.suppress(OSError):
                for line in source:
                    loop.call_soon_threadsafe(self._typed.put_nowait, line.decode(errors="replace").strip())
            loop.call_soon_threadsafe(self._typed.put_nowait, None)
