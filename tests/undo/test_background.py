"""Changes made beside a background command, which may be the user's."""

import asyncio
import os

import pytest

from etabli.core.base import EtabliError
from etabli.core.checkpoints.commands import BACKGROUND
from etabli.core.protocol.events import Approval, FilesChanged, Notice
from tests.support.driver import drive, until
from tests.support.fake_api import call
from tests.undo.support import Agent, picture, shell


@pytest.fixture
async def job(agent):
    """A background command of the first turn. Setting its result ends it."""
    async with agent.checkpoints.around_command("serve") as watch:
        watch.goes_on = asyncio.get_running_loop().create_future()
    yield watch.goes_on
    watch.goes_on.cancel()


async def test_a_background_command_is_foretold_shown_and_undone_on_request(project, tmp_path):
    await shell(project, "echo build > .gitignore; mkdir build; echo 1 | tee a > build/only")
    os.mkfifo(tmp_path / "gate")
    before = picture(project)
    foretold = []

    def approve(question):
        foretold.extend(each.headline for each in question.consequences)
        return Approval("once")

    command = "read -r < ../gate; rm -r build; echo 2 > a"
    script = [call("Bash", command=command, run_in_background=True), "Started."]
    async with drive(project, script, answers=[approve]) as run:
        await run.say()
        assert "only if you overwrite" in foretold[-1]
        await asyncio.to_thread((tmp_path / "gate").write_text, "\n")
        await until(lambda: any("by it or by you: a, build/only." in each.text for each in run.of(Notice)))
        checkpoints = run.session.checkpoints
        assert not checkpoints.unreviewed() and not run.of(FilesChanged)
        assert [
            diff.note for diff in checkpoints.changes(run.session.conversation.id, last_turn_only=True)
        ] == [BACKGROUND] * 2
        history = checkpoints.history()
        assert [step.name for step in history.undo().conflicts] == ["a", "build/only"]
        history.apply(history.undo(), overwrite=True)
    assert picture(project) == before


async def test_what_changed_until_etabli_closed_is_on_record(project):
    script = [call("Bash", command="touch made; sleep 300", run_in_background=True), "Started."]
    async with drive(project, script, mode="bypassPermissions") as run:
        await run.say()
        await until((project / "made").exists)
    later = Agent(project)
    assert later.undo(overwrite=True).plan.warnings() == []
    assert not picture(project)
    await later.close()


async def test_the_users_edits_beside_a_server_are_never_the_agents(project, agent, job):
    agent.edit("shared", b"1\n2\n3\n")
    await shell(project, "echo mine > mine; echo 4 >> shared")
    agent.turn("second")
    assert (await agent.run("touch own")).changed == (project / "own",)
    assert agent.undo().report() == ["Undid the changes to 1 file."]
    assert agent.undo().plan.warnings() == [
        "'serve' still runs in the background, and may change more.",
        f"Only part of the change is taken back in shared: {BACKGROUND}.",
    ]
    assert sorted(picture(project)) == ["mine", "shared"]


async def test_doubts_that_are_left_alone_do_not_bar_the_way_back(project, agent, job):
    (project / "mine").touch()
    assert agent.undo().left == {"mine": BACKGROUND}
    with pytest.raises(EtabliError, match="Nothing to undo"):
        agent.undo()
    agent.redo()
    assert not agent.undo(overwrite=True).left and not picture(project)
    agent.redo()
    assert (project / "mine").exists()


async def test_what_it_destroys_after_its_turn_was_undone_can_be_had_back(project, agent):
    (project / "a").write_text("only")
    async with agent.checkpoints.around_command("serve") as watch:
        watch.goes_on = asyncio.get_running_loop().create_future()
    agent.edit("made", b"")
    agent.undo()
    (project / "a").unlink()
    agent.redo()
    agent.undo(overwrite=True)
    watch.goes_on.cancel()
    assert (project / "a").read_text() == "only"


async def test_one_that_ends_during_a_command_takes_none_of_its_changes(project, agent, job):
    async with agent.checkpoints.around_command("make") as watch:
        (project / "made").touch()
        await asyncio.to_thread(agent.checkpoints.history)
        job.set_result(None)
    assert watch.changed == (project / "made",)
    assert not agent.undo().left


async def test_the_users_edits_do_not_come_before_the_last_turn(project, agent, job):
    agent.edit("first", b"1\n")
    agent.undo()
    agent.turn("second")
    agent.edit("second", b"2\n")
    (project / "mine").touch()
    assert [diff.path.name for diff in agent.checkpoints.changes("talk", last_turn_only=True)] == ["second"]
    assert not agent.undo(overwrite=True).left
    assert sorted(picture(project)) == ["mine"]


async def test_a_server_that_keeps_writing_does_not_bar_the_way_back(project, agent):
    agent.edit("earlier", b"1\n")
    agent.turn("second")
    async with agent.checkpoints.around_command("serve > log", [project / "log"]) as watch:
        watch.goes_on = asyncio.get_running_loop().create_future()
    for _ in range(2):
        await shell(project, "echo request >> log")
        agent.undo()
    watch.goes_on.cancel()
    assert sorted(picture(project)) == ["log"]


async def test_a_file_that_a_server_names_stays_the_agents_when_it_edits_it(project, agent):
    (project / "config").write_text("1\n")
    async with agent.checkpoints.around_command("serve", [project / "config"]) as watch:
        watch.goes_on = asyncio.get_running_loop().create_future()
    agent.turn("second")
    agent.edit("config", b"2\n")
    await agent.run("true")
    assert not agent.checkpoints.history().rewind("talk", ["first"]).warnings()[1:]
    watch.goes_on.cancel()


async def test_the_users_file_is_still_theirs_after_an_overwrite_and_a_redo(project, agent, job):
    (project / "mine").write_text("work")
    agent.undo(overwrite=True)
    agent.redo()
    assert [diff.note for diff in agent.checkpoints.changes("talk", last_turn_only=True)] == [BACKGROUND]
    assert agent.undo().left == {"mine": BACKGROUND}
    assert (project / "mine").read_text() == "work"


async def test_a_look_at_the_diff_during_a_command_costs_none_of_its_copies(project, agent, job):
    await shell(project, "echo dev.db > .gitignore; echo rows > dev.db")
    agent.turn("second")
    async with agent.checkpoints.around_command("rm dev.db; make"):
        (project / "dev.db").unlink()
        await asyncio.to_thread(agent.checkpoints.history)
    agent.undo()
    assert (project / "dev.db").read_text() == "rows\n"


async def test_what_a_background_command_removes_comes_back_after_another_has_run(project, agent):
    await shell(project, "echo dev.db > .gitignore; echo rows > dev.db")
    async with agent.checkpoints.around_command("rm dev.db; serve") as watch:
        watch.goes_on = asyncio.get_running_loop().create_future()
    (project / "dev.db").unlink()
    await agent.run("true")
    agent.undo(overwrite=True)
    watch.goes_on.cancel()
    assert (project / "dev.db").read_text() == "rows\n"


async def test_a_servers_log_is_not_put_down_to_the_command_beside_it(project, agent):
    async with agent.checkpoints.around_command("serve > server.log") as watch:
        watch.goes_on = asyncio.get_running_loop().create_future()
    agent.turn("second")
    beside = await agent.run("echo request | tee server.log > tests.log")
    cleaning = await agent.run("rm server.log")
    watch.goes_on.cancel()
    assert (beside.changed, cleaning.changed) == ((project / "tests.log",), (project / "server.log",))
