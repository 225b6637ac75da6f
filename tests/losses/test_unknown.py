"""Commands whose victims cannot be listed, and what is saved all the same."""

import pytest

from etabli.core.shell.consequences import endangered
from etabli.core.shell.judge import judge
from etabli.core.shell.losses import ignored
from tests.losses.support import foretell, really_run, snapshot, write
from tests.support.git import git


def test_an_earlier_command_that_may_change_the_loss_is_named(shop):
    nothing, caveat = foretell("git stash && git stash drop", shop)
    assert "no such stash" in nothing.headline and "`git stash` runs first" in caveat.headline
    assert len(foretell("sudo rm a.txt; git stash", shop)) == 1
    assert len(foretell("mkdir out && rm a.txt", shop)) == 1


def test_the_target_of_a_mirroring_copy_is_endangered(shop):
    target = shop.parent / "mirror"
    target.mkdir()
    assert target in endangered(judge("rsync -a --delete docs/ ../mirror", shop, shop), shop)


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
