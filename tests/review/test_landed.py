"""The same review for what has landed, and for an earlier turn."""

from etabli.core.protocol.events import Notice
from etabli.core.protocol.operations import Submit
from etabli.core.protocol.review import AmendHunk, CommitAccepted, Scope, ShowReview
from tests.review.support import lines, reviewing, write
from tests.support.fake_api import call
from tests.support.git import commit, git

THREE = lines(_5="five", _20="twenty", _35="thirty-five")


def rewrite(content):
    return [call("Read", file_path="a"), call("Write", file_path="a", content=content), "Done."]


async def test_a_revert_is_confirmed_and_can_be_undone_after_quitting(project):
    write(project, {"a": lines()})
    async with reviewing(project, rewrite(THREE), mode="acceptEdits") as user:
        await user.run.say()
        await user.load()
        await user.do(AmendHunk(user.state.files[0].hunks[0].keys[0], "5"))
        await user.press("yn")
        assert "already landed in 1 file: a" in (await user.apply()).confirm
        assert (project / "a").read_text() == THREE
        assert (await user.apply(confirmed=True)).summary == "Kept 1 file, reverted 1 hunk, amended 1 hunk."
        assert (project / "a").read_text() == lines(_5="5", _35="thirty-five")
        assert (user.cursor.total, user.state.can_commit) == (1, True)
        assert "reverted this change, at a:20" in user.session.reminders.take_queued()
    async with reviewing(project) as user:
        history = user.session.checkpoints.history()
        history.apply(history.undo(user.session.conversation.id), False)
    assert (project / "a").read_text() == THREE


async def test_one_hunk_of_an_earlier_turn_is_undone(project):
    write(project, {"a": lines()})
    script = [*rewrite(lines(_5="five", _20="twenty")), *rewrite(THREE)]
    async with reviewing(project, script, answers=[lambda pick: ("enter", pick.rows[1].id)]) as user:
        for prompt in ("First", "Second"):
            await user.run.say(prompt)
            await user.load()
            await user.press("A")
            await user.apply()
        await user.session.request(Submit("/review turn"))
        await user.load(user.run.of(ShowReview)[0].scope)
        assert (user.state.title, user.cursor.total) == ("the turn “First”", 2)
        await user.press("jn")
        await user.apply(confirmed=True)
    assert (project / "a").read_text() == lines(_5="five", _35="thirty-five")


async def test_a_users_own_review_command_goes_first(project):
    async with reviewing(project) as user:
        await user.session.request(Submit("/review main"))
        await user.session.request(Submit("/review each"))
        assert user.run.of(ShowReview) == [ShowReview(Scope("branch", "main"))]
        assert "after each reply" in user.run.of(Notice)[-1].text
    write(project, {".claude/commands/review.md": "Look for bugs in $ARGUMENTS"})
    async with reviewing(project, ["Reviewed."], trust=True) as user:
        await user.session.request(Submit("/review main"))
        await user.session.wait()
        assert "Look for bugs in main" in str(user.run.api.requests[0])


async def test_a_link_and_a_mode_that_landed_are_committed_as_such(project):
    git(project, "config", "user.name", "Test")
    git(project, "config", "user.email", "test@example.com")
    write(project, {"a": lines(), "b": lines()})
    commit(project)
    script = [call("Bash", command="ln -s a link; chmod +x a b; echo more >> b"), "Done."]
    async with reviewing(project, script, mode="bypassPermissions") as user:
        await user.run.say()
        await user.load()
        await user.press("A")
        await user.apply()
        await user.session.request(CommitAccepted("Link"))
    assert git(project, "status", "--short") == ""
    assert [line[:6] for line in git(project, "ls-tree", "HEAD").splitlines()] == [
        "100755",
        "100755",
        "120000",
    ]
