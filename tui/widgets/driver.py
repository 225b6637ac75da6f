"""Textual's terminal driver, mended where it would crash or leave the terminal in disorder."""

import codecs
import contextlib
import os
import select
import signal
from collections.abc import Iterable

from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver
from textual.events import Key

_TICK = 0.1  # seconds between looks at an escape that nothing has followed, which is the Esc key


class _Parser(XTermParser):
    def _sequence_to_key_events(self, sequence: str, alt: bool = False) -> Iterable[Key]:
        if sequence == "\x1b\r":  # Textual would take it for Enter, and send half a message
            return [Key("alt+enter", None)]
        return super()._sequence_to_key_events(sequence, alt)


class TerminalDriver(LinuxDriver):
    def run_input_thread(self) -> None:
        """A byte that is not UTF-8 is typed as `�`."""
        parser, decoder = _Parser(), codecs.getincrementaldecoder("utf-8")(errors="replace")
        while not self.exit_event.is_set():
            if select.select([self.fileno], [], [], _TICK)[0]:
                if not (data := _read(self.fileno)):
                    os.kill(os.getpid(), signal.SIGHUP)  # the system tells only the session's leader
                    return
                text = decoder.decode(data)
                for message in parser.feed(text) if text else ():
                    self.process_message(message)
            for message in parser.tick():
                self.process_message(message)

    def _sigtstp_application(self, *_: object) -> None:
        """A launcher such as `uvx` is stopped too, or the shell would not get the terminal back."""
        has_terminal = self._auto_restart  # otherwise the editor has it, and stops in its own time
        if has_terminal and not self._must_signal_resume:
            self.suspend_application_mode()
            self._must_signal_resume = True
        os.kill(0 if has_terminal and _is_foreground_job() else os.getpid(), signal.SIGSTOP)

    def _sigcont_application(self, *_: object) -> None:
        """`timeout` sends one to a running program. A second start would take raw mode for the user's own."""
        if self._must_signal_resume:
            self.resume_application_mode()


def _read(terminal: int) -> bytes:
    """Nothing, once the terminal is closed."""
    with contextlib.suppress(OSError):
        return os.read(terminal, 4096)
    return b""


def _is_foreground_job() -> bool:
    with contextlib.suppress(OSError):
        return os.tcgetpgrp(0) == os.getpgrp()
    return False
