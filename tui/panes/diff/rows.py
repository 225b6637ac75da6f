"""The kinds of row that a diff is made of."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from etabli.core.protocol.review import Place

_DEFINITION = re.compile(
    rb"\s*(?:(?:export|default|pub|async|static)\s+)*(?:def|class|fn|func|function|impl|struct|interface)\s"
)
LEAD_IN = 30  # lines looked through for a place where the lexer can safely start


def bare(line: bytes) -> bytes:
    """Enough of a line to tell its indentation and first words, in UTF-16 too."""
    return line[:400].replace(b"\0", b"")


def is_definition(line: bytes) -> bool:
    return bool(_DEFINITION.match(bare(line)))


class Span(NamedTuple):
    text: str
    role: str = "plain"  # a style of the palette
    action: str = ""  # what a click on it does


@dataclass(frozen=True)
class Label:
    """A row that is not a line of the file."""

    left: tuple[Span, ...] = ()
    right: tuple[Span, ...] = ()
    wraps: bool = False
    shaded: bool = False
    ruled: bool = False
    margin: Span | None = None  # begins each line of a label that wraps


@dataclass(frozen=True)
class FileSide:
    """What the lines of one side of one file have in common."""

    name: str
    encoding: str = "utf-8"
    ending: str | None = None  # the usual line ending, which needs no mark; None marks none
    digits: int = 3


@dataclass(frozen=True)
class DiffLine:
    sign: str
    old_number: int | None
    new_number: int | None
    raw: bytes
    source: FileSide
    among: Sequence[bytes] = field(compare=False)  # `raw` is `among[index]`; its neighbours help to colour it
    index: int = field(compare=False)
    partner: tuple[bytes, str] | None = None  # its counterpart on the other side, and that one's encoding
    place: Place | None = field(default=None, compare=False)  # for a comment on it


@dataclass(frozen=True)
class Pair:
    old: DiffLine | None
    new: DiffLine | None


Row = Label | DiffLine | Pair
