"""A guessed encoding is named as one and is never written in; a declared one is followed."""

import codecs

import pytest

from etabli.core.base import EtabliError
from tests.support.driver import drive
from tests.support.fake_api import call

SAMPLES = [
    ("latin1", "20°C, 5µs", "°"),
    ("windows-1252", "“quoted”", "5 €"),
    ("shift_jis", "合計金額を計算する。表示は税込み", "消費税"),
    ("big5", "計算購物車的總金額", "稅率"),
    ("koi8-r", "Считаем общую сумму", "налог"),
]


@pytest.mark.parametrize(("encoding", "comment", "added"), SAMPLES)
def test_new_text_needs_a_declared_encoding(desk, encoding, comment, added):
    before = f"# {comment}\nrate = 1\n".encode(encoding)
    path = desk.given("f.c", before)
    shown = desk.read("f.c")
    assert "(a guess)" in shown
    as_read = shown.split("\n")[0].partition("\t")[2]
    with pytest.raises(EtabliError, match=r"only a guess.*\.editorconfig"):
        desk.edit("f.c", "rate = 1", f"rate = 1 # {added}")
    with pytest.raises(EtabliError, match="only a guess"):
        desk.write("f.c", f"{as_read}\nrate = 1 # {added}\n")
    assert path.read_bytes() == before

    desk.edit("f.c", f"{as_read}\nrate = 1", f"{as_read}\nrate = '\\~'")
    desk.write("f.c", f"#{as_read}\nrate = '\\~'\n")
    assert path.read_bytes() == b"#" + before.replace(b"= 1", b"= '\\~'")

    (desk.root / ".editorconfig").write_text(f"root = true\n[*.c]\ncharset = {encoding}\n")
    assert f"{comment}\n" in desk.read("f.c") and "(as declared)" in desk.read("f.c")
    desk.edit("f.c", "'\\~'", added)
    assert path.read_bytes() == f"## {comment}\nrate = {added}\n".encode(encoding)


@pytest.mark.parametrize(
    ("name", "head", "encoding"),
    [
        ("a.py", "#!/usr/bin/python\r\n# vim: set fileencoding=iso-8859-15 :\r\n", "iso-8859-15"),
        ("a.rb", "# encoding: cp1252\n", "cp1252"),
        ("a.c", "/* -*- mode: c; coding: cp1252-dos -*- */\n", "cp1252"),
        ("a.svg", "<?xml version='1.0' encoding='ISO-8859-15'?>\n", "iso-8859-15"),
        ("a.html", '<!doctype html>\n<head><META charset="windows-1252">\n', "cp1252"),
        ("a.css", '@charset "iso-8859-15";\n', "iso-8859-15"),
        ("a.py", "PAGE = '<meta charset=\"windows-1252\">'\n", "utf-8"),
        ("a.py", "import os\n# coding: cp1252\n", "utf-8"),
        ("a.yml", "# encoding: cp1252\n", "utf-8"),
        ("a.py", "# coding: nonsense\n", "utf-8"),
        ("a.py", "# coding: rot13\n", "utf-8"),
        ("a.xml", '<?xml version="1.0" encoding="UTF-16"?>\n', "utf-8"),
    ],
)
def test_a_files_own_declaration_counts_even_while_it_is_ascii(desk, name, head, encoding):
    path = desk.given(name, f"{head}one two\n")
    desk.edit(name, "one", "€")
    desk.edit(name, "two", "é")
    assert path.read_bytes() == f"{head}€ é\n".encode(encoding)


def test_utf8_stays_utf8_whatever_is_declared(desk):
    (desk.root / ".editorconfig").write_text("[*]\ncharset = latin1\n")
    path = desk.given("a.py", "# coding: latin-1\nx = 'é'\n")
    desk.edit("a.py", "x", "à")
    assert path.read_text() == "# coding: latin-1\nà = 'é'\n"
    path = desk.given("b.py", "# coding: latin-1\nx = 1\n")
    desk.edit("b.py", "latin-1\nx", "utf-8\né")
    assert path.read_text() == "# coding: utf-8\né = 1\n"


@pytest.mark.parametrize(
    ("charset", "data"),
    [
        ("latin1", b"\xe9\n"),
        ("utf-8-bom", codecs.BOM_UTF8 + "é\n".encode()),
        ("utf-16be", codecs.BOM_UTF16_BE + "é\n".encode("utf-16-be")),
        ("unset", "é\n".encode()),
    ],
)
def test_a_new_file_follows_editorconfig(desk, charset, data):
    (desk.root / ".editorconfig").write_text(
        f"[*]\ncharset = koi8-r\nnot a line\n[sub/*]\ncharset = {charset}\n"
    )
    desk.write("sub/new", "é\n")
    assert (desk.root / "sub/new").read_bytes() == data


def test_a_character_that_the_declared_encoding_lacks_is_refused(desk):
    (desk.root / ".editorconfig").write_text("[*]\ncharset = latin1\n")
    desk.given("f", b"d\xe9j\xe0 1")
    with pytest.raises(EtabliError, match="iso8859-1, which has no '€'"):
        desk.edit("f", "1", "€")


async def test_an_editorconfig_counts_while_it_is_still_in_the_draft(project):
    (project / "src").mkdir()
    (project / "src/a.c").write_bytes("// 20°C, 5µs\nint a;\n".encode("latin-1"))
    edit = call("Edit", file_path="src/a.c", old_string="int a;", new_string="int a; // °")
    declare = call("Write", file_path=".editorconfig", content="[src/*.c]\ncharset = latin1\n")
    async with drive(project, [edit, declare, edit, "Done."]) as run:
        await run.say()
        drafted = run.session.workspace.load(project / "src/a.c")
    assert "only a guess" in str(run.api.requests[1]["messages"][-1])
    assert drafted == "// 20°C, 5µs\nint a; // °\n".encode("latin-1")
