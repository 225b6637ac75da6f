"""Undo gives back the exact tree, and keeps the work of others."""

import asyncio
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from etabli.core.base import EtabliError
from etabli.core.checkpoints import snapshot
from tests.undo.support import Agent, picture, shell

TREE = r"""
mkdir -p src/deep empty; chmod 750 empty
printf 'a\r\nb\r\n' > crlf.txt; printf 'd\xe9j\xe0' > src/latin.txt; echo one > src/deep/one.py
echo key > private; chmod 600 private; echo run > run.sh; chmod 755 run.sh; ln -s src/latin.txt link
echo odd > $'odd\n "name" [x]*'; echo magic > :magic; echo '* text=auto eol=lf' > .gitattributes
"""
LINES = b"".join(b"line %d\n" % number for number in range(9))


@pytest.mark.parametrize(
    "script",
    [
        "echo b > crlf.txt; rm private link odd* :magic; rmdir empty; mkdir -p new/empty; echo x > new/x",
        "chmod 644 private; chmod 600 run.sh; chmod 700 src; ln -sfn crlf.txt link",
        "mv src/deep swap; mv src swap/src; mv swap src",
        "rm -r src; echo file > src; rm private; mkdir private; echo x > private/x; rm link; echo y > link",
        "mv src elsewhere; ln -s elsewhere src",
        "ln -f private run.sh",
        "rm -r src; mkdir -p src/deep; echo two > src/deep/one.py",
        "touch -r private stamp; echo yek > private; touch -r stamp private; rm stamp",
        "echo x > src/new; chmod 555 src",
    ],
)
async def test_a_command_is_undone_and_redone_exactly(project, agent, script, scanning):
    await shell(project, TREE)
    await agent.run("true")
    before = picture(project)
    await agent.run(script)
    after = picture(project)
    assert after != before
    assert not agent.undo().left
    assert picture(project) == before
    assert not agent.redo().left
    assert picture(project) == after


NAMES = st.sampled_from(["a", "b", "d", "d/a", "d/e", "d/e/f", "src", "src/deep", "private", "link"])
COMMANDS = "rm -rf {0}|mv {0} {1}|cp -R {0} {1}|mkdir -p {0}|echo {1} >> {0}|chmod 700 {0}"
COMMANDS += "|ln -s {1} {0}|ln {0} {1}"
COMMAND = st.builds(str.format, st.sampled_from(COMMANDS.split("|")), NAMES, NAMES)
STEP = st.one_of(st.lists(COMMAND, min_size=1, max_size=3), st.tuples(NAMES, st.binary(max_size=9)))


@settings(max_examples=40)
@example([[["ln private a"], ("a", b"")]])
@given(st.lists(st.lists(STEP, min_size=1, max_size=4), min_size=1, max_size=3))
def test_any_series_of_edits_and_commands_undone_gives_the_starting_tree(turns):
    async def play(root):
        await shell(root, TREE)
        agent, first = Agent(root), picture(root)
        for number, steps in enumerate(turns):
            agent.turn(str(number))
            for step in steps:
                if isinstance(step, list):
                    await agent.run(f"exec 2>/dev/null; {'; '.join(step)}")
                elif writable(path := Path(os.path.realpath(root / step[0]))):
                    agent.edit(path, step[1])
        last = picture(root)
        history = agent.checkpoints.history()
        if history.apply(history.rewind("talk", ["0", "1", "2"])).done:
            assert picture(root) == first
            agent.redo()
        else:
            assert last == first
        assert picture(root) == last
        await agent.close()

    def writable(path):
        nearest = next(folder for folder in (path, *path.parents) if os.path.lexists(folder))
        return path.is_file() if nearest == path else nearest.is_dir()

    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(play(Path(folder).resolve()))


async def test_an_edit_starts_no_process_and_scans_nothing(project, agent, monkeypatch):
    (project / ".gitignore").write_text(".env\n")
    (project / ".env").write_text("A=1\n")
    (project / ".env").chmod(0o600)
    before = picture(project)
    with monkeypatch.context() as patch:
        patch.delattr("subprocess.Popen._execute_child")
        patch.delattr(snapshot.Snapshot, "scan")
        agent.edit(".env", b"A=2\n")
        agent.edit("new/folder/file", b"")
    await agent.run("echo B=3 >> .env")
    agent.undo()
    assert picture(project) == before


async def test_what_the_user_does_between_calls_stays(project, agent, scanning):
    (project / "shared").write_bytes(LINES)
    await agent.run("sed -i.bak 's/line 1/agent/' shared; rm shared.bak")
    await shell(project, "sed -i.bak 's/line 2/user/' shared; rm shared.bak; echo mine > mine")
    watch = await agent.run("echo end >> shared")
    assert watch.changed == (project / "shared",)
    assert agent.undo().done[0].merged
    assert (project / "shared").read_bytes() == LINES.replace(b"line 2", b"user")
    assert (project / "mine").exists()


async def test_a_conflict_is_left_alone_or_overwritten_reversibly(project, agent):
    (project / "a").write_bytes(LINES)
    agent.edit("a", LINES.replace(b"line 1", b"agent"))
    agent.edit("b", b"new")
    users = LINES.replace(b"line 1", b"user")
    (project / "a").write_bytes(users)
    assert "Left alone a: changed since, in the same place." in agent.undo().report()
    assert (project / "a").read_bytes() == users and not (project / "b").exists()
    agent.redo()
    agent.undo(overwrite=True)
    assert (project / "a").read_bytes() == LINES
    agent.redo()
    assert (project / "a").read_bytes() == users and (project / "b").exists()


async def test_a_turn_with_only_conflicts_does_not_bar_the_way_back(project, agent):
    agent.edit("earlier", b"1")
    agent.turn("second")
    agent.edit("a", b"agent")
    (project / "a").write_text("user")
    assert agent.undo().left and not agent.undo().left
    assert sorted(picture(project)) == ["a"]


async def test_a_file_saved_while_the_preview_is_open_is_left_alone(project, agent):
    agent.edit("a", b"agent")
    history = agent.checkpoints.history()
    plan = history.undo()
    (project / "a").write_text("user")
    assert history.apply(plan, overwrite=True).left == {"a": "it changed while the preview was open"}
    assert (project / "a").read_text() == "user"


async def test_a_new_folder_that_holds_the_users_file_stays(project, agent):
    agent.edit("new/a", b"agent")
    (project / "new/mine").write_text("user")
    assert agent.undo().left == {"new": "the folder holds other files"}
    assert os.listdir(project / "new") == ["mine"]


async def test_nothing_is_written_through_a_link_that_replaced_a_folder(project, agent, tmp_path):
    await shell(project, "mkdir d; echo x > d/x")
    await agent.run("rm d/x")
    (tmp_path / "outside").mkdir()
    await shell(project, "rmdir d; ln -s ../outside d")
    assert "d/x" in agent.undo().left
    assert not os.listdir(tmp_path / "outside")


async def test_turns_are_undone_and_redone_in_order(project, agent):
    for name in "123":
        agent.turn(name)
        agent.edit("a", name.encode())
    assert [agent.undo() and (project / "a").read_text() for _ in "ab"] == ["2", "1"]
    assert [agent.redo() and (project / "a").read_text() for _ in "ab"] == ["2", "3"]
    with pytest.raises(EtabliError, match="Nothing to redo"):
        agent.redo()


async def test_the_listing_puts_conflicts_first_and_leaves_out_implied_folders(project, agent):
    await agent.run("mkdir -p empty new/deep; echo 1 > new/deep/a; echo 1 > z")
    (project / "new/deep/a").write_text("mine\n")
    outcome = agent.undo()
    reason = "changed since, in the same place"
    assert outcome.plan.listing() == [f"conflict new/deep/a  ({reason})", "delete   empty/", "delete   z"]
    assert outcome.report() == ["Undid the changes to 1 file.", f"Left alone new/deep/a: {reason}."]


async def test_the_users_lines_are_still_theirs_after_an_overwrite_and_a_redo(project, agent):
    (project / "a").write_text("old\n")
    agent.edit("a", b"agent\n")
    (project / "a").write_text("mine\n")
    for _ in range(2):
        agent.undo(overwrite=True)
        assert (project / "a").read_text() == "old\n"
        agent.redo()
        assert [diff.after for diff in agent.checkpoints.changes("talk", last_turn_only=True)] == [b"agent\n"]
        assert agent.undo().left == {"a": "changed since, in the same place"}
        assert (project / "a").read_text() == "mine\n"
        agent.redo()
