"""Restarts, kills, two processes, limits, damage and pruning."""

import asyncio
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import tracemalloc
from contextlib import closing
from pathlib import Path

import pytest

from etabli.core.base import EtabliError
from etabli.core.checkpoints import endangered, pruning, snapshot, states, store, watcher
from etabli.core.disk import project_folder
from etabli.core.protocol.events import Approval
from etabli.tui.subcommands import undo
from tests.support.driver import drive, until
from tests.support.fake_api import call
from tests.support.git import git
from tests.support.policy import needs_sandbox
from tests.undo.support import Agent, picture, shell

KILLED = """
import asyncio, os, pathlib
from etabli.core.checkpoints import Checkpoints
async def main():
    checkpoints = Checkpoints(root := pathlib.Path.cwd(), None).recorder()
    async with checkpoints.around_command("make", [root / ".env"]):
        os.system("rm .env a; echo 2 > b; echo new > c")
        os.kill(os.getpid(), 9)
asyncio.run(main())
"""


def etabli(*arguments):
    command = [
        sys.executable,
        "-I",
        "-c",
        "import sys, etabli.tui.cli; sys.exit(etabli.tui.cli.main())",
        *arguments,
    ]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)


def stored(root):
    return project_folder(root, "checkpoints")


async def test_the_command_line_previews_undoes_and_redoes_after_a_restart(project, agent):
    await shell(project, "echo 1 > a; echo 1 > b")
    await agent.run("echo 2 > a; echo 2 > b")
    await agent.close()
    (project / "b").write_text("user\n")
    asked = etabli("undo")
    assert asked.returncode and "restore  a" in asked.stdout and "--yes" in asked.stderr
    assert (project / "a").read_text() == "2\n"
    done = etabli("undo", "--yes")
    assert done.returncode == 0 and "Left alone b: changed since" in done.stdout
    assert [(project / name).read_text() for name in "ab"] == ["1\n", "user\n"]
    assert etabli("redo", "--yes").returncode == 0
    assert "undid" in agent.checkpoints.take_reminders("talk") and not agent.checkpoints.take_reminders(
        "talk"
    )
    assert (project / "a").read_text() == "2\n"


async def test_a_command_cut_short_by_a_kill_is_undone_but_not_what_came_later(project, agent):
    await shell(project, "echo .env > .gitignore; echo s > .env; echo 1 > a; echo 1 > b")
    before = picture(project)
    subprocess.run([sys.executable, "-I", "-c", KILLED])
    (stored(project) / "slot-0").touch()
    alive = (stored(project) / "slot-0").stat().st_mtime
    await until(lambda: (project / "mine").touch() or (project / "mine").stat().st_ctime > alive + 0.5)
    outcome = agent.undo()
    assert outcome.left == {"mine": "changed after etabli was stopped"}
    assert "was stopped while 'make' ran" in outcome.plan.warnings()[0]
    (project / "mine").unlink()
    assert picture(project) == before


async def test_an_interrupted_command_is_recorded(project, agent):
    async def command():
        async with agent.checkpoints.around_command("slow"):
            (project / "a").touch()
            await asyncio.Event().wait()

    task = asyncio.create_task(command())
    await until((project / "a").exists)
    with pytest.raises(EtabliError, match="Nothing to undo"):
        agent.undo()
    task.cancel()
    await asyncio.wait([task])
    agent.undo()
    assert not (project / "a").exists()


async def test_two_processes_each_undo_their_own_work(project, start):
    one, two = start(project, "one"), start(project, "two")
    async with one.checkpoints.around_command("long") as watch:
        two.edit("edited", b"two")
        await two.run("echo two > made")
        await shell(project, "echo one > own")
    assert watch.changed == (project / "own",)
    one.undo()
    assert sorted(picture(project)) == ["edited", "made"]
    two.undo()
    assert not picture(project)


async def test_conversations_of_one_process_each_undo_their_own_work(project, agent):
    other = Agent(project, "other", agent.shared)
    agent.edit("first", b"1")
    other.edit("second", b"2")
    await agent.run("touch third")
    agent.undo()
    assert sorted(picture(project)) == ["second"]


async def test_commands_that_overlap_in_one_process_lose_nothing(project, agent):
    async with agent.checkpoints.around_command("outer"):
        (project / "a").touch()
        await agent.run("echo 1 | tee a b")
        (project / "b").write_text("2")
    agent.undo()
    assert not picture(project)


async def test_a_file_too_large_to_copy_is_disclosed_and_never_taken_for_absent(project, agent, monkeypatch):
    monkeypatch.setattr(snapshot, "LARGEST_FILE", 100)
    (project / "data").write_bytes(bytes(1000))
    watch = await agent.run("echo more >> data; head -c 1000 /dev/zero > made")
    assert "Undo cannot restore data" in watch.warnings[0]
    assert agent.undo().plan.warnings() == ["Cannot restore data: no copy was kept."]
    assert sorted(picture(project)) == ["data"]
    agent.redo()
    assert (project / "made").read_bytes() == bytes(1000)


async def test_a_huge_sparse_dataset_is_not_copied(project, agent):
    with (project / "data").open("wb") as file:
        file.truncate(5 << 30)
    sentence, missed = agent.checkpoints.coverage([project / "data"])
    assert missed == ("data",) and "128 MiB" in sentence
    assert "No checkpoint of data" in (await agent.run("rm data", also=["data"])).warnings[0]
    assert "data" in agent.undo().plan.lost


async def test_named_paths_that_do_not_fit_are_left_out_largest_first(project, agent, monkeypatch):
    monkeypatch.setattr(endangered, "MOST_BYTES", 100)
    await shell(project, "echo 1 > small; head -c 99 /dev/zero > large")
    assert agent.checkpoints.coverage([project / "large", project / "small"])[1] == ("large",)


@pytest.mark.parametrize("place", ["home", "huge"])
async def test_a_home_folder_or_huge_tree_is_not_copied_and_says_so(project, home, start, place, monkeypatch):
    monkeypatch.setattr(snapshot, "MOST_PATHS", 5)
    root = home if place == "home" else project
    await shell(root, "for n in 1 2 3 4 5 6 7; do echo $n > $n; done")
    agent = start(root)
    assert "Undo does not cover" in (await agent.run("rm 1 2", also=["1"])).warnings[0]
    assert not (await agent.run("true")).warnings
    assert "Undo does not cover" in agent.undo().plan.warnings()[0]
    assert (root / "1").exists() and not (root / "2").exists()
    assert not store.Store(stored(root)).keep(git(project, "hash-object", root / "3"))


async def test_a_failed_snapshot_is_said_and_deletes_nothing(project, agent):
    agent.edit("earlier", b"kept")
    agent.turn("second")
    (project / "a").write_text("1")
    shutil.rmtree(stored(project) / "objects")
    (stored(project) / "objects").touch()
    assert "does not cover" in (await agent.run("echo 2 > a")).warnings[0]
    with pytest.raises(EtabliError, match="No checkpoint of a"):
        agent.edit("a", b"3")
    (stored(project) / "objects").unlink()
    assert not (await agent.run("true")).changed
    outcome = agent.undo()
    assert outcome.plan.warnings() and not outcome.done
    assert sorted(picture(project)) == ["a", "earlier"]


async def test_a_damaged_copy_is_said(project, agent):
    (project / "a").write_text("original")
    name = git(project, "hash-object", "a")
    agent.edit("a", b"new")
    (stored(project) / "objects" / name[:2] / name[2:]).write_text("rubbish")
    assert agent.undo().plan.lost == {"a": "its saved copy is missing or damaged"}
    assert (project / "a").read_text() == "new"


async def test_a_large_file_is_saved_and_checked_in_little_memory(project, agent):
    await agent.run("true")  # loads what a command needs
    content = os.urandom(store.PIECE) * 16
    (project / "data").write_bytes(content)
    tracemalloc.start()
    try:
        await agent.run("rm data", also=["data"])
        plan = agent.checkpoints.history().undo()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < len(content) * 3 / 4
    agent.checkpoints.history().apply(plan)
    assert (project / "data").read_bytes() == content


async def test_closing_waits_for_the_scans_that_an_interrupt_left(project, agent, monkeypatch):
    entered, may_go_on, scan = threading.Event(), threading.Event(), snapshot.Snapshot.scan
    monkeypatch.setattr(
        snapshot.Snapshot, "scan", lambda *a: (entered.set(), may_go_on.wait(30), scan(*a))[2]
    )
    command = asyncio.create_task(agent.run("true"))
    await until(entered.is_set)
    command.cancel()
    await asyncio.wait([command])
    asyncio.get_running_loop().call_soon(may_go_on.set)
    await agent.close()
    assert agent.checkpoints.history().is_empty()


async def test_warming_takes_the_snapshot_for_the_owner_alone(tmp_path, start, monkeypatch):
    (tmp_path / "a").write_text("1")
    agent = start(tmp_path.resolve())
    agent.checkpoints.warm()
    await until(lambda: list(stored(agent.root).glob("objects/*/*")))
    await agent.run("true")
    assert [path for path in stored(agent.root).rglob("*") if path.stat().st_mode & 0o077] == []


@needs_sandbox
async def test_only_a_command_in_the_project_starts_a_snapshot(project):
    (project / "untouched").write_text("1")
    copy = git(project, "hash-object", "untouched")
    script = [call("Write", file_path="a", content="a"), call("Bash", command="sed -i s/a/b/ a"), "Done."]
    async with drive(
        project,
        [*script, call("Bash", command="git add a"), "Done."],
        answers=[Approval("once")],
        trust=True,
        mode="acceptEdits",
    ) as run:
        await run.say()
        assert (project / "a").read_text() == "b" and not store.Store(stored(project)).keep(copy)
        await run.say()
        assert store.Store(stored(project)).keep(copy)


async def test_pruning_forgets_the_oldest_turns_and_their_copies(project, agent, monkeypatch):
    for name, value in {"MOST_BYTES": 70_000, "GROWTH_BETWEEN": 0, "GRACE_SECONDS": 0}.items():
        monkeypatch.setattr(pruning, name, value)
    versions = [os.urandom(20_000) for _ in range(9)]
    for number, data in enumerate(versions):
        agent.turn(str(number))
        agent.edit("a", data)
    assert len(list(stored(project).glob("objects/*/*"))) == 3
    assert [agent.undo() and (project / "a").read_bytes() for _ in "ab"] == [versions[7], versions[6]]
    with pytest.raises(EtabliError, match="Nothing to undo"):
        agent.undo()


async def test_old_turns_and_abandoned_projects_are_pruned(project, tmp_path, start, monkeypatch):
    (other := tmp_path.resolve() / "other").mkdir()
    for root in (project, other):
        (agent := start(root)).edit("old", b"old")
        await agent.close()
    abandoned, later = stored(other), time.time() + 31 * pruning.DAY
    monkeypatch.setattr(time, "time", lambda: later)
    (agent := start(project)).edit("new", b"new")
    agent.undo()
    with pytest.raises(EtabliError, match="Nothing to undo"):
        agent.undo()
    assert not abandoned.exists()


async def test_a_stored_sample_of_format_1_is_undone(project, start):
    """Written by 0.1.0 in a subfolder: one whole turn, then one that was killed during a command."""
    sample = Path(__file__).parent / "format-1"
    (root := project / "web").mkdir()
    await shell(root, "echo build > .gitignore; mkdir build; echo 1 > ../above; echo 2 > killed")
    await shell(root, "echo after > edited; echo new > created; echo only > moved")
    shutil.copytree(sample / "objects", stored(root) / "objects")
    with closing(sqlite3.connect(stored(root) / "journal.sqlite")) as journal:
        journal.executescript((sample / "journal.sql").read_text())
    agent = start(root)
    assert agent.undo().plan.listing() == ["restore  killed"]
    assert agent.undo().left == {"moved": "moved here from a place that undo does not cover"}
    assert sorted(picture(root)) == [".gitignore", "build", "edited", "killed", "moved", "removed"]
    assert (root / "edited").read_text() == "before\n" and picture(root)["removed"] == ("0o100600", b"gone\n")
    agent.turn("third")
    assert (await agent.run("rm ../above")).changed == (project / "above",)


async def test_a_newer_format_is_refused(project, agent):
    with closing(sqlite3.connect(stored(project) / "journal.sqlite")) as journal:
        journal.execute("PRAGMA user_version = 3")
    with pytest.raises(EtabliError, match=r"format 3\. Upgrade etabli"):
        agent.undo()
    assert "Upgrade etabli" in (await agent.run("true")).warnings[0]


async def test_the_command_line_finds_the_project_from_a_folder_below_it(project, agent, monkeypatch):
    (project / "below").mkdir()
    agent.edit("a", b"new")
    monkeypatch.chdir(project / "below")
    assert f"in {project}." in etabli("undo", "--yes").stdout
    assert not (project / "a").exists()


def test_ctrl_c_does_not_stop_an_undo_halfway(project, monkeypatch):
    agent = Agent(project)
    agent.edit("a", b"1")
    agent.edit("b", b"2")
    make_way = states.make_way
    with monkeypatch.context() as patch:
        patch.setattr(states, "make_way", lambda *step: signal.raise_signal(signal.SIGINT) or make_way(*step))
        undo.main(["undo", "--yes"])
    assert picture(project) == {}
    assert len(agent.redo().done) == 2
    asyncio.run(agent.close())


async def test_a_slow_checkpoint_is_explained(agent, monkeypatch):
    monkeypatch.setattr(watcher, "PATIENCE_SECONDS", 0)
    told, scan = threading.Event(), snapshot.Snapshot.scan
    monkeypatch.setattr(snapshot.Snapshot, "scan", lambda *arguments: told.wait(30) and scan(*arguments))
    async with agent.checkpoints.around_command("make", notify=lambda text: told.set()):
        assert told.is_set()


def test_a_file_that_grew_since_it_was_listed_is_not_cut_short(tmp_path):
    path = tmp_path / "notes"
    path.write_text("one\n")
    listed = path.stat()
    path.write_text("one\ntwo\n")
    objects = store.Store(tmp_path)
    assert objects.get(objects.save(path, listed, store.LARGEST_FILE).blob) == b"one\ntwo\n"
