"""What to tell the model when its search text does not match exactly once."""

import bisect
import itertools
import re
import unicodedata
from collections import Counter

lazy from rapidfuzz import fuzz, process
lazy from rapidfuzz.distance import Indel

from etabli.core.changes.listing import numbered, quote
from etabli.core.changes.text import split_lines

MAX_NAMED_MATCHES = 10
COMPARED_CHARACTERS = 300  # of each line, when looking for the nearest
COMPARED_LINES = 100
SKIPPED_LINES = 5
VOTING_LINES = 5
VOTES_A_LINE = 10
# Likeness, from 0 to 100.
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
    if not text:
        return "old_string was not found: the file is empty."
    lines = [line.rstrip("\r\n") for line in split_lines(text)]
    wanted = [line.rstrip("\r\n") for line in split_lines(old)]
    if all(re.match(r" *\d+\t", line) for line in wanted):
        return "old_string was not found. It seems to include Read's line numbers: leave them out."
    span = _nearest(lines, wanted)
    if span is None:
        return "old_string was not found, nor anything close to it. Read the file to see what it holds."
    found = lines[span]
    message = f"old_string was not found. The nearest lines are:\n{quote(found, span.start + 1, 40)}"
    if difference := _first_difference(found, wanted, span.start + 1):
        return f"{message}\n{difference}"
    if "\r" in old:
        return f"{message}\nThe line endings differ. Leave out carriage returns."
    if old.endswith("\n") and span.stop >= len(lines) and not text.endswith(("\n", "\r")):
        return f"{message}\nThe file does not end with a line break, and old_string does."
    return message


def _nearest(lines: list[str], wanted: list[str]) -> slice | None:
    """The lines that `wanted` most likely means.

    Blank lines are left out on both sides: they match everywhere, and models often miscount them.
    """
    numbers = [number for number, line in enumerate(lines) if line.strip()]
    bare = [lines[number].strip()[:COMPARED_CHARACTERS] for number in numbers]
    filled = [index for index, line in enumerate(wanted) if line.strip()]
    sought = [wanted[index].strip()[:COMPARED_CHARACTERS] for index in filled]
    starts = _likely_starts(bare, sought)
    if not starts:
        return None
    whole = "\n".join(sought[:COMPARED_LINES])
    reach = min(len(sought), COMPARED_LINES)
    first = max(starts, key=lambda start: fuzz.ratio(whole, "\n".join(bare[start : start + reach])))
    # With room for lines that old_string left out.
    window = bare[first : first + len(sought) + SKIPPED_LINES]
    blocks = [block for block in Indel.opcodes(window, sought) if block.tag == "equal"]
    length = blocks[-1].src_end + len(sought) - blocks[-1].dest_end if blocks else len(sought)
    last = min(first + length, len(bare)) - 1
    return slice(max(numbers[first] - filled[0], 0), numbers[last] + len(wanted) - filled[-1])


def _likely_starts(lines: list[str], sought: list[str]) -> list[int]:
    """The longest lines, and the first, each vote for the places that they resemble."""
    votes: Counter[int] = Counter()
    longest_first = sorted(range(len(sought)), key=lambda index: (index > 0, -len(sought[index])))
    for index in longest_first[:VOTING_LINES]:
        matches = process.extract(
            sought[index], lines, scorer=fuzz.ratio, limit=VOTES_A_LINE, score_cutoff=CLOSE_LINE
        )
        scores = {place: score for _, score, place in matches}
        containing = (place for place, line in enumerate(lines) if sought[index] in line)
        for place in itertools.islice(containing, VOTES_A_LINE):
            scores.setdefault(place, CONTAINING_LINE)
        for place, score in scores.items():
            votes[max(place - index, 0)] += int(score)
    return [start for start, _ in votes.most_common()]


def _first_difference(found: list[str], wanted: list[str], first_number: int) -> str:
    for index, (line, sought) in enumerate(zip(found, wanted, strict=False)):
        starts_inside = index == 0 and line.endswith(sought)
        ends_inside = index == len(wanted) - 1 and line.startswith(sought)
        if line == sought or (len(wanted) > 1 and (starts_inside or ends_inside)):
            continue
        number = first_number + index
        if line.strip() and not sought.strip():
            return f"old_string has a blank line before line {number}, and the file has none there."
        if sought.strip() and not line.strip():
            return f"Line {number} is blank, and old_string leaves it out."
        if sought in found[index + 1 : index + 1 + SKIPPED_LINES] and line not in wanted[index:]:
            return f"Line {number} is missing from old_string."
        return f"Line {number} {_difference(line, sought)}"
    return ""


def _difference(line: str, sought: str) -> str:
    line, sought = line[:COMPARED_CHARACTERS], sought[:COMPARED_CHARACTERS]
    kind = "differs"
    if "".join(sought.split()) in "".join(line.split()):  # old_string may be part of a line
        kind = "differs only in whitespace"
        if ("\t" in line) != ("\t" in sought):
            kind += " (the file has tabs, not spaces)" if "\t" in line else " (the file has spaces, not tabs)"
    return f"{kind}: the file has {spelled(line, sought)} where old_string has {spelled(sought, line)}."


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def spelled(text: str, beside: str) -> str:
    """`text` in quotes, with escapes for what the eye would miss when it stands beside the other."""
    return ascii(text) if folded(text) == folded(beside) else repr(text)
