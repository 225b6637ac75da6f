"""What is foretold, against what then really happens in scratch repositories."""

import os
import re
import subprocess

import pytest

from core.shell.consequences import consequences, endangered
from core.shell.judge import judge
from core.shell.losses import files, ignored
from tests.support.git import commit, git


def write(root, contents):
    for name, text in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def snapshot(root):
    found = (path for path in root.rglob("*") if ".git" not in path.relative_to(root).parts)
    return {
        p: os.readlink(p) if p.is_symlink() else p.read_text() for p in found if p.is_symlink() or p.is_file()
    }


def foretell(command, root):
    return list(consequences(judge(command, root, root), root))


def really_run(command, root):
    subprocess.run(["bash", "-c", command], cwd=root, capture_output=True, stdin=subprocess.DEVNULL)


def subjects(consequence):
    return [item.split(": ", 1)[1] for item in consequence.items]


@pytest.fixture
def shop(project):
    """Committed, staged, edited, untracked and ignored files."""
    tracked = ["a.txt", "src/kept.py", "src/edited.py", "src/staged.py", "docs/a.txt", "odd name é.txt"]
    write(project, {".gitignore": "*.log\nbuild/\n.env\n"} | {name: f"{name}\n" for name in tracked})
    commit(project)
    write(project, {"src/staged.py": "staged\n"})
    git(project, "add", "src/staged.py")
    loose = [
        "src/edited.py",
        "draft.txt",
        "src/new.py",
        "notes/n.md",
        "notes/n.log",
        "run.log",
        "build/o/x.js",
    ]
    write(project, {name: f"fresh {name}\n" for name in [*loose, ".env"]})
    (project / "link").symlink_to("docs")
    return project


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


@pytest.mark.parametrize(
    "command",
    [
        "rm a.txt draft.txt missing",
        "rm -rf src build",
        "rm *.txt",
        "rm src a.txt",
        "rm .env; rm run.log",
        "rm -r link",
        "rm -r link/",
        "cd src && rm {kept,new}.py",
        "for f in src/*.py; do rm $f; done",
        "find . -name '*.log' -delete",
        "find src notes -type f ! -name 'k*' -exec rm {} +",
        "find . -name build -prune -exec rm -rf {} +",
        "find . -name '*.md' -o -name '*.log' -delete",
        "find . -name '*.md' -o -name '*.log' | xargs rm",
        "rm $(find src -name 'e*')",
        "git clean -f",
        "git clean -fd",
        "git clean -fdx",
        "git clean -fx",
        "git clean -fdX",
        "git clean -fX",
        "git clean -fdx -e .env -e '*.md'",
        "git clean -f notes",
        "cd src && git clean -fd",
        "git rm -rf src",
        "echo new > src/edited.py",
        "echo new > link/a.txt",
        "cp draft.txt a.txt",
        "cp -r docs/. .",
        "cp a.txt draft.txt docs",
        "echo x | dd of=run.log",
        "echo x | tee a.txt draft.txt",
    ],
)
def test_the_files_foretold_are_those_that_go(shop, command):
    before = snapshot(shop)
    (foretold,) = foretell(command, shop)
    saved = endangered(judge(command, shop, shop), shop)
    assert snapshot(shop) == before

    really_run(command, shop)
    after = snapshot(shop)
    gone = [path for path in before if after.get(path) != before[path]]
    assert {item.rpartition(" (")[0] for item in foretold.items} == {str(p.relative_to(shop)) for p in gone}
    assert f" {len(gone)} file" in foretold.headline
    assert f"({sum(len(before[path].encode()) for path in gone)} B)" in foretold.headline
    assert all(any(path.is_relative_to(kept) for kept in saved) for path in gone)
    assert not foretold.beyond_undo


def test_what_git_cannot_bring_back_comes_first(shop):
    (foretold,) = foretell("rm -r src", shop)
    assert foretold.headline.endswith("git could not bring back 2 of them")
    assert [item.split()[0] for item in foretold.items[:2]] == ["src/edited.py", "src/new.py"]

    before = snapshot(shop)
    really_run("rm -r src; git checkout -- src", shop)
    after = snapshot(shop)
    assert sorted(path.name for path in before if after.get(path) != before[path]) == ["edited.py", "new.py"]


def test_nothing_comes_back_once_the_repository_goes_too(shop):
    (foretold,) = foretell("rm -rf .git a.txt", shop)
    assert "could not bring any of them back" in foretold.headline and "whole history" in foretold.headline
    assert foretell("rm .git/HEAD", shop)[0].beyond_undo


def test_unsaved_work_is_named_before_build_output_even_when_the_count_gives_up(shop, monkeypatch):
    write(shop, {f"build/{number}.js": "" for number in range(100)} | {"src/a/b/c/idea.py": "x"})
    for limit in (20_000, 50):
        monkeypatch.setattr(files, "MAX_FILES", limit)
        (foretold,) = foretell("rm -rf build src", shop)
        assert foretold.items[:3] == (
            "src/edited.py (20 B, uncommitted changes)",
            "src/new.py (17 B, untracked)",
            "src/a/b/c/idea.py (1 B, untracked)",
        )


def test_a_file_outside_the_project_is_not_said_to_be_beyond_undo(shop, tmp_path):
    write(tmp_path, {"outside.txt": "x"})
    (foretold,) = foretell("rm ../outside.txt", shop)
    assert "outside.txt (1 B, not in git)" in foretold.items[0] and not foretold.beyond_undo


def test_a_branch_named_like_a_folder_is_checked_out_without_alarm(shop):
    assert judge("git checkout docs", shop, shop).level == "destructive"
    git(shop, "branch", "docs")
    assert judge("git checkout docs", shop, shop).level == "ask"


def test_an_earlier_command_that_may_change_the_loss_is_named(shop):
    nothing, caveat = foretell("git stash && git stash drop", shop)
    assert "no such stash" in nothing.headline and "`git stash` runs first" in caveat.headline
    assert len(foretell("sudo rm a.txt; git stash", shop)) == 1
    assert len(foretell("mkdir out && rm a.txt", shop)) == 1


def test_the_target_of_a_mirroring_copy_is_endangered(shop):
    target = shop.parent / "mirror"
    target.mkdir()
    assert target in endangered(judge("rsync -a --delete docs/ ../mirror", shop, shop), shop)


def test_a_move_names_only_what_it_lands_on(shop):
    (foretold,) = foretell("mv a.txt docs/", shop)
    assert foretold.headline.startswith("Overwrites 1 file") and foretold.items[0].startswith("docs/a.txt")
    assert foretell("mv a.txt b.txt; mv -n a.txt docs; echo a > fresh; echo a >> a.txt", shop) == []


def test_an_ignored_file_edited_in_place_is_endangered(shop):
    assert endangered(judge("sed -i s/a/b/ run.log", shop, shop), shop) == [shop / "run.log"]


def test_git_clean_spares_a_nested_repository_unless_forced_twice(shop):
    git(shop / "notes", "init", "-q")
    assert "notes/n.md" not in str(foretell("git clean -fd", shop))
    assert "notes/n.md" in str(foretell("git clean -ffd", shop))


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


@pytest.mark.parametrize("command", ["git checkout other", "git switch other"])
def test_a_change_of_branch_foretells_the_ignored_files_that_it_overwrites(project, command):
    commit(project)
    git(project, "switch", "-qc", "other")
    write(project, {".env": "theirs"})
    commit(project)
    git(project, "switch", "-q", "main")
    assert foretell(command, project) == []
    write(project, {".gitignore": ".env", ".env": "mine"})
    (foretold,) = foretell(command, project)
    assert foretold.items == (".env (4 B, not in git)",)
    assert endangered(judge(command, project, project), project) == [project / ".env"]
    really_run(command, project)
    assert (project / ".env").read_text() == "theirs"


def test_a_reset_names_the_commits_it_takes_off(project):
    for message in ("One", "Two", "Three"):
        commit(project, message)
    git(project, "tag", "kept", "HEAD~1")
    clean, commits = foretell("git reset --hard HEAD~2", project)
    assert clean.headline == "There are no uncommitted changes to lose"
    assert commits.headline == "Takes 2 commits off main; no other branch or tag has 1 of them"
    assert subjects(commits) == ["Three", "Two"] and commits.beyond_undo


def test_stashes(shop):
    git(shop, "stash", "push", "-qm", "first", "src/edited.py")
    git(shop, "stash", "push", "-qum", "second", "draft.txt", "src/staged.py")
    (older,) = foretell("git stash drop stash@{1}", shop)
    assert "first" in older.headline and "src/edited.py" in older.items and older.beyond_undo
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


@pytest.mark.parametrize(
    ("command", "beyond_undo"),
    [
        ("rm -rf $BUILD", False),
        ("cat list | xargs rm", False),
        ("cd $(cat where) && rm a.txt", False),
        ("find . -exec test -s {} \\; -delete", False),
        ("git reset --hard $(cat commit)", False),
        ("git push -f origin never-fetched", True),
        ("psql -c 'drop table a'", True),
        ("ssh host rm a.txt", True),
    ],
)
def test_what_cannot_be_known_is_said_so(shop, command, beyond_undo):
    (foretold,) = foretell(command, shop)
    assert "cannot be known" in foretold.headline and foretold.beyond_undo == beyond_undo


@pytest.mark.parametrize(
    "command",
    [
        "ls build/o/* | xargs rm",
        "git ls-files -oi --exclude-standard | grep -v node_ | xargs rm",
        "mkdir old && mv build .env old && rm -r old",
        'out=build; rm -r "${out:?}"/*',
    ],
)
def test_ignored_files_are_saved_when_the_victims_cannot_be_listed(shop, command):
    write(shop, {".git/info/exclude": "node_modules", "node_modules/a/index.js": ""})
    before = snapshot(shop)
    saved = endangered(judge(command, shop, shop), shop)
    really_run(command, shop)
    gone = before.keys() - snapshot(shop).keys()
    assert gone and all(any(map(path.is_relative_to, saved)) for path in gone)
    assert shop / "node_modules" not in saved


def test_a_large_ignored_folder_is_not_saved_on_the_off_chance(shop, monkeypatch):
    monkeypatch.setattr(ignored, "MOST_FILES", 10)
    write(shop, {f"build/{number}": "" for number in range(20)})
    saved = endangered(judge("rm $(cat list)", shop, shop), shop)
    assert shop / ".env" in saved and shop / "build" not in saved


def test_it_works_without_a_repository(tmp_path):
    write(tmp_path, {"a": "12345"})
    assert foretell("rm a", tmp_path)[0].headline == "Deletes 1 file (5 B); git could not bring it back"
    assert "not a git repository" in foretell("git reset --hard", tmp_path)[0].headline


def test_counting_stops_on_a_huge_tree(project, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILES", 50)
    write(project, {f"big/{number}": "" for number in range(200)})
    for command in ("rm -r big", "find big -delete", "git clean -fd"):
        (foretold,) = foretell(command, project)
        assert re.match(r"Deletes at least 5\d files", foretold.headline) and len(foretold.items) == 9


def test_neither_the_command_nor_the_repository_gets_to_run_anything(shop, tmp_path):
    marker, spy = tmp_path / "ran", tmp_path / "spy"
    spy.write_text(f"#!/bin/sh\ntouch {marker}\ncat\n")
    spy.chmod(0o755)
    git(shop, "stash", "-q")
    git(shop, "stash", "apply", "-q")
    for setting in ("core.fsmonitor", "filter.x.clean", "diff.x.textconv", "diff.external", "core.pager"):
        git(shop, "config", setting, str(spy))
    write(shop, {".gitattributes": "* filter=x diff=x\n", "a.txt": "A.txt\n"})
    index = (shop / ".git/index").read_bytes()
    line = f"""rm -r src a.txt $({spy}); git reset --hard HEAD; git stash drop; git clean -fd; git rm a.txt
        git branch -D main; git push -f; find . -exec {spy} \\; -delete; find . -fprint {marker} -delete"""
    assert len(foretell(line, shop)) > 5 and endangered(judge(line, shop, shop), shop)
    assert not marker.exists() and (shop / ".git/index").read_bytes() == index
