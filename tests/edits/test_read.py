import base64
import io
import os
import tracemalloc

import pytest
from PIL import Image

from etabli.core.base import EtabliError
from etabli.core.changes.text import MAX_FILE_BYTES
from etabli.core.protocol.events import FileRead
from etabli.core.tools.base import Call
from etabli.core.tools.read import MAX_CHARACTERS, Read
from etabli.core.tools.support.images import image_block
from tests.edits.desk import numbered_file


async def test_a_range_is_numbered_and_says_how_to_go_on(desk):
    path = desk.given("f", numbered_file(5))
    result = await Read(desk.context).run(Call("1", {"file_path": "f", "offset": 2, "limit": 2}, None, None))
    assert result.content == "2\tline 2\n3\tline 3\n[Lines 2-3 of 5. Continue with offset=4.]"
    assert desk.events == [FileRead(path)]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("déjà vu, café crème", "latin-1"),
        *((text, "cp1252") for text in ("Größe", "it’s", "naïve", "déjà vu")),
        ("“quoted” – 5 €", "cp1252"),
        ("Zażółć gęślą jaźń", "cp1250"),
        ("Привет, мир", "cp1251"),
        ("こんにちは世界", "shift_jis"),
        ("é\x0c😀\u2028", "utf-8"),
        ("é😀", "utf-8-sig"),
        ("é😀", "utf-16"),
        ("é😀", "utf-32"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_encodings_and_endings_read_alike(desk, text, encoding, ending):
    desk.given("f", f"# {text}{ending}x = 1{ending}".encode(encoding))
    assert desk.read("f").split("\n")[:2] == [f"1\t# {text}", "2\tx = 1"]


def test_a_cut_line_counts_as_unread_until_it_is_read_alone(desk):
    path = desk.root / "f"
    path.write_text("short\n" + "x" * 5000 + "\n")
    assert "x" * 2000 + "… [line cut]" in desk.read("f")
    assert desk.seen.unread(path) == "line 2"
    assert "x" * 5000 in desk.read("f", offset=2, limit=1)
    assert desk.seen.unread(path) is None


def test_an_answer_is_bounded(desk):
    desk.given("f", ("y" * 1000 + "\n") * 500)
    answer = desk.read("f")
    assert len(answer) < MAX_CHARACTERS + 2000 and answer.endswith("Continue with offset=101.]")


def test_what_is_not_a_text_file_is_named(desk):
    os.mkfifo(desk.root / "pipe")
    (desk.root / "folder").mkdir()
    (desk.root / "dangling").symlink_to("nowhere")
    desk.given("folder/models.py", "x\n")
    desk.given("blob", bytes(range(256)))
    desk.given("fake.png", "not an image")
    for name, told in {
        "pipe": "a named pipe",
        "folder": "a folder",
        "/dev/zero": "a device",
        "dangling": "link to nowhere",
        "blob": "binary file",
        "fake.png": "not an image",
        "folder/model.py": "Did you mean .*folder/models.py",
        "foldr/models.py": "Did you mean .*folder/models.py",
        "blob/inside": "does not exist",
    }.items():
        with pytest.raises(EtabliError, match=told):
            desk.read(name)
    with pytest.raises(EtabliError, match="has 1 line, so there is no line 9"):
        desk.read("folder/models.py", offset=9)


def test_a_2_gb_file_is_read_in_bounded_memory_and_never_edited(desk):
    with (desk.root / "huge.log").open("wb") as file:
        file.write(("é" * 20 + "\r\n").encode() * 100_000 + b"needle\r\n")
        file.truncate(2 * 1024**3)  # the rest is one endless line
    desk.given("small", "x")
    desk.read("small")
    tracemalloc.start()
    answer = desk.read("huge.log", offset=100_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert answer.startswith(f"100000\t{'é' * 20}\n100001\tneedle\n") and "2 GiB" in answer
    assert peak < MAX_FILE_BYTES
    with pytest.raises(EtabliError, match="over the limit of 32 MiB"):
        desk.edit("huge.log", "needle", "pin")


def picture(size, kind):
    Image.new("RGB", size, "red").save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


def test_an_image_is_sent_as_what_it_is_whatever_its_name(desk):
    data = picture((10, 10), "JPEG")
    desk.given("photo.png", data)
    [block] = desk.read("photo.png")
    assert block["source"] == {
        "type": "base64",
        "media_type": "image/jpeg",
        "data": base64.b64encode(data).decode(),
    }


@pytest.mark.parametrize(
    ("size", "kind", "fitted"), [((4000, 20), "PNG", (2000, 10)), ((8, 8), "BMP", (8, 8))]
)
def test_an_image_is_fitted_to_the_api(size, kind, fitted):
    source = image_block(picture(size, kind))["source"]
    image = Image.open(io.BytesIO(base64.b64decode(source["data"])))
    assert (source["media_type"], image.format, image.size) == ("image/png", "PNG", fitted)


def test_a_truncated_image_is_refused():
    with pytest.raises(EtabliError, match="damaged"):
        image_block(picture((500, 500), "PNG")[:200])
