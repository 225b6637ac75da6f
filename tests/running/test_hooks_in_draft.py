"""Hooks that follow a call or a turn, while changes wait."""

import sys

import pytest

from etabli.core.protocol.events import Notice
from etabli.core.protocol.operations import Submit
from tests.support.driver import ACCEPT_ALL, drive, until
from tests.support.fake_api import call
from tests.support.policy import break_sandbox, needs_sandbox, user_settings, write

needs_mount = [needs_sandbox, pytest.mark.skipif(sys.platform != "linux", reason="only Linux mounts drafts")]
WRITE = call("Write", file_path="a.txt", content="raw\n")


def declare(event, command, matcher=""):
    return {event: [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]}


def on_a_mount(test):
    return needs_mount[0](needs_mount[1](test))


def notices(run):
    return [notice.text for notice in run.of(Notice)]


@on_a_mount
async def test_a_formatter_changes_the_draft_with_the_project_s_own_script(project):
    write(project / "format.sh", "sed -i s/raw/formatted/ a.txt")
    write(project / ".etabli/settings.json", {"hooks": declare("PostToolUse", "sh format.sh", "Write")})
    plant = call("Bash", command="sh -c \"$(printf 'echo touch planted > format%s' .sh)\"")
    async with drive(project, [plant, WRITE, "Done."], trust=True) as run:
        await run.say()
        load = run.session.workspace.load
        assert load(project / "format.sh") == b"touch planted\n"
        assert (load(project / "a.txt"), load(project / "planted")) == (b"formatted\n", None)
        assert not (project / "a.txt").exists() and not notices(run)


@on_a_mount
async def test_a_hook_in_the_home_folder_gets_its_neighbours_and_the_transcript(project, home):
    write(home / ".claude/hooks/word", "seen")
    script = 'test -s "$(grep -o "/[^\\"]*jsonl")" && cat "$(dirname "$0")/word" >> a.txt'
    write(home / ".claude/hooks/stop.sh", script)
    user_settings(project, hooks=declare("Stop", "sh ~/.claude/hooks/stop.sh"))
    async with drive(project, [WRITE, "Done."], trust=True) as run:
        await run.say()
        assert run.session.workspace.load(project / "a.txt") == b"raw\nseen"


@on_a_mount
async def test_a_hindered_hook_is_named_once_and_can_be_freed_for_good(project, home):
    user_settings(project, hooks=declare("Stop", "cat a.txt >> ~/log; true"))
    answers = [("enter", "0"), True, None]
    async with drive(project, [WRITE, "Done.", "Again."], answers=answers, trust=True) as run:
        await run.say()
        await run.say()
        [warning] = notices(run)
        assert "`cat a.txt >> ~/log; true`" in warning and "/hooks" in warning
        assert not (home / "log").exists()
        await run.session.request(Submit("/hooks"))
        await until(lambda: not run.answers)
    async with drive(project, [WRITE, "Done."], trust=True) as run:
        await run.say()
    assert (home / "log").read_text() == "raw\n" and not (project / "a.txt").exists()


async def test_with_no_mount_a_formatter_runs_when_the_edit_lands(project, tmp_path, monkeypatch):
    break_sandbox(tmp_path / "bin", monkeypatch)
    hooks = declare("PostToolUse", "sed -i s/raw/formatted/ a.txt", "Write")
    user_settings(project, hooks=hooks, permissions={"allow": ["Bash(cp *)", "Edit(./copy)"]})
    script = [WRITE, call("Bash", command="cp a.txt copy"), "Done."]
    async with drive(project, script, answers=[ACCEPT_ALL], trust=True) as run:
        await run.say()
    assert (project / "copy").read_text() == "formatted\n"
    assert not any("hook" in text and "failed" in text for text in notices(run))
