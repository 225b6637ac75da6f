"""/review and /commit."""

import asyncio

from etabli.core.base import EtabliError
from etabli.core.protocol.events import Notice
from etabli.core.protocol.forms import PickerRow
from etabli.core.protocol.review import BringBack, LoadReview, Scope, ShowReview
from etabli.core.session.commands.asking import choose
from etabli.core.session.session import Session


async def review(session: Session, argument: str) -> None:
    scope = Scope()
    if argument == "each":
        gate = session.engine.gate
        gate.reviews_each_reply = not gate.reviews_each_reply
        when = "after each reply that changes it" if gate.reviews_each_reply else "when the turn ends"
        session.show(Notice(f"The draft is reviewed {when}."))
        return
    if argument == "rejected":
        await session.request(BringBack())
    elif argument == "turn":
        turns = await asyncio.to_thread(session.checkpoints.turns, session.conversation.id)
        if not turns:
            raise EtabliError("No turn of this conversation has changed a file.")
        rows = (PickerRow(str(turn.id), turn.prompt) for turn in reversed(turns))
        if not (chosen := await choose(session, "Review which turn?", rows)):
            return
        scope = Scope("turn", chosen)
    elif argument:
        scope = Scope("branch", argument)
    session.show(ShowReview(scope))


async def commit(session: Session, argument: str) -> None:
    state = await session.request(LoadReview(Scope()))
    if not (state.can_commit or True in state.marks.values()):
        raise EtabliError("/commit commits what you have accepted in a review, and there is nothing yet.")
    session.show(ShowReview(Scope(), commits=True))
