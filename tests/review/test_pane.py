"""How the Changes pane draws a diff."""

import contextlib
import itertools
import json
from dataclasses import replace

import pytest
from rich.color import ColorSystem
from textual.app import App
from textual.color import Color

from etabli.core.protocol.events import CallEnded, ReplyDiscarded, ToolInputDelta
from etabli.core.protocol.review import Check, Problem
from etabli.tui.display.themes import DARK, LIGHT
from etabli.tui.panes.changes import ChangesPane
from etabli.tui.panes.diff.paint import palette
from etabli.tui.widgets.footer import KeyBar
from tests.review.support import lines, propose, write
from tests.support.driver import drive, until
from tests.support.picture import screen_text


class PaneApp(App):
    CSS = "ChangesPane { border: round $primary; }"

    def __init__(self, root):
        super().__init__()
        self.pane = ChangesPane(root, on_change=lambda: None)
        self.register_theme(DARK)
        self.theme = "dark"

    def compose(self):
        yield from (self.pane, KeyBar())

    @property
    def text(self):
        return screen_text(self)

    async def sees(self, *texts):
        try:
            await until(lambda: all(text in self.text for text in texts), timeout=10)
        except TimeoutError:
            raise AssertionError(f"the screen stayed at:\n{self.text}") from None


@contextlib.asynccontextmanager
async def showing(root, files, size=(80, 24)):
    """`files` gives each name its content in the project and in the draft."""
    write(root, {name: before for name, (before, _) in files.items() if before is not None})
    app = PaneApp(root)
    async with drive(root) as run, app.run_test(size=size, notifications=True) as pilot:
        propose(run.session, {name: after for name, (_, after) in files.items()})
        app.pane.attach(run.session)
        await app.pane.load()
        await app.sees("hunk 1 of")
        yield app, pilot


async def test_neighbouring_hunks_never_show_a_line_twice(project):
    files = {"f": (lines(12), lines(12, _4="A", _8="B"))}
    async with showing(project, files) as (app, pilot):
        await pilot.press("s", "plus")
        await app.sees("hunk 1 of 2", "line 12")
        assert [app.text.count(f"line {number}") for number in (5, 6, 7)] == [1, 1, 1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_a_hunk_is_headed_by_the_definition_that_holds_it(project, encoding):
    gap = "        pass\n" * 7
    code = f"class A:\n    def f(\n    ):\n        x = 1\n{gap}    def g(x):\n{gap}    x = 2\n{gap}x = 3\n"
    files = {"f.py": (code.encode(encoding), code.replace("x", "y").encode(encoding))}
    async with showing(project, files, size=(80, 50)) as (app, _):
        await app.sees("@@ 4  def f( ─", "@@ 12  def g(x): ─", "@@ 20  class A: ─", "@@ 28  ─")


async def test_the_next_file_starts_at_the_top_and_wrapped_code_keeps_its_indentation(project):
    files = {"one": (None, lines(50)), "two": (None, "    " + "word " * 15 + "end\n" + lines(50))}
    async with showing(project, files) as (app, pilot):
        await pilot.press("y")
        await app.sees("hunk 2 of 2", "↪     word word word end")
        assert app.text.splitlines()[4].startswith("│ two ")


async def test_a_hunk_taller_than_the_screen_says_so(project):
    files = {"f": (None, lines(50))}
    async with showing(project, files) as (app, pilot):
        await app.sees("+ line 16", "↓ 34 more lines in this hunk")
        await pilot.press("space")
        await app.sees("+ line 17")
        await pilot.press("space", "space")
        await app.sees("+ line 50")
        assert "↓" not in app.text


async def test_what_the_eye_would_miss_is_shown(project):
    files = {
        "[b]f.py": ("\tindented\nending\nsafe\nlast\n", "  indented\nending\r\nsafe\u202e\x1b[2J [/ \nlast")
    }
    async with showing(project, files) as (app, _):
        await app.sees("[b]f.py", "− →   indented", "+ ··indented", "ending ‹LF›", "ending ‹CRLF›")
        await app.sees("safe‹U+202E›␛[2J [/·", "last ‹no newline at end›")
        assert "\x1b" not in app.text


async def test_changed_words_stand_out_in_highlighted_code(project):
    files = {
        "f.py": ("def f():\n    return round(total)\n", "def f():\n    # Once.\n    return quantize(total)\n")
    }
    async with showing(project, files) as (app, _):
        [strip] = [strip for strip in app.screen._compositor.render_strips() if "quantize" in strip.text]
        styles = {segment.text.strip(): segment.style for segment in strip}
        assert styles["quantize"].bold and styles["quantize"].bgcolor != styles["return"].bgcolor
        assert styles["return"].color != styles["quantize"].color


@pytest.mark.parametrize("theme", [DARK, LIGHT])
def test_added_and_removed_rows_differ_with_256_colours(theme):
    styles = palette(theme, Color.parse(theme.background), Color.parse(theme.foreground), indexed=True)
    roles = ("ground", "added-line", "removed-line", "added-word", "removed-word")
    assert len({styles[role].bgcolor.downgrade(ColorSystem.EIGHT_BIT).number for role in roles}) == 5


async def test_views_context_and_the_warning(project):
    files = {"f": (lines(100), lines(49) + "the end\n")}
    async with showing(project, files) as (app, pilot):
        await app.sees("drops 50 of the file's 100 lines", "line 47")
        assert "line 46" not in app.text
        await pilot.press("plus", "v")
        await app.sees("line 40")
        assert any("− line 50" in line and "+ the end" in line for line in app.text.splitlines())
        await pilot.press("end")
        await app.sees("− line 100")
        assert app.text.splitlines()[1].startswith("│ f ")


async def test_every_character_of_a_long_line_can_be_scrolled_to(project):
    words = [f"語{number}" for number in range(400)]
    files = {"f": (None, " ".join(words) + "\n")}
    async with showing(project, files, size=(50, 12)) as (app, pilot):
        shown = set()
        for _ in range(20):
            shown |= set(app.text.split())
            await pilot.press("pagedown")
        assert shown >= set(words)


async def test_a_change_in_a_2_mb_line_is_brought_into_view(project):
    files = {"f.js": ["a," * 500_000 + word + ",b" * 500_000 for word in ("old", "new")]}
    async with showing(project, files, size=(200, 24)) as (app, _):
        await app.sees("‹999,940 characters›", ",old,", ",new,")


async def test_the_mouse_selects_and_marks(project):
    def where(text):
        return next((line.index(text), y) for y, line in enumerate(app.text.splitlines()) if text in line)

    files = {"f": (lines(30), lines(30, _2="A", _20="B")), "g": (None, "C\n")}
    async with showing(project, files, size=(120, 30)) as (app, pilot):
        await pilot.click(offset=where("+ B"))
        await app.sees("hunk 2 of 3")
        await pilot.click(offset=where("✗"))
        await app.sees("hunk 3 of 3", "◐ f")
        await pilot.click(offset=where("◐ f"))
        await app.sees("hunk 1 of 3", "rejected")


async def test_scrolling_takes_the_cursor_along_so_that_no_key_marks_what_is_out_of_sight(project):
    files = {name: (None, lines(40).replace("line", name)) for name in "abc"}
    async with showing(project, files) as (app, pilot):
        await pilot.press("end")
        await app.sees("hunk 3 of 3", "+ c 40")
        await pilot.press("home", "down")
        await app.sees("hunk 1 of 3")
        await pilot.press(*["down"] * 40, "c")
        await app.sees("hunk 2 of 3", "+ b 1", "Comment on line 1")


@pytest.mark.parametrize("side_by_side", [False, True])
async def test_a_comment_stands_under_its_line(project, side_by_side):
    async with showing(project, {"f": (lines(20), lines(20, _9="nine\nand more", _11="eleven"))}) as (
        app,
        pilot,
    ):
        await pilot.press(*"v" * side_by_side, "down", *["down"] * (3 - side_by_side), "c", *"hm", "enter")
        await app.sees("┃ you: hm")
        rows = app.text.splitlines()
        assert "line 10" in next(row for row, below in itertools.pairwise(rows) if "┃" in below)


@pytest.mark.parametrize("end", [ReplyDiscarded(), CallEnded("1", "failed", "", "")])
async def test_a_call_grows_on_screen_while_it_is_written(project, end):
    source = json.dumps({"file_path": str(project / "new.py"), "content": lines(200)})
    app = PaneApp(project)
    async with app.run_test() as pilot:
        app.pane.view.blur()
        app.pane.show(ToolInputDelta("1", "Write", source[: source.index("line 3") + 2]))
        await app.sees(" new.py", "2 + line 2", "3 + li")
        app.pane.show(ToolInputDelta("1", "Write", source[source.index("line 3") + 2 :]))
        await app.sees("200 + line 200", "writing… 200 lines")
        app.pane.show(end)
        await pilot.pause()
        assert not app.pane.has_content
        assert "line" not in app.text


async def test_evidence_and_the_checkout_line_are_whole_at_80_columns(project):
    async with showing(project, {"f.py": (lines(5), lines(5, _2="B"))}, size=(80, 24)) as (app, _):
        app.pane.attach(None)  # so that nothing loads over the state below
        state = replace(
            app.pane.cursor.state,
            problems=(Problem("f.py", 2, "[b]B[/b] is undefined"), Problem("user.py", 7, "no such import")),
            git_moves=("git: main → topic, 12 files",),
            checks=(Check("python -m pytest tests/a_long_name_for_a_folder/test_a.py 2>&1 | tail -5", True),),
        )
        app.pane.take(state)
        await app.sees("✗ line 2: [b]B[/b] is undefined", "✗ user.py:7: no such import", "2 new diagnostics")
        await app.sees("git: main → topic, 12 files", "✓ python -m pytest", "passed on exactly this draft")
