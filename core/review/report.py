"""What the model and the user are told of a review that was applied."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from etabli.core.base import clip, count, few
from etabli.core.changes.compare import patch_lines
from etabli.core.changes.diffs import Hunk
from etabli.core.protocol.review import Comment
from etabli.core.review.file import ReviewedFile

MOST_QUOTED = 12_000  # characters in all
QUOTED_LINES = 20  # of a hunk
NAMED_FILES = 30

Marks = Mapping[str, bool]


def for_model(files: Sequence[ReviewedFile], marks: Marks, may_read: Callable[[Path], bool]) -> str:
    """Only files that the model may read are quoted."""
    landed = [_name(file, marks) for file in files if not file.source.landed and _has(file, marks, True)]
    parts = (
        [f"The user accepted your changes to {few(landed, NAMED_FILES)}. They have landed."] if landed else []
    )
    room = MOST_QUOTED
    unquoted = []
    for file in files:
        for hunk in file.hunks:
            rejected = marks.get(hunk.keys[0]) is False
            if not (rejected or hunk.amended):
                continue
            if room <= 0:
                unquoted.append(file.name)
                continue
            verb = "amended" if not rejected else "reverted" if file.source.landed else "rejected"
            line = file.line_of(hunk.keys[0], {key for key in file.runs if marks.get(key) is False})
            where = f"{file.name}:{line}" if hunk.runs else f"{file.name} ({hunk.about})"
            quote = _quote(file, hunk) if may_read(file.change.path) else ""
            parts.append(f"The user {verb} this change, at {where}.{quote}")
            room -= len(parts[-1])
    if unquoted:
        parts.append(f"More was rejected or amended in {few([*dict.fromkeys(unquoted)], NAMED_FILES)}.")
    if any(_has(file, marks, False) for file in files):
        parts.append("Do not make a rejected change again, by any means, unless the user asks for it.")
    if room < MOST_QUOTED:
        parts.append("Read those files again before you edit them.")
    return "\n\n".join(parts)


def for_user(files: Sequence[ReviewedFile], marks: Marks, comments: int) -> str:
    """As in "Landed 3 files, rejected 1 hunk, sent 2 comments."."""

    def tally(landed: bool, accepted: bool) -> int:
        own = [file for file in files if file.source.landed == landed]
        if accepted:
            return sum(_has(file, marks, True) for file in own)
        return sum(marks.get(hunk.keys[0]) is False for file in own for hunk in file.hunks)

    counts = [
        ("landed", tally(False, True), "file"),
        ("kept", tally(True, True), "file"),
        ("rejected", tally(False, False), "hunk"),
        ("reverted", tally(True, False), "hunk"),
        ("amended", sum(hunk.amended for file in files for hunk in file.hunks), "hunk"),
        ("sent", comments, "comment"),
    ]
    text = ", ".join(f"{verb} {count(number, noun)}" for verb, number, noun in counts if number)
    return text and f"{text[0].upper()}{text[1:]}."


def comments_message(comments: Sequence[Comment], subject: str) -> tuple[str, str]:
    """The user's message, and apart from it the lines that it is about, in which `@` is no mention."""
    listed = (f"{number}. {each.where}: {each.text}" for number, each in enumerate(comments, 1))
    quotes = (
        f"{number}. {each.where}\n{each.quote}" for number, each in enumerate(comments, 1) if each.quote
    )
    quoted = "\n\n".join(quotes)
    message = "\n".join([f"My review of {subject}:", *listed])
    return message, quoted and f"The lines that these comments are on:\n\n{quoted}"


def _has(file: ReviewedFile, marks: Marks, accepted: bool) -> bool:
    return any(marks.get(key) is accepted for key in file.keys)


def _name(file: ReviewedFile, marks: Marks) -> str:
    accepted = sum(bool(marks.get(hunk.keys[0])) for hunk in file.hunks)
    return (
        file.name if accepted == len(file.hunks) else f"{file.name} ({accepted} of {len(file.hunks)} hunks)"
    )


def _quote(file: ReviewedFile, hunk: Hunk) -> str:
    lines = patch_lines(file.comparison.file_diff(file.name, [hunk]), hunk)
    shown = [clip(line, 200) for line in lines[:QUOTED_LINES]] + ["[…]"] * (len(lines) > QUOTED_LINES)
    return "".join(f"\n{line}" for line in shown)
