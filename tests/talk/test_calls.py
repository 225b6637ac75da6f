"""How tool calls show in the conversation, in the whole app."""

from textual.color import Color

from etabli.tui.display.themes import LIGHT
from tests.support.fake_api import Reply, call
from tests.support.pilot import launch


async def test_calls_say_that_they_wait_and_a_later_one_is_already_named(project):
    edits = [call("Write", file_path=name, content="x\n") for name in ("a.py", "b.py")]
    commands = [call("Bash", command="rm a.py"), call("Bash", command="ls")]
    async with launch(project, [[*edits, *commands]]) as user:
        await user.say("Go")
        await user.asked("destructive")
        entries = user.app.conversation.transcript.entries[-4:]
        assert [entry.status for entry in entries] == ["done", "done", "waiting", "writing"]
        assert entries[-1].subject == "ls"


async def test_a_command_of_the_users_shows_its_output(project):
    async with launch(project) as user:
        await user.say("!echo $((6000 * 7))")
        await user.idle()
        await user.sees("✓ Bash echo", "42000")


async def test_a_failure_is_told_once(project):
    async with launch(project, [call("Read", file_path="nope.py")], size=(250, 30)) as user:
        await user.say("Go")
        await user.sees("✗ Read nope.py  failed", "Done.")
        assert user.text.count("does not exist") == 1


async def test_search_finds_what_an_edit_wrote_and_sending_returns_to_the_end(project):
    script = [call("Write", file_path="a.py", content="needle = 1\n"), "filler\n\n" * 50, "The latest."]
    async with launch(project, script, size=(80, 24), mode="acceptEdits") as user:
        await user.say("Go")
        await user.sees("filler")
        await user.idle()
        user.app.conversation.search()
        await user.type("needle")
        await user.sees("needle = 1", "more below")
        await user.say("More")
        await user.sees("The latest.")
        assert "more below" not in user.text


async def test_everything_can_still_be_read_after_a_compaction(project):
    async with launch(project, ["The first answer.", "A summary."]) as user:
        await user.say("The first question")
        await user.sees("The first answer.")
        await user.idle()
        await user.say("/compact")
        await user.until(lambda: len(user.api.requests) == 2)
        await user.idle()
        await user.say("Next")
        await user.sees("Done.", "The first question", "The first answer.")
        assert "The first answer." not in user.api.told()


async def test_the_prompt_takes_the_colours_of_a_new_theme(project):
    async with launch(project) as user:
        prompt = user.app.prompt
        await user.type("abc")
        user.app.theme = LIGHT.name
        paper = Color.parse(LIGHT.background).rich_color
        await user.until(lambda: {part.style.bgcolor for part in prompt.render_line(0).crop(0, 6)} == {paper})


async def test_an_edit_shows_the_lines_that_it_changed(project):
    (project / "a.py").write_text("def f():\n    x = 1\n    return x\n")
    edit = call("Edit", file_path="a.py", old_string="def f():\n    x = 1", new_string="def f():\n    x = 2")
    async with launch(project, [edit], mode="acceptEdits", size=(80, 24)) as user:
        await user.say("Go")
        await user.sees("✓ Edit a.py", "   − x = 1", "   + x = 2", "Done.")
        assert "def f" not in user.text


async def test_the_task_list_shrinks_to_a_row_once_the_user_has_moved_on(project):
    todos = [{"content": name, "status": "pending"} for name in ("Find", "Mend")]
    async with launch(project, [call("TodoWrite", todos=todos), "Listed."]) as user:
        await user.say("Plan")
        await user.sees("Listed.", "○ Find", "○ Mend")
        await user.say("Something else")
        await user.sees("Tasks · 0 of 2 done · next: Find")
        assert "Mend" not in user.text


async def test_the_header_counts_background_commands_until_they_are_stopped(project):
    script = [call("Bash", command="sleep 300", run_in_background=True)]
    async with launch(project, script, mode="bypassPermissions") as user:
        await user.say("Serve")
        await user.sees("Done.", "1 job ·")
        await user.app.session.shell.job("job1").stop()
        await user.until(lambda: "1 job" not in user.text)


async def test_taking_the_queue_back_never_joins_a_message_to_a_command(project):
    async with launch(project, [Reply("Slow", fault="stall")]) as user:
        for text in ("Go", "!echo one", "remove the tests", "and the docs"):
            await user.say(text)
        await user.sees("queued: and the docs")
        await user.press("up")
        await user.until(lambda: user.app.prompt.text == "remove the tests\nand the docs")
        await user.sees("queued: !echo one")
        await user.press("ctrl+c", "up")
        await user.until(lambda: user.app.prompt.text == "!echo one")


async def test_the_cursor_starts_on_the_last_entry_of_a_pane_that_was_folded_away(project):
    script = [["Adding it.", call("Write", file_path="a.py", content="x\n")]]
    async with launch(project, script, size=(80, 24)) as user:
        await user.say("Go")
        await user.asked("hunk 1")
        await user.press("f3")
        await user.sees("▌· 1 file in the draft")


async def test_code_is_coloured_once_its_lexer_has_loaded(project):
    def is_coloured(pane):
        return any(segment.style for placed in pane.in_view for segment in placed.row.line.segments)

    async with launch(project, ["```ocaml\nlet x = 1\n```"]) as user:
        await user.say("Go")
        await user.sees("let x = 1")
        await user.until(lambda: is_coloured(user.app.conversation))
