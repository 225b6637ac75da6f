"""One line of a diff as styled text: syntax colours, changed words, and signs for what the eye would miss."""

import itertools
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from rich.segment import Segment
from rich.style import Style

from etabli.core.changes.hunks import differences, shared_start
from etabli.core.changes.text import ending_of
from etabli.tui.display.highlight import LONGEST_LINE, highlight
from etabli.tui.display.text import visible
from etabli.tui.panes.diff.rows import LEAD_IN, DiffLine, is_definition

SHOWN_CHARACTERS = 10_000  # of a changed line; an unchanged one is cut at LONGEST_LINE
MARGIN = 60  # characters kept on each side of a change inside a very long line
LEXED_TOGETHER = 8  # lines, so that neighbours share one result in the cache
MOST_EMPHASISED = 0.7  # of a line; past that, it is another line rather than an altered one
ENDINGS = {"\r\n": "CRLF", "\n": "LF", "\r": "CR", "": "no newline at end"}
WORD = re.compile(r"\w+|.", re.DOTALL)

Range = tuple[int, int]


def styled(line: DiffLine, palette: Mapping[str, Style], dark: bool) -> list[Segment]:
    text = line.raw.decode(line.source.encoding, "replace")
    ending = ending_of(text)
    text = text.rstrip("\r\n")
    partner = line.partner[0].decode(line.partner[1], "replace") if line.partner else None
    expected = line.source.ending if partner is None else ending_of(partner)
    partner = partner and partner.rstrip("\r\n")

    changed = line.sign != " "
    start, end = 0, len(text)
    if len(text) > LONGEST_LINE and partner is not None:
        start, tail = (max(shared - MARGIN, 0) for shared in _shared_ends(text, partner))
        end -= tail
        partner = partner[start : len(partner) - tail]
    end = min(end, start + (SHOWN_CHARACTERS if changed else LONGEST_LINE))
    shown = text[start:end]
    words = _changed_words(shown, partner[:SHOWN_CHARACTERS]) if partner is not None else []
    coloured = _coloured(line, dark) if len(text) <= LONGEST_LINE else [Segment(shown)]
    trailing = len(shown.rstrip(" \t")) if changed and end == len(text) else len(shown)

    segments = [Segment(f"‹{start:,} characters›", palette["mark"])] if start else []
    emphasis = palette["added-word" if line.sign == "+" else "removed-word"]
    for position, piece, style in cut(coloured, {trailing, *itertools.chain(*words)}):
        word = next((shown[first:last] for first, last in words if first <= position < last), None)
        style = style + emphasis if word else style
        if position >= trailing or (word and word.isspace()):
            piece = piece.replace(" ", "·").replace("\t", "→   ")
        segments += _safe(piece.replace("\t", "    "), style, palette["mark"], strict=changed)
    if end < len(text):
        segments.append(Segment(f"‹{len(text) - end:,} more characters›", palette["mark"]))
    is_odd_ending = ending != expected or not (ending or partner)
    if changed and line.source.ending is not None and is_odd_ending:
        segments += Segment(" "), Segment(f"‹{ENDINGS[ending]}›", palette["mark"])
    return segments


def _coloured(line: DiffLine, dark: bool) -> list[Segment]:
    """Lexed from the definition above it, if one is near, so that a docstring is known as such."""
    among = line.among
    index = line.index
    above = range(index, max(index - LEAD_IN, -1), -1)
    start = next((number for number in above if number == 0 or is_definition(among[number])), None)
    if start is None:
        start, end = index, index + 1
    else:
        below = range(index + 1, min((index // LEXED_TOGETHER + 1) * LEXED_TOGETHER, len(among)))
        end = next((number for number in below if is_definition(among[number])), below.stop)
    return _lexed(tuple(among[start:end]), line.source.encoding, line.source.name, dark)[index - start]


@lru_cache(maxsize=256)
def _lexed(lines: tuple[bytes, ...], encoding: str, name: str, dark: bool) -> list[list[Segment]]:
    texts = (line[: 5 * LONGEST_LINE].decode(encoding, "replace").rstrip("\r\n") for line in lines)
    return highlight("\n".join(text.replace("\n", "↵") for text in texts), name, dark)


def _changed_words(text: str, partner: str) -> list[Range]:
    """Nothing if the two lines have too little in common for it to help."""
    words = WORD.findall(text)
    starts = [0, *itertools.accumulate(map(len, words))]
    ranges: list[Range] = []
    for first, last, _, _ in differences(words, WORD.findall(partner)):
        start, end = starts[first], starts[last]
        if ranges and start < end and text[ranges[-1][1] : start] == " ":
            start = ranges.pop()[0]  # changed words with only a space between them read better as one
        if start < end:
            ranges.append((start, end))
    ink = sum(len(text[first:last].strip()) for first, last in ranges)
    return ranges if ink <= MOST_EMPHASISED * len(text.strip()) else []


def _shared_ends(one: str, other: str) -> Range:
    head = _shared_head(one, other)
    return head, _shared_head(one[head:][::-1], other[head:][::-1])


def _shared_head(one: str, other: str, block: int = 4096) -> int:
    """Block by block at first, since a line can be megabytes long."""
    start = 0
    while start + block < len(one) and other.startswith(one[start : start + block], start):
        start += block
    return start + shared_start(one[start : start + block], other[start : start + block])


def cut(segments: list[Segment], cuts: set[int]) -> Iterator[tuple[int, str, Style]]:
    """The pieces between these character positions, each with the position at which it starts."""
    start = 0
    for text, style, _ in segments:
        end = start + len(text)
        inside = sorted(position for position in cuts if start < position < end)
        for first, last in itertools.pairwise([start, *inside, end] if text else []):
            yield first, text[first - start : last - start], style or Style.null()
        start = end


def _safe(text: str, style: Style, mark: Style, strict: bool) -> list[Segment]:
    if visible(text, strict=strict) == text:
        return [Segment(text, style)]
    signs = [(visible(character, strict=strict), character) for character in text]
    return list(
        Segment.simplify(Segment(sign, style if sign == real else style + mark) for sign, real in signs)
    )
