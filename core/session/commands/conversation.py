"""The commands about the conversation as a whole."""

import asyncio
import time

from etabli.core.base import clip
from etabli.core.model.replay import write_markdown
from etabli.core.model.transcript import find_conversation, saved_conversations
from etabli.core.protocol.events import Notice
from etabli.core.protocol.forms import Pick, PickerRow
from etabli.core.session.session import Session
from etabli.core.session.titles import ConversationSummary, summarise


async def clear(session: Session, argument: str) -> None:
    await session.switch(None)


async def resume(session: Session, argument: str) -> None:
    if argument:
        await session.switch(await asyncio.to_thread(find_conversation, session.root, argument))
        return
    saved = await asyncio.to_thread(saved_conversations, session.root)
    open_here = {each.conversation.id for each in session.group.sessions}
    others = [each for each in saved if each.id not in open_here]
    rows = tuple(map(_row, await asyncio.to_thread(summarise, session.root, others)))
    form = Pick("Resume", rows, {"enter": "resume"}, searchable=True, empty="No earlier conversation here.")
    if picked := await session.client.ask(form):
        await session.switch(picked[1])


async def compact(session: Session, argument: str) -> None:
    session.compact(argument)


async def export(session: Session, argument: str) -> None:
    path = session.workspace.locate(argument or f"conversation-{session.conversation.id[:8]}.md")
    await asyncio.to_thread(write_markdown, list(session.conversation.records), path)
    session.show(Notice(f"Wrote {session.workspace.name(path)}."))


async def cost(session: Session, argument: str) -> None:
    session.show(Notice(session.conversation.spending.describe()))


async def init(session: Session, argument: str) -> None:
    session.send(f"/init {argument}".strip())


def _row(summary: ConversationSummary) -> PickerRow:
    saved = summary.saved
    changed = time.strftime("%b %d %H:%M", time.localtime(saved.changed))
    details = [", ".join(summary.files), summary.latest and f"last: {clip(summary.latest, 60)}", saved.id[:8]]
    return PickerRow(saved.id, f"{changed}  {summary.title}", " · ".join(filter(None, details)))
