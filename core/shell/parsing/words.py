"""The words of a command, as far as they can be known before it runs."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice

from etabli.core.shell.verdict import Loss

MAX_BRACES = 64
MAX_BRACE_WORDS = 256
BREAK = "\0"  # where an unquoted variable splits a word; a line that holds a NUL never gets this far


class Origin(IntEnum):
    """Where a word's text comes from, the most certain first."""

    LITERAL = 0
    LISTED = 1  # names of project files, revisions or numbers, printed by a command known to print only those
    PROGRAM = 2  # where a program on the PATH is, as `which` prints it
    INHERITED = 3  # a variable of the user's environment
    UNKNOWN = 4


@dataclass(frozen=True)
class Word:
    text: str  # without quotes; an expansion that cannot be worked out stays as it was written
    origin: Origin = Origin.LITERAL
    glob: str = ""  # the pattern, if the shell will match it against file names
    splits: bool = False  # holds an unquoted expansion, so it may become several words
    found: Loss | None = None  # the search whose results it stands for
    elements: tuple[str, ...] = ()  # of an array of plain words

    @property
    def literal(self) -> bool:
        return self.origin is Origin.LITERAL


UNKNOWN = Word("…", Origin.UNKNOWN)
LISTED = Word("…", Origin.LISTED)
PROGRAM_PATH = Word("…", Origin.PROGRAM)

_SPECIAL = re.compile(r"[\\*?\[\]{},~]")
_ESCAPED = re.compile(r"\\(.)", re.DOTALL)
_WILDCARD = re.compile(r"\A(?:\\.|[^*?\[\\])*+(?:[*?]|\[.*[*?]|\[.+\])", re.DOTALL)
_BRACES = re.compile(r"\\.|\{((?:\\.|[^\\{}])*)\}", re.DOTALL)
_RANGE = re.compile(r"(-?\d{1,9})\.\.(-?\d{1,9})")


def sole(outputs: Collection[Word]) -> Word:
    """What several commands print together is not known."""
    return next(iter(outputs)) if len(outputs) == 1 else UNKNOWN


def quote(text: str) -> str:
    """Protect text from brace, tilde and file name expansion."""
    return _SPECIAL.sub(r"\\\g<0>", text)


def unquote(text: str) -> str:
    return _ESCAPED.sub(r"\1", text) if "\\" in text else text


def finish(draft: Word) -> list[Word]:
    """Expand the braces and tilde of a word whose quoted characters are still behind backslashes."""
    if not _SPECIAL.search(draft.text) and BREAK not in draft.text:
        return [draft]
    crowded = draft.text.count("{") - draft.text.count("\\{") > MAX_BRACES
    texts = [] if crowded else list(islice(_expand_braces(draft.text), MAX_BRACE_WORDS + 1))
    if crowded or len(texts) > MAX_BRACE_WORDS:
        return [Word(unquote(draft.text), Origin.UNKNOWN, splits=True)]
    if BREAK in draft.text or len(texts) > 1:
        texts = [piece for text in texts for piece in text.split(BREAK) if piece]
    words = []
    for text in texts:
        origin = draft.origin
        if text.startswith("~"):
            text = os.path.expanduser(text)
            origin = Origin.UNKNOWN if text.startswith("~") else origin
        glob = text if origin is Origin.LITERAL and _WILDCARD.search(text) else ""
        words.append(Word(unquote(text), origin, glob, draft.splits, draft.found))
    return words


def _expand_braces(text: str) -> Iterator[str]:
    pending = [text]
    while pending:
        text = pending.pop()
        for match in _BRACES.finditer(text):
            if choices := _choices(match[1] or ""):
                pending += [
                    text[: match.start()] + choice + text[match.end() :] for choice in reversed(choices)
                ]
                break
        else:
            yield text


def _choices(inside: str) -> list[str]:
    if numbers := _RANGE.fullmatch(inside):
        first, last = int(numbers[1]), int(numbers[2])
        step = 1 if first <= last else -1
        width = len(numbers[1]) if numbers[1].startswith("0") else 0
        return [str(number).zfill(width) for number in range(first, last + step, step)[: MAX_BRACE_WORDS + 1]]
    if re.fullmatch(r"[a-z]\.\.[a-z]|[A-Z]\.\.[A-Z]", inside):
        lowest, highest = sorted(map(ord, inside.split("..")))
        return [chr(code) for code in range(lowest, highest + 1)]
    choices = re.findall(r"((?:\\.|[^\\,])*),", inside + ",", re.DOTALL)
    return choices if len(choices) > 1 else []
