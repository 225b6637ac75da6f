"""/resolve: has the model settle where this draft overlaps another task's, or what has landed since."""

import asyncio
from collections.abc import Iterator

from etabli.core.base import EtabliError, clip
from etabli.core.changes.text import decode
from etabli.core.session.neighbours import find_neighbours
from etabli.core.session.session import Session

LONGEST_QUOTE = 20_000
WAITING = (
    "Another task, “{title}”, changes some of the same lines in a draft that has not landed. Rework your "
    "change to leave those lines alone, or to change them in exactly its way. Where neither will do, "
    "write what serves both, and say so. Its changes, by the project's line numbers:"
)


async def resolve(session: Session, argument: str) -> None:
    draft = session.workspace.draft
    changes = await asyncio.to_thread(draft.changes, with_output=False)
    landed = {change.path for change in changes if change.hold == "overlap"}
    waiting = await asyncio.to_thread(lambda: "\n\n".join(_waiting(session)))
    if not (landed or waiting):
        raise EtabliError("This draft overlaps nothing.")
    draft.new_overlaps |= landed  # the gate's reminder quotes the project's lines
    quoted = session.policy.redactor.redact(clip(waiting, LONGEST_QUOTE))
    session.send(f"Resolve the overlaps. {argument}".strip(), quoted=quoted)


def _waiting(session: Session) -> Iterator[str]:
    for neighbour in find_neighbours(session, saved_too=True):
        yield WAITING.format(title=clip(neighbour.title, 100))
        for overlap in neighbour.overlaps:
            name = session.workspace.name(overlap.path)
            if not (overlap.runs and session.policy.may_read(overlap.path)):
                yield f"{name}: it creates, replaces or deletes the whole file"
                continue
            for run in overlap.runs:
                text = decode(b"".join(run.lines)).text.rstrip()
                place = f"from line {run.start + 1}, in place of {run.end - run.start}"
                yield f"{name}, {place}:\n```\n{text}\n```"
