"""Read: numbered lines of a text file, or an image."""

import asyncio
import io
import itertools
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

from etabli.core.base import EtabliError, Json, count, size
from etabli.core.changes.listing import MAX_LINE_CHARACTERS, numbered
from etabli.core.changes.mismatch import explain_missing
from etabli.core.changes.text import MAX_FILE_BYTES, Text, count_lines, decode, each_line, load, regular_file
from etabli.core.intents import Intent
from etabli.core.tools.base import Call, FileTool, Result, parameter, parameters
from etabli.core.tools.support.images import IMAGE_SUFFIXES, image_block

DEFAULT_LINES = 2000
MAX_CHARACTERS = 100_000  # of one answer
CHUNK = 1024 * 1024


class Read(FileTool):
    name = "Read"
    description = (
        "Read a text file as numbered lines (number, tab, text), or view an image. "
        f"Gives up to {DEFAULT_LINES} lines; in a large file, read only the range you need."
    )
    schema = parameters(
        "file_path",
        file_path=parameter("string"),
        offset=parameter("integer", "First line, from 1"),
        limit=parameter("integer", "Number of lines"),
    )
    concurrent = for_subagents = True

    async def intent(self, arguments: Json) -> Intent:
        return Intent(reads=(self.path(arguments),))

    async def run(self, call: Call) -> Result:
        path = self.path(call.arguments)
        offset = call.arguments.get("offset") or 1
        limit = call.arguments.get("limit") or DEFAULT_LINES
        if offset < 0 or limit < 0:
            raise EtabliError("offset and limit cannot be negative. The first line is 1.")
        stop = threading.Event()
        try:
            result = await asyncio.to_thread(self.read, path, int(offset), int(limit), stop)
        finally:
            stop.set()
        self.context.report_read(path)
        return result

    def read(
        self, path: Path, offset: int = 1, limit: int = DEFAULT_LINES, stop: threading.Event | None = None
    ) -> Result:
        """Blocking. Also serves files that the user attaches to a message."""
        source = self.workspace.source(path)
        try:
            byte_count = regular_file(source).st_size
        except FileNotFoundError, NotADirectoryError:
            raise EtabliError(explain_missing(path, self.workspace.root)) from None
        is_image = path.suffix.lower() in IMAGE_SUFFIXES
        if byte_count > MAX_FILE_BYTES and not is_image:
            return _read_large(source, byte_count, offset, limit, stop or threading.Event())
        data = load(source) or b""
        if is_image:
            block = image_block(data)
            self.workspace.reads.saw(path, data)
            return Result([block], f"image, {size(len(data))}")

        return self._read_text(path, data, _readable(data, path, byte_count), offset, limit)

    def _read_text(self, path: Path, data: bytes, text: Text, offset: int, limit: int) -> Result:
        total = count_lines(text.text)
        if offset > max(total, 1):
            raise EtabliError(f"{path} has {count(total, 'line')}, so there is no line {offset}.")
        shown, whole = _page(itertools.islice(each_line(text.text), offset - 1, None), offset, limit)
        self.workspace.reads.saw(path, data, total, whole)
        if not total:
            return Result("[The file is empty.]", "empty")
        summary = count(total, "line")
        last = offset + len(shown) - 1
        basis = "from its byte-order mark" if text.bom else "a guess"
        notes = [] if text.encoding == "utf-8" else [f"Encoding: {text.encoding} ({basis})."]
        if len(whole) < len(shown) and limit > 1:
            notes.append("For more of a cut line, read it alone with limit=1.")
        if len(shown) < total:
            summary = f"lines {offset:,}–{last:,} of {total:,}"
            notes.append(f"Lines {offset}-{last} of {total}.")
        if last < total:
            notes.append(f"Continue with offset={last + 1}.")
        if notes:
            shown.append(f"[{' '.join(notes)}]")
        return Result("\n".join(shown), summary)


def _readable(data: bytes, path: Path, byte_count: int) -> Text:
    text = decode(data)
    if text.binary or data.startswith(b"%PDF-"):
        kind = "a PDF" if data.startswith(b"%PDF-") else "a binary file, since it holds NUL bytes"
        raise EtabliError(f"{path} ({size(byte_count)}) is {kind}. Inspect or convert it with a command.")
    return text


def _page(lines: Iterable[str], offset: int, limit: int) -> tuple[list[str], list[int]]:
    """As many numbered lines as fit in an answer, and the indexes of those that were not cut."""
    width = MAX_CHARACTERS if limit == 1 else MAX_LINE_CHARACTERS
    shown: list[str] = []
    whole: list[int] = []
    room = MAX_CHARACTERS
    for number, line in zip(range(offset, offset + limit), lines, strict=False):
        shown.append(numbered(number, line, width))
        if len(line.rstrip("\r\n")) <= width:
            whole.append(number - 1)
        room -= len(shown[-1])
        if room <= 0:
            break
    return shown, whole


def _read_large(path: Path, byte_count: int, offset: int, limit: int, stop: threading.Event) -> Result:
    """Part of a file too large to hold. Nothing past the lines asked for is read."""
    with path.open("rb") as file:
        head = file.read(CHUNK // 16).rstrip(bytes(range(128, 256)))  # never end inside a character
        text = _readable(head, path, byte_count)
        file.seek(len(text.bom))
        with io.TextIOWrapper(file, text.encoding, "replace") as stream:
            shown, _ = _page(_lines_from(stream, offset, stop), offset, limit)
    if not shown:
        raise EtabliError(f"{path} has no line {offset}.")
    last = offset + len(shown) - 1
    note = f"[Lines {offset}-{last} of a file of {size(byte_count)}, too large to edit. Search it with Grep.]"
    return Result("\n".join([*shown, note]), f"lines {offset:,}–{last:,} of {size(byte_count)}")


def _lines_from(stream: TextIO, offset: int, stop: threading.Event) -> Iterator[str]:
    """Lines from `offset` on. One longer than a chunk is the last, since its end may be gigabytes away."""
    pending = ""
    to_skip = offset - 1
    while not stop.is_set() and (chunk := stream.read(CHUNK)):
        if to_skip > (endings := chunk.count("\n")):
            to_skip -= endings
            continue
        *lines, pending = (pending + chunk).split("\n")
        yield from lines[to_skip:]
        to_skip = 0
        if len(pending) > CHUNK:
            break
    if pending:
        yield pending
