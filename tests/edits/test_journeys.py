"""Reviews in the real app, with the real engine and checkpoints behind it."""

import pytest

from tests.edits.desk import numbered_file
from tests.support.fake_api import call
from tests.support.pilot import launch


def edit(old, new):
    return call("Edit", file_path="f.txt", old_string=old, new_string=new)


async def test_one_hunk_accepted_one_refused_and_the_next_edit_needs_no_read(project):
    path = project / "f.txt"
    path.write_text(numbered_file(30))
    both = [edit("line 2\n", "two\n"), edit("line 25\n", "twenty-five\n")]
    async with launch(
        project, [call("Read", file_path="f.txt"), both, edit("line 25", "25"), "Done."]
    ) as user:
        await user.say("Go")
        await user.asked("hunk 1 of 2")
        await user.type("ycUse digits")
        await user.press("enter")
        await user.sees("» Use digits")
        assert path.read_text() == numbered_file(30)
        await user.press("n")
        await user.asked("hunk 1 of 1", "+ 25")
        await user.press("y")
        await user.sees("Done.")
        assert "Use digits" in user.api.results()[2]["text"]
    assert path.read_text() == numbered_file(30, _2="two", _25="25")


@pytest.mark.parametrize("collides", [False, True])
async def test_a_save_during_the_review_shows_at_once(project, monkeypatch, collides):
    monkeypatch.setattr("etabli.tui.panes.changes.pane.WATCH_SECONDS", 0.05)
    path = project / "f.txt"
    path.write_text(numbered_file(30))
    saved = {"_25" if collides else "_26": "the user's"}
    both = [edit("line 2\n", "two\n"), edit("line 25\n", "twenty-five\n")]
    async with launch(project, [call("Read", file_path="f.txt"), both, "Done."]) as user:
        await user.say("Go")
        await user.asked("hunk 1 of 2")
        await user.press("y")
        (project / "saving").write_text(numbered_file(30, **saved))
        (project / "saving").replace(path)
        if not collides:
            await user.asked("hunk 2 of 2", "the user's", "Changed on disk")
            await user.press("y")
        await user.sees("Done.")
        assert "changed on disk" in user.api.results()[2]["text"]
    landed = {} if collides else {"_2": "two", "_25": "twenty-five"}
    assert path.read_text() == numbered_file(30, **saved, **landed)


async def test_a_commands_change_is_reverted_hunk_by_hunk_and_the_model_hears_of_it(project):
    path = project / "f.txt"
    path.write_text(numbered_file(30))
    script = [
        call("Bash", command="sed -i.bak -e '2s/line/A/' -e '25s/line/B/' f.txt && rm f.txt.bak"),
        "Done.",
    ]
    async with launch(project, script, mode="bypassPermissions") as user:
        await user.say("Go")
        await user.sees("Done.", "Unreviewed · hunk 1 of 2")
        await user.press("f4", "y", "n")
        await user.until(lambda: path.read_text() == numbered_file(30, _2="A 2"))
        await user.until(lambda: not user.app.changes.has_content)
        await user.press("u")
        await user.until(lambda: "B 25" in path.read_text())
        await user.press("n")
        await user.until(lambda: "B 25" not in path.read_text())
        await user.say("Next")
        await user.until(lambda: len(user.api.requests) == 3)
        assert "reverted" in user.api.told()
