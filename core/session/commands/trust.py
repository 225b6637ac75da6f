"""/trust, which is also asked at the start."""

from etabli.core.protocol.events import Notice
from etabli.core.protocol.forms import ConfirmTrust
from etabli.core.session.commands.table import announce_commands
from etabli.core.session.session import Session


async def trust(session: Session, argument: str) -> None:
    if session.policy.trust.granted:
        session.show(Notice("This project is trusted already."))
    elif await ask_for_trust(session):
        await announce_commands(session)
        session.project.start_servers(trusted=True)
        session.show(Notice("This project is now trusted."))


async def ask_for_trust(session: Session) -> bool:
    trust = session.policy.trust
    if not await session.client.ask(ConfirmTrust(session.root, trust.pending(), trust.was_granted)):
        return False
    trust.grant()
    session.show_status()  # the project may choose the mode
    return True
