"""Splitting, rendering and wrapping Markdown."""

import collections

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.style import Style
from textual.app import App
from textual.strip import Strip

from etabli.tui.display.highlight import highlight
from etabli.tui.display.text import visible
from etabli.tui.markdown import MarkdownView
from etabli.tui.markdown.blocks import BLOCK_SIZE, Block, plain_blocks
from etabli.tui.markdown.palette import Palette
from etabli.tui.markdown.splitter import Splitter
from tests.support.picture import screen_text

PIECES = [
    *("\n", "\n\n", "\r\n", " ", "  ", "\t", "word ", "日本語", "👩‍💻", "\x1b[2J", "\u202e", "&#x202e;"),
    *("```", "```py\n", "~~~", "`", "**", "*", "- ", "1. ", "> ", "# ", "---", "[a](b)", "![a](b)", "<b>"),
    *("| a | b |\n|-|-|\n", "| 1 | 2 |\n", "x" * 2_100, "line\n" * 500),
    *("  code\n" * 140, '"""', "/*"),
]
documents = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


class NoColours(Palette):
    dark = True

    def can_colour(self, language):
        return True

    def __init__(self):
        pass

    def __getattr__(self, name):
        return Style()


def split(*pieces):
    splitter = Splitter()
    for piece in pieces:
        splitter.feed(piece)
    return splitter.blocks


def drawn(markdown, width=40):
    rows = [row for block in split(markdown) for _, row in block.rows(width, NoColours())]
    return [Strip(row.draw(width, Style())).text.rstrip() for row in rows]


@given(documents, st.lists(st.integers(0, 6_000) | st.integers(0, 40), max_size=12))
def test_the_blocks_do_not_depend_on_how_the_text_arrives(text, cuts):
    edges = [0, *sorted(cuts), None]
    blocks = split(*(text[edges[n] : edges[n + 1]] for n in range(len(edges) - 1)))
    assert blocks == split(text)
    assert all(len(block.text) <= BLOCK_SIZE for block in blocks)


@given(documents, st.integers(6, 90))
def test_any_text_is_drawn_within_the_width_and_holds_no_hidden_character(text, width):
    for row in drawn(text.replace("line\n" * 500, "line\n"), width):
        assert cell_len(row) <= width
        assert "\t" not in row and "\n" not in row
        assert visible(row.replace("\u200d", "")) == row.replace("\u200d", "")


@given(documents, st.integers(6, 90))
def test_wrapping_plain_text_loses_nothing(text, width):
    rows = [row for block in plain_blocks(Block(text)) for _, row in block.rows(width, NoColours())]
    assert "".join(row.line.source + row.line.ending for row in rows if not row.start) == f"{text}\n"
    on_screen = collections.Counter("".join(Strip(row.draw(width, Style())).text for row in rows))
    assert all(on_screen[letter] == text.count(letter) for letter in "xw語")


@pytest.mark.parametrize("body", ["some words\n\n", "- item\n", "```\n" + "code\n" * 9_000, "x" * 1_000])
def test_a_growing_text_leaves_its_earlier_blocks_untouched(body):
    splitter = Splitter()
    splitter.feed(body * (40_000 // len(body) + 1))
    before = splitter.blocks[:-2]
    splitter.feed("more")
    assert len(before) > 5
    assert all(old is new for old, new in zip(before, splitter.blocks, strict=False))


@pytest.mark.parametrize(
    ("markdown", "rows"),
    [
        ("# Title\nText with **bold** and `code`.", ["Title", "", "Text with bold and code."]),
        ("- a\n  - b\n- [x] c", ["• a", "  ◦ b", "☑ c"]),
        ("3. " + "word " * 9 + "\n4. b", ["3. word word word word word word word", "   word word", "4. b"]),
        ("1. a\n\n    more\n\n2. b", ["1. a", "", "    more", "", "2. b"]),
        ("1. a\n   ```sh\n   ls\n   ```\n2. b", ["1. a", "", "    ls", "", "2. b"]),
        ("- ```\n  ls\n  ```\ntext", ["-  ls", "", "text"]),
        ("> a\n> ```\n> b\n> ```", ["│ a", "│  b"]),
        ("````md\n```\n# no\n\n```\n````\nafter", [" ```", " # no", "", " ```", "", "after"]),
        ("a\r\n\r\n```\r\nb\r\n```\r\nc", ["a", "", " b", "", "c"]),
        ("[bank](http://evil.test) <http://a.test>", ["bank (http://evil.test) http://a.test"]),
        ("<b>x</b> [/b] [k=v, x[b\n\n[a]: b", ["<b>x</b> [/b] [k=v, x[b", "", "[a]: b"]),
        ("| a | n |\n|---|--:|\n| one | 7 |", ["a     n", "───  ──", "one   7"]),
        ("```\nnot closed", [" not closed"]),
        ("1. [ ] a", ["1. ☐ a"]),
        (
            "django/contrib/admin/static/administration.js",
            ["django/contrib/admin/static/", "administration.js"],
        ),
    ],
)
def test_rendering(markdown, rows):
    assert drawn(markdown) == rows


def test_a_table_too_wide_for_columns_becomes_records():
    table = "|name|kind|note|\n|-|-|-|\n|first of them|second of them|third of them|"
    assert drawn(table, 24) == ["name: first of them", "kind: second of them", "note: third of them"]


def test_a_table_longer_than_a_block_stays_a_table():
    rows = drawn("| a | b |\n|-|-|\n" + "| one | two |\n" * 700)
    assert rows.count("one  two") == 700


@given(st.text(), st.sampled_from(["python", "a.c", "src/Makefile", "json", "console", "no-such", ""]))
def test_highlighting_keeps_every_character(code, language):
    lines = highlight(code, language, dark=True)
    assert ["".join(segment.text for segment in line) for line in lines] == code.split("\n")


def test_highlighting_follows_the_language_and_the_background():
    dark, light = (highlight("def f(): pass", "a.py", dark)[0][0] for dark in (True, False))
    assert dark.text.strip() == "def"
    assert dark.style.color and dark.style != light.style


async def test_the_view_shows_a_document_and_its_amendment():
    app, view = App(), MarkdownView("# Plan\n\n1. Read")
    async with app.run_test(size=(30, 8)) as pilot:
        await app.mount(view)
        await pilot.pause()
        assert "1. Read" in screen_text(app) and view.size.height == 3
        view.update("Write")
        await pilot.pause()
        assert screen_text(app).strip() == "Write"


@pytest.mark.parametrize(
    ("markdown", "rows"),
    [
        ("2*3*4, 2**8 or 2**9 in __init__.py", ["2*3*4, 2**8 or 2**9 in __init__.py"]),
        ("*one* and **two**, _three_", ["one and two, three"]),
        ("|a|b|\n|-|-|\n|`x | y`|z|\n|1|2|3|", ["a      b", "─────  ───", "x | y  z", "1      2|3"]),
        ("|a|b|\n|-|-|\n|x<br>y|z|\n|1|2|", ["a   b", "──  ──", "x   z", "y", "", "1   2"]),
        ("```\n" + "word " * 9 + "\nnext", [" word" * 8, "↪word", " next"]),
    ],
)
def test_code_in_prose_and_tables_is_not_mangled(markdown, rows):
    assert drawn(markdown) == rows


@pytest.mark.parametrize("depth", [5, 12, 25, 200])
@pytest.mark.parametrize("mark", ["> ", "- ", "1. "])
def test_deeply_nested_text_is_still_shown(mark, depth):
    assert "end" in drawn(mark * depth + "end", 20)[-1]


@pytest.mark.parametrize("glyph", ["e\u0301", "👩‍💻", "❤️", "語"])
def test_wrapping_fills_the_row_and_keeps_each_glyph_whole(glyph):
    in_a_row = 11 // cell_len(glyph)
    assert drawn(glyph * in_a_row * 3, 11) == [glyph * in_a_row] * 3


@pytest.mark.parametrize(("language", "start", "end"), [("py", '"""', '"""'), ("c", "/*", "*/")])
def test_a_fence_is_cut_into_small_blocks_but_not_inside_a_comment(language, start, end):
    code = ("x = 1;\n" * 100 + f"{start}\n" + "if words\n\n" * 60 + f"{end}\n") * 9
    blocks = split(f"```{language}\n{code}```")
    apart = [line for block in blocks for line in highlight(block.text, language, dark=True)]
    assert max(len(block.text) for block in blocks) < BLOCK_SIZE / 2
    assert apart == highlight(code.removesuffix("\n"), language, dark=True)
