"""The ignored files that git writes over when it brings in other commits."""

import pytest

from etabli.core.shell.consequences import consequences, endangered
from etabli.core.shell.judge import judge
from tests.losses.support import foretell, really_run, snapshot, write
from tests.support.git import commit, git

MINE = {".env": "mine", "local/deep/site.json": "mine", "local/spared": "mine"}


@pytest.fixture
def forked(project):
    """`other` tracks two files that `main` ignores."""
    git(project, "config", "user.name", "Test")
    git(project, "config", "user.email", "test@example.com")
    commit(project)
    git(project, "switch", "-qc", "other")
    write(project, {".env": "theirs", "local/deep/site.json": "theirs", "plain": "theirs"})
    commit(project)
    git(project, "switch", "-q", "main")
    write(project, {".git/info/exclude": ".env\nlocal/\n", "ours": "ours"})
    commit(project)
    return project


def check(command, root):
    write(root, MINE)
    verdict = judge(command, root, root)
    foretold = {item.split()[0] for each in consequences(verdict, root) for item in each.items}
    saved = endangered(verdict, root)
    really_run(command, root)
    after = snapshot(root)
    gone = {name for name in MINE if after.get(root / name) != "mine"}
    assert foretold == gone
    assert all(any(map((root / name).is_relative_to, saved)) for name in gone)
    return gone


@pytest.mark.parametrize(
    "command",
    [
        "git checkout other",
        "git checkout -B main other",
        "git switch -",
        "git switch -c new other",
        "cd local && git merge -m 'Join them' other",
        "git rebase other",
        "git rebase --onto other HEAD~1",
        "git cherry-pick main..other",
    ],
)
def test_the_ignored_files_foretold_are_those_that_go(forked, command):
    assert check(command, forked) == {".env", "local/deep/site.json"}


@pytest.mark.parametrize("command", ["git checkout -b new$$", "git switch --no-overwrite-ignore other"])
def test_nothing_is_foretold_where_nothing_goes(forked, command):
    assert not foretell(command, forked)
    assert not check(command, forked)


@pytest.mark.parametrize(
    ("command", "goes"),
    [("git merge other", False), ("git revert HEAD", True), ("git rebase -f HEAD~2", True)],
)
def test_a_file_that_was_once_tracked(forked, command, goes):
    git(forked, "cherry-pick", "-x", "other")
    git(forked, "branch", "-f", "other")
    git(forked, "rm", "-qr", "--cached", ".env", "local")
    git(forked, "commit", "-qm", "Stop tracking them")
    assert bool(check(command, forked)) == goes


def test_a_stash_that_holds_an_ignored_file(forked):
    write(forked, {".env": "stashed"})
    git(forked, "add", "-f", ".env")
    git(forked, "stash", "-q")
    assert check("git stash pop", forked) == {".env"}


@pytest.mark.parametrize("command", ["git pull --no-rebase", "git fetch && git merge origin/main"])
def test_commits_that_are_yet_to_be_fetched_are_prepared_for(forked, tmp_path, command):
    git(tmp_path, "clone", "-q", "--bare", str(forked), "remote.git")
    git(forked, "remote", "add", "origin", str(tmp_path / "remote.git"))
    git(forked, "push", "-qu", "origin", "main")
    git(tmp_path / "remote.git", "update-ref", "refs/heads/main", "other")
    write(forked, MINE)
    (unknown,) = foretell(command, forked)
    assert "cannot be known" in unknown.headline
    assert set(endangered(judge(command, forked, forked), forked)) == {forked / ".env", forked / "local"}
    git(forked, "fetch", "-q")
    assert check(command, forked) == {".env", "local/deep/site.json"}


def test_an_operand_that_looks_like_an_option_is_not_passed_to_git_as_one(forked):
    write(forked, {"a..b": "mine"})
    foretell("git cherry-pick -- --output=a..b", forked)
    assert (forked / "a..b").read_text() == "mine"
