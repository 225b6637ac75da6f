"""/review and /commit."""

from etabli.core.base import EtabliError
from etabli.core.protocol.review import BringBack, LoadReview, Scope, ShowReview
from etabli.core.session.session import Session


async def review(session: Session, argument: str) -> None:
    scope = Scope()
    if argument == "rejected":
        await session.request(BringBack())
    elif argument:
        scope = Scope("branch", argument)
    session.show(ShowReview(scope))


async def commit(session: Session, argument: str) -> None:
    state = await session.request(LoadReview(Scope()))
    if not (state.can_commit or True in state.marks.values()):
        raise EtabliError("/commit commits what you have accepted in a review, and there is nothing yet.")
    session.show(ShowReview(Scope(), commits=True))
