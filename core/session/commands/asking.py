"""Short ways for a command to put a form to the user."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import replace

from etabli.core.protocol.events import QuestionUpdated
from etabli.core.protocol.forms import Form, Pick, PickerRow, ReadText, Styled
from etabli.core.session.session import Session

REFRESH_SECONDS = 0.25


async def show_text(session: Session, title: str, *parts: str | Styled) -> None:
    await session.client.ask(ReadText(title, parts))


async def choose(session: Session, title: str, rows: Iterable[PickerRow]) -> str | None:
    picked = await session.client.ask(Pick(title, tuple(rows), {"enter": "choose"}))
    return picked[1] if picked else None


async def ask_live[Answer](session: Session, current: Callable[[], Form[Answer]]) -> Answer | None:
    """Ask a form that is kept up to date while it is open."""
    first = current()

    async def follow() -> None:
        shown = first
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            if (latest := replace(current(), id=first.id)) != shown:
                shown = latest
                session.show(QuestionUpdated(latest))

    following = asyncio.create_task(follow())
    try:
        return await session.client.ask(first)
    finally:
        following.cancel()
