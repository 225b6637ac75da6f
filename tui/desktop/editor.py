"""Handing a text to the user's own editor."""

import asyncio
import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from textual.app import App, SuspendNotSupported

_in_use = asyncio.Lock()


async def edit(app: App[Any], text: str, suffix: str = ".md") -> str | None:
    """The text as saved in `$VISUAL` or `$EDITOR`; None, with a message, if the editor failed."""
    # Shielded: even if the caller gives up, the screen may only come back once the editor has left it.
    return await asyncio.shield(_edit(app, text, suffix))


async def _edit(app: App[Any], text: str, suffix: str) -> str | None:
    if _in_use.locked():  # the key was pressed twice
        return None
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(prefix="etabli-") as folder:
        path = Path(folder, f"edit{suffix}")
        path.write_bytes(text.encode(errors="surrogateescape"))
        async with _in_use:
            status = await _run_on_terminal(app, f"{editor} {shlex.quote(str(path))}")
        if status == 0 and path.exists():
            return path.read_bytes().decode(errors="surrogateescape")
    app.notify(f"{editor} ended with status {status}, so nothing changed. $EDITOR chooses the editor.")
    return None


async def _run_on_terminal(app: App[Any], command: str) -> int:
    """The conversation goes on meanwhile, with painting held back."""
    try:
        with app.batch_update(), app.suspend():
            return await asyncio.to_thread(subprocess.call, command, shell=True)
    except SuspendNotSupported:  # no terminal to hand over
        return await asyncio.to_thread(subprocess.call, command, shell=True)
