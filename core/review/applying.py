"""Applying a review: the marks become bytes, and each source writes its own."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from etabli.core.base import count
from etabli.core.review.commit import Accepted
from etabli.core.review.file import ReviewedFile
from etabli.core.review.source import PathOutcome, Source

NAMED_FILES = 5

Plan = dict[ReviewedFile, list[PathOutcome]]


class Written(NamedTuple):
    files: list[ReviewedFile]  # those for which all went well
    failures: list[str]
    accepted: list[Accepted]


def plan(files: Sequence[ReviewedFile], marks: Mapping[str, bool]) -> Plan:
    return {file: outcomes for file in files if (outcomes := file.outcomes(marks))}


def question(planned: Plan, other_branch: str) -> str:
    """What the user must agree to first, if anything."""
    reverted = [
        file.name
        for file, outcomes in planned.items()
        if file.source.landed and not all(each.rejects_none for each in outcomes)
    ]
    lands = any(
        not each.accepts_none
        for file, outcomes in planned.items()
        for each in outcomes
        if not file.source.landed
    )
    parts = []
    if reverted:
        names = ", ".join(reverted[:NAMED_FILES]) + (", …" if len(reverted) > NAMED_FILES else "")
        parts.append(
            f"This reverts or amends what has already landed in {count(len(reverted), 'file')}: {names}. "
            "/undo brings it back."
        )
    if lands and other_branch:
        parts.append(f"This draft was made on {other_branch}, and would land on another branch.")
    return "\n".join(parts)


def write(planned: Plan) -> Written:
    """Blocks."""
    by_source: dict[Source, list[PathOutcome]] = {}
    for file, outcomes in planned.items():
        by_source.setdefault(file.source, []).extend(outcomes)
    failed = {
        change: why
        for source, outcomes in by_source.items()
        for change, why in source.apply(outcomes).items()
    }
    done = {file: own for file, own in planned.items() if not any(each.change in failed for each in own)}
    return Written(list(done), list(dict.fromkeys(failed.values())), accepted_in(done))


def accepted_in(planned: Plan) -> list[Accepted]:
    outcomes = (each for own in planned.values() for each in own)
    return [accepted_by(each) for each in outcomes if not (each.accepts_none or each.change.contains)]


def accepted_by(outcome: PathOutcome) -> Accepted:
    change = outcome.change
    return Accepted(change.path, change.before, outcome.accepted, outcome.accepts_mode, bool(change.whole))
