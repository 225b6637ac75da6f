"""Committing what was accepted, and reviewing a branch."""

import asyncio
from dataclasses import replace

import pytest

from etabli.core.base import EtabliError
from etabli.core.protocol.review import (
    CommitAccepted,
    Place,
    ProposeCommitMessage,
    RerunChecks,
    Scope,
    SetComment,
)
from etabli.tui.subcommands import drafts
from tests.review.support import lines, reviewing, write
from tests.support.git import commit, git


@pytest.fixture
def repository(project):
    git(project, "config", "user.name", "Test")
    git(project, "config", "user.email", "test@example.com")
    write(project, {"a": lines(), "b": lines(), "gone": "bye\n"})
    commit(project)
    return project


def hook(repository, script):
    path = repository / ".git/hooks/pre-commit"
    write(path.parent, {path.name: f"#!/bin/sh\n{script}\n"})
    path.chmod(0o755)


async def test_a_commit_holds_what_was_accepted_and_leaves_the_users_work(repository):
    write(repository, {"a": lines(_1="staged"), "b": lines(_1="staged")})
    git(repository, "add", "a", "b")
    write(repository, {"a": lines(_1="staged", _12="unstaged"), "untracked": "mine\n"})
    hook(repository, "git diff --cached --name-only > .git/seen")
    mine = {"_1": "staged", "_12": "unstaged"}
    async with reviewing(repository, ["Spell out twenty\n\nIt reads better."]) as user:
        await user.propose({"a": lines(**mine, _20="twenty", _35="no"), "gone": None, "new *": "new\n"})
        await user.press("ynyy")
        message = await user.session.request(ProposeCommitMessage())
        assert "+twenty" in (asked := str(user.run.api.requests[0]))
        assert "+no" not in asked
        await user.apply()
        assert "Committed 3 files" in await user.session.request(CommitAccepted(message))
        await user.load()
        assert not user.state.can_commit
    assert git(repository, "log", "-1", "--format=%B") == "Spell out twenty\n\nIt reads better."
    assert git(repository, "show", "HEAD:a") + "\n" == lines(_20="twenty")
    assert git(repository, "show", ":a") + "\n" == lines(_1="staged", _20="twenty")
    assert (repository / "a").read_text() == lines(**mine, _20="twenty")
    assert git(repository, "status", "--short").splitlines() == ["MM a", "M  b", "?? untracked"]
    assert (repository / ".git/seen").read_text() == "a\ngone\nnew *\n"


async def test_a_refusing_hook_is_quoted_and_the_commit_can_be_tried_again(repository):
    hook(repository, "echo 'lint says no'; exit 1")
    async with reviewing(repository) as user:
        await user.propose({"a": lines(_5="five")})
        await user.press("A")
        await user.apply()
        with pytest.raises(EtabliError, match="lint says no"):
            await user.session.request(CommitAccepted("Five"))
        assert git(repository, "diff", "--cached") == ""
        hook(repository, "true")
        await user.session.request(CommitAccepted("Five"))
    assert (git(repository, "status", "--short"), git(repository, "log", "-1", "--format=%s")) == ("", "Five")


async def test_what_builds_on_the_users_uncommitted_lines_is_not_committed(repository):
    write(repository, {"a": lines(_5="mine")})
    async with reviewing(repository) as user:
        await user.propose({"a": lines(_5="mine, improved")})
        await user.press("A")
        await user.apply()
        with pytest.raises(EtabliError, match="in a builds on changes of yours"):
            await user.session.request(CommitAccepted("Improve"))


async def test_what_the_user_committed_by_hand_is_left_out(repository):
    async with reviewing(repository, ["Change b"]) as user:
        for files in ({"a": lines(_5="first")}, {"a": lines(_5="second")}, {"b": lines(_5="third")}):
            commit(repository)
            await user.propose(files)
            await user.press("A")
            await user.apply()
        message = await user.session.request(ProposeCommitMessage())
        assert "+first" not in str(user.run.api.requests[0])
        assert "Committed 1 file" in await user.session.request(CommitAccepted(message))
    assert git(repository, "status", "--short") == ""


async def test_the_first_commit_and_line_ending_rules(project):
    git(project, "config", "user.name", "Test")
    git(project, "config", "user.email", "test@example.com")
    git(project, "config", "core.autocrlf", "true")
    async with reviewing(project) as user:
        for content in (b"one\r\ntwo\r\n", b"one\r\n2\r\n"):
            await user.propose({"a": content})
            await user.press("A")
            await user.apply()
            await user.session.request(CommitAccepted("Count"))
        await user.load(Scope("branch", "HEAD~"))
        assert [(hunk.removed, hunk.added) for hunk in user.state.files[0].hunks] == [(1, 1)]
    assert git(project, "ls-files", "--eol").split()[:2] == ["i/lf", "w/crlf"]
    assert git(project, "status", "--short") == ""


async def test_a_branch_is_all_that_differs_from_the_merge_base(repository):
    git(repository, "switch", "-qc", "topic")
    write(repository, {"a": lines(_5="five", _30="thirty")})
    git(repository, "mv", "b", "c")
    (repository / "gone").chmod(0o755)
    commit(repository)
    git(repository, "switch", "-q", "main")
    write(repository, {"later": "on main\n"})
    commit(repository)
    git(repository, "switch", "-q", "topic")
    write(repository, {"untracked": "u\n"})
    (repository / "link").symlink_to("a")
    async with reviewing(repository, ["On it."]) as user:
        await user.load(Scope("branch", "main"))
        assert {file.name: (file.status, file.hunks[0].about) for file in user.state.files} == {
            "a": ("changed", ""),
            "c": ("renamed", "renamed from b"),
            "gone": ("changed", "mode 644 → 755"),
            "link": ("new", "link to a"),
            "untracked": ("new", ""),
        }
        await user.press("ynnnny")
        await user.do(SetComment(Place("a"), "Add a test"))
        assert "reverts or amends what has already landed in 4 files" in (await user.apply()).confirm
        assert (repository / "c").exists()
        assert not (await user.apply(confirmed=True)).failures
        await user.session.wait()
        assert "all that differs from main:\\n1. a: Add a test" in str(user.run.api.requests[0])
    assert git(repository, "diff", "main~", "--stat", "--", "gone") == ""
    assert (repository / "b").read_text() == lines()
    assert (repository / "a").read_text() == lines(_5="five")
    assert [(repository / name).exists() for name in ("b", "c", "link")] == [True, False, False]
    async with reviewing(repository) as user:  # what was accepted stays marked, for any conversation
        await user.load(Scope("branch", "main"))
        assert (user.titles, user.cursor.done) == (["a", "untracked"], True)
        history = user.session.checkpoints.history()
        history.apply(history.undo(user.session.conversation.id), False)
        await user.load()
        assert (user.titles, user.state.waiting) == (["a", "c", "gone", "link", "untracked"], False)
        with pytest.raises(EtabliError, match="nope is neither a draft"):
            await user.load(Scope("branch", "nope"))


@pytest.mark.parametrize("revision", ["topic", "main...topic"])
async def test_a_branch_that_is_not_checked_out_is_only_read(repository, revision):
    git(repository, "switch", "-qc", "topic")
    write(repository, {"a": lines(_5="five"), "new": "n\n"})
    git(repository, "rm", "-q", "gone")
    commit(repository)
    git(repository, "switch", "-q", "main")
    async with reviewing(repository, ["On it."]) as user:
        await user.load(Scope("branch", revision))
        assert [(item.title, item.tally) for item in user.cursor.items] == [
            ("a", (1, 1)),
            ("gone", (0, 1)),
            ("new", (1, 0)),
        ]
        assert user.cursor.mark_step(False) == ()
        with pytest.raises(EtabliError, match="checked out"):
            await user.do(RerunChecks("true"))
        await user.do(SetComment(Place("a"), "Why five?"))
        assert not (await user.apply()).failures
        await user.session.wait()
        assert "(topic is not checked out):\\n1. a: Why five?" in str(user.run.api.requests[0])
        write(repository, {"stray": "mine\n"})
        await user.load(Scope("branch", "topic"))
        assert user.titles == ["stray"]
        assert user.state.git_moves == ("topic has 1 commit of its own: /review HEAD...topic",)


async def test_a_commit_covers_what_drafts_accept_landed(repository, monkeypatch):
    async with reviewing(repository, ["Hello."]) as user:
        await user.run.say()
        await user.propose({"a": lines(_5="five"), "gone": None})
        conversation = user.session.conversation.id
    write(repository, {"b": "mine\n"})
    monkeypatch.chdir(repository)
    assert await asyncio.to_thread(drafts.main, ["drafts", "accept"]) == 0
    async with reviewing(repository, resume=conversation) as user:
        assert "Committed 2 files" in await user.session.request(CommitAccepted("Five"))
    assert git(repository, "status", "--short") == "M b"


@pytest.mark.parametrize(
    ("keys", "landed", "waiting"),
    [("ny", (0o644, "five"), []), ("jy", (0o644, "five"), ["mode"]), ("yn", (0o755, "line 5"), [])],
)
async def test_a_change_of_mode_is_decided_apart_from_the_lines(repository, keys, landed, waiting):
    path = repository / "a"
    path.chmod(0o644)
    async with reviewing(repository) as user:
        await user.propose({"a": lines(_5="five")})
        draft = user.session.workspace.draft
        draft.put({path: replace(draft.files[path].entry, mode=0o100755)})
        await user.load()
        user.cursor.to_first_undecided()
        await user.press(keys)
        await user.apply()
        assert (path.stat().st_mode & 0o777, path.read_text().splitlines()[4]) == landed
        assert [hunk.about[:4] for file in user.state.files for hunk in file.hunks] == waiting
        await user.session.request(CommitAccepted("Part"))
    assert git(repository, "status", "--short") == ""
