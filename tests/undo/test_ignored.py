"""What undo covers at the edges: ignored files, nested repositories, and folders outside git."""

import os
import shutil
import sys
import time

import pytest

from etabli.core.checkpoints import moves, snapshot
from tests.support.driver import until
from tests.support.git import commit, git
from tests.undo.support import picture, shell


async def test_emptying_gitignore_does_not_make_ignored_files_the_agents(project, agent, scanning):
    await shell(project, "echo .env > .gitignore; echo secret > .env")
    before = picture(project)
    await agent.run(": > .gitignore; cp .env t; mv t .env")
    await agent.run("echo more >> .env")
    agent.undo()
    assert picture(project) == before


async def test_ignore_rules_are_the_users_own(project, agent):
    await shell(project, "echo 'build/' > .gitignore; echo out > .git/info/exclude")
    await shell(project, "mkdir build out; echo 1 | tee out/a build/out.o > build/forced")
    await agent.run("true")
    git(project, "add", "-f", "build/forced")
    watch = await agent.run("for name in out/* build/*; do echo 2 > $name; done")
    assert watch.changed == (project / "build/forced",)


async def test_ignored_files_come_back_if_named_and_are_disclosed_if_not(project, agent, tmp_path):
    await shell(project, "printf 'build\n.env\n*.log\n' > .gitignore; mkdir -p build/x; echo 1 > build/x/o")
    await shell(project, "echo s > .env; chmod 600 .env; echo 1 > a.log; echo far > ../outside")
    before = picture(project)
    assert agent.checkpoints.coverage([project / "build"]) == (
        "Undo can bring the files back: they are saved first.",
        (),
    )
    await agent.run(
        "rm -r build .env a.log ../outside; mkdir build; : > build/new", also=["build", ".env", "../outside"]
    )
    assert agent.undo().plan.warnings() == ["Cannot restore a.log: it is ignored, and no copy was kept."]
    del before["a.log"]
    assert picture(project) == before
    assert (tmp_path / "outside").read_text() == "far\n"


async def test_nested_repositories_and_submodules_are_covered_and_git_data_is_untouched(
    project, agent, tmp_path
):
    (origin := tmp_path / "origin").mkdir()
    git(origin, "init", "-q")
    (origin / "kept.log").write_text("tracked here, though the outer rules ignore logs")
    commit(origin)
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(origin), "sub")
    await shell(project, "echo '*.log' > .gitignore; git init -q bare-of-commits; echo 1 > bare-of-commits/a")
    git(project, "add", ".gitignore")
    before = picture(project, with_git=True)
    await agent.run("rm sub/kept.log; echo 2 > bare-of-commits/a; echo 3 > sub/new")
    agent.undo()
    assert picture(project, with_git=True) == before
    agent.turn("second")
    await agent.run("rm -rf bare-of-commits", also=["bare-of-commits"])
    agent.undo()
    assert picture(project, with_git=True) == before


async def test_a_named_repository_that_still_exists_goes_back_through_git(project, agent):
    await shell(project, "git init -q inner; echo 1 > inner/a")
    await agent.run("cd inner; git add a; rm a", also=["inner"])
    agent.undo()
    assert git(project / "inner", "status", "--short") == "?? a"


async def test_started_in_a_subfolder_it_covers_the_repository(project, start, scanning):
    await shell(project, "mkdir web api; echo '*.log' > .gitignore; echo 1 | tee api/a api/b > web/a")
    agent = start(project / "web")
    watch = await agent.run("echo 2 | tee a x.log > ../api/a")
    assert watch.changed == (project / "api/a", project / "web/a")
    (project / "api/b").write_text("a colleague's\n")
    assert agent.undo().plan.listing() == [f"restore  {project}/api/a", "restore  a"]
    texts = [(project / name).read_text() for name in ("web/a", "api/a", "api/b")]
    assert texts == ["1\n", "1\n", "a colleague's\n"]


async def test_in_a_repository_too_large_to_copy_the_subfolder_is_still_covered(project, start, monkeypatch):
    monkeypatch.setattr(snapshot, "MOST_PATHS", 5)
    await shell(project, "mkdir web; touch web/a 1 2 3 4 5 6")
    agent = start(project / "web")
    await agent.run("rm a ../1")
    assert f"Changes elsewhere in {project} are not covered" in agent.undo().plan.warnings()[0]
    assert (project / "web/a").exists()


@pytest.mark.parametrize("place", ["no repository", "ignored by an outer one"])
async def test_a_folder_outside_git_is_covered_without_its_dependencies(project, start, place):
    await shell(project, "echo '*' > .gitignore; mkdir -p app/node_modules; echo 1 > app/a")
    if place == "no repository":
        shutil.rmtree(project / ".git")
    agent = start(project / "app")
    assert (await agent.run("rm a; echo x > node_modules/x")).changed == (project / "app/a",)
    agent.undo()
    assert sorted(os.listdir(project / "app")) == ["a", "node_modules"]


@pytest.mark.parametrize("source", ["build/data", "../data"])
async def test_a_file_moved_in_from_beyond_the_snapshot_is_not_deleted(project, agent, source):
    await shell(project, f"echo build > .gitignore; mkdir build; echo only > {source}; echo a > a")
    await shell(project, "echo packed > packed; tar cf archive packed; rm packed")
    born = (project / "archive").stat().st_ctime
    await until(lambda: moves.file_clock() > born + 0.1)
    await agent.run(f"mv {source} data; mv a b; tar xf archive")
    assert [change.path.name for change in agent.checkpoints.unreviewed()] == ["a", "b", "packed"]
    assert agent.undo().left == {"data": "moved here from a place that undo does not cover"}
    assert sorted(picture(project)) == [".gitignore", "a", "archive", "build", "data"]
    agent.redo()
    assert not agent.undo(overwrite=True).left and not (project / "data").exists()
    agent.redo()
    assert (project / "data").read_text() == "only\n"


@pytest.mark.parametrize(
    "script",
    [
        "mv data/only.csv in.csv; echo more >> in.csv",
        "sed s/only/more/ data/only.csv > in.csv; rm -r data",
        "mv data/only.csv tracked",
    ],
)
async def test_a_file_taken_from_an_ignored_folder_goes_back_there(project, agent, script, scanning):
    await shell(project, "echo data > .gitignore; mkdir data; echo only > data/only.csv; echo 1 > tracked")
    before = picture(project)
    await agent.run(script)
    assert not agent.undo().left and picture(project) == before


async def test_a_moved_file_of_which_no_copy_is_kept_stays_even_if_it_was_changed(project, agent):
    await shell(
        project, "echo build > .gitignore; mkdir build; echo only | tee build/x > build/y; seq 2 | tee a > b"
    )
    born = (project / "b").stat().st_ctime
    await until(lambda: moves.file_clock() > born + 0.1)
    await agent.run(
        "mv build/x x; mv build/y b; mv a renamed; for name in x b renamed; do echo 3 >> $name; done"
    )
    assert sorted(agent.undo().left) == ["b", "x"]
    assert (project / "x").read_text() == "only\n3\n" and not (project / "renamed").exists()


async def test_an_ignored_folder_that_fills_up_is_no_longer_looked_into(project, agent, monkeypatch):
    monkeypatch.setattr(snapshot, "LARGEST_PRECIOUS_FOLDER", 3)
    await shell(project, "echo data > .gitignore; mkdir data; touch data/a")
    assert not (await agent.run("touch data/1 data/2 data/3")).changed


async def test_an_ignored_file_that_a_script_rewrites_is_named(project, agent, scanning):
    await shell(project, "echo '*.*' > .gitignore; echo | tee lost.db a.log mine.db > kept.db")
    await agent.run("true")
    await shell(project, "echo user > mine.db")
    await agent.run("echo lost > lost.db; echo noise > a.log; echo new > kept.db", also=["kept.db"])
    assert agent.undo().plan.warnings() == ["Cannot restore lost.db: it is ignored, and no copy was kept."]
    assert (project / "kept.db").read_text() == "\n"


async def test_a_file_added_by_force_in_a_linked_work_tree_is_covered(project, start, tmp_path):
    (project / ".gitignore").write_text("forced\n")
    commit(project)
    git(project, "worktree", "add", "-q", linked := tmp_path.resolve() / "linked")
    (linked / "forced").write_text("1\n")
    agent = start(linked)
    await agent.run("true")
    git(linked, "add", "-f", "forced")
    await agent.run("echo 2 > forced")
    agent.undo()
    assert (linked / "forced").read_text() == "1\n"


async def test_small_ignored_files_come_back_whatever_destroys_them(project, agent, scanning):
    await shell(project, "printf '.env\n*.local\n' > .gitignore; mkdir app; echo 1 | tee .env > app/a.local")
    before = picture(project)
    watch = await agent.run("rm .env; echo 2 > app/a.local; echo made > new.local")
    assert watch.changed == (project / ".env", project / "app/a.local", project / "new.local")
    await agent.run("echo example > .env")
    assert not agent.undo().left
    assert picture(project) == before


async def test_only_the_shallowest_of_many_ignored_files_are_copied(project, start, monkeypatch):
    monkeypatch.setattr(snapshot, "MOST_PRECIOUS", 2)
    await shell(project, "echo '*.js' > .gitignore; mkdir a; echo 1 | tee a/1.js a/2.js a/3.js > z.js")
    for version in "23":  # a restart takes in no more of them
        agent = start(project)
        watch = await agent.run(f"echo {version} | tee a/*.js > z.js")
        assert watch.changed == (project / "a/1.js", project / "z.js")
        await agent.close()


async def test_an_ignored_file_that_a_command_spells_out_comes_back(project, agent):
    await shell(project, "echo build > .gitignore; mkdir build; echo 1 | tee build/a > build/b")
    before = picture(project)
    command = f"cp /dev/null 'build/a'; name={project}/build/b; rm $name"
    await agent.run(command, label=command)
    agent.undo()
    assert picture(project) == before


async def test_an_ignored_file_that_is_removed_and_then_made_afresh_comes_back(project, agent):
    await shell(project, "echo dev.db > .gitignore; echo rows > dev.db")
    await agent.run("rm dev.db", also=["dev.db"])
    await agent.run("echo empty > dev.db")
    assert not agent.undo().left and (project / "dev.db").read_text() == "rows\n"


@pytest.mark.parametrize("script", ["gzip dev.db", "cp dev.db dev.db.bak; echo empty > dev.db"])
async def test_a_backup_stays_if_its_original_cannot_be_restored(project, agent, script):
    await shell(project, "echo 'dev.*' > .gitignore; echo rows | tee dev.db > notes")
    await agent.run(f"{script}; sed -i.bak s/rows/none/ notes")
    [backup] = project.glob("dev.db.*")
    assert agent.undo().left == {backup.name: "may be the only copy of what dev.db held"}
    assert backup.exists() and not (project / "notes.bak").exists()


async def test_ignored_files_that_came_and_went_leave_room_for_others(project, agent, monkeypatch):
    monkeypatch.setattr(snapshot, "MOST_PRECIOUS", 1)
    await shell(project, "echo '*.local' > .gitignore; touch scratch.local")
    await agent.run("rm scratch.local")
    await shell(project, "echo mine > env.local")
    await agent.run("rm env.local")
    agent.undo()
    assert (project / "env.local").read_text() == "mine\n"


async def test_a_backup_that_stays_does_not_bar_the_way_back(project, agent):
    await shell(project, "echo 'dev.*' > .gitignore; echo rows > dev.db")
    agent.edit("earlier", b"1\n")
    agent.turn("second")
    await agent.run("gzip dev.db")
    agent.undo()
    agent.undo()
    assert sorted(picture(project)) == [".gitignore", "dev.db.gz"]


async def test_a_new_file_is_new_however_far_its_times_lag_behind_the_clock(project, agent, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("only Linux stamps files by a clock of their own")
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 60)
    await agent.run("touch made")
    assert not agent.undo().left and not picture(project)
