"""The draft's store: edits and commands, the user's saves, landing and rejecting."""

import os

import pytest

from etabli.core.base import EtabliError
from etabli.core.workspace.draft import Draft, DraftBusy
from etabli.core.workspace.landing_plan import Outdated
from tests.drafts.support import Bench, lines, save, tree
from tests.support.driver import until
from tests.support.git import git
from tests.support.policy import needs_sandbox

pytestmark = needs_sandbox


def test_an_edit_is_seen_by_tools_and_commands_but_not_in_the_project(bench, project):
    before = tree(project)
    bench.edit("src/c.txt", "line 2", "two")
    bench.edit("new/folder/e.txt", "", "new\n")
    assert bench.read("src/c.txt") == lines(_2="two")
    assert bench.run("pwd; sed -n 2p src/c.txt; cat new/folder/e.txt") == f"{project}\ntwo\nnew\n"
    assert tree(project) == before and bench.listed() == {"src/c.txt", "new/folder/e.txt"}
    bench.reopen()
    bench.accept()
    assert (project / "src/c.txt").read_text() == lines(_2="two") and bench.draft.is_empty


def test_a_save_is_merged_and_is_not_the_agents(bench, project):
    bench.edit("a.txt", "line 2", "agent")
    save(project / "a.txt", lines(_9="user"))
    change = bench.change("a.txt")
    assert (change.before.read(), change.hold) == (lines(_9="user").encode(), "")
    assert bench.read("a.txt") == lines(_2="agent", _9="user")


def test_an_overlap_loses_neither_side_until_the_model_settles_it(bench, project):
    bench.edit("a.txt", "line 2", "agent")
    save(project / "a.txt", lines(_2="user", _9="user too"))
    assert bench.change("a.txt").overlaps == ((1, 2),) and bench.draft.new_overlaps == {project / "a.txt"}
    bench.accept()
    assert (project / "a.txt").read_text() == lines(_2="user", _9="user too")
    assert bench.read("a.txt") == lines(_2="agent", _9="user too")
    bench.draft.new_overlaps.clear()
    bench.edit("a.txt", "line 6", "elsewhere")
    assert bench.listed() == {"a.txt overlap"}
    bench.edit("a.txt", "agent", "both")
    assert bench.listed() == {"a.txt"}


@pytest.mark.parametrize("theirs", [b"\0user", None])
def test_a_binary_or_deleted_file_overlaps_as_a_whole(bench, project, theirs):
    bench.run("printf '\\0agent' > a.txt")
    save(project / "a.txt", theirs) if theirs else (project / "a.txt").unlink()
    assert bench.listed() == {"a.txt overlap"} and bench.change("a.txt").after.read() == b"\0agent"


@pytest.mark.parametrize("name", ["a.txt", "uncommitted.txt"])
@pytest.mark.parametrize("reads_first", [True, False])
def test_a_save_during_the_command_that_changes_the_file(bench, project, name, reads_first):
    save(project / "uncommitted.txt", lines())
    change = f"sed s/line.2$/agent/ {name} > new"
    script = f"{change}; echo ready; read go" if reads_first else f"echo ready; read go; {change}"
    with bench.start(f"{script}; mv new {name}") as process:
        process.stdout.readline()
        bench.draft._baseline.base_of(project / "b.txt", bench.draft.store)  # waits until it is taken
        save(project / name, lines(_3="user"))
        process.communicate("\n")
    bench.draft.end_command()
    assert bench.listed() == {name} and bench.read(name) == lines(_2="agent", _3="user")


@pytest.mark.parametrize("command, expected", [("touch", None), ("sed -i s/line.9/agent/", "agent")])
async def test_a_save_that_a_command_copied_and_the_user_took_back(bench, project, command, expected):
    with bench.start(f"read go; {command} a.txt; read go") as process:
        baseline = bench.draft._baseline
        baseline.base_of(project / "b.txt", bench.draft.store)
        save(project / "a.txt", lines(_1="first", _4="tried"))
        print(file=process.stdin, flush=True)
        await until(lambda: baseline.earlier_save(project / "a.txt", bench.draft.store))
        save(project / "a.txt", lines(_1="second"))
        process.communicate("\n")
    bench.draft.end_command()
    assert bench.listed() == ({"a.txt"} if expected else set())
    assert bench.read("a.txt") == lines(_1="second", _9=expected or "line 9")


def test_after_a_kill_during_a_command_an_uncertain_base_is_an_overlap(bench, project):
    with bench.start("sed -i s/line.2$/agent/ a.txt b.txt") as process:
        process.communicate()
    save(project / "a.txt", lines(_9="user"))
    bench.reopen()
    assert bench.listed() == {"a.txt overlap", "b.txt"}


def test_ignored_files(bench, project):
    save(project / "build/old.o", "old")
    bench.run(
        "mkdir .tool build/x; echo '*' >.tool/.gitignore; touch .tool/a build/x/1 run.log; echo >build/old.o"
    )
    assert bench.listed() == {".tool/", "build/", "build/ ignored", "run.log/"} and not bench.draft.waiting
    bench.run("rm data/survey.csv")
    assert "data/survey.csv ignored" in bench.listed() and bench.draft.waiting
    bench.accept()
    assert (project / "data/survey.csv").exists() and (project / "build/x/1").exists()
    assert bench.listed() == {"build/ ignored", "data/survey.csv ignored"}
    save(project / "build/old.o", "the user's newer build")
    assert bench.run("cat build/old.o") == "the user's newer build"


def test_the_drafts_ignore_rules_cover_new_files_only(bench):
    bench.run("mkdir gen; touch gen/1 gen/2; echo x >> a.txt")
    bench.edit(".gitignore", "*.log", "gen/\na.txt")
    assert bench.listed() == {".gitignore", "a.txt", "gen/"}


def test_a_file_that_the_user_adds_to_a_deleted_folder_stays(bench, project):
    bench.run("rm -r src", "approved")
    save(project / "src/deep/mine.txt", "mine")
    assert (
        bench.listed() == {"src/c.txt", "src/deep/d.txt"}
        and bench.run("find src -type f") == "src/deep/mine.txt\n"
    )
    bench.accept()
    assert {name for name in tree(project) if name.startswith("src")} == {
        "src",
        "src/deep",
        "src/deep/mine.txt",
    }


def test_denied_and_guarded_paths_and_git(project, bench):
    bench.draft.guard = lambda path: {"a.txt": "denied", "x.log": "guarded"}.get(path.name, "")
    bench.run("echo x | tee a.txt x.log .git/planted; git init -q inner; touch inner/f")
    assert bench.listed() == {"a.txt denied", "x.log guarded", "inner/f"}
    with pytest.raises(EtabliError, match="denies"):
        bench.workspace.land(bench.draft.changes())
    bench.accept()
    assert os.listdir(project / "inner") == ["f"] and not (project / ".git/planted").exists()
    with pytest.raises(EtabliError, match="git's own data"):
        bench.edit(".git/hooks/pre-commit", "", "x")


def test_part_of_a_file_lands_and_the_rejected_part_comes_back(bench, project):
    for number in (2, 6, 10):
        bench.edit("a.txt", f"line {number}", f"new {number}")
    contents = {project / "a.txt": (lines(_2="new 2").encode(), lines(_2="new 2", _10="new 10").encode())}
    bench.workspace.land([bench.change("a.txt")], contents)
    assert (project / "a.txt").read_text() == lines(_2="new 2") and bench.listed() == {"a.txt"}
    bench.workspace.bring_back()
    assert bench.read("a.txt") == lines(_2="new 2", _6="new 6", _10="new 10")


def test_what_changed_since_it_was_shown_does_not_land(bench, project):
    bench.edit("a.txt", "line 2", "agent")
    bench.edit("b.txt", "line 2", "agent")
    shown = bench.draft.changes()
    save(project / "b.txt", lines(_9="user"))
    with pytest.raises(Outdated, match=r"b\.txt"):
        bench.workspace.land(shown)
    assert (project / "a.txt").read_text() == lines()


def test_a_failed_landing_is_taken_back(bench, project, monkeypatch):
    from etabli.core.checkpoints import states

    bench.run("rm a.txt; echo x > b.txt; mkdir new; echo y > new/f; echo z > src/c.txt", "approved")
    before, listed, place = tree(project), bench.listed(), states.place

    def failing(store, path, *rest, **more):
        if path.name == "c.txt" and not failed:
            failed.append(path)
            raise OSError(28, "No space left on device")
        place(store, path, *rest, **more)

    failed = []
    monkeypatch.setattr(states, "place", failing)
    with pytest.raises(EtabliError, match=r"src/c.txt could not be written \(No space"):
        bench.accept()
    assert tree(project) == before and bench.listed() == listed


def test_a_link_in_the_draft_is_followed_before_the_policy_looks(bench, home):
    bench.run(f"ln -s {home}/.ssh/id_rsa key; ln -s src alias")
    bench.edit("alias/c.txt", "line 2", "two")
    assert bench.workspace.locate("key") == home / ".ssh/id_rsa"
    assert bench.listed() == {"key", "alias", "src/c.txt"}


def test_an_edit_reaches_a_running_command(bench):
    with bench.start(
        "cd src/deep; cat d.txt >/dev/null; echo ready; read go; head -1 d.txt; cat e.txt"
    ) as process:
        process.stdout.readline()
        bench.edit("src/deep/d.txt", "line 1", "one")
        bench.edit("src/deep/e.txt", "", "new")
        assert process.communicate("\n")[0] == "one\nnew"
    bench.draft.end_command()
    assert bench.listed() == {"src/deep/d.txt", "src/deep/e.txt"}


def test_another_process_may_look_but_not_work(bench, project):
    bench.edit("a.txt", "line 2", "agent")
    save(project / "a.txt", lines(_9="user"))
    other = Draft(project, "one")
    assert other.changes()[0].after.read().decode() == lines(_2="agent", _9="user")
    with pytest.raises(DraftBusy):
        Bench(project)


def test_a_draft_knows_its_branch_and_its_format(bench, project):
    bench.edit("a.txt", "line 2", "agent")
    assert not bench.draft.other_branch
    git(project, "checkout", "-qb", "other")
    assert bench.draft.other_branch == "main"
    with bench.draft.manifest.file.open("a") as log:
        log.write('{"format": 2, "files": {}}\n')
    with pytest.raises(EtabliError, match="newer etabli"):
        Draft(project, "one")


@pytest.mark.parametrize("moment", ["fchmod", "replace"])
def test_a_save_at_the_very_moment_of_a_landing_is_kept(bench, project, monkeypatch, moment):
    bench.edit("a.txt", "line 2", "agent")
    bench.edit("b.txt", "line 2", "agent")
    real = getattr(os, moment)

    def saving_first(*arguments):
        if "agent" in (project / "a.txt").read_text() and "mine" not in (project / "b.txt").read_text():
            with (project / "b.txt").open("a") as file:
                file.write("mine\n")
        return real(*arguments)

    monkeypatch.setattr(os, moment, saving_first)
    with pytest.raises(EtabliError, match="changed on disk just now"):
        bench.accept()
    assert [(project / name).read_text() for name in ("a.txt", "b.txt")] == [lines(), lines() + "mine\n"]
    assert bench.listed() == {"a.txt", "b.txt"}


def test_a_save_that_opened_the_file_before_a_landing_replaced_it_is_kept(bench, project, monkeypatch):
    def finish_saving(seconds):
        editor.write("mine\n")
        editor.close()

    bench.edit("a.txt", "line 2", "agent")
    monkeypatch.setattr("etabli.core.disk.time.sleep", finish_saving)
    with (
        (project / "a.txt").open("a") as editor,
        pytest.raises(EtabliError, match="changed on disk just now"),
    ):
        bench.accept()
    assert (project / "a.txt").read_text() == lines() + "mine\n" and bench.listed() == {"a.txt"}
