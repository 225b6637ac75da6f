"""The one place where a file's bytes become text, and text becomes that file's bytes again."""

import io
import logging
import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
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
# A file that has none of these bytes may be read as ISO 8859 elsewhere, so an edit must not bring one in.
WINDOWS_ONLY = re.compile(rb"[\x80-\x9f]")
ISO_TWINS = {"windows-1252": "Latin-1 (ISO-8859-1)", "windows-1250": "Latin-2 (ISO-8859-2)"}
DECLARATION = re.compile(rb"#.*coding[=:]|<\?xml.*encoding=|<meta.*charset=", re.IGNORECASE)
ASCII_STRETCH = re.compile(rb"[\x01-\x7f]{20,}")

logging.getLogger("bs4.dammit").disabled = True  # its warnings would be printed over the screen


@dataclass(frozen=True)
class Text:
    text: str
    encoding: str
    bom: bytes

    @property
    def binary(self) -> bool:
        return "\0" in self.text

    @property
    def wide(self) -> bool:
        """UTF-16 or UTF-32, where a line feed is more than one byte."""
        return len("\n".encode(self.encoding)) > 1

    def encode(self, text: str) -> bytes:
        """New text in this file's encoding, without the byte-order mark."""
        try:
            data = text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise _lacking(self.encoding, text[error.start]) from None
        twin = ISO_TWINS.get(self.encoding)
        extra = twin and WINDOWS_ONLY.search(data)
        if extra and not self._surely_windows:
            raise _lacking(f"{self.encoding} or, for all its bytes show, {twin}", text[extra.start()])
        return data

    @cached_property
    def _surely_windows(self) -> bool:
        return bool(WINDOWS_ONLY.search(self.text.encode(self.encoding, "replace")))


def _lacking(encoding: str, character: str) -> EtabliError:
    return EtabliError(
        f"The file is encoded in {encoding}, which has no {character!r}. "
        "Nothing was changed. Use an escape or another character, or convert the file first."
    )


def decode(data: bytes) -> Text:
    sample = _sample(data)
    found = UnicodeDammit(sample, user_encodings=["utf-8"], exclude_encodings=NEVER_GUESSED)
    encoding = found.original_encoding or "utf-8"
    start = len(sample) - len(found.markup)
    return Text(data[start:].decode(encoding, "replace"), encoding, data[:start])


def _sample(data: bytes) -> bytes:
    """The bytes that tell encodings apart. Amid pages of ASCII code, a Japanese comment passes for Western.

    Bytes are left out in fours, so that UTF-16 and UTF-32 stay in step.
    """
    if DECLARATION.search(data, 0, 1024):
        return data
    return ASCII_STRETCH.sub(_two_ends, data)


def _two_ends(match: re.Match[bytes]) -> bytes:
    stretch = match[0]
    return stretch[: 8 + len(stretch) % 4] + stretch[-8:]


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


def regular_file(path: Path) -> os.stat_result:
    """The status of a file that can be opened without hanging."""
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise EtabliError(f"{path} is a folder, not a file. Use Glob to list it.")
    if not stat.S_ISREG(status.st_mode):
        kinds = {stat.S_IFIFO: "a named pipe", stat.S_IFSOCK: "a socket"}
        raise EtabliError(f"{path} is {kinds.get(stat.S_IFMT(status.st_mode), 'a device')}, not a file.")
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
