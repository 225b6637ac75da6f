"""The operations about the project's other conversations and processes."""

import asyncio

from etabli.core.model.conversation import Conversation
from etabli.core.model.transcript import saved_conversations
from etabli.core.protocol.tasks import ListOtherDrafts, ReclaimDraft, Release, ReleaseDraft, SavedDraft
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


async def release_draft(session: Session, _: ReleaseDraft) -> Release:
    session.require_idle()
    gate, draft = session.engine.gate, session.workspace.draft
    if draft.was_interrupted and any(not job.ended.done() for job in session.shell.jobs.values()):
        return "in use" if draft.waiting else "nothing waits"
    if draft.was_interrupted:
        await gate.effects.settle()
    await gate.following_hooks.settle()
    if not draft.waiting:
        return "nothing waits"
    gate.effects.close_reviews()  # the marks that it has read would go stale
    draft.close()
    session.leave_conversation()
    return "released"


async def reclaim_draft(session: Session, _: ReclaimDraft) -> None:
    conversation = session.conversation
    if conversation.transcript and not conversation.transcript.reopen():
        session.engine.conversation = await asyncio.to_thread(
            Conversation, session.root, session.show, conversation.id
        )
        session.take_up_conversation(replaying=True)
    try:
        await asyncio.to_thread(session.workspace.reacquire)
    except BaseException:
        session.conversation.close()
        raise
