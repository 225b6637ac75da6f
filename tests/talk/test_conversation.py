"""The conversation pane, as its reader meets it."""

import random

import pytest

from etabli.core.protocol import events
from etabli.core.protocol.events import (
    CallEnded,
    CallOutput,
    CallStarted,
    Notice,
    Replayed,
    TextDelta,
    UserMessage,
)
from etabli.tui.display import highlight
from etabli.tui.markdown.blocks import Block
from etabli.tui.panes.conversation.call import KEPT_OUTPUT
from etabli.tui.panes.conversation.search import ConversationSearch
from tests.talk.stage import exchanges, ran, staged


@pytest.fixture
async def app(tmp_path):
    async with staged(tmp_path) as app:
        yield app


async def drag(app, start, end):
    await app.pilot.mouse_down(offset=start)
    await app.pilot.hover(offset=end)
    await app.pilot.mouse_up(offset=end)


async def test_the_welcome_gives_way_to_a_streamed_reply_and_then_all_is_still(app):
    await app.sees("mention a file")
    for event in (UserMessage("Hello"), events.TurnStarted(), TextDelta("It **wor"), TextDelta("ks**.")):
        app.pane.show(event)
    await app.sees("It works.")
    assert "mention a file" not in app.text and "Working" in app.text
    await app.show(events.TurnEnded("finished"))
    assert "Working" not in app.text
    assert app.pane._next_frame is None
    assert app.pane.last_reply == "It **works**."


async def test_markup_and_escapes_stay_text_everywhere(app):
    bad = "[/ x[b \x1b[2J"
    await app.show(
        UserMessage(bad),
        events.ThinkingDelta(bad),
        TextDelta(bad),
        *ran("1", bad, bad, bad, "failed", "\x1b"),
        Notice(bad),
        events.QueueChanged((bad,)),
        events.TodosChanged((events.Todo(bad, "pending"),)),
        events.Waiting(bad),
    )
    assert "\x1b" not in app.text
    assert app.text.count("[/ x[b ␛[2J") == 10


async def test_a_call_is_one_line_that_unfolds_from_the_keyboard(app):
    await app.show(
        CallStarted("1", "Grep", "round(", {"glob": "*.py"}),
        CallEnded("1", "done", "4 in 2 files", "cart.py\ntax.py"),
        *ran("2", "Read", "a/" * 90 + "cart.py", summary="88 lines"),
    )
    assert app.lines[0] == " ✓ Grep round(  4 in 2 files"
    assert app.lines[1].endswith("a/cart.py  88 lines") and not app.lines[2]
    await app.focus_pane()
    await app.type("k", "<enter>", "c")
    assert [line.strip("▌ ") for line in app.lines[1:4]] == ["glob: *.py", "cart.py", "tax.py"]
    await app.type("<enter>", "c")
    assert "tax.py" not in app.text
    assert app.copied == ["cart.py\ntax.py", "round("]


async def test_a_running_command_shows_its_last_lines_and_a_refusal_its_reason(app):
    await app.show(
        *ran("1", "Bash", "rm -rf build", "A hook blocked this: no removals.", "refused"),
        CallStarted("2", "Bash", "make", {}),
        CallOutput("2", "".join(f"step {n}\n" for n in range(50)) + "10%\r90%"),
    )
    assert "⊘ Bash rm -rf build  refused" in app.text and "no removals" in app.text
    assert "step 49" in app.text and "90%" in app.text
    assert "step 40" not in app.text and "10%" not in app.text
    await app.show(CallEnded("2", "done", "", "step 49"))
    assert "step 49" not in app.text


async def test_huge_output_takes_bounded_memory(app):
    await app.show(CallStarted("1", "Bash", "yes", {}), *[CallOutput("1", "y\n" * 30_000)] * 500)
    call = app.pane.transcript.entries[0]
    assert len(call.output) <= 2 * KEPT_OUTPUT
    await app.show(CallEnded("1", "done", "", f"first{'y' * 5_000_000}last"))
    assert len(call.output) < KEPT_OUTPUT + 100
    assert call.output.startswith("first") and call.output.endswith("last") and "left out" in call.output


async def test_thinking_long_messages_and_subagents_are_folded_until_clicked(app):
    await app.show(
        UserMessage("".join(f"pasted {n}\n" for n in range(300))),
        events.ThinkingDelta("First idea.\nSecond idea."),
        CallStarted("a", "Agent", "Explore", {}),
        *ran("b", "Read", "inner.py", parent="a"),
    )
    assert "300 lines" in app.text and "pasted 299" in app.text
    assert "pasted 20" not in app.text and "First idea" not in app.text
    assert "   ✓ Read inner.py" in app.lines
    await app.show(CallEnded("a", "done", "1 call", "Found it."))
    assert "inner.py" not in app.text
    await app.pilot.click(offset=app.where("Explore"))
    await app.pilot.click(offset=app.where("Thinking"))
    assert all(text in app.text for text in ("inner.py", "Found it.", "First idea"))
    assert app.focused is app.prompt


async def test_a_discarded_reply_vanishes_and_a_replay_replaces_everything(app):
    await app.show(TextDelta("Kept."), events.ReplyStarted(), TextDelta("Void."), Notice("Meanwhile."))
    await app.show(events.ToolInputDelta("1", "Write", "{"), events.ReplyDiscarded(), TextDelta("Again."))
    assert app.text.split()[:4] == ["Kept.", "·", "Meanwhile.", "Again."]
    await app.show(Replayed((UserMessage("Another"),)))
    assert "Another" in app.text and "Kept." not in app.text
    await app.show(Replayed(()))
    assert "mention a file" in app.text


async def test_a_notice_in_the_middle_of_a_fence_does_not_end_it(app):
    await app.show(TextDelta("```\na = 1\n"), Notice("Meanwhile."), TextDelta("# **comment**\n```"))
    assert [line.strip() for line in app.lines[:4]] == ["a = 1", "# **comment**", "", "· Meanwhile."]


async def test_the_foot_shows_tasks_the_queue_and_a_wait_that_holds_until_the_next_event(app):
    tasks = (events.Todo("Find", "completed"), events.Todo("Fix", "in_progress"))
    await app.show(
        events.TodosChanged(tasks), events.QueueChanged(("and test",)), events.Waiting("Overloaded", 90)
    )
    assert all(
        text in app.text for text in ("1 of 2 done", "▸ Fix", "queued: and test", "1 min", "Overloaded")
    )

    with app.pane.awaiting(events.Question("1")):
        await app.show(TextDelta("Back."))
        assert "Overloaded" not in app.text and "Waiting for you" in app.text


async def test_the_view_stays_put_when_scrolled_up_through_streaming_and_resizing(app):
    await app.show(Replayed(tuple(exchanges(50))))
    app.pane.action_page(-3)
    await app.settle()
    before = app.lines
    await app.show(*[TextDelta("More.\n\n")] * 300, *ran("1", "Read", "a.py"))
    assert app.lines == before
    for width in (25, 130, 60):
        await app.pilot.resize_terminal(width, 20)
        await app.settle()
        assert app.pane.in_view[0].place[:3] == app.pane.viewport.top[:3]
    assert app.lines == before
    app.pane.action_page(100)
    await app.show(Notice("The latest."))
    assert "The latest." in app.text


async def test_the_work_of_a_long_history_is_that_of_a_short_one(app, monkeypatch):
    highlight.prepare("py")  # or the first history is laid out again when its colours come
    laid_out, rows = [], Block.rows
    monkeypatch.setattr(Block, "rows", lambda block, *more: laid_out.append(block) or rows(block, *more))
    work = []
    for total in (10, 10_000):
        await app.show(Replayed(()))
        laid_out.clear()
        await app.show(Replayed(tuple(exchanges(total))))
        assert f"Answer {total - 1} " in app.text
        app.pane.action_page(-1)
        await app.type("typing")
        work.append(len(laid_out))
    assert work[0] == work[1] < 30


async def test_streaming_and_typing_need_no_layout_pass(app, monkeypatch):
    await app.pilot.pause()
    layouts = []
    monkeypatch.setattr(app.screen, "_refresh_layout", lambda *_, **__: layouts.append(1))
    for n in range(30):
        await app.show(TextDelta(f"Line {n}\n\n"))
    await app.type("hello", "<backspace>", "<left>")
    await app.pilot.pause()
    assert "Line 29" in app.text and "› hell" in app.text
    assert not layouts


async def test_copying_gives_the_original_code_without_gutters_or_wrapping(app):
    code = "if a:\n\treturn " + " + ".join(["something_long"] * 8) + "\n\nend"
    await app.show(TextDelta(f"Try:\n\n```py\n{code}\n```\n\nDone."))
    await drag(app, app.where("if a:"), (50, app.where("end")[1]))
    await drag(app, app.where("return"), (app.where("return")[0] + 5, app.where("return")[1]))
    await app.focus_pane()
    await app.type("k", "c", "C")
    assert app.copied == [code, "return", code, app.pane.last_reply]


async def test_the_cursor_walks_through_every_row_of_a_tall_block(app):
    code = "\n".join(f"row_{n}_" + "x" * 45 for n in range(100))
    await app.show(UserMessage("Top"), TextDelta(f"```\n{code}\n```\nBottom"))
    await app.focus_pane()
    seen = ""
    for _ in range(14):
        await app.type("k")
        seen += app.text
    assert all(f"row_{n}_" in seen for n in range(100)) and app.lines[0] == "▌› Top"
    await app.type("jcG")
    assert app.copied == [code] and "▌Bottom" in app.text


async def test_search_goes_back_through_replies_and_folded_output(app):
    await app.show(
        TextDelta("The **needle** is here."),
        *ran("1", "Bash", "cat", "hay\n" * 200 + "THE NEEDLE too\n" + "hay\n" * 200),
        *exchanges(30),
    )
    app.pane.search()
    await app.type("the needle")
    assert "THE NEEDLE too" in app.text
    await app.type("<up>")
    assert "The needle is here." in app.text and "hay" not in app.text
    await app.type("<up>")
    assert "THE NEEDLE too" in app.text
    await app.type("?")
    assert "no match" in app.text
    await app.type("<escape>")
    assert "Find:" not in app.text


async def test_typing_a_query_reads_the_conversation_about_once(app, monkeypatch):
    await app.show(Replayed((TextDelta("A quirky word."), *exchanges(200))))
    read, is_in = [], ConversationSearch._is_in
    monkeypatch.setattr(
        ConversationSearch, "_is_in", lambda search, text: read.append(text) or is_in(search, text)
    )
    app.pane.search("qu")
    await app.type("irky word", "s!", "<backspace>", "<backspace>")
    assert "A quirky word." in app.text
    assert len(read) < 4 * len(app.pane.transcript.entries)  # each backspace starts again


async def test_a_five_megabyte_line_shows_its_end_and_copies_whole(app):
    text = "0123456789 " * 460_000 + "last"
    await app.show(TextDelta(text))
    await app.focus_pane()
    await app.type("c")
    assert "last" in app.text and app.copied == [text]


@pytest.mark.parametrize("seed", range(3))
async def test_no_order_of_events_and_actions_breaks_the_pane(app, seed):
    chance, pane = random.Random(seed), app.pane
    happenings = [
        *map(TextDelta, ("word " * 30, "\n\n", "```", "\n", "`", "- a\n", "| a | b |\n|-|-|\n", "#", ">")),
        *(UserMessage("word\n" * 20), UserMessage(""), events.ThinkingDelta("word\n" * 30), Notice("word")),
        *(events.ReplyStarted(), events.ReplyDiscarded(), events.ToolInputDelta("1", "Bash", "{")),
        *(*ran("1", "Bash", "word", "word\n" * 2_000), CallOutput("1", "a\nb\n")),
        *(*ran("2", "Read", "", status="refused", parent="1"), Replayed(tuple(exchanges(3))), Replayed(())),
    ]
    actions = [
        *(pane.paint, pane.action_fold, pane.action_copy_block, pane.on_focus, pane.search, pane.on_blur),
        lambda: pane.action_move(chance.choice((-1, 1))),
        lambda: pane.action_jump(chance.random() < 0.5),
        lambda: pane.action_page(chance.choice((-1, 1))),
        lambda: pane.viewport.entries and pane.viewport.jump(chance.random() * 1.2),
        lambda: pane._search and (pane._search.set_query("word"), pane._show_match(pane._search)),
        lambda: pane._search and (pane._search.step(chance.choice((-1, 1))), pane._show_match(pane._search)),
    ]
    for _ in range(1_500):
        if chance.random() < 0.6:
            pane.show(chance.choice(happenings))
        else:
            chance.choice(actions)()
    pane.follow()
    await app.show(Notice("Still here."))
    assert "Still here." in app.text
