"""/undo, /redo and /rewind, each with a preview."""

import asyncio
from collections.abc import Callable

from etabli.core.base import count
from etabli.core.checkpoints.history import History
from etabli.core.checkpoints.plan import Outcome, Plan
from etabli.core.gate.effects import to_the_end
from etabli.core.protocol.events import FilesChanged, Notice, PromptReturned
from etabli.core.protocol.forms import ConfirmRestore, Pick, PickerRow
from etabli.core.session.session import Session

LISTED = 40
LISTED_GIT = 6
REWIND_ACTIONS = {"enter": "files and conversation", "f": "files only", "c": "conversation only"}


async def undo(session: Session, argument: str) -> None:
    if outcome := await _restore(session, lambda history: history.undo(session.conversation.id)):
        await _report(session, outcome)


async def redo(session: Session, argument: str) -> None:
    if outcome := await _restore(session, lambda history: history.redo(session.conversation.id)):
        await _report(session, outcome)


async def rewind(session: Session, argument: str) -> None:
    session.require_idle()
    turns = session.conversation.turns()
    history = await asyncio.to_thread(session.checkpoints.history)
    files = await asyncio.to_thread(history.file_counts, session.conversation.id)
    changed = {name: f"changed {count(number, 'file')}" for name, number in files.items() if number}
    rows = tuple(
        PickerRow(str(index), " ".join(turn.prompt[:200].split()), changed.get(turn.id, ""))
        for index, turn in enumerate(turns)
    )
    form = Pick("Rewind to just before…", rows[::-1], REWIND_ACTIONS, empty="No turn yet.")
    if (picked := await session.client.ask(form)) is None:
        return
    key, index = picked
    dropped = turns[int(index) :]
    names = [turn.id for turn in dropped]
    outcome = None
    if key != "c":
        outcome = await _restore(session, lambda history: history.rewind(session.conversation.id, names))
        if outcome is None:
            return
    if key != "f":
        await session.rewind(dropped[0].id)
        session.show(Notice(f"The conversation went back {count(len(dropped), 'turn')}."))
        session.show(PromptReturned(dropped[0].prompt))
    if outcome is None:
        session.reminders.add(
            "The user rewound the conversation but kept the files, which may hold later changes."
        )
    else:  # a model that has forgotten those turns needs to hear only of what remains of them
        await _report(session, outcome, remind=key == "f" or bool(outcome.left or outcome.plan.lost))


async def _restore(session: Session, choose: Callable[[History], Plan]) -> Outcome | None:
    """Preview a plan and carry it out, unless the user declines."""
    session.require_idle()
    history = await asyncio.to_thread(session.checkpoints.history)
    plan = await asyncio.to_thread(choose, history)
    answer = "restore"
    if not plan.is_empty:
        preview = await asyncio.to_thread(_preview, history, plan, session.conversation.id)
        if not (answer := await session.client.ask(preview) or ""):
            return None
    session.require_idle()
    async with session.restoring:
        return await to_the_end(asyncio.to_thread(history.apply, plan, answer == "overwrite"))


def _preview(history: History, plan: Plan, conversation_id: str) -> ConfirmRestore:
    foreign = [f"{plan.origin}, in another conversation."] if plan.conversation != conversation_id else []
    return ConfirmRestore(
        plan.title,
        tuple(step.line for step in plan.listed[:LISTED]),
        max(0, len(plan.listed) - LISTED),
        tuple(history.preview(plan)),
        len(plan.conflicts),
        (*foreign, *plan.warnings()),
        tuple(plan.git_listing(LISTED_GIT)),
    )


async def _report(session: Session, outcome: Outcome, remind: bool = True) -> None:
    plan = outcome.plan
    if remind and (reminder := await asyncio.to_thread(outcome.reminder)):
        session.reminders.add(reminder)
        if plan.conversation != session.conversation.id:  # that one hears of it too, once it is resumed
            session.checkpoints.leave_reminder(plan.conversation, reminder)
    lines = [*outcome.report(), *plan.warnings()]
    if outcome.changed and plan.undoing:
        lines[0] += " /redo reverses this."
    session.show(Notice("\n".join(lines), "warning" if len(lines) > 1 else "info"))
    session.show(FilesChanged(outcome.paths))
