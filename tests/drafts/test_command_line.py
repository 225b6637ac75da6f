"""Drafts through the installed program. ETABLI_TEST_PROGRAM names another install than this one."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.drafts.support import lines, save, tree
from tests.support.fake_api import FakeApi, call
from tests.support.git import commit, git
from tests.support.policy import break_sandbox, needs_sandbox, write

pytestmark = needs_sandbox
TEST = "import unittest, cart\nclass T(unittest.TestCase):\n    def test(self): assert cart.total == 2\n"
FIX = call("Edit", file_path="cart.py", old_string="total = 1", new_string="total = 2")


def etabli(*arguments, status=0, **environment):
    command = [os.environ.get("ETABLI_TEST_PROGRAM", "etabli"), *arguments]
    done = subprocess.run(command, input="", capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == status, done.stderr
    return done


def work(script, *arguments):
    """Returns the conversation's id, the results that the model got, and standard error."""
    with FakeApi([*script, "Done."]) as api:
        done = etabli("-p", "Fix the cart", "--trust", "--output-format", "json", *arguments)
    return json.loads(done.stdout)["session_id"], api, done.stderr


def bash(command):
    return call("Bash", command=command)


@pytest.fixture
def shop(project):
    save(project / "cart.py", "total = 1\n" + "\n" * 8 + "# the end\n")
    save(project / "test_cart.py", TEST)
    save(project / "tidy.py", "import os\nos.remove('data/survey.csv')\n")
    save(project / "old name.txt", lines(30))
    save(project / ".gitignore", "__pycache__/\ndata/\ncoverage.xml\n")
    commit(project)
    save(project / "data/survey.csv", "the only copy\n")
    return project


@pytest.mark.parametrize("mode", ["acceptEdits", "bypassPermissions"])
def test_edit_test_and_undo(shop, mode):
    before = tree(shop)
    _, api, _ = work([FIX, bash("python -B -m unittest")], "--permission-mode", mode)
    assert "OK" in api.results()[-1]["text"] and "total = 2" in (shop / "cart.py").read_text()
    etabli("undo", "--yes")
    assert tree(shop) == before and "ok   git" in etabli("doctor", status=1).stdout


def test_a_draft_is_tested_shown_tried_landed_and_undone(shop, tmp_path):
    before = tree(shop)
    others = "mv 'old name.txt' né.txt; printf '\\0\\1' > blob; chmod +x cart.py; ln -s cart.py link"
    script = [bash("python -m unittest"), FIX, bash("python -m unittest"), bash(others)]
    draft, api, _ = work([*script, bash("python tidy.py")], "--draft")
    failed, _, passed, *_ = api.results()
    assert "FAILED" in failed["text"] and "OK" in passed["text"] and tree(shop) == before
    assert f"{draft}  waiting    6 files" in etabli("drafts", "list").stdout
    assert etabli("drafts", "run", "--", "head", "-1", "link").stdout == "total = 2\n"

    save(shop / "cart.py", (shop / "cart.py").read_text().replace("the end", "mine"))
    before = tree(shop)
    patched = shutil.copytree(shop, tmp_path / "patched")
    subprocess.run(
        ["git", "apply"], cwd=patched, input=etabli("drafts", "diff", draft[:8]).stdout, text=True, check=True
    )
    assert "Left in the draft: data/survey.csv" in etabli("drafts", "accept").stdout
    assert tree(shop) == tree(patched) != before and "# mine" in (shop / "link").read_text()

    etabli("undo", "--yes")
    assert tree(shop) == before and "6 files" in etabli("drafts").stdout
    etabli("drafts", "discard")
    assert (
        "discarded" in etabli("drafts").stdout and "no draft" in etabli("drafts", "accept", status=1).stderr
    )
    etabli("drafts", "restore")
    git(shop, "checkout", "-qb", "other")
    assert "made on main" in etabli("drafts", "accept", status=1).stderr
    etabli("drafts", "accept", "--any-branch")
    assert tree(shop) == tree(patched)
    _, api, _ = work([], "--draft", "-c")
    assert "Landed: blob, cart.py" in api.told(0)


def test_without_the_flag_only_a_checks_new_ignored_output_lands(shop):
    save(
        shop / "test_more.py",
        "open('coverage.xml', 'w'); open('cart.py', 'w'); __import__('os').remove('data/survey.csv')",
    )
    before = tree(shop)
    _, api, errors = work([FIX, bash("python -B -m unittest test_more"), bash("mkdir new")])
    edit, _, local_work = api.results()
    assert edit["is_error"] and local_work["is_error"] and "etabli drafts diff" in errors
    assert tree(shop) == before | {"coverage.xml": ("0o100644", b"")}


def test_accept_keeps_to_the_rules_of_the_run_and_to_what_can_land(shop):
    save(shop / "conf/.env", "A=1")
    save(shop / "s.sh", "mkdir data/new; touch data/new/denied data/new/fine; mv old* x")
    work([bash("sh s.sh")], "--draft", "--disallowedTools", "Edit(data/new/denied)")
    etabli("drafts", "run", "--", "sh", "-c", "rm -r conf; touch conf")
    assert "conf (it takes the place" in etabli("drafts", "accept").stdout
    assert os.listdir(shop / "data/new") == ["fine"] and (shop / "x").exists() and (shop / "conf").is_dir()


def test_without_a_mount_accept_runs_the_hooks_of_the_edits(shop, home, tmp_path, monkeypatch):
    break_sandbox(tmp_path / "bin", monkeypatch)
    hook = {"type": "command", "command": "grep -q session_id && sed -i s/2/two/ cart.p?"}
    write(home / ".claude/settings.json", {"hooks": {"PostToolUse": [{"matcher": "Edit", "hooks": [hook]}]}})
    before = tree(shop)
    work([FIX], "--draft")
    assert not etabli("drafts", "accept").stderr and "total = two" in (shop / "cart.py").read_text()
    etabli("undo", "--yes")
    assert tree(shop) == before


def test_three_processes_lose_no_edit(project):
    save(project / "f", lines(90))

    def edits(first):
        numbers = range(first, 91, 3)
        return [
            call("Edit", file_path="f", old_string=f"line {n}\n", new_string=f"done {n}\n") for n in numbers
        ]

    def run(api):
        etabli("-p", "Go", "--allowedTools", "Edit", ANTHROPIC_BASE_URL=api.url)

    with (
        FakeApi([edits(1)]) as one,
        FakeApi([edits(2)]) as two,
        FakeApi([edits(3)]) as three,
        ThreadPoolExecutor() as pool,
    ):
        list(pool.map(run, (one, two, three)))
    assert (project / "f").read_text() == lines(90).replace("line", "done")
