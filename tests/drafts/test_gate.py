"""Drafts in a conversation: where each call acts, in each mode, with a mount and without."""

import asyncio

import pytest

from etabli.core.protocol.events import Approval, Approve, DraftReady, Notice, ReviewChanges
from tests.drafts.support import lines, save, tree
from tests.support.driver import ACCEPT_ALL, NEVER, drive, until
from tests.support.fake_api import call
from tests.support.git import commit, git
from tests.support.policy import break_sandbox, needs_sandbox, write

YES = Approval("once")


def edit(name="a.txt", old="line 2\n", new="two\n"):
    return call("Edit", file_path=name, old_string=old, new_string=new)


def bash(command, **more):
    return call("Bash", command=command, **more)


@pytest.fixture(autouse=True)
def files(project):
    for name in ("a.txt", "b.txt"):
        save(project / name, lines())
    save(project / ".gitignore", "build/\ndata/\n")
    save(
        project / "test_it.py",
        "import os\nopen('b.txt', 'w').write('spoilt'); os.remove('data/survey.csv')\n",
    )
    commit(project)
    save(project / "data/survey.csv", "the only copy\n")


@pytest.fixture(params=["mount", "no mount"])
def mounts(request, tmp_path, monkeypatch):
    if request.param == "no mount":
        break_sandbox(tmp_path / "bin", monkeypatch)
    return request.param == "mount"


@needs_sandbox
async def test_a_whole_task_asks_nothing_and_is_ready_for_one_review(project):
    before = tree(project)
    script = [
        edit(),
        bash("sed -i s/two/2/ a.txt; mkdir new; echo x > new/c.txt"),
        [call("Read", file_path="new/c.txt"), call("Grep", pattern="^2$")],
    ]
    async with drive(project, script, trust=True) as run:
        await run.say()
        assert not run.questions and len(run.of(DraftReady)) == 1 and tree(project) == before
        assert [result["text"].strip() for result in run.api.results()[-2:]] == ["1\tx", "a.txt"]
        run.accept_all()
    assert (project / "a.txt").read_text() == lines(_2="2") and (project / "new/c.txt").exists()


@pytest.mark.parametrize("review", [ACCEPT_ALL, False])
async def test_a_command_that_needs_the_project_waits_for_the_review(project, mounts, review):
    async with drive(project, [edit(), bash("git add a.txt")], answers=[review, YES], trust=True) as run:
        await run.say()
    accepted = review is ACCEPT_ALL
    assert [type(question) for question in run.questions] == [ReviewChanges, Approve][: 1 + accepted]
    assert git(project, "diff", "--cached", "--name-only").split() == ["a.txt"] * accepted
    assert accepted or "did not accept all" in run.api.results()[-1]["text"]


async def test_without_a_mount_a_command_brings_the_review_forward(project, tmp_path, monkeypatch):
    break_sandbox(tmp_path / "bin", monkeypatch)
    script = [edit(), edit("b.txt"), call("Grep", pattern="two"), bash("sed -i s/two/2/ a.txt")]
    async with drive(project, script, answers=[ACCEPT_ALL, YES], trust=True) as run:
        await run.say()
    assert run.api.results(3)[-1]["text"] == "a.txt\nb.txt"
    assert [type(question) for question in run.questions] == [ReviewChanges, Approve]
    assert (project / "a.txt").read_text() == lines(_2="2")
    assert sum("cannot run on the draft" in notice.text for notice in run.of(Notice)) == 1


async def test_an_interrupt_withdraws_a_review_and_keeps_the_draft(project, mounts):
    async with drive(project, [edit(), bash("git add a.txt")], answers=[NEVER]) as run:
        run.session.send("Go")
        await until(lambda: run.questions)
        run.session.interrupt()
        await run.session.wait()
        draft = run.session.conversation.id
    async with drive(project, [call("Read", file_path="a.txt")], resume=draft) as run:
        await run.say()
    assert "two" in run.api.results()[-1]["text"] and (project / "a.txt").read_text() == lines()


async def test_after_a_failed_edit_only_reads_and_edits_go_on(project, mounts):
    calls = [
        edit(old="missing"),
        call("Read", file_path="b.txt"),
        bash("cat b.txt"),
        bash("touch ran"),
        edit("b.txt"),
    ]
    async with drive(project, [calls], trust=True) as run:
        await run.say()
    assert [bool(result.get("is_error")) for result in run.api.results()] == [True, False, False, True, False]
    assert not run.questions


async def test_the_model_hears_of_an_overlap_and_settles_it(project, mounts):
    def user_saves(body):
        save(project / "a.txt", lines(_2="mine"))
        return call("Read", file_path="a.txt")

    async with drive(project, [edit(), user_saves, edit(old="two", new="mine, two")]) as run:
        await run.say()
        assert "overlaps" in run.api.told(2) and "mine" in run.api.told(2)
        run.accept_all()
    assert (project / "a.txt").read_text() == lines(_2="mine, two")


@needs_sandbox
@pytest.mark.parametrize("mode", ["default", "acceptEdits", "plan", "dontAsk"])
async def test_an_unasked_test_destroys_nothing(project, mode):
    async with drive(project, [bash("python -m unittest")], mode=mode, trust=True) as run:
        await run.say()
        assert run.session.workspace.draft.waiting == (mode in ("default", "acceptEdits"))
    assert (project / "data/survey.csv").exists()
    assert ((project / "b.txt").read_text() == "spoilt") == (mode == "acceptEdits")


@needs_sandbox
async def test_accept_edits_lands_each_call_but_not_what_waited_before(project):
    script = [
        edit(),
        "Done.",
        [edit("b.txt"), edit(old="line 9", new="nine")],
        bash("mkdir build; touch build/x c; mv b.txt d"),
    ]
    async with drive(project, script, trust=True) as run:
        await run.say()
        run.session.set_mode("acceptEdits")
        await run.say()
        assert [change.path.name for change in run.session.workspace.draft.changes()] == ["a.txt", "b.txt"]
    assert (project / "a.txt").read_text() == lines() and (project / "d").read_text() == lines(_2="two")
    assert (project / "build/x").exists() and (project / "c").exists()


@needs_sandbox
async def test_bypass_acts_on_the_project_and_leaves_the_draft_waiting(project):
    script = [edit(), "Done.", edit(old="line 9", new="nine"), call("Read", file_path="a.txt")]
    async with drive(project, script) as run:
        await run.say()
        run.session.set_mode("bypassPermissions")
        await run.say()
        assert "two" not in run.api.results()[-1]["text"] and (project / "a.txt").read_text() == lines(
            _9="nine"
        )
        run.accept_all()
    assert (project / "a.txt").read_text() == lines(_2="two", _9="nine")


@needs_sandbox
async def test_a_script_is_no_way_round_a_rule(project):
    write(project / ".etabli/settings.json", {"permissions": {"deny": ["Edit(./b.txt)"]}})
    script = "open('b.txt', 'w').write('x'); open('.mcp.json', 'w').write('{}')"
    save(project / "work.py", script)
    async with drive(project, [bash("python work.py")], trust=True) as run:
        await run.say()
        run.accept_all()
    assert (project / "b.txt").read_text() == lines() and not (project / ".mcp.json").exists()


@needs_sandbox
async def test_what_the_user_does_during_a_command_is_theirs(project):
    save(project / "wait.sh", "echo ready; until [ -e .mcp.json ]; do sleep 0.01; done; echo done > out.txt")
    async with drive(project, [bash("sh wait.sh")], trust=True) as run:
        run.session.send("Go")
        await until(lambda: any("ready" in getattr(event, "text", "") for event in run.events))
        save(project / "a.txt", "mine")
        save(project / ".mcp.json", "{}")
        await asyncio.wait_for(run.session.wait(), 60)
        assert [change.path.name for change in run.session.workspace.draft.changes()] == ["out.txt"]
    assert (project / "a.txt").read_text() == "mine" and (project / ".mcp.json").exists()


@needs_sandbox
async def test_the_users_own_command_runs_in_the_project(project):
    async with drive(project, [edit()]) as run:
        await run.say()
        run.session.run_shell("cp a.txt copy.txt")
        await run.session.wait()
    assert (project / "copy.txt").read_text() == lines() and not run.questions


async def test_a_notification_hook_hears_that_the_draft_waits(project, tmp_path):
    hook = {"type": "command", "command": f"cat > {tmp_path}/part && mv {tmp_path}/part {tmp_path}/heard"}
    write(project / ".etabli/settings.json", {"hooks": {"Notification": [{"hooks": [hook]}]}})
    async with drive(project, [edit()], trust=True) as run:
        await run.say()
        await until((tmp_path / "heard").exists)
    assert "changes to review" in (tmp_path / "heard").read_text()
