"""Several conversations on one project, through the protocol."""

import contextlib
import os
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from etabli.core import priority
from etabli.core.base import EtabliError
from etabli.core.protocol.events import Notice, TurnEnded
from etabli.core.protocol.operations import Interrupt, Start, Submit
from etabli.core.protocol.tasks import ListOtherDrafts
from etabli.core.repository import git
from etabli.core.session.connect import connect
from etabli.core.settings import Options
from etabli.core.workspace import editing
from etabli.core.workspace.overlaps import overlaps_between
from etabli.core.workspace.workspace import Workspace
from tests.drafts.support import lines
from tests.support.driver import Run, until
from tests.support.fake_api import FakeApi, Reply, call


@contextlib.asynccontextmanager
async def tasks(root, number, script=()):
    with FakeApi(script) as api:
        runs = [Run(api, []) for _ in range(number)]
        try:
            for run in runs:
                run.session = await connect(Options(root), run, runs[0].session)
                await run.session.request(Start())
            yield runs
        finally:
            for run in runs:
                await run.session.close()


def edits(old, new):
    return [call("Read", file_path="a.txt"), call("Edit", file_path="a.txt", old_string=old, new_string=new)]


def overlap_notices(run):
    return [notice.text for notice in run.of(Notice) if "overlaps" in notice.text]


async def test_tasks_see_only_their_own_drafts_until_one_lands(project):
    (project / "a.txt").write_text(lines())
    script = [*edits("line 2\n", "first\n"), "Done.", *edits("line 9\n", "second\n"), "Done."]
    async with tasks(project, 2, [*script, call("Read", file_path="a.txt")]) as (one, two):
        await one.say()
        await two.say()
        assert "first" not in two.api.results()[0]["text"]
        one.accept_all()
        await two.say()
        assert all(word in two.api.results()[-1]["text"] for word in ("first", "second"))
        two.accept_all()
    assert (project / "a.txt").read_text() == lines(_2="first", _9="second") and not overlap_notices(two)


async def test_an_overlap_is_named_to_both_during_the_turn_and_can_be_handed_to_the_model(project):
    (project / "a.txt").write_text(lines())
    script = [
        *edits("line 5\n", "theirs\n"),
        "Done.",
        *edits("line 5\n", "ours\n"),
        Reply("…", fault="stall"),
    ]
    async with tasks(project, 2, script) as (one, two):
        await one.say("Round the totals")
        two.session.send("Rename the field")
        await until(lambda: overlap_notices(one) and one.api.stalled.is_set())
        assert "“Rename the field” in a.txt:5" in overlap_notices(one)[0]
        await two.session.request(Interrupt())
        await two.session.wait()
        for expected in ("from line 5, in place of 1:\n```\ntheirs", "The project has:"):
            await two.session.request(Submit("/resolve"))
            await two.session.wait()
            assert expected in two.api.told()
            one.accept_all()
        assert len(overlap_notices(two)) == 1
        with pytest.raises(EtabliError, match="overlaps nothing"):
            await one.session.request(Submit("/resolve"))


async def test_tasks_share_trust_but_not_the_mode_or_an_interrupt(project):
    async with tasks(project, 2, [Reply("…", fault="stall")] * 2) as (one, two):
        one.answers.append(True)
        for line in ("/trust", "/mode plan"):
            await one.session.request(Submit(line))
        assert two.session.policy.trust.granted and two.session.policy.mode == "default"
        for run in (one, two):
            await run.session.request(Submit("Go"))
        await until(lambda: len(one.api.requests) == 2)
        await one.session.request(Interrupt())
        await one.session.wait()
        assert one.of(TurnEnded) == [TurnEnded("interrupted")] and two.session.busy
        with pytest.raises(EtabliError, match="open in another task"):
            await one.session.request(Submit(f"/resume {two.session.conversation.id}"))


async def test_a_draft_from_a_script_is_listed_and_held_by_one_process_at_a_time(project):
    def script(*arguments):
        command = ["etabli", "-p", "--draft", *arguments]
        return subprocess.run(command, input="", capture_output=True, text=True)

    async with tasks(project, 2, [call("Write", file_path="b.txt", content="b\n")]) as (one, two):
        assert script("Add the b file").returncode == 0
        [draft] = await one.session.request(ListOtherDrafts())
        assert (draft.title, draft.files, draft.in_use) == ("Add the b file", 1, False)
        await two.session.request(Submit(f"/resume {draft.id}"))
        assert await one.session.request(ListOtherDrafts()) == ()
        assert "another etabli" in script("-r", draft.id, "More").stderr


LINES = 14
DRAFT = st.dictionaries(st.integers(1, LINES), st.sampled_from(["replace", "insert", "delete"]), max_size=3)


@settings(max_examples=40)
@given(st.lists(DRAFT, min_size=2, max_size=4).flatmap(lambda d: st.permutations(list(enumerate(d)))))
def test_drafts_landed_in_any_order_lose_no_accepted_line(drafts):
    """A draft lands whole or is held as an overlap, and the early warning says beforehand which."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder).resolve() / "a.txt"
        path.write_text(lines(LINES))
        workspaces = []
        for number, changes in drafts:
            text = "".join(
                f"line {n}\n" * (changes.get(n) in (None, "insert"))
                + f"draft {number} at {n}\n" * (changes.get(n) in ("replace", "insert"))
                for n in range(1, LINES + 1)
            )
            workspaces.append(workspace := Workspace(path.parent))
            workspace.open(str(number))
            editing.edit(workspace, path, lambda _, text=text: text.encode(), rewrites=False, record=None)
        warned = any(overlaps_between(workspaces[1].draft, workspaces[0].draft))
        expected, held = set(lines(LINES).splitlines()), []
        for (number, changes), workspace in zip(drafts, workspaces, strict=True):
            own = {f"draft {number} at {n}" for n, how in changes.items() if how != "delete"}
            waiting = workspace.draft.changes()
            held.append(any(change.hold for change in waiting))
            if held[-1]:
                assert own <= set(workspace.load(path).decode().splitlines())
            else:
                workspace.land(waiting)
                expected = expected - {f"line {n}" for n, how in changes.items() if how != "insert"} | own
            assert sorted(path.read_text().splitlines()) == sorted(expected)
            workspace.close()
        assert held[:2] == [False, warned]


async def test_a_command_beside_another_gives_way(project):
    async with tasks(project, 2) as (one, two):
        await two.session.request(Submit("!nice > alone"))
        await two.session.wait()
        await one.session.request(Submit("!touch started; sleep 60"))
        await until((project / "started").exists)
        await two.session.request(Submit("!nice > beside"))
        await two.session.wait()
    assert [int((project / name).read_text()) for name in ("alone", "beside")] == [
        os.nice(0),
        max(10, os.nice(0)),
    ]


def test_git_gives_way_while_several_tasks_work(project):
    def niceness():
        return int(git(project, "-c", "alias.nice=!nice", "nice"))

    with priority.at_work("one"):
        assert niceness() == os.nice(0)
        with priority.at_work("two"):
            assert niceness() == min(19, os.nice(0) + 10)


async def test_login_reaches_a_task_in_the_middle_of_its_turn(project, monkeypatch):
    hold = threading.Event()
    script = [Reply(call("Glob", pattern="*"), fault="stall", hold=hold), "Finished."]
    async with tasks(project, 2, script) as (busy, other):
        await busy.session.request(Submit("Look"))
        await until(busy.api.stalled.is_set)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-second")  # a stored key never goes to a fake API
        other.answers.append("sk-ant-second")
        await other.session.request(Submit("/login"))
        hold.set()
        await busy.session.wait()
        assert [each["x-api-key"] == "sk-ant-second" for each in busy.api.headers] == [False, True]
        assert busy.of(TurnEnded)[-1].ending == "finished"
