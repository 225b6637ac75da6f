"""The Files and Preview panes."""

import re

from etabli.tui.panes.files.tree import FileTree
from tests.support.driver import drive
from tests.support.fake_api import call
from tests.support.git import commit
from tests.support.pilot import launch


def test_rows_put_folders_first_and_join_lone_ones():
    tree = FileTree(["z", "a/b/c/one", "a/b/c/d/two", "/etc/hosts"], open_at_first=True)
    assert [tree.place(row) for row in tree.rows()] == [
        (0, "/etc"), (1, "hosts"), (0, "a/b/c"), (1, "d"), (2, "two"), (1, "one"), (0, "z"),
    ]  # fmt: skip
    assert tree.row_above("a/b/c/d/") == "a/b/c/"
    tree.toggle("a/b/c/")
    assert tree.rows() == ["/etc/", "/etc/hosts", "a/b/c/", "z"]


async def test_a_previewed_file_follows_the_agents_change_and_drops_its_matches(project):
    (project / "a.py").write_text("old = 1\n")
    script = [call("Grep", pattern="old"), "Found.", call("Bash", command="echo 'new = 2' > a.py"), "Done."]
    async with launch(project, script, mode="bypassPermissions") as user:
        await user.say("Look")
        await user.sees("Found.", "Files · 1")
        user.app.bring_forward(user.app.panes.files)
        await user.press("enter")
        await user.sees("match 1 of 1", "old = 1")
        user.app.session.send("Change it")
        await user.sees("Preview · a.py · 1 line", "1  new = 2")


async def test_the_tree_grows_previews_matches_and_mentions(project):
    (project / "shop").mkdir()
    (project / "shop/cart.py").write_text(
        "\n" * 200 + "first = round(1)\n" + "\n" * 200 + "last = round(2)\n"
    )
    (project / "[b]other.png").write_bytes(b"\0\0\0\1")
    commit(project)
    script = [call("Grep", pattern="round"), call("Read", file_path="shop/cart.py")]
    script += [call("Write", file_path="new.py", content="x\n"), "Done."]
    async with launch(project, script, mode="acceptEdits") as user:
        await user.say("Look")
        await user.until(lambda: re.search(r"cart\.py +2 ○(?s:.*)new\.py +● \?", user.text))
        assert "other.png" not in user.text
        user.app.bring_forward(user.app.panes.files)
        await user.press("down", "enter")
        await user.sees("match 1 of 2", "first = round(1)")
        user.app.bring_forward(user.app.panes.preview)
        await user.press("n")
        await user.sees("match 2 of 2", "last = round(2)")
        user.app.bring_forward(user.app.panes.files)
        await user.press("a")
        await user.sees("[b]other.png")
        await user.press("down", "enter")
        await user.sees("A binary file of 4 B.")
        await user.press("up", "at")
        await user.until(lambda: user.app.prompt.text == "@shop/cart.py ")


async def test_a_resumed_conversation_brings_its_files_back(project):
    (project / "a.py").write_text("x\n")
    script = [
        call("Read", file_path="a.py"),
        call("Read", file_path="gone"),
        call("Write", file_path="b.py", content=""),
    ]
    async with drive(project, script, mode="acceptEdits") as run:
        await run.say()
    async with launch(project, resume=run.session.conversation.id) as user:
        await user.until(lambda: re.search(r"Files · 2(?s:.*)a\.py +○(?s:.*)b\.py +●", user.text))
