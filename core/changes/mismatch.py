"""What to tell the model when its search text, or its path, does not name exactly one thing."""

import bisect
import itertools
import os
import re
import unicodedata
from collections import Counter
from pathlib import Path

lazy from rapidfuzz import fuzz, process

from etabli.core.base import short_path
from etabli.core.changes.listing import numbered, quote
from etabli.core.changes.text import split_lines

MAX_NAMED_MATCHES = 10
MAX_NEIGHBOURS = 20_000
COMPARED_CHARACTERS = 300  # of each line, when looking for the nearest
VOTING_LINES = 5
VOTES_A_LINE = 10
# Likeness, from 0 to 100.
CLOSE_NAME = 65
NEARLY_AS_CLOSE = 15  # how far a name may fall behind the closest
CLOSE_LINE = 60
CONTAINING_LINE = 70  # what a line scores for holding the one sought, however much else it holds


def explain_several(text: str, starts: list[int]) -> str:
    lines = split_lines(text)
    ends = list(itertools.accumulate(map(len, lines)))
    indexes = [bisect.bisect_right(ends, start) for start in starts[:MAX_NAMED_MATCHES]]
    times = f"more than {MAX_NAMED_MATCHES}" if len(starts) > MAX_NAMED_MATCHES else len(starts)
    numbers = ", ".join(str(index + 1) for index in indexes)
    places = "\n".join(numbered(index + 1, lines[index], 200) for index in dict.fromkeys(indexes))
    return (
        f"old_string occurs {times} times, at lines {numbers}:\n{places}\n"
        "Include more of the surrounding text, or set replace_all."
    )


def explain_none(text: str, old: str) -> str:
    lines = [line.rstrip("\r\n") for line in split_lines(text)]
    wanted = [line.rstrip("\r\n") for line in split_lines(old)]
    if all(re.match(r" *\d+\t", line) for line in wanted):
        return "old_string was not found. It seems to include Read's line numbers: leave them out."
    start = _nearest(lines, wanted)
    if start is None:
        return "old_string was not found, nor anything close to it. Read the file to see what it holds."
    found = lines[start : start + len(wanted)]
    message = f"old_string was not found. The nearest lines are:\n{quote(found, start + 1, 40)}"
    for index, (line, sought) in enumerate(zip(found, wanted, strict=False)):
        starts_inside = index == 0 and line.endswith(sought)
        ends_inside = index == len(wanted) - 1 and line.startswith(sought)
        if line != sought and (len(wanted) == 1 or not (starts_inside or ends_inside)):
            return f"{message}\nLine {start + index + 1} {_difference(line, sought)}"
    if "\r" in old:
        return f"{message}\nThe line endings differ. Leave out carriage returns."
    return message


def explain_missing(path: Path, root: Path) -> str:
    """Names close to the first part of `path` that does not exist, with invisible characters spelled out."""
    shown = short_path(path, root)
    if path.is_symlink():
        return f"{shown} is a link to {path.readlink()}, which does not exist."
    folder = next(parent for parent in path.parents if os.path.isdir(parent))
    name, *rest = path.relative_to(folder).parts
    with os.scandir(folder) as entries:
        names = [entry.name for entry in itertools.islice(entries, MAX_NEIGHBOURS)]
    # A shared extension alone makes short names look alike.
    stem = _stem(name)
    names = [near for near in names if fuzz.ratio(stem, _stem(near)) >= CLOSE_NAME]
    close = process.extract(
        name, names, scorer=fuzz.ratio, processor=_folded, limit=3, score_cutoff=CLOSE_NAME
    )
    best = close[0][1] if close else 0
    paths = [folder.joinpath(near, *rest) for near, score, _ in close if score >= best - NEARLY_AS_CLOSE]
    offers = ", ".join(_spelled(short_path(near, root), shown) for near in paths if os.path.exists(near))
    return f"{shown} does not exist." + (f" Did you mean {offers}?" if offers else " Use Glob to find it.")


def _nearest(lines: list[str], wanted: list[str]) -> int | None:
    """Where `wanted` most likely starts: its longest lines each vote for the places they resemble."""
    bare = [line.strip()[:COMPARED_CHARACTERS] for line in lines]
    votes: Counter[int] = Counter()
    longest_first = sorted(range(len(wanted)), key=lambda index: -len(wanted[index].strip()))
    for index in longest_first[:VOTING_LINES]:
        sought = wanted[index].strip()[:COMPARED_CHARACTERS]
        matches = process.extract(
            sought, bare, scorer=fuzz.ratio, limit=VOTES_A_LINE, score_cutoff=CLOSE_LINE
        )
        scores = {place: score for _, score, place in matches}
        containing = (place for place, line in enumerate(bare) if sought in line)
        for place in itertools.islice(containing, VOTES_A_LINE):
            scores.setdefault(place, CONTAINING_LINE)
        for place, score in scores.items():
            votes[max(place - index, 0)] += int(score)
    return votes.most_common(1)[0][0] if votes else None


def _difference(line: str, sought: str) -> str:
    line, sought = line[:COMPARED_CHARACTERS], sought[:COMPARED_CHARACTERS]
    kind = "differs"
    if "".join(sought.split()) in "".join(line.split()):  # old_string may be part of a line
        kind = "differs only in whitespace"
        if ("\t" in line) != ("\t" in sought):
            kind += " (the file has tabs, not spaces)" if "\t" in line else " (the file has spaces, not tabs)"
    return f"{kind}: the file has {_spelled(line, sought)} where old_string has {_spelled(sought, line)}."


def _stem(name: str) -> str:
    return _folded(name).lstrip(".").partition(".")[0]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _spelled(text: str, beside: str) -> str:
    """`text` in quotes, with escapes for what the eye would miss when it stands beside the other."""
    return ascii(text) if _folded(text) == _folded(beside) else repr(text)
