"""Running the app on a real terminal, and leaving it in order whatever ends the run."""

import asyncio
import gc
import os
import select
import signal
import sys
import termios

from textual import constants, screen

from etabli.core.base import EtabliError
from etabli.core.settings import Options
from etabli.tui.app.app import EtabliApp
from etabli.tui.display.text import one_line
lazy from etabli.tui.crash import report

LOCAL_MODES = 3  # their place in the list that termios gives


def run(options: Options, prompt: str | None = None, pick_conversation: bool = False) -> int:
    """The exit status, or `WANTS_DEMO`."""
    app = EtabliApp(options, prompt, pick_conversation)
    if not app.settings.personal("extendedKeys", True):
        constants.DISABLE_KITTY_KEY = True  # type: ignore[misc]
    screen.UPDATE_PERIOD = 1 / 500  # type: ignore[misc]  # panes pace themselves; a key waits for no frame
    sys.setswitchinterval(0.0005)  # a key passes through three threads, while others import or scan
    gc.disable()  # until all is loaded: see `Tasks.start_first`
    if message := _lines_typed_ahead():
        app.router.submit(message)
    asyncio.run(_run(app))
    if isinstance(app.crash, EtabliError):
        raise app.crash
    if app.crash:
        print(report(app.crash), file=sys.stderr)
        if app.ready.is_set():
            print("The conversation is saved: `etabli -c` goes on with it.", file=sys.stderr)
    if app.ready.is_set():
        for line in app.tasks.exit_summary():
            print(one_line(line), file=sys.stderr)
    return app.return_value or app.return_code or 0


def _lines_typed_ahead() -> str:
    """What was typed and sent with Enter before now. The terminal has turned that Enter into Ctrl+J."""
    if not os.isatty(0) or not termios.tcgetattr(0)[LOCAL_MODES] & termios.ICANON:
        return ""
    typed = b""
    while select.select([0], [], [], 0)[0] and (line := os.read(0, 4096)):  # only whole lines are ready
        typed += line
    return typed.decode(errors="replace").strip()


async def _run(app: EtabliApp) -> None:
    def on_signal(number: int) -> None:
        if number == signal.SIGINT and app.guard.is_away:
            return  # Ctrl+C, meant for the editor
        if number == signal.SIGHUP:
            _forget_terminal()
        app.exit(return_code=128 + number)

    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, on_signal, number)
    await app.run_async()


def _forget_terminal() -> None:
    """Writing to a terminal that was closed would fail, and stop us short of closing the session."""
    if not os.isatty(2):
        nowhere = os.open(os.devnull, os.O_WRONLY)
        for descriptor in (1, 2):
            os.dup2(nowhere, descriptor)
