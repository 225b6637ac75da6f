"""/resolve: has the model settle where this draft overlaps another task's, or what has landed since."""

import asyncio
from collections.abc import Iterator

from etabli.core.base import EtabliError, clip
from etabli.core.changes.text import decode
from etabli.core.session.neighbours import find_neighbours
from etabli.core.session.session import Session

LONGEST_QUOTE = 20_000
LANDED = (
    "These lines changed in the project after you changed them too. Edit each place so that it keeps "
    "the purpose of both changes. The project now has:"
)
WAITING = (
    "Another task, “{title}”, changes some of the same lines in a draft that has not landed. Rework your "
    "change to leave those lines alone, or to change them in exactly its way. Where neither will do, "
    "write what serves both, and say so. Its changes, by the project's line numbers:"
)


async def resolve(session: Session, argument: str) -> None:
    if not (sections := await asyncio.to_thread(lambda: [*_landed(session), *_waiting(session)])):
        raise EtabliError("This draft overlaps nothing.")
    quoted = session.policy.redactor.redact(clip("\n\n".join(sections), LONGEST_QUOTE))
    session.send(f"Resolve the overlaps. {argument}".strip(), quoted=quoted)


def _landed(session: Session) -> Iterator[str]:
    changes = [each for each in session.workspace.draft.changes(with_output=False) if each.hold == "overlap"]
    if changes:
        yield LANDED
    for change in changes:
        name = session.workspace.name(change.path)
        if not (change.before and change.overlaps and session.policy.may_read(change.path)):
            yield f"{name}: another version of the whole file" if change.before else f"{name}: deleted"
            continue
        lines = decode(change.before.read()).text.split("\n")
        for start, end in change.overlaps:
            yield _quote(name, start, "\n".join(lines[start:end]))


def _waiting(session: Session) -> Iterator[str]:
    for neighbour in find_neighbours(session, saved_too=True):
        yield WAITING.format(title=clip(neighbour.title, 100))
        for overlap in neighbour.overlaps:
            name = session.workspace.name(overlap.path)
            if not (overlap.runs and session.policy.may_read(overlap.path)):
                yield f"{name}: it creates, replaces or deletes the whole file"
                continue
            for run in overlap.runs:
                yield _quote(name, run.start, decode(b"".join(run.lines)).text)


def _quote(name: str, start: int, text: str) -> str:
    return f"{name}, from line {start + 1}:\n```\n{text.rstrip()}\n```"
