"""Edit and Write: nothing outside the span moves, and nothing is touched unread."""

import errno
import os

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from etabli.core.base import EtabliError
from etabli.core.changes.change import FileChange
from etabli.core.changes.compare import Comparison
from etabli.core.changes.hunks import diff
from etabli.core.changes.replace import replace
from etabli.core.changes.text import decode
from etabli.core.changes.write import write_file
from etabli.core.disk import data_folder
from tests.edits.desk import numbered_file

BOM = b"\xef\xbb\xbf"
LATIN_1 = "prix=1 # déjà\n".encode("latin-1")
# The numero sign has two spellings here; decoding and encoding again would turn one into the other.
JAPANESE = "# これは日本語のコメントです。髙橋さん ".encode("cp932") + b"\xfa\x59\nx = 1\n"


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb\r\n", "\nb", "\nx", b"a\r\nx\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\rb\r", "a\nb", "a\nx\nb", b"a\rx\rb\r"),
        (b"a\r\nb\nc\rd", "b", "x", b"a\r\nx\nc\rd"),
        (b"a\r\nb\nc\rd", "a\nb\nc\nd", "a\nb\nc\nx", b"a\r\nb\nc\rx"),
        (b"a\r\nb\r\n", "a\r\n", "a\n", b"a\nb\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "x\ny\r\nz", b"x\r\ny\r\nz\r\n"),
        (b"a\r\nb\r\n", "\nb\r\n", "\nx\r\n", b"a\r\nx\r\n"),
        (b"sed 's/\r//'\nb\n", "sed", "cd\nsed", b"cd\nsed 's/\r//'\nb\n"),
        (b"a\nb\n", "a", "x\r\ny", b"x\ny\nb\n"),
        (b"a\nb\n", "a\n", "a\r\n", b"a\r\nb\n"),
        (BOM + b"a\nb\n", "a", "x", BOM + b"x\nb\n"),
        (LATIN_1, "1", "2", LATIN_1.replace(b"1", b"2")),
        (LATIN_1, "1 # déjà", "2 # déjà vu", "prix=2 # déjà vu\n".encode("latin-1")),
        (JAPANESE, "x = 1", "x = 2", JAPANESE.replace(b"x = 1", b"x = 2")),
        ("é\r\nb\r\n".encode("utf-16"), "é\nb", "é\nü", "é\r\nü\r\n".encode("utf-16")),
        (b"\xfe\xff" + "a\nb".encode("utf-16-be"), "b", "😀", b"\xfe\xff" + "a\n😀".encode("utf-16-be")),
        ("é\n".encode() + b"\xff x", "x", "y", "é\n".encode() + b"\xff y"),
        (b"plain\n", "plain", "café", "café\n".encode()),
        (b"l'eau", "l'eau", "l’eau", "l’eau".encode()),
        (b"a\nb", "b", "c  ", b"a\nc  "),
        (b"a\r\nb\r\n", "a\nb", r"$& $$ \1 \g<0>", rb"$& $$ \1 \g<0>" + b"\r\n"),
        (b"", "", "first\n", b"first\n"),
    ],
)
def test_an_edit_changes_its_span_and_nothing_else(desk, before, old, new, after):
    (desk.root / "f").write_bytes(before)
    desk.read("f")
    assert desk.edit("f", old, new).summary
    assert (desk.root / "f").read_bytes() == after


@given(
    st.sampled_from(
        [("utf-8", b""), ("utf-8", BOM), ("utf-16-le", b"\xff\xfe"), ("cp1252", b""), ("cp1251", b"")]
    ),
    st.lists(st.text("ab \t\r\n\x0céжю€", max_size=30), min_size=2, max_size=4),
    st.text("xy $\\1", max_size=8),
)
def test_any_edit_leaves_every_other_byte(form, around, new):
    encoding, bom = form
    kept = [text.encode(encoding, "ignore") for text in around]
    before = bom + "<OLD>".encode(encoding).join(kept)
    assume("<OLD>" in decode(before).text)
    assert replace(before, "<OLD>", new, every=True) == bom + new.encode(encoding).join(kept)


def test_write_and_amending_keep_the_bytes_of_the_lines_they_leave(desk):
    path = desk.given("f", b"y = 1\n" + JAPANESE)
    desk.read("f")
    assert desk.write("f", path.read_text("cp932").replace("= 1", "= 2")).summary
    assert path.read_bytes() == b"y = 2\n" + JAPANESE.replace(b"= 1", b"= 2")
    file = Comparison(FileChange(path, b"y = 1\n" + JAPANESE, path.read_bytes()))
    text = path.read_text("cp932").replace("= 2", "= 3").removesuffix("\n")
    amended = file.rewritten(diff(file.old, path.read_bytes().splitlines(True)), 0, len(file.old), text)
    assert file.content([amended]) == b"y = 3\n" + JAPANESE.replace(b"= 1", b"= 3")


def test_a_declared_encoding_settles_what_one_letter_cannot():
    script = "#!/usr/bin/python\n# -*- coding: koi8-r -*-\nx = 'я'"
    assert decode(script.encode("koi8-r")).text == script


def test_a_read_only_file_is_refused_even_to_root(desk):
    path = desk.given("f", b"one\n")
    path.chmod(0o444)
    with pytest.raises(EtabliError, match="read-only"):
        desk.edit("f", "one", "two")
    assert path.read_bytes() == b"one\n"


@given(st.text().filter(lambda text: not text.startswith("\ufeff")))
def test_valid_utf8_always_reads_as_utf8(text):
    for whole in (text, f"# coding: latin-1\n{text}", f"+AGE- \x1b$B ~{{{text}"):
        assert (decode(whole.encode()).text, decode(whole.encode()).encoding) == (whole, "utf-8")


@pytest.mark.parametrize(
    ("before", "old", "new", "told"),
    [
        (LATIN_1, "1", "1€", "(windows-1252) is only a guess"),
        (LATIN_1, "déjà", "été", ".editorconfig"),
        (b"a\n\n\nfirst()\n\nsecond()\n", "first()\nsecond()", "x", "6\tsecond()\nLine 5 is blank"),
        (b"a\n\n\nfirst()\nsecond()\n", "first()\n\nsecond()", "x", "blank line before line 5"),
        (b"\n\n\n\nb = 1\n\nc = 2\n", "b = 1\n\nc = 3", "x", "Line 7 differs"),
        (b"a\nfirst()\n  \nsecond()\n", "first()\n\nsecond()", "x", "Line 3 differs only in whitespace"),
        (b"first()\nlog\nsecond()\n", "first()\nsecond()", "x", "Line 2 is missing from old_string"),
        (b"one\ntwo", "two\n", "x", "does not end with a line break"),
        (b"def f():\n\treturn 1\n", "    return 1", "x", "only in whitespace (the file has tabs"),
        (b"def f():\n\treturn 1\n", "    return", "x", "only in whitespace (the file has tabs"),
        (b"one\ntwo\nthree\n", "one\ntoo\nthree", "x", "3\tthree\nLine 2 differs: the file has 'two'"),
        ("a\u00a0= 1\n".encode(), "a = 1", "x", r"'a\xa0= 1'"),
        (b"one\ntwo\n", "one\r\ntwo", "x", "line endings differ"),
        (b"x\ny\nx\n", "x", "z", "2 times, at lines 1, 3"),
        (b"aaa", "aa", "z", "2 times"),
        (b"x\n" * 50, "x", "z", "more than 10 times"),
        (b"one\n", "1\tone", "z", "line numbers"),
        (b"one\n", "entirely different", "z", "nor anything close"),
        (b"one\n", "one", "one", "the same"),
        (b"one\n", "", "two", "old_string is empty"),
        (b"one\n", "one", "\ud800", "which has no"),
        (b"one\0", "one", "two", "binary"),
    ],
)
def test_a_failed_edit_says_why_and_changes_nothing(desk, before, old, new, told):
    path = desk.given("f", before)
    with pytest.raises(EtabliError) as error:
        desk.edit("f", old, new)
    assert told in str(error.value)
    assert path.read_bytes() == before


def test_edit_needs_one_match_and_write_the_file_as_it_is_now(desk):
    path = desk.root / "f"
    path.write_text("one\n")
    desk.edit("f", "one", "two")
    with pytest.raises(EtabliError, match="has not been read"):
        desk.write("f", "three")
    desk.read("f")
    status = path.stat()
    path.write_text("tw0\n")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    desk.edit("f", "tw", "x")
    with pytest.raises(EtabliError, match="has changed since"):
        desk.write("f", "three")
    assert path.read_text() == "x0\n"


def test_write_needs_every_line_read_and_edits_keep_count_of_them(desk):
    path = desk.root / "f"
    path.write_text(numbered_file(10))
    desk.read("f", limit=4)
    desk.edit("f", "line 2\n", "line 2\nand a half\n")
    assert desk.seen.unread(path) == "lines 6-11"
    with pytest.raises(EtabliError, match="not read lines 6-11"):
        desk.write("f", "new")
    desk.read("f", offset=6)
    assert desk.seen.unread(path) is None
    assert desk.write("f", "new").summary


def test_write_creates_folders_and_follows_an_existing_file(desk):
    assert desk.write("a/b/new.txt", "one\r\ntwo\n").content == "Created a/b/new.txt (2 lines)."
    assert (desk.root / "a/b/new.txt").read_bytes() == b"one\r\ntwo\n"
    assert desk.write("empty", "").summary and (desk.root / "empty").read_bytes() == b""
    path = desk.given("old", BOM + b"a\r\nb\nc\r\n")
    assert desk.write("old", "a\nb\nc\nd\n").summary == "+1 −0"
    assert path.read_bytes() == BOM + b"a\r\nb\nc\r\nd\r\n"


def test_a_missing_path_names_its_neighbours(desk):
    desk.given("Shot\u202fAM.txt", "x")
    with pytest.raises(EtabliError, match=r"Did you mean .*Shot\\u202fAM"):
        desk.edit("Shot AM.txt", "x", "y")


@pytest.mark.parametrize("mode", [0o755, 0o600])
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_modes_and_links_survive(desk, mode, link):
    target = desk.given("target", "one\n")
    target.chmod(mode)
    link(target, desk.root / "link")
    desk.read("link")
    desk.edit("link", "one", "two")
    assert target.read_text() == "two\n" and target.stat().st_mode & 0o777 == mode
    assert target.samefile(desk.root / "link")
    assert not list(data_folder("recovery").iterdir())


def test_extended_attributes_survive(desk):
    path = desk.given("f", "one\n")
    try:
        os.setxattr(path, "user.colour", b"red")
    except AttributeError, OSError:
        pytest.skip("no extended attributes here")
    assert desk.edit("f", "one", "two").summary and os.getxattr(path, "user.colour") == b"red"


def failing_fsync(monkeypatch, failures):
    """A full disk shows at the sync. `failures` are the numbers of the syncs that fail."""
    calls = iter(range(1, 100))

    def fsync(descriptor):
        if next(calls) in failures:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)


@pytest.mark.parametrize("hard_linked", [False, True])
def test_a_full_disk_leaves_the_file_as_it_was(desk, monkeypatch, hard_linked):
    path = desk.given("f", "one\n")
    if hard_linked:
        os.link(path, desk.root / "g")
    names = set(desk.root.iterdir())
    failing_fsync(monkeypatch, {2 if hard_linked else 1})
    with pytest.raises(EtabliError, match="f was not written: No space left"):
        desk.edit("f", "one", "much longer")
    assert path.read_text() == "one\n" and set(desk.root.iterdir()) == names
    assert desk.edit("f", "one", "two").summary


def test_a_full_disk_leaves_no_folder_made_for_a_new_file(desk, monkeypatch):
    failing_fsync(monkeypatch, {1})
    with pytest.raises(EtabliError, match="No space left"):
        desk.write("deep/er/f", "text")
    assert not list(desk.root.iterdir())


def test_a_rewrite_in_place_that_cannot_be_undone_names_its_recovery_copy(desk, monkeypatch):
    path = desk.given("f", "one\n")
    os.link(path, desk.root / "g")
    failing_fsync(monkeypatch, {2, 3})
    with pytest.raises(EtabliError) as error:
        write_file(path, b"two\n")
    [copy] = data_folder("recovery").iterdir()
    assert copy.read_text() == "one\n" and str(copy) in str(error.value)


@given(st.integers(0, 39), st.integers(0, 3), st.integers(0, 2))
def test_the_hint_finds_the_place_whatever_the_blank_lines(number, blanks, leading):
    functions = "".join(f"def f{n}(x):\n    y = x\n\n    return y + {n}\n\n\n" for n in range(40))
    old = "\n" * leading + f"def f{number}(x):\n    y = x\n" + "\n" * blanks + f"    return y - {number}"
    with pytest.raises(EtabliError) as error:
        replace(functions.encode(), old, "x")
    assert f"\n{number * 6 + 1}\tdef f{number}(x):" in str(error.value)
    assert f"\n{number * 6 + 4}\t    return y + {number}\n" in str(error.value)
