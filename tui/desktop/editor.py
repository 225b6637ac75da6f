"""Handing a text to the user's own editor."""

import asyncio
import contextlib
import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

lazy from textual.app import App, SuspendNotSupported

from etabli.core.base import EtabliError

# How an editor is told a line. Any other takes `+LINE FILE`, as vi, Emacs and nano do.
_AT_LINE = {
    **dict.fromkeys(("code", "code-insiders", "codium", "cursor", "windsurf"), "--goto {path}:{line}"),
    **dict.fromkeys(("subl", "zed", "hx", "helix"), "{path}:{line}"),
    **dict.fromkeys(("idea", "pycharm", "webstorm", "goland", "kate", "mate"), "--line {line} {path}"),
}

_in_use = asyncio.Lock()


async def edit(app: App[Any], text: str, suffix: str = ".md") -> str | None:
    """The text as saved in `$VISUAL` or `$EDITOR`; None, with a message, if the editor failed."""
    saved = await edit_file(app, text.encode(errors="surrogateescape"), f"edit{suffix}")
    return None if saved is None else saved.decode(errors="surrogateescape")


async def edit_file(app: App[Any], content: bytes, name: str, line: int = 0) -> bytes | None:
    """Like `edit`, for a copy of a file."""
    if _in_use.locked():  # the key was pressed twice
        return None
    # Shielded: even if the caller gives up, the screen may only come back once the editor has left it.
    return await asyncio.shield(_edit(app, partial(run_editor, content, name, line)))


async def _edit(app: App[Any], run: Callable[[], bytes]) -> bytes | None:
    """The conversation goes on meanwhile, with painting held back."""
    async with _in_use:
        with contextlib.ExitStack() as stack:
            stack.enter_context(app.batch_update())
            with contextlib.suppress(SuspendNotSupported):  # no terminal to hand over
                stack.enter_context(app.suspend())
            try:
                return await asyncio.to_thread(run)
            except EtabliError as error:
                app.notify(str(error))
    return None


def run_editor(content: bytes, name: str, line: int) -> bytes:
    """Blocks until the editor, which needs the terminal, has ended."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    program = os.path.basename((editor.split() or [""])[0])
    with tempfile.TemporaryDirectory(prefix="etabli-") as folder:
        path = Path(folder, name)
        path.write_bytes(content)
        operands = _AT_LINE.get(program, "+{line} {path}") if line else "{path}"
        status = subprocess.call(
            f"{editor} {operands.format(path=shlex.quote(str(path)), line=line)}", shell=True
        )
        if status == 0 and path.exists():
            return path.read_bytes()
    raise EtabliError(f"{editor} ended with status {status}, so nothing changed. $EDITOR chooses the editor.")
