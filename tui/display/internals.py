"""All that touches private parts of Textual and Rich. Check it first when either is upgraded."""

import codecs
import contextlib
import os
import select
import signal
from collections.abc import Iterable, Sequence
from typing import Any

from rich.color import ColorSystem
from textual._xterm_parser import XTermParser
from textual.app import App
from textual.binding import BindingsMap
from textual.dom import DOMNode
from textual.drivers import linux_driver
from textual.events import Key
from textual.filter import LineFilter
from textual.geometry import Region
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import TextArea
from textual.widgets.text_area import Edit

from etabli.tui.display.kitty import simplified

_TICK = 0.1  # seconds between looks at an escape that nothing has followed, which is the Esc key


class _Parser(XTermParser):
    def _sequence_to_key_events(self, sequence: str, alt: bool = False) -> Iterable[Key]:
        if sequence == "\x1b\r":  # Textual would take it for Enter, and send half a message
            return [Key("alt+enter", None)]
        simple = simplified(sequence)
        return super()._sequence_to_key_events(simple, alt) if simple else ()


# Textual does not ask the terminal for each key's place on a Latin layout.
linux_driver.KITTY_REPORT_ALL_KEYS |= linux_driver.KITTY_REPORT_ALTERNATE_KEYS  # type: ignore[misc]


class TerminalDriver(linux_driver.LinuxDriver):
    """Fixed where Textual's would crash or leave the terminal in disorder."""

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


class QuietApp(App[int], inherit_bindings=False):
    """Keeps a crash for the caller. Textual would print every local variable, the key among them."""

    crash: BaseException | None = None

    def _fatal_error(self) -> None:
        self.crash = getattr(self._exception, "error", self._exception)  # a worker's failure wraps its cause
        self.panic()


class GrowingTextArea(TextArea):
    """As tall as its text, and safe to undo in."""

    MOST_ROWS = 10

    def _refresh_size(self) -> None:
        """An automatic height would cost a layout pass for every key."""
        super()._refresh_size()
        self.styles.height = max(1, min(self.wrapped_document.height, self.MOST_ROWS))

    def _undo_batch(self, edits: Sequence[Edit]) -> None:
        """One at a time: after several, Textual wraps the wrong lines again, and crashes drawing them."""
        for edit in reversed(edits):
            super()._undo_batch([edit])

    def _redo_batch(self, edits: Sequence[Edit]) -> None:
        for edit in edits:
            super()._redo_batch([edit])

    def _set_theme(self, theme: str) -> None:
        super()._set_theme(theme)
        self.colours_changed()

    def colours_changed(self) -> None:
        """For a subclass that caches styles."""


class CachingWidget(Widget):
    """Is told when Textual wants all of it drawn again."""

    def _set_dirty(self, *regions: Region) -> None:
        super()._set_dirty(*regions)
        if not regions:
            self.drop_cache()

    def drop_cache(self) -> None:
        raise NotImplementedError


def own_bindings(node: DOMNode) -> BindingsMap:
    """Those of this instance, which can be changed."""
    return node._bindings


def write_to_terminal(app: App[Any], text: str) -> None:
    if app._driver:
        app._driver.write(text)


def shown_notifications(app: App[Any]) -> list[str]:
    return [notification.message for notification in app._notifications]


async def run_binding(app: App[Any], key: str) -> bool:
    """Run the action that a key is bound to, now. False if there is none."""
    return await app._check_bindings(key, priority=True) or await app._check_bindings(key)


async def until_mounted(screen: Screen[Any]) -> None:
    await screen._mounted_event.wait()


def as_the_app(app: App[Any]) -> contextlib.AbstractContextManager[None]:
    """What is done inside counts as done by the app, not by the widget whose task is running."""
    return app._context()


def use_256_colours(app: App[Any]) -> None:
    app.console._color_system = ColorSystem.EIGHT_BIT


def set_colour_filter(app: App[Any], line_filter: LineFilter | None) -> None:
    """Replaces Textual's filters for NO_COLOR. With None, only the one for ANSI colours stays."""
    app._filters = [line_filter] if line_filter else app._filters[:1]
