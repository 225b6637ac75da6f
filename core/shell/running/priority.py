"""Commands that run side by side give way to the screen: the tests of eight tasks can fill every core."""

import asyncio

# Linux may schedule each session as a group, with a niceness of its own. A sandbox starts a new session,
# so only the command's own shell can set that.
_LOWER = "{ command -p renice 10 -p $$; echo 10 >/proc/self/autogroup; } >/dev/null 2>&1; "

_running: set[asyncio.Task[None]] = set()  # the ends of all this process's foreground commands


def prelude() -> str:
    """Shell text to start a command with. One that runs alone keeps its priority."""
    return "" if all(ended.done() for ended in _running) else _LOWER


def track(ended: asyncio.Task[None]) -> None:
    _running.add(ended)
    ended.add_done_callback(_running.discard)
