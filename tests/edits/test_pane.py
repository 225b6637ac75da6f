"""The Changes pane, driven by keys and the mouse."""

import json
import threading

import pytest
from rich.color import ColorSystem
from textual import events
from textual.color import Color

from etabli.core.base import EtabliError
from etabli.core.changes.change import FileChange
from etabli.core.changes.write import write_file
from etabli.core.protocol.events import CallEnded, ReplyDiscarded, ToolInputDelta
from etabli.tui.display.themes import DARK, LIGHT
from etabli.tui.panes.changes.landed import Ledger
from etabli.tui.panes.diff import outline
from etabli.tui.panes.diff.paint import palette
from etabli.tui.panes.diff.sections import HunkSection
from tests.edits.desk import PaneApp, numbered_file, reviewing
from tests.support.driver import until


async def burst(app, pilot, *keys):
    """Keys as fast as a terminal can deliver them."""
    for key in keys:
        app.post_message(events.Key(key, key if len(key) == 1 else None))
    await pilot.pause()


async def test_keys_decide_hunks_and_files_and_can_be_taken_back(desk):
    one, two = desk.given("one", numbered_file(40)), desk.given("two", numbered_file(40))
    desk.stage_write("one", numbered_file(40, _2="A", _4="B", _30="C"))
    desk.stage_write("two", numbered_file(40, _2="D", _30="E"))
    desk.stage_write("three", "F\n")
    async with reviewing(desk) as (app, pilot, answer):
        await app.sees("3 files, hunk 1 of 5", "+3 −3")
        await burst(app, pilot, *"yusn")
        await app.sees("hunk 2 of 6", "✗ @@ 2  rejected")
        await burst(app, pilot, *"aJKjykd")
        await app.sees("hunk 6 of 6")
        assert not answer.done()
        await burst(app, pilot, "A", "u")
        assert await answer
    desk.land()
    assert one.read_text() == numbered_file(40, _4="B", _30="C")
    assert two.read_text() == numbered_file(40, _30="E")
    assert (desk.root / "three").read_text() == "F\n"


async def test_a_key_makes_only_the_sections_that_show(desk, monkeypatch):
    desk.given("f", numbered_file(4000))
    desk.stage_edit("f", "0\n", "0!\n", replace_all=True)
    made = []
    monkeypatch.setattr(outline, "HunkSection", lambda *args: made.append(args) or HunkSection(*args))
    async with reviewing(desk) as (app, pilot, _):
        await burst(app, pilot, *"yyn")
        await app.sees("hunk 4 of 400")
        assert "▶ @@ 40" in app.text.splitlines()[4]  # where the eye expects it
        await burst(app, pilot, "G")
        await app.sees("+ line 4000!")
    assert len(made) < 100


async def test_what_is_typed_in_a_comment_or_an_amendment_decides_nothing(desk):
    path = desk.given("f.py", "x = 1\r\n")
    desk.stage_edit("f.py", "1", "2")
    async with reviewing(desk) as (app, pilot, answer):
        await burst(app, pilot, "c", *"nayAD", "enter")
        await app.sees("» nayAD")
        await burst(app, pilot, "e", *"junk", "escape")
        await burst(app, pilot, "e", "0", "enter", "y", "ctrl+s")
        await app.sees("amended", "+ x = 20")
        await burst(app, pilot, "y")
        await answer
    assert "nayAD" in desk.land()[0].text
    assert path.read_bytes() == b"x = 20\r\ny\r\n"


async def test_amending_in_the_users_editor(desk, monkeypatch):
    monkeypatch.setenv("EDITOR", "printf 'x = 3\\n' >")
    path = desk.given("f.py", "x = 1\n")
    desk.stage_edit("f.py", "1", "2")
    async with reviewing(desk) as (app, pilot, answer):
        await pilot.press("E")
        await app.sees("+ x = 3")
        await pilot.press("y")
        await answer
    desk.land()
    assert path.read_text() == "x = 3\n"


async def test_tab_indents_an_amendment_as_the_hunk_does(desk):
    desk.stage_write("Makefile", "all:\n\tone\n")
    async with reviewing(desk) as (app, pilot, answer):
        await burst(app, pilot, "e", "enter", "tab", *"two", "ctrl+s")
        await app.sees("amended")
        await burst(app, pilot, "y")
        await answer
    desk.land()
    assert (desk.root / "Makefile").read_text() == "all:\n\ttwo\n\tone\n"


async def test_text_from_the_editor_that_the_file_cannot_hold_is_not_lost(desk, monkeypatch):
    monkeypatch.setenv("EDITOR", "printf 'prix=2 語\\n' >")
    desk.given("f", "# déjà\nprix=1\n".encode("latin-1"))
    desk.stage_edit("f", "1", "2")
    async with reviewing(desk) as (app, pilot, _):
        await app.sees("windows-1252 +1 −1")
        await pilot.press("E")
        await app.sees("prix=2 語", "which has no '語'", "ctrl+s save")


async def test_a_withdrawn_file_is_named_while_the_others_are_reviewed(desk):
    desk.stage_write("one", "model's")
    desk.stage_write("two", "model's")
    three = desk.given("three", numbered_file(20))
    desk.stage_edit("three", "line 20", "last")
    (desk.root / "one").write_text("user's")
    three.write_text(numbered_file(20, _1="user's"))
    assert desk.review.outdated()
    desk.review.rebase()
    assert not desk.review.outdated()
    async with reviewing(desk) as (app, _, _):
        await app.sees("hunk 1 of 2", "Withdrawn, changed on disk: one", "and kept: three")


async def test_neighbouring_hunks_never_show_a_line_twice(desk):
    desk.given("f", numbered_file(12))
    desk.stage_write("f", numbered_file(12, _4="A", _8="B"))
    async with reviewing(desk) as (app, pilot, _):
        await burst(app, pilot, "s", "plus")
        await app.sees("hunk 1 of 2", "line 12")
        assert [app.text.count(f"line {number}") for number in (5, 6, 7)] == [1, 1, 1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_a_hunk_is_headed_by_the_definition_that_holds_it(desk, encoding):
    gap = "        pass\n" * 7
    code = f"class A:\n    def f(\n    ):\n        x = 1\n{gap}    def g(x):\n{gap}    x = 2\n{gap}x = 3\n"
    desk.given("f.py", code.encode(encoding))
    desk.stage_edit("f.py", "x", "y", replace_all=True)
    async with reviewing(desk, size=(80, 50)) as (app, _, _):
        await app.sees("@@ 4  def f( ─", "@@ 12  def g(x): ─", "@@ 20  class A: ─", "@@ 28  ─")


async def test_the_next_file_starts_at_the_top_and_wrapped_code_keeps_its_indentation(desk):
    desk.stage_write("one", numbered_file(50))
    desk.stage_write("two", "    " + "word " * 15 + "end\n" + numbered_file(50))
    async with reviewing(desk) as (app, pilot, _):
        await burst(app, pilot, "y")
        await app.sees("hunk 2 of 2", "↪     word word word end")
        assert app.text.splitlines()[1].startswith("│ two ")


async def test_a_hunk_taller_than_the_screen_says_so(desk):
    desk.stage_write("f", numbered_file(50))
    async with reviewing(desk) as (app, pilot, _):
        await app.sees("+ line 18", "↓ 32 more lines in this hunk")
        await burst(app, pilot, "space")
        await app.sees("+ line 19")
        await burst(app, pilot, "space")
        await app.sees("+ line 50")
        assert "↓" not in app.text


async def test_what_the_eye_would_miss_is_shown(desk):
    desk.given("[b]f.py", "\tindented\nending\nsafe\nlast\n")
    desk.stage_write("[b]f.py", "  indented\nending\r\nsafe\u202e\x1b[2J [/ \nlast")
    async with reviewing(desk) as (app, _, _):
        await app.sees("[b]f.py", "− →   indented", "+ ··indented", "ending ‹LF›", "ending ‹CRLF›")
        await app.sees("safe‹U+202E›␛[2J [/·", "last ‹no newline at end›")
        assert "\x1b" not in app.text


async def test_changed_words_stand_out_in_highlighted_code(desk):
    desk.given("f.py", "def f():\n    return round(total)\n")
    desk.stage_edit("f.py", "return round", "# Once.\n    return quantize")
    async with reviewing(desk) as (app, _, _):
        [strip] = [strip for strip in app.screen._compositor.render_strips() if "quantize" in strip.text]
        styles = {segment.text.strip(): segment.style for segment in strip}
        assert styles["quantize"].bold and styles["quantize"].bgcolor != styles["return"].bgcolor
        assert styles["return"].color != styles["quantize"].color


@pytest.mark.parametrize("theme", [DARK, LIGHT])
def test_added_and_removed_rows_differ_with_256_colours(theme):
    styles = palette(theme, Color.parse(theme.background), Color.parse(theme.foreground), indexed=True)
    roles = ("ground", "added-line", "removed-line", "added-word", "removed-word")
    assert len({styles[role].bgcolor.downgrade(ColorSystem.EIGHT_BIT).number for role in roles}) == 5


async def test_views_context_and_the_warning(desk):
    desk.given("f", numbered_file(100))
    desk.stage_write("f", numbered_file(49) + "the end\n")
    async with reviewing(desk) as (app, pilot, _):
        await app.sees("drops 50 of the file's 100 lines", "line 47")
        assert "line 46" not in app.text
        await pilot.press("plus", "v")
        await app.sees("line 40")
        assert any("− line 50" in line and "+ the end" in line for line in app.text.splitlines())
        await pilot.press("end")
        await app.sees("− line 100")
        assert app.text.splitlines()[1].startswith("│ f ")


async def test_every_character_of_a_long_line_can_be_scrolled_to(desk):
    words = [f"語{number}" for number in range(400)]
    desk.stage_write("f", " ".join(words) + "\n")
    async with reviewing(desk, size=(50, 12)) as (app, pilot, _):
        shown = set()
        for _ in range(12):
            shown |= set(app.text.split())
            await burst(app, pilot, "pagedown")
        assert shown >= set(words)


async def test_a_change_in_a_5_mb_line_is_brought_into_view(desk):
    desk.given("f.js", "a," * 1_250_000 + "old" + ",b" * 1_250_000)
    desk.stage_edit("f.js", "old", "new")
    async with reviewing(desk, size=(200, 24)) as (app, _, _):
        await app.sees("‹2,499,940 characters›", ",old,", ",new,")


async def test_the_mouse_selects_and_decides(desk):
    path = desk.given("f", numbered_file(30))
    desk.stage_write("f", numbered_file(30, _2="A", _20="B"))

    def where(text):
        return next((line.index(text), y) for y, line in enumerate(app.text.splitlines()) if text in line)

    async with reviewing(desk) as (app, pilot, answer):
        await pilot.click(offset=where("+ B"))
        await app.sees("hunk 2 of 2")
        await pilot.click(offset=where("✗"))
        await app.sees("hunk 1 of 2")
        await pilot.click(offset=where("✓"))
        await answer
    desk.land()
    assert path.read_text() == numbered_file(30, _2="A")


async def test_an_interrupt_closes_the_review_and_its_box(desk):
    desk.stage_write("f", "text\n")
    async with reviewing(desk) as (app, pilot, answer):
        await pilot.press("e")
        answer.cancel()
        await app.sees("Edits appear here")
        await pilot.press("y")
        assert desk.review.waiting and not app.pane.has_content and "Amend" not in app.text


@pytest.mark.parametrize("end", [ReplyDiscarded(), CallEnded("1", "failed", "", "")])
async def test_a_call_grows_on_screen_while_it_is_written(desk, end):
    source = json.dumps({"file_path": str(desk.root / "new.py"), "content": numbered_file(200)})
    app = PaneApp(desk.root)
    async with app.run_test() as pilot:
        app.pane.view.blur()
        app.pane.show(ToolInputDelta("1", "Write", source[: source.index("line 3") + 2]))
        await app.sees(" new.py", "2 + line 2", "3 + li")
        app.pane.show(ToolInputDelta("1", "Write", source[source.index("line 3") + 2 :]))
        await app.sees("200 + line 200", "writing… 200 lines")
        app.pane.show(end)
        await pilot.pause()
        assert not app.pane.has_content and "line" not in app.text


class Checkpoints:
    """Keeps the list of unreviewed changes, as the checkpoints do."""

    def __init__(self, pane, changes):
        self.pane, self.changes = pane, {change.path: change for change in changes}
        self.listing, self.may_answer = threading.Event(), threading.Event()
        self.may_answer.set()
        for change in changes:
            write_file(change.path, change.after)
        self.show()

    def show(self):
        self.pane.follow(Ledger(self.pending, self.settle, lambda: None))

    def pending(self):
        pending = [change for change in self.changes.values() if change.before != change.after]
        self.listing.set()
        self.may_answer.wait(30)
        return pending

    async def settle(self, path, baseline, content):
        if path.name == "full":
            raise EtabliError("The disk is full.")
        write_file(path, content)
        self.changes[path] = FileChange(path, baseline, content)
        self.show()


async def test_landed_hunks_binaries_and_deletions_are_kept_or_reverted(desk):
    text, blob, gone, new = (desk.root / name for name in ("text", "blob", "gone", "new"))
    changes = [
        FileChange(text, numbered_file(30).encode(), numbered_file(30, _2="A", _20="B").encode()),
        FileChange(blob, b"\0old", b"\0newer"),
        FileChange(gone, b"precious\n", None),
        FileChange(new, None, b""),
    ]
    app = PaneApp(desk.root)
    async with app.run_test(size=(80, 40)) as pilot:
        ledger = Checkpoints(app.pane, changes)
        await app.sees("Unreviewed · 4 files, hunk 1 of 5", "binary, 4 B → 6 B", "deleted", "n revert")
        await burst(app, pilot, *"ynnnn")
        await until(lambda: not app.pane.has_content)
        assert text.read_text() == numbered_file(30, _2="A")
        assert (blob.read_bytes(), gone.read_bytes(), new.exists()) == (b"\0old", b"precious\n", False)
        await burst(app, pilot, "u")
        await until(new.exists)
        assert ledger.changes[new] == changes[-1]


async def test_a_revert_that_fails_is_left_undecided_and_the_others_are_made(desk):
    app = PaneApp(desk.root)
    async with app.run_test(notifications=True) as pilot:
        Checkpoints(app.pane, [FileChange(desk.root / name, b"a\n", b"b\n") for name in ("full", "other")])
        await app.sees("hunk 1 of 2")
        await pilot.press("D")
        await app.sees("The disk is full.", "▶ @@ 1")
        assert (desk.root / "other").read_text() == "a\n"


@pytest.mark.parametrize("agent_goes_on", [False, True])
async def test_a_choice_made_while_the_list_is_renewed_undoes_nothing_else(desk, agent_goes_on):
    path, edits = desk.root / "f", {"_2": "A", "_20": "B", "_30": "C"}
    app = PaneApp(desk.root)
    async with app.run_test() as pilot:
        before = numbered_file(40).encode()
        ledger = Checkpoints(app.pane, [FileChange(path, before, numbered_file(40, **edits).encode())])
        await app.sees("hunk 1 of 3")
        if agent_goes_on:
            edits["_40"] = "D"
            path.write_text(numbered_file(40, **edits))
            ledger.changes[path] = FileChange(path, before, path.read_bytes())
        ledger.may_answer.clear()
        ledger.listing.clear()
        ledger.show()
        await until(ledger.listing.is_set)
        await burst(app, pilot, "n")
        await app.sees("hunk 2 of 3")
        ledger.may_answer.set()
        if agent_goes_on:
            await app.sees("hunk 2 of 4")  # the choice was about a file that is no more, so it is dropped
        else:
            del edits["_2"]
            await until(lambda: "A" not in path.read_text())
        await burst(app, pilot, "A")
        await until(lambda: ledger.changes[path].before == ledger.changes[path].after)
    assert path.read_text() == numbered_file(40, **edits)
