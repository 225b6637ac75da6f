"""The review's sentences, the same in the app and in plain mode."""

import re
from typing import Literal, NamedTuple

from etabli.core.base import clip, count
from etabli.core.changes.diffs import FileDiff
from etabli.core.protocol.events import ReviewChanges
from etabli.core.protocol.review import Check, ReviewState
from etabli.tui.review.cursor import ReviewCursor

HOLDS = {
    "guarded": "A guarded path. It lands only if you accept it by itself: A passes over it.",
    "ignored": "Git ignores this file, so this may be its only copy. A passes over it.",
    "overlap": "You or another task changed this too. Accepting replaces those lines, so A passes over it.",
    "denied": "A rule denies this path, so it never lands.",
}
OUTPUT = "New ignored output. It lands only if you accept it by itself."
_FILTERS = re.compile(r"( 2>&1)?( \| (tail|head)( -[-\w]+| \d+)*)?$")  # they only shorten the output


class Evidence(NamedTuple):
    verdict: Literal["passed", "failed", "unsure"]  # "passed" only for a pass on exactly what would land
    command: str
    words: str
    summary: str


class TurnSummaries:
    def __init__(self) -> None:
        self._keys: set[str] = set()
        self._moves: tuple[str, ...] = ()

    def forget(self) -> None:
        """After applying, all that is left is due again when the next turn ends."""
        self._keys = set()

    def new_git_moves(self, state: ReviewState) -> list[str]:
        known, self._moves = self._moves, state.git_moves
        return [line for line in state.git_moves if line not in known]

    def after_turn(self, cursor: ReviewCursor) -> str:
        """What there is to review, in a sentence. Empty unless some of it is new since the turn before."""
        files = [file for file in cursor.state.files if not file.is_output]
        keys = {key for file in files for hunk in file.hunks for key in hunk.keys}
        is_new, self._keys = not keys <= self._keys, keys
        parts = []
        for landed, where in ((False, "in the draft"), (True, "landed")):
            if own := [file for file in files if file.landed == landed]:
                added = sum(hunk.added for file in own for hunk in file.hunks)
                removed = sum(hunk.removed for file in own for hunk in file.hunks)
                parts.append(f"{count(len(own), 'file')} {where}, +{added:,} −{removed:,}")
        latest = evidence(cursor)[:1]
        return (
            "; ".join([*parts, *(f"{check.command} {check.words}" for check in latest)]) + "."
            if is_new
            else ""
        )


def reason(question: ReviewChanges) -> str:
    if not question.reason:
        return "The model goes on once you apply."
    return f"Waiting to run, if you accept everything: {question.reason}"


def hold_note(file: FileDiff) -> str:
    return OUTPUT if file.is_output else HOLDS.get(file.hold, "")


def refusal(cursor: ReviewCursor) -> str:
    """Why a key marked nothing."""
    if cursor.state.read_only:
        return "A branch that is not checked out cannot be reverted. y marks a hunk as read, and c comments."
    return hold_note(cursor.item.file)


def passed_over(cursor: ReviewCursor) -> str:
    files = count(cursor.tally.files - cursor.tally.decided, "file")
    return f"A passed over {files} that you must decide with y, n, a or d."


def mark_word(file: FileDiff, accepted: bool) -> str:
    if file.landed:
        return "keep" if accepted else "revert"
    return "accepted" if accepted else "rejected"


def progress(cursor: ReviewCursor) -> str:
    """As in "6 files, 4 decided". A file counts as decided once its repeated edits are too."""
    files, decided = cursor.tally.files, cursor.tally.decided
    return f"{count(files, 'file')}, {'all' if decided == files else f'{decided:,}'} decided"


def position(cursor: ReviewCursor) -> str:
    """Ignored output, which comes last, is not counted."""
    if cursor.item.file.is_output:
        return "ignored output"
    return f"hunk {cursor.position:,} of {cursor.total - cursor.tally.output:,}"


def pending(cursor: ReviewCursor) -> str:
    """What applying would do, as in "apply 4 files, send 1 comment". Empty if nothing."""
    files = cursor.tally.to_apply(with_accepted=cursor.state.scope.kind == "waiting")
    comments = sum(comment.answer is None for comment in cursor.state.comments)
    parts = [
        files and f"apply {count(files, 'file')}",
        comments and f"send {count(comments, 'comment')}",
    ]
    return ", ".join(part for part in parts if isinstance(part, str))


def evidence(cursor: ReviewCursor) -> list[Evidence]:
    """The latest first."""
    return [_evidence(check, cursor) for check in reversed(cursor.state.checks)]


def _evidence(check: Check, cursor: ReviewCursor) -> Evidence:
    in_draft = cursor.tally.in_draft
    if check.ran_on == "accepted":
        holds = {key for key, mark in cursor.marks.items() if mark} == set(check.accepted)
        subject = "exactly what you accepted" if holds else "what you had accepted earlier"
    elif check.ran_on == "earlier":
        holds, subject = False, "an earlier draft" if in_draft else "earlier files"
    elif cursor.tally.is_altered:
        holds, subject = False, "all the changes, not on your selection"
    else:
        holds, subject = True, "exactly this draft" if in_draft else "exactly these files"
    result = {True: "passed", False: "failed", None: "ran"}[check.passed]
    command = clip(_FILTERS.sub("", " ".join(check.command.split())), 48)
    if check.passed is False:
        return Evidence("failed", command, f"{result} on {subject}", check.summary)
    return Evidence(
        "passed" if check.passed and holds else "unsure", command, f"{result} on {subject}", check.summary
    )


def check_results(cursor: ReviewCursor) -> str:
    pairs = zip(evidence(cursor), reversed(cursor.state.checks), strict=True)
    parts = [f"$ {check.command}\n{check.output}\nThis {said.words}." for said, check in pairs]
    parts += (f"{each.name}:{each.line}: {each.message}" for each in cursor.state.problems or ())
    return "\n\n".join(parts)


def diagnostics(cursor: ReviewCursor) -> str:
    problems = cursor.state.problems
    if problems is None:
        return ""
    return count(len(problems), "new diagnostic") if problems else "no new diagnostics"
