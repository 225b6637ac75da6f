"""Putting the engine's questions to the user: when, where, and with what signal."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

from core.events import Approve, ApprovePlan, Choose, Question, ReviewChanges
from tui.dialogs.approval import ApprovalDialog
from tui.dialogs.base import Dialog, Result
from tui.dialogs.choice import ChoiceDialog
from tui.dialogs.plan import PlanDialog

if TYPE_CHECKING:
    from tui.app import EtabliApp


async def ask(app: EtabliApp, question: Question[Any]) -> Any:
    match question:
        case ReviewChanges():
            async with _attention(app, "review waiting"):
                app.bring_forward(app.changes)
                return await app.changes.review(question.review)
        case Approve():
            return await ask_with_dialog(app, ApprovalDialog(question, app.options.root))
        case Choose():
            return await ask_with_dialog(app, ChoiceDialog(question))
        case ApprovePlan():
            return await ask_with_dialog(app, PlanDialog(question))


async def ask_with_dialog(app: EtabliApp, dialog: Dialog[Result]) -> Result | None:
    """Show a dialog that the user did not call for."""
    async with _attention(app, "question waiting"):
        return await app.dialog(dialog)


@asynccontextmanager
async def _attention(app: EtabliApp, why: str) -> AsyncIterator[None]:
    """Wait until the user is free, ignore the first keys, and give the prompt back afterwards."""
    app.header.alert = why
    app.notifier.call(why, app.guard.idle_seconds)
    try:
        while app.guard.is_typing or app.screen.is_modal:
            await asyncio.sleep(0.05)
        app.guard.go_deaf()
        app.call_after_refresh(app.guard.go_deaf)  # the time counts from when it can be seen
        try:
            yield
        finally:
            if app.is_running:
                app.bring_forward(app.prompt)
    finally:
        app.header.alert = ""
