"""Undo and rewind work on the draft as on the project, and undoing a landing returns it to the draft."""

import random

import pytest

from etabli.core.base import EtabliError
from etabli.core.checkpoints import store
from tests.drafts.support import Bench, lines, save, tree
from tests.support.policy import needs_sandbox
from tests.undo.support import shell


@pytest.fixture
def agent(project, start):
    return start(project, "one")


@pytest.fixture
def bench(project, agent):
    save(project / "a", lines())
    bench = Bench(project, checkpoints=agent.checkpoints)
    agent.turn("first")
    yield bench
    bench.workspace.close()


def test_turns_in_the_draft_are_undone_and_redone_around_the_users_saves(project, agent, bench):
    bench.edit("a", "line 2\n", "first\n")
    agent.turn("second")
    bench.edit("a", "line 6", "second")
    bench.edit("new/b", "", "b\n")
    save(project / "a", lines(_11="user"))
    assert agent.undo().plan.listing() == [
        "restore  a  (in the draft; later work is kept)",
        "delete   new/b  (in the draft)",
    ]
    assert bench.read("a") == lines(_2="first", _11="user") and bench.listed() == {"a"}
    agent.undo()
    assert not bench.listed() and tree(project).keys() == {"a"}
    agent.redo()
    agent.redo()
    bench.accept()
    assert (project / "a").read_text() == lines(_2="first", _6="second", _11="user")
    assert not list(agent.shared.storage.open().journal.snapshot(0))


async def test_another_process_takes_a_landing_back_into_the_draft(project, agent, bench, start):
    bench.edit("a", "line 2\n", "agent\n")
    bench.edit("new/b", "", "b\n")
    bench.accept()
    save(project / "a", lines(_2="agent", _11="user"))
    other = start(project, "")
    outcome = other.undo()
    assert outcome.plan.title == "Undo the landing of 2 files" and "in the draft again" in outcome.report()[0]
    assert tree(project).keys() == {"a"} and (project / "a").read_text() == lines(_11="user")
    assert bench.read("a") == lines(_2="agent", _11="user") and bench.listed() == {"a", "new/b"}
    with pytest.raises(EtabliError, match="open in another etabli"):
        other.redo()
    agent.redo()
    assert not bench.listed() and (project / "new/b").read_text() == "b\n"


def test_what_lands_by_itself_is_undone_with_its_turn(project, agent, bench):
    bench.edit("a", "line 2\n", "waiting\n")
    agent.turn("second")
    bench.edit("a", "line 6", "second")
    bench.workspace.land(bench.draft.changes(), by_user=False)
    assert [change.after.decode() for change in agent.checkpoints.unreviewed()] == [bench.read("a")]
    assert agent.undo().plan.title == "Undo “Prompt second”"
    assert (project / "a").read_text() == lines() and bench.read("a") == lines(_2="waiting")


def test_an_undone_turn_does_not_take_the_users_overlapping_lines_with_it(project, agent, bench):
    bench.edit("a", "line 2\n", "agent\n")
    save(project / "a", lines(_2="user"))
    agent.undo()
    assert bench.read("a") == lines(_2="user") and not bench.listed()


def test_part_of_a_file_that_landed_goes_back_and_the_rest_still_waits(project, agent, bench):
    bench.edit("a", "line 2\n", "one\n")
    bench.edit("a", "line 9", "two")
    both = bench.read("a")
    bench.workspace.land(bench.draft.changes(), {project / "a": (lines(_2="one").encode(), both.encode())})
    agent.undo()
    assert (project / "a").read_text() == lines() and bench.read("a") == both and bench.listed() == {"a"}


async def test_a_landing_in_the_middle_of_a_turn_is_a_step_between_its_parts(project, agent, bench):
    bench.edit("a", "line 2\n", "agent\n")
    bench.accept()
    await agent.run("echo end >> a")
    assert len(agent.checkpoints.turns("one")) == 1
    titles = [agent.undo().plan.title for _ in range(3)]
    assert titles == ["Undo “Prompt first”", "Undo the landing of 1 file", "Undo “Prompt first”"]
    assert (project / "a").read_text() == lines() and not bench.listed()


@needs_sandbox
async def test_a_landing_of_any_kind_of_file_comes_back(project, agent, bench, monkeypatch):
    monkeypatch.setattr(store.Store.capture, "__defaults__", (1000,))
    monkeypatch.setattr(store, "LARGEST_FILE", 1000)
    await shell(project, "echo __pycache__ > .gitignore; mkdir d; echo x > d/x; seq 1000 > big; ln -s a link")
    before = tree(project)
    bench.run(
        "rm -r d; chmod 755 a; ln -sfn big link; seq 2000 > big; mkdir __pycache__; echo > __pycache__/a.pyc"
    )
    listed = bench.listed()
    bench.accept()
    after = tree(project)
    assert not agent.undo().left
    assert tree(project) == before and bench.listed() == listed
    bench.accept()
    assert tree(project) == after


@needs_sandbox
async def test_caches_that_land_by_themselves_are_no_undo_step(project, agent, bench):
    await shell(project, "echo __pycache__ > .gitignore")
    bench.run("mkdir __pycache__; echo > __pycache__/a.pyc")
    bench.workspace.land(bench.draft.changes(), by_user=False)
    assert (project / "__pycache__/a.pyc").exists() and agent.checkpoints.history().is_empty()


@needs_sandbox
async def test_a_redone_deletion_of_an_ignored_file_is_still_held(project, agent, bench):
    await shell(project, "echo survey.csv > .gitignore; echo rows > survey.csv")
    bench.run("rm survey.csv")
    agent.undo()
    assert bench.read("survey.csv") == "rows\n"
    agent.redo()
    assert bench.listed() == {"survey.csv ignored"}


@needs_sandbox
@pytest.mark.parametrize("seed", [7, 10, 53])
async def test_any_series_of_turns_is_undone_step_by_step(project, agent, bench, seed):
    choose = random.Random(seed).choice
    names = ["a", "b", "d", "d/a", "d/e"]
    commands = ["rm -rf {}", "mv {} {}", "mkdir -p {}", "echo {1} >> {0}", "chmod 700 {}", "ln -s x{} {}"]

    def state():
        return tree(project), bench.run(
            "find . -name .git -prune -o -printf '%p %m %l\\n' -type f -exec cat {} ';' | sort"
        )

    states = [state()]
    for number in range(7):
        agent.turn(str(number))
        script = "; ".join(choose(commands).format(choose(names), choose(names)) for _ in range(3))
        action = choose(["draft", "draft", "land", "both", "project"])
        if action in ("draft", "both"):
            bench.run(f"set +e; exec 2>/dev/null; {script}; true")
        if action in ("land", "both"):
            bench.workspace.land(bench.draft.changes(), by_user=action == "land")
        if action == "project" and not bench.listed():
            await agent.run(f"exec 2>/dev/null; {script}")
        if len(agent.checkpoints.history().standing("one")) == len(states):
            states.append(state())
    for expected in states[-2::-1]:
        assert not agent.undo().left and state() == expected
    for expected in states[1:]:
        assert not agent.redo().left and state() == expected
    history = agent.checkpoints.history()
    history.apply(history.rewind("one", [*map(str, range(7))]))
    assert state() == states[0] and not bench.listed()


@pytest.mark.parametrize("landed", [False, True])
def test_a_hunk_of_an_earlier_turn_is_reverted_and_can_be_had_back(project, agent, bench, landed):
    bench.edit("a", "line 2\n", "one\n")
    bench.edit("a", "line 6", "two")
    if landed:
        bench.accept()
    agent.turn("second")
    bench.edit("a", "line 11", "later")
    first = agent.checkpoints.turns("one")[0]
    [change] = agent.checkpoints.turn_changes(first.id)
    assert change.before.decode() == lines(_11="later")
    assert "reverted lines" in agent.checkpoints.revert(
        first.id, change.path, lines(_2="one", _11="later").encode()
    )
    assert bench.read("a") == lines(_2="one", _11="later")
    assert (project / "a").read_text() == (lines(_2="one") if landed else lines())
    agent.undo()
    assert bench.read("a") == lines(_2="one", _6="two", _11="later")
    assert (project / "a").read_text() == (lines(_2="one", _6="two") if landed else lines())
