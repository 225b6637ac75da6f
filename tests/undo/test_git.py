"""Undo takes back what a turn did to git, and never what happened there since."""

import asyncio
import os
import shutil
import subprocess

import pytest

from etabli.core.base import EtabliError
from etabli.core.checkpoints import store
from tests.support.driver import drive
from tests.support.fake_api import call
from tests.support.git import git
from tests.undo.support import picture, shell

HISTORY = """set -e
echo 1 | tee a b > c; git add .; git commit -qm one
git checkout -qb topic; echo topic > a; echo new > d; git add .; git commit -qm topic
git checkout -q main; echo main > a; git commit -qam two; git branch old HEAD~; git tag v1
for n in 1 2 3; do echo stashed $n > b; git stash -q; done
"""
REMOTE = "git clone -q --bare . ../remote; git remote add origin ../remote; git fetch -q"
REMOTE += "; git branch -qu origin/main"
FACTS = """git symbolic-ref HEAD; git rev-parse HEAD
git for-each-ref refs/heads refs/tags refs/bisect refs/notes
git stash list --format='%H %gs'; git ls-files --stage -v; git status; git config --local --list"""


SETTINGS = """[user]
name = Test
email = test@example.com
[protocol "file"]
allow = always
[core]
editor = true
[maintenance]
auto = false
"""


@pytest.fixture(autouse=True)
def identity(home):
    (home / ".gitconfig").write_text(SETTINGS)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return tmp_path_factory.mktemp("template") / "repository"


@pytest.fixture
async def repository(project, template):
    if template.exists():
        shutil.copytree(template, project, dirs_exist_ok=True)
        git(project, "update-index", "--refresh")
    else:
        await shell(project, HISTORY)
        shutil.copytree(project, template)
    return project


def facts(root):
    return subprocess.run(FACTS, shell=True, cwd=root, capture_output=True, text=True).stdout, picture(root)


async def goes_back_and_forth(agent, script, *roots):
    def all_facts():
        return [facts(root) for root in roots or [agent.root]]

    before = all_facts()
    for command in script.split("; "):
        await agent.run(f"exec >/dev/null 2>&1; {command}")
    after = all_facts()
    assert after != before
    outcome = agent.undo()
    assert outcome.plan.git_lines and not (outcome.left or outcome.plan.warnings())
    assert all_facts() == before
    assert not agent.redo().plan.warnings()
    assert all_facts() == after


@pytest.mark.parametrize(
    "script",
    [
        "git stash pop",
        "git stash drop stash@{1}",
        "echo x > c; git stash",
        "echo x > c; git add c; git commit -m three; git commit --amend -m four",
        "echo e > e && git add -N e",
        "git checkout topic",
        "git checkout --detach old",
        "git checkout -b a/b; git rm c; git commit -m gone",
        "git branch -m main main/inner",
        "git pack-refs --all; git branch -D topic; git tag -d v1; git notes add -m note",
        "git merge topic",
        "git rebase topic",
        "git cherry-pick topic",
        "git bisect start main old",
        "git sparse-checkout set --no-cone /a",
    ],
)
async def test_gits_state_is_undone_and_redone(repository, agent, script):
    await goes_back_and_forth(agent, script)


@pytest.mark.parametrize("operation", ["merge", "rebase"])
async def test_an_aborted_operation_comes_back_and_can_be_finished(repository, agent, operation):
    await shell(repository, f"git {operation} topic >/dev/null 2>&1; echo resolved > a; git add a")
    await agent.run(f"git {operation} --abort")
    assert f"git      resume the {operation} in progress" in agent.undo().plan.listing()
    git(repository, operation, "--continue")
    assert git(repository, "show", "main:a") == "resolved" and git(
        repository, "branch", "--merged", "main", "topic"
    )


async def test_a_reftable_is_undone_too(tmp_path, start):
    root = tmp_path.resolve() / "table"
    if subprocess.run(["git", "init", "-q", "-b", "main", "--ref-format=reftable", root]).returncode:
        pytest.skip("needs git 2.45")
    await shell(root, HISTORY)
    await goes_back_and_forth(
        start(root), "git stash drop stash@{1}; git branch -D old; git cherry-pick topic"
    )


async def test_a_linked_work_tree_goes_back_and_the_other_keeps_its_commits(repository, start, tmp_path):
    git(repository, "worktree", "add", "-q", linked := tmp_path.resolve() / "linked", "topic")
    agent = start(linked)
    await goes_back_and_forth(agent, "git stash drop; git rebase main", linked, repository)
    agent.turn("second")
    async with agent.checkpoints.around_command("make"):
        (linked / "made").touch()
        git(repository, "commit", "-q", "--allow-empty", "-m", "the user's")
    assert agent.undo().plan.listing() == ["delete   made"]


async def test_a_submodule_goes_back_with_its_parent(repository, agent):
    await shell(
        repository, "git clone -q . ../library; git submodule -q add ../library sub; git commit -qm sub"
    )
    script = "git -C sub checkout -b fix && echo x > sub/c && git -C sub commit -am fix; git commit -am bump"
    await goes_back_and_forth(agent, script, repository, repository / "sub")


async def test_started_in_a_subfolder_a_checkout_is_undone_whole(repository, start):
    (repository / "web").mkdir()
    await goes_back_and_forth(start(repository / "web"), "git checkout topic", repository)


async def test_a_first_commit_in_a_new_repository_is_undone(tmp_path, start):
    (root := tmp_path.resolve() / "new").mkdir()
    (root / "a").write_text("1\n")
    agent = start(root)
    await agent.run("git init -q 2>/dev/null; git add a; git commit -qm first")
    agent.undo()
    assert git(root, "status", "--short") == "?? a" and not git(root, "for-each-ref")


async def test_the_preview_names_what_is_taken_off(repository, agent):
    two, old = (git(repository, "rev-parse", "--short=7", name) for name in ("main", "old"))
    await agent.run("git branch -qD old; echo x > c; git commit -qam 'Fix c'")
    fix = git(repository, "rev-parse", "--short=7", "main")
    outcome = agent.undo()
    assert outcome.plan.listing() == [
        "restore  c",
        f"git      branch main: from {fix} to {two}, taking off 1 commit: “Fix c”",
        f"git      branch old: create at {old}",
        "git      index: restore c",
    ]
    assert outcome.report() == ["Undid the changes to 1 file and git's state."]
    assert "branch old: create" in outcome.reminder()


async def test_what_the_user_committed_since_stays(repository, agent):
    await agent.run("echo x > c; git commit -qam agent; git branch -qD old")
    await shell(repository, "echo mine > e; git add e; git commit -qm user")
    assert "branch main: it has moved since" in agent.undo().plan.warnings()[0]
    assert git(repository, "log", "-2", "--format=%s").split() == ["user", "agent"]
    assert git(repository, "status", "--short") == "M c" and git(repository, "branch", "--list", "old")


async def test_what_the_user_commits_while_a_command_runs_is_not_its_work(repository, tmp_path):
    os.mkfifo(tmp_path / "gate")
    tests = (
        "git init -q ../fixture; git -C ../fixture commit -q --allow-empty -m x; git describe --tags > made"
    )
    command = f"{tests}; read -r < ../gate"
    async with drive(repository, [call("Bash", command=command), "Done."], mode="bypassPermissions") as run:
        turn = asyncio.create_task(run.say())
        with await asyncio.to_thread((tmp_path / "gate").open, "w"):
            git(repository, "commit", "-q", "--allow-empty", "-m", "user")
        await turn
        assert run.session.checkpoints.history().undo().listing() == ["delete   made"]


async def test_redo_drops_no_commit_either(repository, agent):
    await agent.run("git commit -q --allow-empty -m agent")
    agent.undo()
    git(repository, "commit", "-q", "--allow-empty", "-m", "user")
    assert agent.redo().plan.warnings() and git(repository, "log", "-1", "--format=%s") == "user"


async def test_a_checkout_that_the_user_built_on_is_left_whole(repository, agent):
    await agent.run("git checkout -q topic")
    git(repository, "commit", "-q", "--allow-empty", "-m", "user")
    before = facts(repository)
    assert agent.undo().left == dict.fromkeys("ad", "git checked it out, and HEAD stays")
    assert facts(repository) == before


@pytest.mark.parametrize(
    ("agents", "users"),
    [
        ("git push -q", ""),
        ("", "git push -q"),
        ("", "git push -q ../remote main; git fetch -q"),
        ("git push -qu origin main:other", ""),
    ],
)
async def test_what_was_pushed_is_never_rewritten(repository, agent, agents, users):
    await shell(repository, REMOTE)
    await agent.run(f"echo x > c; git commit -qam agent; {agents}")
    await shell(repository, users)
    assert "branch main: its commits were pushed" in agent.undo().plan.warnings()[0]
    assert git(repository, "log", "-1", "--format=%s") == "agent"
    assert git(repository, "status", "--short") == "M c"


@pytest.mark.parametrize(
    ("agents", "users"), [("git push -q origin v2", ""), ("", "git push -q --follow-tags")]
)
async def test_a_tag_that_was_pushed_stays(repository, agent, agents, users):
    await shell(repository, REMOTE)
    await agent.run("git commit -q --allow-empty -m release; git tag -a v2 -m two")
    await agent.run(agents or "true")
    await shell(repository, users)
    assert "tag v2" in " ".join(agent.undo().plan.warnings())
    assert git(repository, "log", "-1", "--format=%s", "v2") == "release"


async def test_a_turn_that_only_pushed_is_not_skipped(repository, agent):
    await shell(repository, REMOTE)
    await agent.run("echo x > c; git clone -q . ../other; git -C ../other push -q origin main:copy")
    agent.turn("second")
    await agent.run("git push -q origin topic:other")
    assert agent.undo().plan.warnings() == ["The turn ran `git push`. Undo never changes a remote."]
    assert (repository / "c").read_text() == "x\n"
    assert not agent.undo().plan.warnings()


async def test_a_removed_remote_comes_back(repository, agent):
    await shell(repository, REMOTE)
    await agent.run("git remote remove origin")
    assert agent.undo().plan.listing() == ["git      restore its config"]
    assert git(repository, "config", "branch.main.remote") == git(repository, "remote") == "origin"


@pytest.mark.parametrize("users", ["git commit -q --allow-empty -m user", "git config a.b mine"])
async def test_a_config_that_stays_is_named(repository, agent, users):
    await agent.run("git config a.b c; git commit -q --allow-empty -m agent")
    await shell(repository, users)
    assert agent.undo().plan.warnings()[-1].startswith("git: left alone its config")
    assert git(repository, "config", "a.b")


async def test_adding_a_submodule_is_undone_and_redone(repository, agent):
    git(repository, "clone", "-q", ".", "../library")
    await goes_back_and_forth(agent, "git submodule add ../library sub; git commit -m sub")


async def test_hooks_and_excludes_that_a_command_names_come_back(repository, agent):
    exclude, hook = repository / ".git/info/exclude", repository / ".git/hooks/pre-commit"
    await shell(repository, f"echo mine | tee {exclude} > {hook}")
    script = "echo c >> .git/info/exclude; echo false > .git/hooks/pre-commit"
    await agent.run(script, label=script)
    agent.undo()
    assert exclude.read_text() == hook.read_text() == "mine\n"


async def test_a_pull_is_undone_and_shown_as_one_line(repository, agent):
    await shell(repository, f"echo x | tee a > c; git commit -qam three; {REMOTE}; git reset -q --hard HEAD~")
    before = git(repository, "rev-parse", "HEAD"), picture(repository)
    await agent.run("git pull -q; echo own > b")
    [move] = agent.checkpoints.git_moves("talk")
    assert move.line.endswith(", 2 files") and set(move.paths) == {repository / "a", repository / "c"}
    assert [change.path.name for change in agent.checkpoints.unreviewed()] == ["b"]
    assert not agent.undo().plan.warnings()
    assert (git(repository, "rev-parse", "HEAD"), picture(repository)) == before


async def test_a_committed_edit_is_not_taken_for_a_checkout(repository, agent):
    await agent.run(
        "git checkout -qb fix; echo x > c; git commit -qam fix; git checkout -q main; git merge -q fix"
    )
    assert [change.path.name for change in agent.checkpoints.unreviewed()] == ["c"]


async def test_what_the_user_staged_or_stashed_since_stays(repository, agent):
    await agent.run("git stash pop -q; echo x > c; git add b c")
    await shell(repository, "echo mine > a; git stash push -qm mine a; echo mine | tee c > e; git add c e")
    outcome = agent.undo()
    assert outcome.plan.warnings() == ["git: what was staged since stays in the index: c."]
    assert git(repository, "status", "--short").splitlines() == ["M  c", "A  e"]
    assert git(repository, "stash", "list", "-1", "--format=%gs") == "On main: mine"
    assert git(repository, "show", "stash@{1}:b") == "stashed 3"


async def test_a_restored_index_hides_no_edit_made_in_the_second_that_it_was_written(repository, agent):
    git(repository, "config", "core.trustctime", "false")
    await shell(
        repository, "touch -t 202001010000 c; git add c; echo 2 > c; touch -t 202001010000 c .git/index"
    )
    await agent.run("git add c")
    agent.undo()
    assert git(repository, "diff", "--name-only") == "c"


async def test_a_stash_stays_while_its_work_is_not_back_in_the_files(repository, agent):
    (repository / "c").write_text("only here\n")
    await agent.run("git stash -q")
    (repository / "c").write_text("later\n")
    assert "The stash keeps its entries" in agent.undo().report()[-1]
    assert git(repository, "show", "stash:c") == "only here"


async def test_nothing_is_undone_while_git_is_at_work_or_after_it_moved(repository, agent):
    await agent.run("echo x > c; git commit -qam agent")
    history = agent.checkpoints.history()
    plan = history.undo()
    (repository / ".git/index.lock").touch()
    with pytest.raises(EtabliError, match=r"index\.lock"):
        history.apply(plan)
    (repository / ".git/index.lock").unlink()
    git(repository, "commit", "-q", "--allow-empty", "-m", "user")
    with pytest.raises(EtabliError, match="while the preview was open"):
        history.apply(plan)
    assert (repository / "c").read_text() == "x\n"


async def test_pruned_commits_are_said(repository, agent):
    await agent.run("git branch -qD topic; git reflog expire --expire=now HEAD; git prune")
    assert agent.undo().plan.warnings() == [
        "Cannot restore git's state: git has pruned objects that it needs."
    ]


async def test_looking_at_git_is_no_change_and_an_idle_git_costs_no_process(repository, agent, monkeypatch):
    await shell(repository, f"{REMOTE}; git -C ../remote branch more")
    await agent.run("touch a; git status >/dev/null; git fetch -q")
    assert agent.checkpoints.history().is_empty()
    monkeypatch.setattr(store, "_FINE_TICK_NS", 0)
    await agent.run("true")
    monkeypatch.delattr("subprocess.Popen._execute_child")
    async with agent.checkpoints.around_command("make") as watch:
        (repository / "a").write_text("edited")
    assert watch.changed == (repository / "a",)
