"""The commands about the conversation as a whole: /clear, /resume, /compact, /export, /cost and /init."""

import asyncio
import time

from etabli.core.base import clip
from etabli.core.model.transcript import Saved, find_conversation, saved_conversations
from etabli.tui.dialogs.picker import Picker, Row
lazy from etabli.tui.app.app import EtabliApp


async def clear(app: EtabliApp, argument: str) -> None:
    await app.session.switch(None)


async def resume(app: EtabliApp, argument: str) -> None:
    session = app.session
    if argument:
        await session.switch(find_conversation(session.root, argument.strip()))
        return
    saved = await asyncio.to_thread(saved_conversations, session.root)
    rows = [_row(each) for each in saved if each.id != session.conversation.id]
    picker = Picker(
        "Resume", rows, {"enter": "resume"}, searchable=True, empty="No earlier conversation here."
    )
    if picked := await app.dialog(picker):
        await session.switch(picked[1])


async def compact(app: EtabliApp, argument: str) -> None:
    app.session.compact(argument)


async def export(app: EtabliApp, argument: str) -> None:
    app.notice(f"Wrote {await app.session.export(argument.strip())}.")


async def cost(app: EtabliApp, argument: str) -> None:
    app.notice(app.session.conversation.spending.describe())


async def init(app: EtabliApp, argument: str) -> None:
    app.session.send(f"/init {argument}".strip())


def _row(saved: Saved) -> Row:
    changed = time.strftime("%b %d %H:%M", time.localtime(saved.changed))
    return Row(saved.id, f"{changed}  {clip(saved.title, 60)}", saved.id[:8])
