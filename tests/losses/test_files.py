"""The files that a command is foretold to delete or overwrite."""

import re

import pytest

from etabli.core.shell.consequences import endangered
from etabli.core.shell.judge import judge
from etabli.core.shell.losses import files
from tests.losses.support import foretell, really_run, snapshot, write
from tests.support.git import git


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
