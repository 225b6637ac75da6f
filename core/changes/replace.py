"""New text for a span of a file, or for all of it, in that file's own line endings and encoding."""

import itertools
import re
from collections.abc import Iterator, Sequence

from etabli.core.base import EtabliError, size
from etabli.core.changes.hunks import diff, raw_lines
from etabli.core.changes.mismatch import MAX_NAMED_MATCHES, explain_none, explain_several
from etabli.core.changes.text import (
    MAX_FILE_BYTES,
    Text,
    count_lines,
    decode,
    ending_of,
    split_lines,
    usual_ending,
)

ENDING = re.compile(r"(?>\r\n|(?<!\r)\n|\r)")
ENDING_REACH = 1000  # characters
# The charsets of .editorconfig under which a new file starts with a byte-order mark.
MARKED_CHARSETS = {"utf-8-bom": "utf-8", "utf-16le": "utf-16-le", "utf-16be": "utf-16-be"}
MAX_REPLACEMENTS = 1_000_000
MAX_LINES = 4_000_000  # the review holds each line of both versions


def replace(data: bytes, old: str, new: str, every: bool = False, declared: str = "") -> bytes:
    """`data` with `old` replaced. All other bytes are copied, never decoded and encoded again."""
    text = decode(data, declared)
    if text.binary:
        raise EtabliError("This is a binary file, which Edit cannot change.")
    if count_lines(text.text) > MAX_LINES:
        raise EtabliError(f"The file has more than {MAX_LINES:,} lines. Use a command instead.")
    matches = _find(text.text, old, overlapping=not every)
    spans = list(itertools.islice(matches, (MAX_REPLACEMENTS if every else MAX_NAMED_MATCHES) + 1))
    if not spans:
        raise EtabliError(explain_none(text.text, old))
    if len(spans) > 1 and not every:
        raise EtabliError(explain_several(text.text, [start for start, _ in spans]))
    if len(spans) > MAX_REPLACEMENTS:
        raise EtabliError(f"old_string occurs more than {MAX_REPLACEMENTS:,} times. Use a command instead.")
    if len(data) + len(spans) * (len(new) - len(old)) > MAX_FILE_BYTES:
        raise EtabliError(f"The result would be over the limit of {size(MAX_FILE_BYTES)}.")

    text.check_replacement(old, new)

    plain = new.replace("\r\n", "\n")
    usual = usual_ending(text.text)
    converts = plain == old.replace("\r\n", "\n")  # an edit of nothing but endings is meant as it is
    adapts = "\n" in new and not converts and ("\n" in text.text or "\r" in text.text)
    pieces = [text.bom]
    position = 0
    offset = len(text.bom)
    for start, end in spans:
        kept = _stored(text.text[position:start], text, data, offset)
        replaced = _stored(text.text[start:end], text, data, offset + len(kept))
        fitted = new
        if adapts:
            fitted = with_endings(plain, text.text[start:end], _ending_near(text.text, start) or usual)
        pieces += kept, text.encode(fitted)
        position = end
        offset = offset + len(kept) + len(replaced)
    return b"".join([*pieces, data[offset:]])


def rewrite(data: bytes | None, content: str, declared: str = "") -> bytes:
    """`content` as the new version of a file."""
    text = decode(data or b"", declared)
    if not data and (encoding := MARKED_CHARSETS.get(declared)):
        text = Text("", encoding, "\ufeff".encode(encoding))
    if text.binary:
        text = decode(b"")
    if "\r" in text.text and "\r" not in content:
        content = with_endings(content, text.text, usual_ending(text.text))
    content = content.removeprefix("\ufeff") if text.bom else content
    stored = raw_lines(data, text) if data and text.text else []
    return text.bom + (b"".join(encode_lines(content, text, stored)) if stored else text.encode(content))


def encode_lines(new: str, text: Text, stored: Sequence[bytes]) -> list[bytes]:
    """A line that reads like one of the `stored` keeps its bytes, which encoding it again might not give."""
    known = {line.decode(text.encoding, "replace"): line for line in stored}
    lines = split_lines(new)
    if text.guessed:
        kept = set(lines)
        dropped = "".join(line for line in known if line not in kept)
        text.check_replacement(dropped, "".join(line for line in lines if line not in known))
    return [known.get(line) or text.encode(line) for line in lines]


def with_endings(new: str, old: str, usual: str) -> str:
    """Lines that `old` has too keep the ending they had there; the others take the usual one."""
    old_lines = split_lines(old)
    new_lines = split_lines(new)
    endings = [ending_of(line) for line in old_lines]
    if {*endings} <= {usual, ""}:
        endings = [usual] * len(new_lines)
    else:
        for run in reversed(diff(_bare(old_lines), _bare(new_lines))):
            endings[run.start : run.end] = [usual] * len(run.lines)
    return "".join(
        line[:-1] + (ending or usual) if ending_of(line) == "\n" else line
        for line, ending in zip(new_lines, endings, strict=True)
    )


def _bare(lines: list[str]) -> list[bytes]:
    return [line.rstrip("\r\n").encode(errors="replace") for line in lines]


def _find(text: str, old: str, overlapping: bool) -> Iterator[tuple[int, int]]:
    """Where `old` occurs; a line feed in it stands for any line ending."""
    pattern = None
    if "\r" in text and "\n" in old and "\r" not in old:
        pattern = re.compile(ENDING.pattern.join(map(re.escape, old.split("\n"))))
    position = 0
    while True:
        if pattern:
            match = pattern.search(text, position)
            start, end = match.span() if match else (-1, -1)
        else:
            start = text.find(old, position)
            end = start + len(old)
        if start < 0:
            return
        yield start, end
        position = start + 1 if overlapping else end


def _ending_near(text: str, position: int) -> str:
    """That of the line at `position`. Not a lone CR, which is more often a character within the line."""
    match = ENDING.search(text, position, position + ENDING_REACH)
    return match[0] if match and match[0] != "\r" else ""


def _stored(piece: str, text: Text, data: bytes, offset: int) -> bytes:
    """The bytes at `offset` that `piece` was read from. Some encodings spell a character in two ways."""
    stored = data[offset : offset + len(piece.encode(text.encoding, "replace"))]
    if stored.decode(text.encoding, "replace") != piece:
        raise EtabliError(
            f"The file has bytes that are not valid {text.encoding}, so it cannot be edited safely."
        )
    return stored
