"""/undo, /redo, /rewind and /diff in the real app."""

from tests.support.fake_api import call
from tests.support.git import commit, git
from tests.support.pilot import launch


def writes(*names):
    return [
        step
        for name in names
        for step in (call("Write", file_path=name, content=f"in {name}\n"), f"Wrote {name}.")
    ]


async def turn(user, name):
    await user.say(f"Make {name}")
    await user.sees(f"Wrote {name}.")
    await user.idle()


async def test_undo_previews_asks_about_conflicts_and_tells_the_model(project):
    (project / "draft").write_text("precious\n")
    script = [call("Bash", command="rm draft; echo agent > made"), "Tidied.", "Noted."]
    async with launch(project, script, size=(80, 24), mode="bypassPermissions") as user:
        await user.say("Tidy up")
        await user.sees("Tidied.")
        await user.idle()
        (project / "made").write_text("user\n")
        await user.say("/undo")
        await user.sees("Undo “Tidy up”", "precious", "1 file in conflict", "j/k scroll")
        await user.press("enter", "o")
        await user.sees("Undid the changes to 2 files")
        assert (project / "draft").exists() and not (project / "made").exists()
        await user.say("Next")
        await user.sees("Noted.")
        assert "draft (created), made (deleted)" in user.api.told()
        await user.idle()
        await user.say("/redo")
        await user.sees("Redo “Tidy up”")
        await user.press("y")
        await user.sees("Redid")
        assert (project / "made").read_text() == "user\n"


async def test_a_commit_a_landing_and_a_turn_are_undone_one_by_one(project):
    commit(project)
    command = "git add one && git -c user.name=A -c user.email=a@example.com commit -qm 'Add one'"
    script = [*writes("one"), call("Bash", command=command), "Committed."]
    async with launch(project, script, size=(110, 30), allowed_tools=("Bash",)) as user:
        await turn(user, "one")
        await user.asked("hunk 1 of 1")
        await user.press("A", "ctrl+s")
        await user.until((project / "one").exists)
        await user.idle()
        user.app.prompt.focus()
        await user.say("Commit it")
        await user.sees("Committed.")
        previews = [
            ("taking off 1 commit: “Add one”", "Undid the changes to git's state"),
            ("one  (back into the draft)", "in the draft again"),
            ("one  (in the draft)", "Undid the changes to 1 file. /redo"),
        ]
        for preview, report in previews:
            await user.idle()
            await user.say("/undo")
            await user.sees(preview)
            await user.press("y")
            await user.sees(report)
        assert not user.app.session.workspace.draft.waiting
    assert git(project, "log", "--format=%s") == "Start" and not git(project, "status", "--short")


async def test_what_is_unreviewed_comes_back_with_its_conversation(project):
    async with launch(project, writes("one", "two"), mode="acceptEdits") as user:
        await turn(user, "one")
        await turn(user, "two")
        await user.sees("2 files, 0 decided")
        await user.press("f4", "y", "ctrl+s")
        await user.until(lambda: len(user.app.session.checkpoints.unreviewed()) == 1)
        conversation = user.app.session.conversation.id
    async with launch(project, writes("three"), mode="acceptEdits") as user:
        await turn(user, "three")
        await user.sees("hunk 1 of 1", "in three")
    async with launch(project, resume=conversation) as user:
        await user.sees("hunk 1 of 1", "in two")
        await user.press("f4", "n", "ctrl+s")
        await user.sees("This reverts")
        await user.press("y")
        await user.until(lambda: not (project / "two").exists())
    assert (project / "one").exists() and (project / "three").exists()


async def test_diff_and_rewind(project):
    async with launch(project, writes("one", "two", "three"), mode="acceptEdits") as user:
        for name in ("one", "two", "three"):
            await turn(user, name)
        await user.say("/diff")
        await user.sees("Changes of the last turn · 1 file", "in three")
        await user.press("c")
        await user.sees("Changes of this conversation · 3 files")
        await user.press("h")
        await user.sees("Changes since HEAD · 3 files", "untracked")
        await user.press("escape")
        await user.say("/rewind")
        await user.sees("Rewind to just before", "changed 1 file")
        await user.press("down", "enter")
        await user.sees("Undo 2 turns")
        await user.press("y")
        await user.sees("Undid the changes to 2 files")
        assert [path.name for path in project.glob("[!.]*")] == ["one"]
        assert [turn.prompt for turn in user.app.session.turns()] == ["Make one"]
        assert user.app.prompt.text == "Make two"


async def test_a_turn_of_another_conversation_is_said_to_be_one_and_its_model_is_told(project, agent):
    agent.edit("a", b"new\n")
    async with launch(project) as user:
        await user.say("/undo")
        await user.sees("in another conversation")
        await user.press("y")
        await user.sees("Undid the changes to 1 file")
    assert "a (deleted)" in agent.checkpoints.take_reminders("talk")


async def test_reverting_a_secret_does_not_quote_it_to_the_model(project):
    (project / ".env").write_text("KEY=hunter2\n")
    script = [call("Bash", command="echo KEY= > .env"), "Blanked.", "Noted."]
    rules = {"mode": "bypassPermissions", "disallowed_tools": ("Grep(./.env)",)}
    async with launch(project, script, **rules) as user:
        await user.say("Blank it")
        await user.sees("Blanked.", "hunter2")
        await user.idle()
        user.app.bring_forward(user.app.changes)
        await user.press("n", "ctrl+s")
        await user.sees("This reverts")
        await user.press("y")
        await user.until(lambda: "hunter2" in (project / ".env").read_text())
        await user.app.workers.wait_for_complete()
        await user.say("Next")
        await user.sees("Noted.")
    assert "reverted" in user.api.told() and "hunter2" not in user.api.told()
