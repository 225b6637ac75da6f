"""Opening a link in the user's browser, without lending it the terminal."""

import os
import subprocess
import sys

_OPEN = "import sys, webbrowser; sys.exit(not webbrowser.open(input()))"


def open_in_browser(url: str) -> bool:
    """Whether a browser took it. Blocks for a few seconds at most."""
    # Without TERM, `webbrowser` passes over browsers that run in a terminal.
    environment = {
        name: value for name, value in os.environ.items() if name != "TERM" and "ANTHROPIC" not in name
    }
    process = subprocess.Popen(
        [sys.executable, "-I", "-c", _OPEN],
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        process.communicate(f"{url}\n".encode(), timeout=3)
    except subprocess.TimeoutExpired:
        return True  # it is the browser itself, and still open
    return process.returncode == 0
