"""`/context`: what fills the window, and what deferral keeps out of it."""

from __future__ import annotations

import asyncio
import math
from typing import TYPE_CHECKING

from textual.content import Content

from core.base import count
from core.tools.search import as_text
from tui.dialogs.simple import ShowText

if TYPE_CHECKING:
    from tui.app import EtabliApp

BAR_WIDTH = 30
BYTES_A_TOKEN = 4


async def context(app: EtabliApp, argument: str) -> None:
    session = app.session
    parts, window = session.context_parts(), session.model.window
    used = sum(parts.values())
    unloaded = session.toolbox.unloaded_definitions()
    saved = len(await asyncio.to_thread(as_text, unloaded)) // BYTES_A_TOKEN
    loaded = session.toolbox.state()["loaded"]
    deferred = f"saved: {count(len(unloaded), 'tool')} known by name only, {len(loaded):,} loaded"
    total = f"{used / window:.1%} of the window of {window:,}" if window else "the window's size is unknown"
    lines = [
        *(_row(name.capitalize(), tokens, _bar(tokens / (used or 1))) for name, tokens in parts.items()),
        _row("In all", used, Content(total)).stylize("bold"),
        Content(),
        _row("Deferred", saved, Content(deferred)),
        Content(),
        Content.styled("Figures are estimated tokens. /compact frees the messages' share.", "dim"),
    ]
    await app.dialog(ShowText("Context", Content("\n").join(lines)))


def _row(label: str, tokens: int, rest: Content) -> Content:
    return Content.assemble(f"{label:13}{tokens:>9,}  ", rest)


def _bar(share: float) -> Content:
    filled = math.ceil(share * BAR_WIDTH)
    return Content.assemble(("━" * filled, "$primary"), ("╌" * (BAR_WIDTH - filled), "dim"), f" {share:4.0%}")
