"""Keeps the changes that landed without a review, the preview and the branch up to date on the screen."""

import asyncio
from functools import partial
from pathlib import Path

from etabli.core.protocol.events import FilesChanged
from etabli.core.repository import branch
from etabli.tui.panes.changes.landed import Ledger
lazy from etabli.tui.app.app import EtabliApp


async def reload(app: EtabliApp) -> None:
    app.changes.follow(
        Ledger(app.session.checkpoints.unreviewed, partial(_settle, app), app.panes.arrange_panes)
    )
    if app.panes.previewing:
        await app.panes.preview.reload()
    if not (app.session.busy and app.header.branch):  # asking git takes a scan of the project
        name = await asyncio.to_thread(branch, app.options.root)
        app.header.branch = name or ""


async def _settle(app: EtabliApp, path: Path, baseline: bytes | None, content: bytes | None) -> None:
    quote = app.session.policy.may_read(path)
    if news := await asyncio.to_thread(app.session.checkpoints.settle, path, baseline, content, quote):
        app.session.tell(news)
        app.show(FilesChanged((path,)))
