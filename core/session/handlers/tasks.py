"""The operations about the project's other conversations."""

import asyncio

from etabli.core.model.transcript import saved_conversations
from etabli.core.protocol.tasks import ListOtherDrafts, SavedDraft
from etabli.core.session.session import Session
from etabli.core.workspace.saved import is_in_use, saved_drafts


async def list_other_drafts(session: Session, _: ListOtherDrafts) -> tuple[SavedDraft, ...]:
    open_here = {each.conversation.id for each in session.group.sessions}

    def find() -> tuple[SavedDraft, ...]:
        drafts = saved_drafts(session.root, open_here)
        titles = {saved.id: saved.title for saved in saved_conversations(session.root)} if drafts else {}
        return tuple(
            SavedDraft(each.id, titles[each.id], len(each.changes(with_output=False)), is_in_use(each))
            for each in drafts
            if each.id in titles
        )

    return await asyncio.to_thread(find)
