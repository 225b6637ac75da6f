"""The operations on published pages."""

from etabli.core.protocol.pages import OpenLatestPage
from etabli.core.session.commands.pages import open_latest
from etabli.core.session.session import Session


async def open_latest_page(session: Session, _: OpenLatestPage) -> None:
    await open_latest(session)
