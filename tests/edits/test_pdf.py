"""Read gives a PDF's text by page, and a picture of a page that text cannot give."""

import base64
import io

import pytest
from PIL import Image

from etabli.core.base import EtabliError
from etabli.core.tools.read import Read


def pdf(*texts):
    kids = " ".join(f"{4 + 2 * index} 0 R" for index in range(len(texts)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {len(texts)}/Kids[{kids}]/MediaBox[0 0 600 800]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
    ]
    for text in texts:
        drawing = f"BT /F 12 Tf 50 700 Td ({text}) Tj ET"
        objects.append(
            f"<</Type/Page/Parent 2 0 R/Resources<</Font<</F 3 0 R>>>>/Contents {len(objects) + 2} 0 R>>"
        )
        objects.append(f"<</Length {len(drawing)}>>stream\n{drawing}\nendstream")
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode("latin-1")


def test_pages_come_as_text_and_a_long_document_in_parts(desk):
    desk.given("report", pdf(*(f"Café {number}" for number in range(1, 26))))
    first = desk.read("report")
    assert first.startswith("[Page 1]\nCafé 1\n\n[Page 2]\nCafé 2") and "Continue with offset=21" in first
    assert "Café 25\n\n[PDF pages 21-25 of 25" in desk.read("report", offset=21)
    text, picture, _ = desk.read("report", offset=3, limit=1)
    assert (text["text"], picture["type"]) == ("[Page 3]\nCafé 3", "image")
    with pytest.raises(EtabliError, match="25 pages, so there is no page 26"):
        desk.read("report", offset=26)


def test_a_scan_comes_as_pictures_a_few_at_a_time(desk):
    page = Image.new("RGB", (60, 80), "red")
    page.save(desk.root / "scan.pdf", save_all=True, append_images=[page] * 6)
    blocks = desk.read("scan.pdf")
    pictures = [block["source"]["data"] for block in blocks if block["type"] == "image"]
    assert len(pictures) == 5 and "Continue with offset=6" in blocks[-1]["text"]
    red, green, _ = Image.open(io.BytesIO(base64.b64decode(pictures[0]))).convert("RGB").getpixel((500, 500))
    assert red > 240 and green < 15


def test_pages_is_another_way_to_give_the_range(desk):
    def validated(pages, name="a.pdf"):
        return Read(desk.context).validate({"file_path": name, "pages": pages})

    assert validated("2-4") == {"file_path": "a.pdf", "offset": 2, "limit": 3}
    assert validated(7) == {"file_path": "a.pdf", "offset": 7, "limit": 1}
    for wrong in (("4-2",), ("1,3",), ("1", "a.txt")):
        with pytest.raises(EtabliError, match="pages"):
            validated(*wrong)


def test_a_damaged_pdf_is_named(desk):
    desk.given("a.pdf", b"%PDF-1.7\nnothing")
    with pytest.raises(EtabliError, match=r"a\.pdf is a PDF that is damaged"):
        desk.read("a.pdf")
