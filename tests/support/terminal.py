"""The installed program on a pseudo-terminal, with pyte as the screen.

with FakeApi(script), Terminal(project) as terminal:
    terminal.sees("etabli")
    terminal.say("Tidy up")
    terminal.answer("Run this command?", "n")
"""

import contextlib
import fcntl
import os
import re
import select
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path

import pyte

from etabli.tui.widgets.base import CLEAR_SCREEN
from etabli.tui.widgets.guard import IGNORE_SECONDS

PROGRAM = Path(sys.executable).with_name("etabli")
_UNKNOWN_TO_PYTE = re.compile(rb"\x1b\[(?:[<=>][\d;]*u|\?\d+\$p)")
_UNFINISHED = re.compile(rb"\x1b(?:\[[^@-~]*)?\Z")
_TAKE_TERMINAL = (  # the pty becomes the controlling terminal, so closing it sends SIGHUP
    "import fcntl, os, sys, termios\nfcntl.ioctl(0, termios.TIOCSCTTY)\nos.execv(sys.argv[1], sys.argv[1:])"
)


class Terminal:
    def __init__(self, folder, *arguments, size=(120, 40), program=PROGRAM, typed_ahead="", **environment):
        self.output, self._fed = bytearray(), 0  # adding to bytes would copy them all, inside a key's time
        self._screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self._screen)
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        self.modes_before = self.modes
        self.type(typed_ahead)
        self.process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _TAKE_TERMINAL, program, *arguments],
            cwd=folder,
            env=os.environ | environment,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        try:
            self.process.terminate()
            self.exit_status()
        finally:
            self.process.kill()
            self.process.wait()
            self.hang_up()

    @property
    def text(self):
        fresh = _UNFINISHED.sub(b"", self.output[self._fed :])
        self._stream.feed(_UNKNOWN_TO_PYTE.sub(b"", fresh))  # late: pyte is slow
        self._fed += len(fresh)
        return "\n".join(line.rstrip() for line in self._screen.display)

    @property
    def modes(self):
        return termios.tcgetattr(self._master)

    def type(self, keys):
        os.write(self._master, os.fsencode(keys))

    def say(self, text):
        self.type(text)
        self.sees(text.strip())
        self.type("\r")

    def answer(self, question, key):
        """Press `key` once, since a second press could answer the next question."""
        self.asked(question)
        self.type(key)
        self.until(lambda: question not in self.text)

    def asked(self, question):
        """Wait for a question to take keys, which only Ctrl+L can find out without deciding anything."""
        self.sees(question)
        start = len(self.output)
        for _ in range(100):
            self.type("\x0c")
            with contextlib.suppress(AssertionError):
                self.until(lambda: CLEAR_SCREEN.encode() in self.output[start:], timeout=IGNORE_SECONDS * 1.2)
                break
        time.sleep(IGNORE_SECONDS)  # sooner after an ignored key, another counts as part of a sentence
        self.sees(question)

    def has_written(self, text):
        """For a passing message, which may be gone by the time that the screen is looked at."""
        self.until(lambda: text.encode() in self.output)

    def sees(self, *texts):
        self.until(lambda: all(text in self.text for text in texts))

    def until(self, condition, timeout=30):
        deadline = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < deadline, f"the screen stayed at:\n{self.text}"
            self._read()

    def exit_status(self):
        self.until(lambda: self.process.poll() is not None)
        while self._read():
            pass
        return self.process.returncode

    def hang_up(self):
        """Close the terminal's window."""
        if self._master is not None:
            os.close(self._master)
            self._master = None

    def _read(self):
        data = b""
        with contextlib.suppress(OSError):  # the program has left
            if select.select([] if self._master is None else [self._master], [], [], 0.02)[0]:
                data = os.read(self._master, 1 << 16)
        self.output += data
        return data
