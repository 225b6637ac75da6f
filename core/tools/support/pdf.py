"""The pages of a PDF for the model: their text, and a picture where text is not enough."""

import contextlib
import io
import re
import threading
from collections.abc import Sequence
from pathlib import Path

lazy import pypdfium2  # type: ignore[import-untyped]
lazy from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_PAGEOBJ_IMAGE  # type: ignore[import-untyped]

from etabli.core.base import EtabliError, Json, count
from etabli.core.model.history import text_block
from etabli.core.tools.base import Result
from etabli.core.tools.support.images import image_block, merged_text

DEFAULT_PAGES = 20
MOST_PICTURES = 5
PICTURE_SIDE = 1400  # pixels
SCANNED_CHARACTERS = 100  # a page with an image and less text than this is taken for a scan

_pdfium = threading.Lock()  # the library is not thread-safe, even across documents


def page_range(pages: str) -> tuple[int, int | None]:
    """`3`, `1-5` or `7-` as an offset and a limit."""
    found = re.fullmatch(r"\s*(\d{1,9})\s*(?:([-–])\s*(\d{0,9}))?\s*", pages)
    if not found or int(found[1]) < 1 or (found[3] and int(found[3]) < int(found[1])):
        raise EtabliError(
            f'pages must be one page or one range, from 1, such as "3" or "1-5", not {pages!r}.'
        )
    if not found[2]:
        return int(found[1]), 1
    return int(found[1]), int(found[3]) - int(found[1]) + 1 if found[3] else None


def read_pdf(source: Path, name: str, offset: int, limit: int | None, room: int) -> Result:
    """Only the pages asked for are loaded, so the file's size does not matter."""
    try:
        with _pdfium, source.open("rb") as file, contextlib.closing(pypdfium2.PdfDocument(file)) as document:
            total = len(document)
            if offset > total:
                raise EtabliError(f"{name} has {count(total, 'page')}, so there is no page {offset}.")
            numbers = range(offset, min(offset + (limit or DEFAULT_PAGES), total + 1))
            blocks, last = _pages(document, numbers, room, always_pictured=limit == 1)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code == FPDF_ERR_PASSWORD
        raise EtabliError(f"{name} is a PDF that {'needs a password' if locked else 'is damaged'}.") from None
    notes = [f"PDF pages {offset}-{last} of {total}; offset and limit count pages."]
    if last < total:
        notes.append(f"Continue with offset={last + 1}.")
    if limit != 1:
        notes.append("To see a page's figures and layout, read it with limit=1.")
    blocks.append(text_block(f"[{' '.join(notes)}]"))
    whole = (offset, last) == (1, total)
    return Result(merged_text(blocks), count(total, "page") if whole else f"pages {offset}–{last} of {total}")


def _pages(
    document: pypdfium2.PdfDocument, numbers: Sequence[int], room: int, always_pictured: bool
) -> tuple[list[Json], int]:
    """The blocks, and the number of the last page that fitted."""
    blocks: list[Json] = []
    pictures = 0
    for number in numbers:
        with contextlib.closing(document[number - 1]) as page:
            text = page.get_textpage().get_text_bounded().replace("\r\n", "\n").strip()
            if len(text) > room and blocks:
                return blocks, number - 1
            shown = text if len(text) <= room else f"{text[:room]}… [page cut]"
            blocks.append(text_block(f"[Page {number}]\n{shown or '(no text)'}"))
            room -= len(text)
            if always_pictured or _is_scan(page, text):
                blocks.append(_picture(page))
                pictures += 1
        if pictures == MOST_PICTURES:
            return blocks, number
    return blocks, numbers[-1]


def _is_scan(page: pypdfium2.PdfPage, text: str) -> bool:
    """Or a drawing: a page that shows something which its text does not give."""
    kinds = [FPDF_PAGEOBJ_IMAGE] if text else None
    return len(text) < SCANNED_CHARACTERS and next(page.get_objects(filter=kinds), None) is not None


def _picture(page: pypdfium2.PdfPage) -> Json:
    buffer = io.BytesIO()
    page.render(scale=PICTURE_SIDE / max(*page.get_size(), 1)).to_pil().save(buffer, "PNG")
    return image_block(buffer.getvalue())
