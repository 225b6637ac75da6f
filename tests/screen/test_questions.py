"""Approvals, reviews, choices and plans, answered from the keyboard in the real app."""

import json
import threading

from etabli.tui.widgets import guard
from tests.support.fake_api import Reply, call
from tests.support.git import commit
from tests.support.pilot import launch

DESTRUCTIVE, ORDINARY = "Run this destructive command?", "Run this command?"


def bash(command):
    return call("Bash", command=command)


async def test_a_destructive_command_shows_its_consequences_and_only_y_runs_it(project):
    (project / "draft.txt").write_text("the only copy\n")
    async with launch(project, [bash("ls && rm draft.txt"), "Gone."]) as user:
        await user.say("Tidy up")
        await user.asked(DESTRUCTIVE, "ls && rm draft.txt", "1 file")
        assert "always" not in user.text.lower()
        await user.press("enter", "space", "a")
        assert DESTRUCTIVE in user.text
        assert (project / "draft.txt").exists()
        await user.press("y")
        await user.sees("Gone.")
        assert not (project / "draft.txt").exists()
        assert user.app.focused is user.app.prompt


async def test_refusing_with_a_reason_and_editing(project):
    async with launch(project, [bash("touch a"), bash("touch b"), "Made."]) as user:
        await user.say("Go")
        await user.asked(ORDINARY, "touch a")
        await user.press("c")
        await user.sees("Why not?")
        await user.type("call it [b]")
        await user.press("enter")
        await user.asked(ORDINARY, "touch b")
        assert "call it [b]" in user.api.results()[0]["text"]
        await user.press("e")
        await user.sees("Edit the command")
        await user.type("2")
        await user.press("enter")
        await user.until(lambda: "Made." in user.text or (ORDINARY in user.text and "touch b2" in user.text))
        if "Made." not in user.text:
            await user.asked("touch b2")
            await user.press("y")
        await user.sees("Made.")
        workspace = user.app.session.workspace  # the command ran in the draft, if one can be mounted here
        assert [name for name in ("a", "b", "b2") if workspace.load(project / name) is not None] == ["b2"]


async def test_always_names_the_rule_and_its_file(project):
    async with launch(project, [bash("mkdir one"), "Made."]) as user:
        await user.say("Go")
        await user.asked(ORDINARY, "Always saves Bash(", ".etabli/settings.local.json")
        shown = user.text
        await user.press("a")
        await user.sees("Made.")
    [rule] = json.loads((project / ".etabli/settings.local.json").read_text())["permissions"]["allow"]
    assert rule in shown


async def test_hidden_characters_and_markup_are_shown_as_they_are(project):
    async with launch(project, [bash("touch '[/b]' a\x1b[2J\u202eb\xa0c")]) as user:
        await user.say("Go")
        await user.asked("touch '[/b]' a␛[2J‹U+202E›b‹U+00A0›c", "hidden characters")


async def test_a_long_command_scrolls_and_cannot_hide_its_risky_part(project):
    (project / "keep").write_text("x")
    command = "\n".join([*(f"echo {n}" for n in range(60)), "rm keep", "echo the-very-end"])
    async with launch(project, [bash(command)], size=(80, 24)) as user:
        await user.say("Go")
        await user.asked(DESTRUCTIVE, "rm keep", "62 lines", "scroll", "y allow once")
        await user.press("end")
        await user.sees("echo the-very-end", "y allow once")


async def test_a_question_waits_for_a_pause_ignores_the_first_keys_and_keeps_the_draft(project, monkeypatch):
    monkeypatch.setattr(guard, "TYPING_PAUSE", 600)
    monkeypatch.setattr(guard, "IGNORE_SECONDS", 600)
    hold = threading.Event()
    async with launch(project, [Reply(bash("touch a"), fault="stall", at=1, hold=hold)]) as user:
        await user.say("Go")
        await user.until(user.api.stalled.is_set)
        await user.type("I say ")
        hold.set()
        await user.sees("waiting for you")
        await user.type("yes")
        assert ORDINARY not in user.text
        user.app.guard.typing_ended()
        await user.sees(ORDINARY)
        await user.press("y", "enter")
        assert ORDINARY in user.text
        user.app.session.interrupt()  # withdraws the question
        await user.until(lambda: ORDINARY not in user.text)
        await user.idle()
        assert user.app.prompt.text == "I say yes"
        assert user.app.focused is user.app.prompt
    assert not (project / "a").exists()


async def test_a_withdrawn_question_closes_the_dialog_that_it_opened(project):
    async with launch(project, [bash("touch a")]) as user:
        await user.say("Go")
        await user.asked(ORDINARY)
        await user.press("c")
        await user.sees("Why not?")
        user.app.session.interrupt()
        await user.until(lambda: len(user.app.screen_stack) == 1)


async def test_on_a_small_screen_the_review_comes_to_the_front_and_leaves_again(project):
    (project / "a.py").write_text("x = 1\n")
    commit(project)
    edit = call("Edit", file_path="a.py", old_string="1", new_string="2")
    async with launch(project, [call("Read", file_path="a.py"), edit, "Changed."], size=(80, 24)) as user:
        await user.say("Go")
        await user.asked("x = 2", "y accept")
        assert "Conversation" not in user.text
        await user.press("f2")  # a look at the file neither decides nor interrupts
        await user.sees("Files · 1")
        await user.press("down", "enter")
        await user.sees("Preview", "f4 review")
        await user.press("f4")
        await user.sees("y accept")
        await user.press("y", "ctrl+s")
        await user.sees("Changed.", "Conversation", "main*")
    assert (project / "a.py").read_text() == "x = 2\n"


async def test_a_project_with_hooks_asks_for_trust_before_anything_runs(project):
    hook = {"hooks": [{"type": "command", "command": "touch hooked"}]}
    (project / ".etabli").mkdir()
    (project / ".etabli/settings.json").write_text(json.dumps({"hooks": {"SessionStart": [hook]}}))
    for key, trusted in (("n", False), ("y", True)):
        async with launch(project, ready=False) as user:
            await user.asked("Trust this project?", "touch hooked")
            await user.press(key)
            await user.until(user.app.ready.is_set)
        assert (project / "hooked").exists() == trusted
    async with launch(project) as user:
        assert "Trust" not in user.text
