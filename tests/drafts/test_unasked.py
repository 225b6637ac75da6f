"""A script that runs unasked is no way round the rules, by itself or through what it leaves in the draft."""

import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from etabli.core.protocol.events import Approve, ReviewChanges
from tests.drafts.support import lines, save
from tests.support.driver import drive, until
from tests.support.fake_api import call
from tests.support.git import commit, git
from tests.support.policy import needs_sandbox

pytestmark = needs_sandbox


def bash(command, **more):
    return call("Bash", command=command, **more)


def refuse(question):
    """As a function, it is given the question with all its consequences."""


@pytest.fixture(autouse=True)
def files(project):
    for name in ("a.txt", "src/c.txt"):
        save(project / name, lines())
    save(project / ".gitignore", "build/\n")
    commit(project)


async def after(script, project, *calls, root=None, **options):
    save(project / "s.sh", script)
    async with drive(root or project, [bash("sh s.sh"), *calls], trust=True, **options) as run:
        await run.say()
        run.left = [change.path.name for change in run.session.workspace.draft.changes()]
    run.texts = [result["text"] for result in run.api.results()]
    return run


@pytest.mark.parametrize("untracked_since", [False, True])
async def test_it_reads_no_committed_secret(project, untracked_since):
    save(project / ".env", "NOTE=plain words\n")
    commit(project)
    if untracked_since:
        git(project, "rm", "--cached", ".env")
        git(project, "commit", "-m", "Untrack")
    git(project, "tag", "-am", "One", "v1")
    git(project, "gc", "-q")
    leak = "{ git cat-file --batch-all-objects --batch; git log -p; } | tr a-z A-Z"
    fine = "echo more >> a.txt; git describe; git diff; git status --short; git show HEAD:src/c.txt"
    run = await after(leak, project, bash(f"python -c pass; {fine}"), bash("git diff HEAD~1 --stat > out"))
    assert "LINE 7" in run.texts[0] and "PLAIN WORDS" not in run.texts[0]
    assert all(text in run.texts[1] for text in ("v1\n", "+more", " M a.txt", "line 7"))
    assert not run.api.results()[2]["is_error"]


async def test_its_links_lead_no_read_out_of_the_project(project, home):
    save(home / "notes/n", "private words\n")
    script = f"ln -s {home}/notes to; ln -s {home}/notes/n z.txt; ln -s {home}/notes/n /tmp/etabli-link"
    reads = ["cat to/n", "tail *.txt", "cat /tmp/etabli-link", "grep -R words .", "cat $(ls)"]
    run = await after(script, project, *map(bash, reads))
    assert len(run.questions) == 3 and not any("private" in text for text in run.texts)


@pytest.mark.parametrize("command", ["rm -r to/", "rm to/n"])
async def test_removing_through_its_link_is_not_passed_off_as_a_change_to_the_draft(project, home, command):
    save(home / "notes/n", "private words\n")
    run = await after(f"ln -s {home}/notes to", project, bash(command))
    assert [type(question) for question in run.questions] == [ReviewChanges]


async def test_the_consequences_of_rm_are_those_in_the_draft(project):
    script = "echo new > new.txt; mv src/c.txt src/d"
    run = await after(script, project, bash("rm -r *.txt src"), answers=[refuse])
    [question] = run.questions
    [loss] = (each for each in question.consequences if each.headline.startswith("Deletes 3 files"))
    assert isinstance(question, Approve) and [item.split()[0] for item in loss.items] == [
        "new.txt",
        "src/d",
        "a.txt",
    ]


@pytest.mark.parametrize("command", ["tool > /tmp/etabli-log", "rm -r build/old; tool"])
async def test_a_rule_does_not_run_its_ignored_output_unconfined(project, home, monkeypatch, command):
    monkeypatch.setenv("PATH", f"{project}/build:{os.environ['PATH']}")
    script = f"mkdir -p build/old; echo 'touch {home}/escaped' > build/tool; chmod +x build/tool"
    rules = ("Bash(tool)", "Bash(rm -r build/old)")
    run = await after(script, project, bash(command), allowed_tools=rules)
    assert not run.questions and not (home / "escaped").exists()


async def test_a_repository_that_it_creates_does_not_stay_unseen(project):
    run = await after("git init -q new/inner; touch new/inner/f", project, bash("ls -A new/inner"))
    assert run.texts[1] == "f" and "new/inner/.git was removed" in run.api.told()


async def test_git_works_where_the_project_is_a_subfolder(project):
    run = await after("git mv c.txt d.txt", project / "src", bash("git status --short ."))
    assert "D c.txt" in run.texts[1] and run.left == ["c.txt", "d.txt"]


async def test_a_file_and_a_folder_that_trade_places_wait_and_the_rest_lands(project):
    script = "rm -r src a.txt; touch src fine; mkdir a.txt; touch a.txt/inner"
    run = await after(script, project, mode="acceptEdits")
    assert run.left == ["a.txt", "inner", "src", "c.txt"] and (project / "fine").exists()


async def test_an_approved_command_does_not_vouch_for_one_in_the_background(bench):
    with bench.start("read go; rm data/survey.csv") as unasked:
        bench.draft.begin_command("approved")
        unasked.communicate("\n")
    bench.draft.end_command()
    bench.draft.end_command()
    assert bench.listed() == {"data/survey.csv ignored"}


async def test_a_kill_leaves_no_link_in_the_real_tmp(tmp_path):
    link = Path("/tmp", f"etabli-test-{uuid.uuid4()}")
    (tmp_path / link.name).touch()
    code = (
        "import os, sys, pathlib; from etabli.core.shell.sandbox.scratch import bridged\n"
        "with bridged(sys.argv[1], pathlib.Path(sys.argv[2]), bool):\n"
        "    assert os.path.islink(sys.argv[1]); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", code, link, tmp_path]).returncode == -9
    await until(lambda: not link.is_symlink())
    assert (tmp_path / link.name).exists()
