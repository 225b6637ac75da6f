"""A Jupyter notebook's cells, and edits to them that leave every other byte of the file as it is."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from etabli.core.base import EtabliError, Json, count
from etabli.core.changes.mismatch import explain_none
from etabli.core.changes.replace import replace
from etabli.core.changes.text import split_lines, usual_ending

_SEPARATORS = re.compile(r"[\s,:]*")
_ESCAPED_LETTER = re.compile(r"(?<!\\)\\u(?!00[0-7])[0-9a-fA-F]{4}")
_DECODER = json.JSONDecoder()


class JsonSpan(NamedTuple):
    start: int
    end: int
    value: Any


@dataclass(frozen=True)
class Cell:
    id: str  # its own, or `cell-N` by position from 0, since notebooks before format 4.5 have none
    span: JsonSpan

    @property
    def kind(self) -> str:
        return str(self.span.value["cell_type"])

    @property
    def source(self) -> str:
        return joined(self.span.value["source"])


class Notebook:
    """Raises ValueError for anything but a notebook of format 4. Each edit returns the new file."""

    def __init__(self, data: bytes) -> None:
        self._text = data.decode()
        start = len(self._text) - len(self._text.lstrip("\ufeff \t\r\n"))
        match json.loads(self._text[start:]):
            case {"cells": list(cells), **rest} if all(map(_is_cell, cells)):
                self._has_ids = rest.get("nbformat_minor") not in range(5)
            case _:
                raise ValueError("it has no list of cells")
        self._list = self._members(start)["cells"]
        self.cells = [
            Cell(str(span.value.get("id", f"cell-{index}")), span)
            for index, span in enumerate(self._children(self._list.start))
        ]
        indent = re.match(r"\{\r?\n([ \t]*)", self._text[start : start + 100])
        self._indent = indent[1] if indent else None  # None: all on one line
        self._newline = usual_ending(self._text[:4096])
        self._escapes = self._text[start:].isascii() and bool(_ESCAPED_LETTER.search(self._text))

    def find(self, cell_id: str) -> int:
        named = [index for index, cell in enumerate(self.cells) if cell.id == cell_id]
        if len(named) > 1:
            places = " or ".join(f"cell-{index}" for index in named)
            raise EtabliError(f"{len(named)} cells have the id {cell_id}. Name one by position: {places}.")
        if named:
            return named[0]
        if (position := re.fullmatch(r"cell-(\d{1,9})", cell_id)) and int(position[1]) < len(self.cells):
            return int(position[1])
        known = ", ".join(cell.id for cell in self.cells[:30]) + (", …" if len(self.cells) > 30 else "")
        raise EtabliError(
            f"There is no cell {cell_id}. The notebook has {count(len(self.cells), 'cell')}: {known}"
        )

    def replace_text(self, old: str, new: str, every: bool) -> bytes | None:
        """As Edit does in a file, within the cells' sources. None if only the raw JSON holds `old`."""
        cells = [
            cell for cell in self.cells if old in cell.source or old in cell.source.replace("\r\n", "\n")
        ]
        if not cells and old in self._text.replace("\r\n", "\n"):
            return None
        if not cells:
            raise EtabliError(self._explain_none(old))
        if len(cells) > 1 and not every:
            raise EtabliError(
                f"old_string occurs in {len(cells)} cells: {', '.join(cell.id for cell in cells[:10])}. "
                "Include more of the surrounding text, or set replace_all."
            )
        sources = [replace(cell.source.encode(), old, new, every).decode() for cell in cells]
        return self._spliced(*map(self._new_source, cells, sources, strict=True))

    def set_source(self, index: int, source: str, kind: str | None = None) -> bytes:
        cell = self.cells[index]
        if kind in (None, cell.kind):
            return self._spliced(self._new_source(cell, source))
        # The format allows outputs only in code cells, and attachments only in the others.
        dropped = {"attachments"} if kind == "code" else {"outputs", "execution_count"}
        kept = {name: value for name, value in cell.span.value.items() if name not in dropped}
        value = kept | _blank_cell(kind or cell.kind, source) | {"metadata": kept.get("metadata", {})}
        return self._spliced((cell.span.start, cell.span.end, self._dump(dict(sorted(value.items())), 2)))

    def insert(self, index: int, source: str, kind: str) -> bytes:
        value = _blank_cell(kind, source)
        if self._has_ids:
            value["id"] = hashlib.sha256(self._text.encode() + repr((index, source)).encode()).hexdigest()[:8]
        text = self._dump(dict(sorted(value.items())), 2)
        if not self.cells:
            return self._spliced((*self._list[:2], f"[{self._line(2)}{text}{self._line(1)}]"))
        if index < len(self.cells):
            start = self.cells[index].span.start
            return self._spliced((start, start, f"{text},{self._line(2)}"))
        end = self.cells[-1].span.end
        return self._spliced((end, end, f",{self._line(2)}{text}"))

    def delete(self, index: int) -> bytes:
        spans = [cell.span for cell in self.cells]
        if len(spans) == 1:
            return self._spliced((*self._list[:2], "[]"))
        if index:
            return self._spliced((spans[index - 1].end, spans[index].end, ""))
        return self._spliced((spans[0].start, spans[1].start, ""))

    def _explain_none(self, old: str) -> str:
        joint = "\n".join(cell.source for cell in self.cells)
        if old in joint:
            return "old_string spans several cells. Edit each cell by itself."
        return f"{explain_none(joint, old)}\n(Lines are counted through the sources of all cells.)"

    def _new_source(self, cell: Cell, source: str) -> tuple[int, int, str]:
        """A line that stays keeps its spelling: JSON has several for most characters."""
        span = self._members(cell.span.start)["source"]
        if isinstance(span.value, str):
            return span.start, span.end, self._dump(source, 0)
        stored = list(self._children(span.start))
        known = {line.value: self._text[line.start : line.end] for line in stored}
        lines = [known.get(line) or self._dump(line, 0) for line in split_lines(source)]
        if not lines:
            return span.start, span.end, "[]"
        if not stored:
            return span.start, span.end, self._dump(split_lines(source), 3)
        lead = self._text[span.start + 1 : stored[0].start]
        between = self._text[stored[0].end : stored[1].start] if len(stored) > 1 else f",{lead}"
        return stored[0].start, stored[-1].end, between.join(lines)

    def _dump(self, value: object, depth: int) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=self._escapes)
        return text.replace("\n", self._line(depth))

    def _line(self, depth: int) -> str:
        return "" if self._indent is None else self._newline + self._indent * depth

    def _spliced(self, *edits: tuple[int, int, str]) -> bytes:
        pieces: list[str] = []
        position = 0
        for start, end, text in edits:
            pieces += self._text[position:start], text
            position = end
        return "".join([*pieces, self._text[position:]]).encode(errors="backslashreplace")

    def _members(self, start: int) -> dict[str, JsonSpan]:
        children = self._children(start)
        return {name.value: next(children) for name in children}

    def _children(self, start: int) -> Iterator[JsonSpan]:
        """The items of the array at `start`, or the names and values of the object there, in turn."""
        position = start + 1
        while True:
            gap = _SEPARATORS.match(self._text, position)
            assert gap
            if self._text[gap.end()] in "]}":
                return
            value, position = _DECODER.raw_decode(self._text, gap.end())
            yield JsonSpan(gap.end(), position, value)


def joined(text: object) -> str:
    """The format stores text either as one string or as a list of lines."""
    return "".join(map(str, text)) if isinstance(text, list) else str(text)


def _is_cell(value: object) -> bool:
    match value:
        case {"cell_type": str(), "source": str() | list() as source}:
            return isinstance(source, str) or all(isinstance(line, str) for line in source)
    return False


def _blank_cell(kind: str, source: str) -> Json:
    runs: Json = {"execution_count": None, "outputs": []} if kind == "code" else {}
    return {"cell_type": kind, "metadata": {}, "source": split_lines(source), **runs}
