"""Read: numbered lines of a text file, the cells of a notebook, the pages of a PDF, or an image."""

import asyncio
import io
import itertools
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

from etabli.core.base import EtabliError, Json, count, size
from etabli.core.changes.charset import decode_file
from etabli.core.changes.listing import MAX_LINE_CHARACTERS, numbered
from etabli.core.changes.text import (
    HOW_TO_DECLARE,
    MAX_FILE_BYTES,
    Text,
    count_lines,
    each_line,
    load,
    regular_file,
)
from etabli.core.intents import Intent
from etabli.core.tools.base import Call, FileTool, Result, parameter, parameters
from etabli.core.tools.support.images import IMAGE_SUFFIXES, image_block
from etabli.core.tools.support.near_paths import explain_missing
lazy from etabli.core.changes.notebook import Notebook
lazy from etabli.core.tools.support.cells import read_cells
lazy from etabli.core.tools.support.pdf import page_range, read_pdf

DEFAULT_LINES = 2000
MAX_CHARACTERS = 100_000  # of one answer
CHUNK = 1024 * 1024


class Read(FileTool):
    name = "Read"
    description = (
        "Read a text file as numbered lines (number, tab, text), or a notebook, PDF or image. "
        f"Gives up to {DEFAULT_LINES} lines; in a large file, read only the range you need."
    )
    schema = parameters(
        "file_path",
        file_path=parameter("string"),
        offset=parameter("integer", "First line, from 1"),
        limit=parameter("integer", "Number of lines"),
    )
    unlisted = {
        "pages": parameter("string"),
        "end_line": parameter("integer", minimum=1),
        "view_range": parameter("array", items=parameter("integer"), minItems=2, maxItems=2),
    }
    concurrent = for_subagents = True

    def validate(self, arguments: Json) -> Json:
        """`pages`, `end_line` and `view_range` are other ways to say offset and limit."""
        arguments = super().validate(arguments)
        if pages := arguments.pop("pages", ""):
            if self.path(arguments).suffix.lower() != ".pdf" or arguments.keys() != {"file_path"}:
                raise EtabliError("pages is for a PDF, in place of offset and limit.")
            arguments["offset"], limit = page_range(pages)
            arguments |= {"limit": limit} if limit else {}
        if span := arguments.pop("view_range", None):
            if arguments.keys() != {"file_path"}:
                raise EtabliError("view_range is in place of offset and limit.")
            arguments |= {"offset": span[0]} | ({} if span[1] == -1 else {"end_line": span[1]})
        if end := arguments.pop("end_line", 0):
            limit = end - (arguments.get("offset") or 1) + 1
            if limit < 1 or arguments.setdefault("limit", limit) != limit:
                raise EtabliError("end_line does not agree with offset and limit.")
        return arguments

    def without_effect(self, arguments: Json) -> dict[str, str]:
        if self.path(arguments).suffix.lower() not in IMAGE_SUFFIXES:
            return {}
        return {name: "an image is shown whole" for name in ("offset", "limit") if name in arguments}

    async def intent(self, arguments: Json) -> Intent:
        return Intent(reads=(self.path(arguments),))

    async def run(self, call: Call) -> Result:
        path = self.path(call.arguments)
        offset = call.arguments.get("offset") or 1
        limit = call.arguments.get("limit") or None
        if offset < 0 or (limit or 0) < 0:
            raise EtabliError("offset and limit cannot be negative. The first line is 1.")
        stop = threading.Event()
        try:
            result = await asyncio.to_thread(self.read, path, offset, limit, stop)
        finally:
            stop.set()
        self.context.report_read(path)
        return result

    def read(
        self, path: Path, offset: int = 1, limit: int | None = None, stop: threading.Event | None = None
    ) -> Result:
        """Blocking. Also serves files that the user attaches to a message."""
        source = self.workspace.source(path)
        name = self.workspace.name(path)
        try:
            byte_count = regular_file(source, name).st_size
        except FileNotFoundError, NotADirectoryError:
            raise EtabliError(explain_missing(self.workspace, path)) from None
        suffix = path.suffix.lower()
        large = byte_count > MAX_FILE_BYTES and suffix not in IMAGE_SUFFIXES
        data = _head(source) if large else load(source) or b""
        if data.startswith(b"%PDF-") or (suffix == ".pdf" and b"%PDF-" in data[:1024]):
            return read_pdf(source, name, offset, limit, MAX_CHARACTERS)
        if suffix in IMAGE_SUFFIXES:
            block = image_block(data)
            self.workspace.reads.saw(path, data)
            return Result([block], f"image, {size(len(data))}")
        notes = []
        if suffix == ".ipynb" and data and not large:
            try:
                return self._read_cells(path, data, Notebook(data), offset, limit)
            except ValueError as error:
                notes.append(f"Shown as text, since it is not a notebook of format 4: {error}.")
        text = decode_file(path, data, self.workspace.source)
        if text.binary:
            raise EtabliError(
                f"{name} ({size(byte_count)}) is a binary file, since it holds NUL bytes. "
                "Inspect or convert it with a command."
            )
        notes += _encoding_notes(text)
        if large:
            return _read_large(source, name, text, offset, limit or DEFAULT_LINES, stop or threading.Event())
        return self._read_text(path, data, text, offset, limit or DEFAULT_LINES, notes)

    def _read_cells(
        self, path: Path, data: bytes, notebook: Notebook, offset: int, limit: int | None
    ) -> Result:
        result, whole = read_cells(notebook, self.workspace.name(path), offset, limit, MAX_CHARACTERS)
        self.workspace.reads.saw(path, data, 0 if whole else len(data.splitlines()))
        return result

    def _read_text(
        self, path: Path, data: bytes, text: Text, offset: int, limit: int, notes: list[str]
    ) -> Result:
        total = count_lines(text.text)
        if offset > max(total, 1):
            raise EtabliError(f"{path} has {count(total, 'line')}, so there is no line {offset}.")
        shown, whole = _page(itertools.islice(each_line(text.text), offset - 1, None), offset, limit)
        self.workspace.reads.saw(path, data, total, whole)
        if not total:
            return Result("[The file is empty.]", "empty")
        summary = count(total, "line")
        last = offset + len(shown) - 1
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


def _encoding_notes(text: Text) -> list[str]:
    if text.guessed:
        return [
            f"Encoding: {text.encoding} (a guess). Characters outside ASCII may be shown wrongly, and new "
            f"ones cannot be written until it is declared: {HOW_TO_DECLARE}."
        ]
    basis = "from its byte-order mark" if text.bom else "as declared"
    return [] if text.encoding == "utf-8" else [f"Encoding: {text.encoding} ({basis})."]


def _head(source: Path) -> bytes:
    with source.open("rb") as file:
        return file.read(CHUNK // 16).rstrip(bytes(range(128, 256)))  # never end inside a character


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


def _read_large(
    source: Path, name: str, head: Text, offset: int, limit: int, stop: threading.Event
) -> Result:
    """Part of a file too large to hold. Nothing past the lines asked for is read."""
    with source.open("rb") as file:
        file.seek(len(head.bom))
        with io.TextIOWrapper(file, head.encoding, "replace") as stream:
            shown, _ = _page(_lines_from(stream, offset, stop), offset, limit)
    if not shown:
        raise EtabliError(f"{name} has no line {offset}.")
    last = offset + len(shown) - 1
    length = size(source.stat().st_size)
    notes = [f"Lines {offset}-{last} of a file of {length}, too large to edit. Search it with Grep."]
    note = f"[{' '.join([*notes, *_encoding_notes(head)])}]"
    return Result("\n".join([*shown, note]), f"lines {offset:,}–{last:,} of {length}")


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
