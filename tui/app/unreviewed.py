"""Connects the Changes pane to the changes that landed without a review."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from etabli.core.protocol.events import FilesChanged
from etabli.tui.panes.changes import ChangesPane
from etabli.tui.panes.changes.landed import Ledger


def follow_unreviewed(session: Any, pane: ChangesPane, on_change: Callable[[], None]) -> None:
    pane.follow(Ledger(session.checkpoints.unreviewed, partial(_settle, session), on_change))


async def _settle(session: Any, path: Path, baseline: bytes | None, content: bytes | None) -> None:
    quote = session.policy.may_read(path)
    if reminder := await asyncio.to_thread(session.checkpoints.settle, path, baseline, content, quote):
        session.reminders.add(reminder)
        session.show(FilesChanged((path,)))
