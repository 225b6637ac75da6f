"""The review through the app and through plain mode."""

import os
import signal
import subprocess

from tests.review.support import lines, write
from tests.support.fake_api import FakeApi, call
from tests.support.git import commit, git
from tests.support.pilot import launch
from tests.support.terminal import PROGRAM, Terminal

THREE = lines(_5="five", _20="twenty", _35="thirty-five")
REWRITE = [call("Read", file_path="a"), call("Write", file_path="a", content=THREE)]


def repository(project):
    git(project, "config", "user.name", "Test")
    git(project, "config", "user.email", "test@example.com")
    write(project, {"a": lines()})
    commit(project)


async def test_letters_only_mark_and_ctrl_s_applies(project):
    repository(project)
    async with launch(project, [*REWRITE, "Done.", "Because."], size=(120, 36)) as user:
        await user.say("Spell them out")
        await user.asked("hunk 1 of 3", "1 file in the draft, +3 −3.")
        await user.type("why not add an alias")
        assert (project / "a").read_text() == lines()
        await user.type("kkkykkkjn", "c", "yes, and no", "<tab>", "<enter>", "<escape>")
        await user.until(lambda: user.app.focused is user.app.prompt)
        await user.press("f4")
        await user.sees("you, on this file: yes, and no", "apply 1 file, send 1 comment")
        await user.press("ctrl+s")
        await user.sees("Because.")
        assert (project / "a").read_text().startswith(lines(25, _5="five"))
        assert "1. a: yes, and no" in str(user.api.requests[-1]["messages"][-1])


async def test_amending_in_the_box_and_in_the_editor_then_committing(project, monkeypatch, tmp_path):
    repository(project)
    script = f'echo "$1 $(basename "$2")" > {tmp_path}/opened; sed -i.old s/twenty/XX/ "$2"'
    monkeypatch.setenv("EDITOR", f"sh -c '{script}' editor")
    async with launch(project, [*REWRITE, "Done.", "Use numerals"]) as user:
        await user.say("Go")
        await user.asked("hunk 1 of 3")
        await user.type("e", " or V", "<ctrl+s>", "y", "E")
        await user.sees("+ XX", "amended")
        assert (tmp_path / "opened").read_text() == "+20 a\n"
        await user.type("ynC")
        await user.sees("Use numerals")
        await user.type(" twice", "<ctrl+s>")
        await user.sees("Committed 1 file as")
        await user.until(lambda: user.app.focused is user.app.prompt)
    assert git(project, "show", "HEAD:a") + "\n" == lines(_5="five or V", _20="XX")
    assert git(project, "log", "-1", "--format=%s") == "Use numerals twice"


async def test_a_command_that_needs_the_project_runs_only_if_all_is_accepted(project):
    repository(project)
    stage = call("Bash", command="git add -A")
    async with launch(project, [*REWRITE, stage, stage, "Staged."], trust=True) as user:
        await user.say("Go")
        await user.asked("hunk 1 of 3", "if you accept everything: Bash git add -A")
        await user.press("y", "ctrl+s")
        await user.until(lambda: len(user.api.requests) == 4)
        assert "did not accept all" in str(user.api.requests[-1]["messages"][-1])
        await user.asked("hunk 1 of 2")
        await user.press("A", "ctrl+s")
        await user.asked("git add -A", "once")
        await user.press("y")
        await user.sees("Staged.")
    assert git(project, "show", ":a") + "\n" == THREE


async def test_reverting_what_has_landed_asks_first(project):
    write(project, {"a": lines()})
    async with launch(project, [*REWRITE, "Done."], mode="acceptEdits", size=(80, 24)) as user:
        await user.say("Go")
        await user.sees("1 file landed, +3 −3. F4 opens the review.", "+ line 1", "… 37 more lines")
        assert user.app.focused is user.app.prompt
        await user.press("f4", "D", "ctrl+s")
        await user.sees("Apply the review?")
        assert (project / "a").read_text() == THREE
        await user.press("y")
        await user.sees("Reverted 3 hunks.")
    assert (project / "a").read_text() == lines()


def test_marks_survive_a_kill_and_etabli_review_opens_them(project):
    repository(project)
    with FakeApi([*REWRITE, "Done."]):
        with Terminal(project, "Go") as terminal:
            terminal.asked("hunk 1 of 3")
            terminal.type("yn")
            terminal.sees("hunk 3 of 3")
            terminal.process.send_signal(signal.SIGKILL)
        del os.environ["ANTHROPIC_API_KEY"]  # a review needs no model
        with Terminal(project, "review") as terminal:
            terminal.sees("hunk 3 of 3", "accepted", "rejected", "y accept")
            terminal.type("\x13")
            terminal.sees("Landed 1 file, rejected 1 hunk.")
        os.environ["ANTHROPIC_API_KEY"] = "dummy"
    assert (project / "a").read_text() == lines(_5="five")


def plain(project, *arguments, typed):
    done = subprocess.run(
        [PROGRAM, *arguments, "--plain"], cwd=project, input=typed, capture_output=True, text=True
    )
    return done.stdout + done.stderr


def test_plain_mode_has_the_same_review(project):
    repository(project)
    with FakeApi([*REWRITE, "Done.", "Because.", "Spell out two", "On it."]) as api:
        said = plain(project, typed="Go\ny\nc 20\nWhy?\nn\napply\ny\ncommit\ny\n")
        assert "a, line 5, hunk 1 of 3.\nRemoved: line 5\nAdded: five\n" in said
        assert "1. a:20: Why?" in str(api.requests[3])
        assert git(project, "show", "HEAD:a") + "\n" == lines(_5="five", _35="thirty-five")
        said = plain(project, "review", "HEAD~", typed="c all\nAdd tests\napply\n")
        assert "Review of all that differs from HEAD~: 1 file, 0 decided." in said
        assert "On it." in said
        assert "has no draft" in plain(project, "review", typed="")
