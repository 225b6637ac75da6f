"""The cells of a notebook for the model: each one's source, then its outputs."""

import base64
import re
from collections.abc import Iterator

from etabli.core.base import EtabliError, Json, count
from etabli.core.changes.notebook import Cell, Notebook, joined
from etabli.core.model.history import text_block
from etabli.core.tools.base import Result
from etabli.core.tools.support.images import image_block, merged_text

OUTPUT_CHARACTERS = 3_000  # of one cell's outputs, unless it is read alone
MOST_PICTURES = 5
PICTURE_TYPES = ("image/png", "image/jpeg", "image/gif")
TEXT_TYPES = ("text/markdown", "text/plain", "text/latex", "text/html", "application/json")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def read_cells(
    notebook: Notebook, name: str, offset: int, limit: int | None, room: int
) -> tuple[Result, bool]:
    """Also says whether the source of every cell was shown in full."""
    total = len(notebook.cells)
    if offset > max(total, 1):
        raise EtabliError(f"{name} has {count(total, 'cell')}, so there is no cell {offset}.")
    blocks: list[Json] = []
    last = offset - 1
    pictures = 0
    abridged = source_cut = False
    for cell in notebook.cells[offset - 1 :][:limit]:
        printed, images = _outputs(cell)
        shown = _middle_cut(printed, room // 2 if limit == 1 else OUTPUT_CHARACTERS)
        if blocks and len(cell.source) + len(shown) > room:
            break
        source_cut |= len(cell.source) > room
        text = f"[{cell.kind} cell, id {cell.id}]\n{_middle_cut(cell.source, room)}"
        blocks.append(text_block(text + (f"\n[output]\n{shown}" if shown else "")))
        fitting = images[: MOST_PICTURES - pictures]
        blocks += map(_picture, fitting)
        pictures += len(fitting)
        abridged |= shown != printed or fitting != images
        room -= len(blocks[-1 - len(fitting)]["text"])
        last += 1
    notes = [
        f"Notebook cells {offset}-{last} of {total}; offset and limit count cells." if total else "No cells."
    ]
    if last < total:
        notes.append(f"Continue with offset={last + 1}.")
    if abridged and limit != 1:
        notes.append("For more of a cell's output, read it alone with limit=1.")
    notes.append("Edit changes text within a cell; NotebookEdit adds, replaces or deletes a cell.")
    blocks.append(text_block(f"[{' '.join(notes)}]"))
    whole = (offset, last) == (1, total)
    summary = count(total, "cell") if whole else f"cells {offset}–{last} of {total}"
    return Result(merged_text(blocks), summary), whole and not source_cut


def _outputs(cell: Cell) -> tuple[str, list[str]]:
    """Their text, and their pictures in base64."""
    outputs = cell.span.value.get("outputs")
    parts = [part for output in (outputs if isinstance(outputs, list) else ()) for part in _parts(output)]
    text = "\n".join(content.rstrip("\n") for is_picture, content in parts if not is_picture)
    return _COLOUR.sub("", text), [content for is_picture, content in parts if is_picture]


def _parts(output: object) -> Iterator[tuple[bool, str]]:
    match output:
        case {"text": text}:
            yield False, joined(text)
        case {"traceback": [_, *_] as lines}:
            yield False, "\n".join(map(str, lines))
        case {"ename": name, "evalue": value}:
            yield False, f"{name}: {value}"
        case {"data": dict(data)}:
            kind = next((kind for kind in TEXT_TYPES if kind in data), None)
            yield False, joined(data[kind]) if kind else f"({', '.join(data)})"
            if picture := next((data[kind] for kind in PICTURE_TYPES if kind in data), None):
                yield True, joined(picture)


def _picture(encoded: str) -> Json:
    try:
        return image_block(base64.b64decode(encoded))
    except EtabliError, ValueError:
        return text_block("(a picture that cannot be read)")


def _middle_cut(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n[… {len(text) - most:,} characters cut …]\n{text[len(text) - most // 2 :]}"
