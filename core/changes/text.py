"""The one place where a file's bytes become text, and text becomes that file's bytes again."""

import codecs
import io
import logging
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

lazy from bs4.dammit import UnicodeDammit

from etabli.core.base import EtabliError, size

MAX_FILE_BYTES = 32 * 1024 * 1024  # the largest file that is held in memory, and so can be edited
# Short Western text is mistaken for these far more often than a file is really in one of them.
NEVER_GUESSED = [
    *(f"mac{script}" for script in ("cyrillic", "greek", "iceland", "latin2", "roman", "turkish")),
    *(f"{name}{page}" for name in ("cp", "ibm") for page in (437, 720, 737, 775, *range(850, 866), 869)),
    *(f"{name}8859-{part}" for name in ("iso", "iso-") for part in (3, 4, 10, 13, 14, 16)),
    *("cp1006", "cp1125", "cp1258", "hp-roman8", "koi8-t", "kz1048", "ptcp154"),
]
NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
HOW_TO_DECLARE = "`charset = latin1` (or whichever it is) in an .editorconfig section for this file"

logging.getLogger("bs4.dammit").disabled = True  # its warnings would be printed over the screen


@dataclass(frozen=True)
class Text:
    text: str
    encoding: str
    bom: bytes
    guessed: bool = False  # neither marked, nor UTF-8, nor declared

    @property
    def binary(self) -> bool:
        return "\0" in self.text

    @property
    def wide(self) -> bool:
        """UTF-16 or UTF-32, where a line feed is more than one byte."""
        return len("\n".encode(self.encoding)) > 1

    def encode(self, text: str) -> bytes:
        """Text in this file's encoding, without the byte-order mark."""
        try:
            return text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise EtabliError(
                f"The file is encoded in {self.encoding}, which has no {text[error.start]!r}. "
                "Nothing was changed. Use an escape or another character, or convert the file first."
            ) from None

    def check_replacement(self, old: str, new: str) -> None:
        """Under a guess, `new` may keep non-ASCII text of `old`, whose bytes are known, but add none."""
        if not self.guessed:
            return
        kept = iter(NOT_ASCII.findall(old))
        if added := next((run for run in NOT_ASCII.findall(new) if run not in kept), None):
            raise EtabliError(
                f"The file is not UTF-8, and its encoding ({self.encoding}) is only a guess, so "
                f"{added[:20]!r} could be written as the wrong bytes. Nothing was changed. "
                f"Write only ASCII, or declare the encoding: {HOW_TO_DECLARE}. If unsure of it, ask the user."
            )


def decode(data: bytes, declared: str = "") -> Text:
    """A byte-order mark counts first, then valid UTF-8, then the `declared` encoding, then a guess."""
    known = _known_encodings(data, declared)
    found = UnicodeDammit(data, user_encodings=known, exclude_encodings=NEVER_GUESSED)
    encoding = found.original_encoding or known[0]
    bom = data[: len(data) - len(found.markup)]
    guessed = not bom and (encoding not in known or found.contains_replacement_characters)
    return Text(found.unicode_markup or "", encoding, bom, guessed)


def _known_encodings(data: bytes, declared: str) -> list[str]:
    """ASCII is valid in UTF-8 and in a declared encoding alike; there the declaration decides."""
    try:
        name = codecs.lookup(declared).name
        wide = len("\n".encode(name)) > 1
    except LookupError, UnicodeError:
        return ["utf-8"]
    # UTF-16 would decode almost any bytes, and the names without a byte order add a mark to every piece.
    if wide and (b"\0" not in data or not name.endswith(("-le", "-be"))):
        return ["utf-8"]
    return [name, "utf-8"] if data.isascii() else ["utf-8", name]


def split_lines(text: str) -> list[str]:
    """Lines with their endings. LF, CRLF and CR end a line; form feeds and the like do not."""
    return list(each_line(text))


def each_line(text: str) -> Iterator[str]:
    """`split_lines` without the list, which for short lines takes twenty times the memory of the text."""
    return io.StringIO(text, newline="")


def count_lines(text: str) -> int:
    endings = text.count("\n") + text.count("\r") - text.count("\r\n")
    return endings + 1 if text and not text.endswith(("\n", "\r")) else endings


def ending_of(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def usual_ending(text: str) -> str:
    pairs = text.count("\r\n")
    counts = {"\n": text.count("\n") - pairs, "\r\n": pairs, "\r": text.count("\r") - pairs}
    return max(counts, key=counts.__getitem__)


def regular_file(path: Path, name: str = "") -> os.stat_result:
    """The status of a file that can be opened without hanging."""
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise EtabliError(f"{name or path} is a folder, not a file. Use Glob to list it.")
    if not stat.S_ISREG(status.st_mode):
        kinds = {stat.S_IFIFO: "a named pipe", stat.S_IFSOCK: "a socket"}
        kind = kinds.get(stat.S_IFMT(status.st_mode), "a device")
        raise EtabliError(f"{name or path} is {kind}, not a file.")
    return status


def load(path: Path) -> bytes | None:
    """All of a file, or None if there is none."""
    try:
        byte_count = regular_file(path).st_size
    except FileNotFoundError:
        return None
    if byte_count > MAX_FILE_BYTES:
        raise EtabliError(f"{path} is {size(byte_count)}, over the limit of {size(MAX_FILE_BYTES)}.")
    return path.read_bytes()
