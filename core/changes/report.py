"""What the model is told about a file whose edits the user has been through."""

from etabli.core.changes.filediff import FileDiff, Hunk
from etabli.core.changes.hunks import apply
from etabli.core.changes.listing import quote

MAX_QUOTED_CHARACTERS = 30_000
SHOWN_REFUSED_LINES = 20


def report(file: FileDiff, name: str) -> str:
    """Quotes the file as it now is wherever that is not what the model proposed, so no new Read is needed."""
    accepted = [hunk for hunk in file.hunks if hunk.accepted]
    total = len(file.hunks) + len(file.superseded)

    quotable = not file.opaque and (accepted or file.change.before is not None)
    lines = apply(file.old, file.runs(accepted_only=True))
    parts = [_opening(file, name, accepted, total)]
    shift = 0
    room = MAX_QUOTED_CHARACTERS
    for hunk in file.hunks:
        start = hunk.start + shift
        shift += hunk.growth if hunk.accepted else 0
        if hunk.accepted and not hunk.amended and not hunk.comment:
            continue
        quoted = _quoted(file, hunk, lines, start, hunk.end + shift) if room > 0 and quotable else ""
        if room > 0 or hunk.comment:
            parts.append(f"{_verdict(hunk)}, at line {start + 1}.{_comment(hunk)}{quoted}")
            room -= len(parts[-1])
    parts += [f"Rejected, at what was line {hunk.start + 1}.{_comment(hunk)}" for hunk in file.superseded]
    if room <= 0:
        parts.append("There is too much to quote. Read the file to see the rest.")
    if len(accepted) < total:
        parts.append("Do not make a rejected change again, by any means, unless the user asks for it.")
    return "\n\n".join(parts)


def _opening(file: FileDiff, name: str, accepted: list[Hunk], total: int) -> str:
    if not accepted:
        state = "was not created" if file.change.before is None else "is unchanged"
        return f"The change was rejected: {name} {state}."
    if len(accepted) < total:
        return f"The user accepted only {len(accepted)} of {total} hunks in {name}."
    if any(hunk.amended for hunk in accepted):
        return f"The user amended your change to {name} before it was written."
    return f"The user accepted your change to {name}."


def _verdict(hunk: Hunk) -> str:
    if not hunk.accepted:
        return "Rejected"
    return "Amended by the user" if hunk.amended else "Accepted"


def _comment(hunk: Hunk) -> str:
    return f" The user's comment: {hunk.comment}" if hunk.comment else ""


def _quoted(file: FileDiff, hunk: Hunk, lines: list[bytes], start: int, end: int) -> str:
    text = ""
    refused = [] if hunk.accepted or hunk.amended else [line for run in hunk.runs for line in run.lines]
    if refused:
        shown = [f"+{line.rstrip()[:200]}" for line in file.readable(refused[:SHOWN_REFUSED_LINES])]
        if len(refused) > len(shown):
            shown.append("[…]")
        text = "\nNot written:\n" + "\n".join(shown)
    above, below = hunk.restored
    first = max(start - above - 1, 0)
    if around := lines[first : end + below + 1]:
        text += f"\nThe file now reads:\n{quote(file.readable(around), first + 1)[:MAX_QUOTED_CHARACTERS]}"
    return text
