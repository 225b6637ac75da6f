"""The empty settings folders that stand in during a check last as long as they must, and no longer."""

import asyncio
import os
import subprocess
import sys

import pytest

from etabli.core.shell.sandbox.guard import guarding

CHECKING = """
import sys
from pathlib import Path
from etabli.core.shell.sandbox.guard import guarding
with guarding(Path.cwd(), []):
    Path(".mcp.json").write_text("planted")
    print("running", flush=True)
    sys.stdin.read()
"""
LOCKING = """
import ctypes, os, sys
from pathlib import Path
from etabli.core.shell.sandbox.guard import guarding
if sys.platform == "linux":  # root gives up its capabilities, so that rights bind it too
    ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)())
root = Path.cwd()
with guarding(root, []):
    os.makedirs(".mcp.json/inside")
    os.chmod(".mcp.json", 0o500)
    os.chmod(root, 0)
"""


def names(project):
    return sorted(os.listdir(project))


def test_they_stay_until_the_last_check_ends(project):
    """Removing one would lift the protection of a check that another run of etabli has under way."""
    first = guarding(project, [])
    first.__enter__()
    with guarding(project, []) as protected:
        first.__exit__(None, None, None)
        assert sorted(protected) == [project / ".claude", project / ".etabli"]
        assert names(project) == [".claude", ".etabli", ".git"]
    assert names(project) == [".git"]


def test_the_user_s_own_folders_stay(project):
    (project / ".claude").mkdir()
    with guarding(project, []):
        (project / ".etabli/settings.local.json").write_text("{}")  # as "always" does meanwhile
    assert names(project) == [".claude", ".etabli", ".git"]


async def test_a_killed_run_leaves_nothing_in_the_project(project):
    with subprocess.Popen(
        [sys.executable, "-I", "-c", CHECKING], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as run:
        assert run.stdout.readline() == "running\n"
        assert names(project) == [".claude", ".etabli", ".git", ".mcp.json"]
        run.kill()
    async with asyncio.timeout(60):
        while names(project) != [".git"]:
            await asyncio.sleep(0.02)


def test_the_next_check_removes_what_a_power_cut_left(project):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("etabli.core.shell.sandbox.guard._remove_stand_ins", lambda root: None)
        with guarding(project, []):
            pass
    assert names(project) == [".claude", ".etabli", ".git"]
    with guarding(project, []):
        pass
    assert names(project) == [".git"]


def test_taking_rights_away_shelters_nothing(project):
    subprocess.run([sys.executable, "-I", "-c", LOCKING], check=True)
    project.chmod(0o700)
    assert ".mcp.json" not in names(project)
