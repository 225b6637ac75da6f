"""The uncommitted changes, stashes and commits that a git command is foretold to discard."""

import pytest

from etabli.core.shell.consequences import endangered
from etabli.core.shell.judge import judge
from tests.losses.support import foretell, really_run, snapshot, write
from tests.support.git import commit, git


def subjects(consequence):
    return [item.split(": ", 1)[1] for item in consequence.items]


@pytest.fixture
def remote(project, tmp_path):
    """main and topic are pushed; then a colleague's commit is fetched, but not merged."""
    bare, other = tmp_path / "remote.git", tmp_path / "other"
    git(tmp_path, "init", "-q", "--bare", "-b", "main", str(bare))
    commit(project)
    git(project, "remote", "add", "origin", str(bare))
    git(project, "switch", "-qc", "topic")
    commit(project, "Topic work")
    git(project, "switch", "-q", "main")
    git(project, "push", "-qu", "origin", "main", "topic")
    git(tmp_path, "clone", "-q", str(bare), str(other))
    git(other, "commit", "-q", "--allow-empty", "-m", "Fix the tax", "--author", "Colleague <c@example.com>")
    git(other, "push", "-q")
    git(project, "fetch", "-q")
    commit(project, "Mine")
    return bare


def test_a_branch_named_like_a_folder_is_checked_out_without_alarm(shop):
    assert judge("git checkout docs", shop, shop).level == "destructive"
    git(shop, "branch", "docs")
    assert judge("git checkout docs", shop, shop).level == "ask"


@pytest.mark.parametrize(
    "command",
    [
        "git reset --hard",
        "git checkout -- .",
        "git checkout HEAD -- src",
        "git checkout src/edited.py a.txt",
        "git checkout -f",
        "git restore .",
        "git restore --staged --worktree 'src/*.py'",
        "git -C src restore edited.py",
        "git switch --discard-changes main",
    ],
)
def test_the_uncommitted_changes_foretold_are_those_that_go(shop, command):
    before = snapshot(shop)
    (foretold,) = foretell(command, shop)
    saved = endangered(judge(command, shop, shop), shop)
    really_run(command, shop)
    gone = {path for path, text in snapshot(shop).items() if before[path] != text}
    assert gone and {shop / item for item in foretold.items} == gone == set(saved)


@pytest.mark.parametrize(
    "command",
    [
        "git reset --hard other",
        "git checkout -f other",
        "git checkout other -- .",
        "git checkout other plan.md",
        "cd work && git checkout -f other",
        "git switch -f other",
        "git restore --source other plan.md run.log",
    ],
)
def test_untracked_files_in_the_way_of_another_commit_are_foretold(project, command):
    commit(project)
    git(project, "switch", "-qc", "other")
    write(project, dict.fromkeys(["plan.md", "run.log", "notes", "out/a", "absent"], "theirs"))
    commit(project)
    git(project, "switch", "-q", "main")
    write(project, dict.fromkeys(["plan.md", "run.log", "notes/n.md", "out", "work/spared"], "mine"))
    write(project, {".gitignore": "*.log"})
    before = snapshot(project)
    (foretold,) = foretell(command, project)
    saved = endangered(judge(command, project, project), project)
    really_run(command, project)
    gone = {path for path, text in before.items() if snapshot(project).get(path) != text}
    assert gone and {project / item for item in foretold.items} == gone == set(saved)


def test_a_reset_names_the_commits_it_takes_off(project):
    for message in ("One", "Two", "Three"):
        commit(project, message)
    git(project, "tag", "kept", "HEAD~1")
    clean, commits = foretell("git reset --hard HEAD~2", project)
    assert clean.headline == "There are no uncommitted changes to lose"
    assert commits.headline == "Takes 2 commits off main; no other branch or tag has 1 of them"
    assert subjects(commits) == ["Three", "Two"] and not commits.beyond_undo


def test_stashes(shop):
    git(shop, "stash", "push", "-qm", "first", "src/edited.py")
    git(shop, "stash", "push", "-qum", "second", "draft.txt", "src/staged.py")
    (older,) = foretell("git stash drop stash@{1}", shop)
    assert "first" in older.headline and "src/edited.py" in older.items and not older.beyond_undo
    assert set(foretell("git stash drop", shop)[0].items) == {"draft.txt", "src/staged.py"}
    assert foretell("git stash clear", shop)[0].headline == "Discards 2 stashes"
    assert "no such stash" in foretell("git stash drop 5", shop)[0].headline


def test_a_deleted_branch_names_the_commits_that_only_it_has(project):
    commit(project)
    git(project, "switch", "-qc", "spike")
    for number in range(12):
        commit(project, f"Try {number}")
    git(project, "switch", "-q", "main")
    git(project, "branch", "merged")
    spike, merged = foretell("git branch -D spike merged", project)
    assert "all on other branches" in merged.headline
    assert spike.items[0].endswith("Test: Try 11") and spike.items[-1] == "and 4 more"
    assert "will refuse" in foretell("git branch -d spike", project)[0].headline

    before = int(git(project, "rev-list", "--all", "--count"))
    really_run("git branch -D spike merged", project)
    assert f"with {before - int(git(project, 'rev-list', '--all', '--count'))} commits" in spike.headline


@pytest.mark.parametrize(
    "command",
    [
        "git push --force",
        "git push --force-with-lease origin main",
        "git push origin +HEAD:main",
        "git push -f origin HEAD",
        "git push -f --all",
        "git push origin --delete topic",
        "git push origin :topic",
        "git push -f origin main:topic",
        "git push --mirror",
    ],
)
def test_the_commits_foretold_are_those_that_the_remote_loses(project, remote, command):
    def on_remote():
        return set(git(remote, "log", "--branches", "--format=%h %an: %s").splitlines())

    before = on_remote()
    (foretold,) = foretell(command, project)
    really_run(command, project)
    assert foretold.items and set(foretold.items) == before - on_remote()
    assert "as of the last fetch" in foretold.headline and foretold.beyond_undo


def test_a_force_push_that_loses_nothing_says_so(project, remote):
    assert foretell("git push -f origin topic", project)[0].headline.startswith("Removes no commits")
