"""Getting the user's attention for a question, without taking a key that was meant for something else."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from etabli.tui.dialogs.base import Dialog
lazy from etabli.tui.app.app import EtabliApp

WAITING = "waiting for you"


async def ask_with_dialog[Result](app: EtabliApp, dialog: Dialog[Result]) -> Result | None:
    """Show a dialog that the user did not call for."""
    async with attention(app):
        return await app.dialog(dialog)


@asynccontextmanager
async def attention(app: EtabliApp) -> AsyncIterator[None]:
    """Wait until the user is free, ignore the first keys, and give the prompt back afterwards."""
    app.header.alert = WAITING
    app.notifier.call(WAITING, app.guard.idle_seconds)
    try:
        while app.guard.is_typing or app.screen.is_modal:
            await asyncio.sleep(0.05)
        app.clear_notifications()  # they would cover what is asked
        app.guard.go_deaf()
        app.call_after_refresh(app.guard.listen_soon)
        app.guard.asking = True
        try:
            yield
        finally:
            app.guard.asking = False
            app.guard.listen_soon()
            if app.is_running:
                app.bring_forward(app.prompt)
    finally:
        app.header.alert = ""
