"""A kill during an undo, a full disk and a read-only home."""

import asyncio
import os
import subprocess
import sys

import pytest

from etabli.core import disk
from tests.support.policy import needs_sandbox
from tests.undo.support import picture, shell

KILLED_UNDO = """
import os, pathlib, sys
from etabli.core import disk
from etabli.core.checkpoints import Checkpoints
history = Checkpoints(pathlib.Path.cwd(), None).recorder().history()
plan, replace = history.undo(), os.replace
os.replace = lambda old, new: os.kill(os.getpid(), 9) if str(new).endswith("/c") else replace(old, new)
if sys.argv[1] == "named":
    disk._open_unnamed = lambda *arguments: None
history.apply(plan, overwrite=True)
"""
SMALL_DISK = """
import asyncio, os, pathlib, sys
from etabli.core.base import EtabliError
from tests.undo.support import Agent
async def main(root, filler):
    agent = Agent(root)
    watch = await agent.run("sed -i s/1/2/ small; rm large")
    print(*watch.warnings)
    os.system(f"cat /dev/zero > {filler} 2>/dev/null; echo mine >> {root}/small")
    try:
        agent.undo()
    except EtabliError as error:
        print(error)
    filler.unlink()
    assert not agent.undo().left
    await agent.close()
asyncio.run(main(pathlib.Path(sys.argv[1]), pathlib.Path.home() / "filler"))
"""


def with_home(options, *arguments, cwd):
    """Runs Python with a file system of its own as the home folder."""
    mount = f'mount -t tmpfs -o {options} tmpfs "$HOME" && exec "$@"'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh", sys.executable, *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, stdin=subprocess.DEVNULL)


@pytest.mark.parametrize("temporary", ["unnamed", "named"])
async def test_a_killed_undo_is_finished_by_the_next_and_can_be_redone(project, agent, temporary):
    await shell(project, "echo 1 | tee a b > c")
    before = picture(project)
    await agent.run("echo 2 | tee a b > c")
    (project / "b").write_text("the user's\n")
    after = picture(project)
    await asyncio.to_thread(subprocess.run, [sys.executable, "-I", "-c", KILLED_UNDO, temporary])
    assert [(project / name).read_text() for name in "abc"] == ["1\n", "1\n", "2\n"]
    if sys.platform == "linux":
        assert len(list(project.glob(disk.TEMPORARY))) == (temporary == "named")
    assert not agent.undo().left and picture(project) == before
    assert not agent.redo().left and picture(project) == after


@needs_sandbox
def test_a_nearly_full_disk_keeps_small_files_and_a_full_one_is_named(project, pytestconfig):
    (project / "small").write_text("1\nkept\n")
    (project / "large").write_bytes(os.urandom(3 << 20))
    done = with_home("size=4m", "-c", SMALL_DISK, project, cwd=pytestconfig.rootpath)
    warning, error = done.stdout.splitlines()
    assert warning.startswith("Undo cannot restore large: the disk") and warning.endswith("is nearly full.")
    assert "is full." in error and not done.stderr
    assert (project / "small").read_text() == "1\nkept\nmine\n"


@needs_sandbox
def test_a_read_only_home_is_named_with_its_remedy(project):
    main = "import sys, etabli.tui.cli; sys.exit(etabli.tui.cli.main())"
    done = with_home("ro", "-I", "-c", main, "undo", "--yes", cwd=project)
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 1
    assert "Read-only file system" in done.stderr and "XDG_DATA_HOME" in done.stderr
