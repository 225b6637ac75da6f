"""What is shown as the agent's work, keeping and reverting it, and git's own facts."""

import os

import pytest

from etabli.core import repository
from etabli.core.base import EtabliError
from etabli.core.changes.change import FileChange
from etabli.core.changes.uncommitted import uncommitted
from tests.support.git import commit, git
from tests.undo.support import picture, shell

START = b"".join(b"line %d\n" % number for number in range(20))
FIRST = START.replace(b"line 2\n", b"first\n")
BOTH = FIRST.replace(b"line 17", b"second")


async def test_only_the_agents_unreviewed_work_is_listed(project, agent):
    (project / "a").write_bytes(START)
    agent.edit("a", FIRST, reviewed=False)
    agent.edit("reviewed", b"x")
    await shell(project, "echo user >> a; echo user > b")
    await agent.run("chmod 600 b")
    lines, mode = agent.checkpoints.unreviewed()
    assert lines == FileChange(project / "a", START + b"user\n", FIRST + b"user\n")
    assert mode.note == "mode 644 → 600"
    with pytest.raises(EtabliError, match="kept or reverted whole"):
        agent.checkpoints.settle(mode.path, b"", b"")
    agent.checkpoints.settle(mode.path, mode.before, mode.before)
    assert picture(project)["b"] == ("0o100644", b"user\n")
    assert agent.undo().plan.title == "Undo what you reverted"
    assert picture(project)["b"] == ("0o100600", b"user\n")
    agent.undo()
    assert agent.checkpoints.unreviewed() == []


async def test_hunks_are_kept_and_reverted_one_at_a_time(project, agent):
    path, checkpoints = project / "a", agent.checkpoints
    path.write_bytes(START)
    agent.edit("a", BOTH, reviewed=False)
    checkpoints.unreviewed()
    assert checkpoints.settle(path, FIRST, BOTH) == ""
    assert checkpoints.unreviewed() == [FileChange(path, FIRST, BOTH)]
    agent.edit("a", BOTH + b"meanwhile\n", reviewed=False)
    assert "-second\n+line 17" in checkpoints.settle(path, FIRST, FIRST, quote=True)
    assert checkpoints.unreviewed() == [FileChange(path, FIRST, FIRST + b"meanwhile\n")]
    assert not agent.undo().left
    assert path.read_bytes() == BOTH + b"meanwhile\n"
    assert not agent.undo().left
    assert path.read_bytes() == START


async def test_a_deletion_is_reverted_with_its_mode_and_that_can_be_taken_back(project, agent):
    await shell(project, "echo key > a; chmod 600 a; ln -s a link")
    before = picture(project)
    await agent.run("rm a link")
    for change in agent.checkpoints.unreviewed():
        assert "restored it" in agent.checkpoints.settle(change.path, change.before, change.before)
    assert picture(project) == before
    assert agent.checkpoints.unreviewed() == []
    agent.checkpoints.settle(project / "a", b"key\n", None)
    assert agent.checkpoints.unreviewed() == [FileChange(project / "a", b"key\n", None)]


async def test_a_revert_never_overwrites_the_users_lines(project, agent):
    (project / "a").write_bytes(START)
    agent.edit("a", FIRST, reviewed=False)
    (project / "a").write_bytes(users := FIRST.replace(b"first", b"user"))
    assert "changed since" in agent.checkpoints.unreviewed()[0].note
    with pytest.raises(EtabliError, match="nothing was reverted"):
        agent.checkpoints.settle(project / "a", START, START)
    assert (project / "a").read_bytes() == users


def test_a_revert_of_what_no_turn_made_is_an_undo_step(project, agent):
    (project / "a").write_bytes(FIRST)
    agent.checkpoints.revert_to("talk", project / "a", START, 0o100755)
    assert picture(project) == {"a": ("0o100755", START)}
    agent.undo()
    assert picture(project) == {"a": ("0o100644", FIRST)}


async def test_the_diff_of_a_turn_or_a_conversation(project, agent):
    agent.edit("a", FIRST)
    agent.turn("second")
    agent.edit("a", BOTH)
    assert agent.checkpoints.changes("talk", True) == [FileChange(project / "a", FIRST, BOTH)]
    assert agent.checkpoints.changes("talk", False) == [FileChange(project / "a", None, BOTH)]


def test_changes_since_head_are_exact_whatever_the_names_content_and_settings(project):
    old = {"a b": b"1\n", 'quo"te\n': b"x", "é b.txt": b"d\xe9j\xe0\r\n\r\n", "cr": b"a\rb\x0c\n\n-- x\n"}
    others = {"gone": b"bye\n", "moved": START, "binary": b"\0a", "run": b"", "empty": b""}
    for name, data in (old | others).items():
        (project / name).write_bytes(data)
    commit(project)
    for setting in ("color.ui=always", "diff.noprefix=true", "diff.suppressBlankEmpty=true"):
        git(project, "config", *setting.split("="))
    for name, data in old.items():
        (project / name).write_bytes(data + b"more")
    git(project, "mv", "moved", "new place")
    git(project, "rm", "-q", "gone", "empty")
    (project / "binary").write_bytes(b"\0b")
    (project / "run").chmod(0o755)
    (project / "untracked").write_bytes(b"u")
    found = {change.path.name: (change.before, change.after, change.note) for change in uncommitted(project)}
    assert found == {name: (data, data + b"more", "") for name, data in old.items()} | {
        "gone": (b"bye\n", None, ""),
        "empty": (b"", None, ""),
        "new place": (b"", b"", "renamed from moved"),
        "binary": (b"", b"", "binary or large, content not shown"),
        "run": (b"", b"", "mode 644 → 755"),
        "untracked": (None, b"u", "untracked"),
    }


def test_changes_before_the_first_commit_and_outside_git(project, home):
    (project / "a").write_text("1\n")
    git(project, "add", "a")
    assert uncommitted(project) == [FileChange(project / "a", None, b"1\n")]
    with pytest.raises(EtabliError, match="not in a git repository"):
        uncommitted(home)


def test_branch_and_status(project, home):
    assert (repository.branch(project), repository.branch(home), repository.status(home)) == (
        "main",
        None,
        {},
    )
    (project / "web").mkdir()
    for name in ("top", "web/changed", "web/gone"):
        (project / name).write_text(name)
    commit(project)
    for name in ("top", "web/changed", "web/new é"):
        (project / name).write_text("2")
    (project / "web/gone").unlink()
    assert repository.status(project / "web") == {"changed": "M", "gone": "D", "new é": "?"}
    git(project, "checkout", "-q", "--detach")
    assert repository.branch(project) == git(project, "rev-parse", "--short=7", "HEAD") + "*"


def test_asking_git_writes_nothing_and_runs_none_of_the_repositorys_programs(project):
    (project / ".gitattributes").write_text("* filter=mine\n")
    (project / "a").write_text("1")
    commit(project)
    for key in ("core.fsmonitor", "filter.mine.clean", "diff.external"):
        git(project, "config", key, "touch ran; cat")
    os.utime(project / "a", (1, 1))
    before = picture(project, with_git=True)
    assert (repository.branch(project), repository.status(project), uncommitted(project)) == ("main", {}, [])
    assert picture(project, with_git=True) == before


def test_a_missing_git_is_named(project, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert repository.branch(project) is None
    with pytest.raises(EtabliError, match="git is not installed"):
        repository.git(project, "log")


def test_changes_since_head_stop_at_the_limit_and_skip_touched_files(project, monkeypatch):
    for name in ("*", "a", "b", "c", "d"):
        (project / name).write_bytes(START)
    commit(project)
    for name in ("*", "c", "d"):
        (project / name).write_bytes(FIRST)
    os.utime(project / "a", (1, 1))
    monkeypatch.setattr("etabli.core.changes.uncommitted.MOST_FILES", 2)
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u1")
    assert uncommitted(project) == [FileChange(project / name, START, FIRST) for name in ("*", "c")]
