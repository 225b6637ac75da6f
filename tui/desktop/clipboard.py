"""Copying, on this machine or through SSH and tmux."""

import asyncio
import os
import subprocess
from typing import Any

from textual.app import App

from etabli.core.base import count


async def copy(app: App[Any], text: str) -> None:
    """Copy `text`, and say that it worked only if a clipboard program confirmed it."""
    data = text.encode(errors="replace")
    App.copy_to_clipboard(app, data.decode())  # OSC 52: crosses SSH, but no terminal says if it obeyed
    amount = count(len(text), "character")
    if await asyncio.to_thread(_hand_to_programs, data):
        app.notify(f"Copied {amount}.")
    else:
        app.notify(f"Sent {amount} to the terminal, to copy if it allows.")


def _hand_to_programs(data: bytes) -> bool:
    if "TMUX" in os.environ:  # by default tmux drops our OSC 52, but sends its own when asked
        _feed("tmux load-buffer -w -", data)
    if "SSH_CONNECTION" in os.environ or "SSH_TTY" in os.environ:
        return False  # this machine's clipboard is not the user's
    programs = ("pbcopy", "wl-copy", "xclip -selection clipboard", "xsel --clipboard --input")
    return any(_feed(program, data) for program in programs)


def _feed(program: str, data: bytes) -> bool:
    quiet = subprocess.DEVNULL
    try:
        subprocess.run(program.split(), input=data, stdout=quiet, stderr=quiet, timeout=2, check=True)
    except OSError, subprocess.SubprocessError:
        return False
    return True
