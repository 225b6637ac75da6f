"""What the model is told at the start, and what it keeps through a compaction."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from etabli.core.disk import project_folder
from etabli.core.model.compaction import Kept
from etabli.core.model.history import result_block, text_block
from etabli.core.protocol.events import PlanVerdict
from etabli.core.protocol.review import Place, SetComment
from etabli.core.settings import Settings
from etabli.core.shell.sandbox import systems
from tests.review.support import reviewing
from tests.support.driver import drive
from tests.support.fake_api import Reply, call
from tests.support.git import git


def add_skill(home):
    (folder := home / ".claude/skills/glaze").mkdir(parents=True)
    (folder / "SKILL.md").write_text("---\ndescription: Glazing\n---\nFire at 1,200 degrees.")


@pytest.mark.parametrize("answers", [(), None])
async def test_the_first_message_describes_git_once(project, monkeypatch, answers):
    monkeypatch.setattr("etabli.core.session.git_context.WAIT_SECONDS", 60)
    (project / "shop").mkdir()
    (project / "shop/cart.py").write_text("old")
    git(project, "add", ".")
    git(project, "commit", "-qm", "Add the cart")
    (project / "shop/cart.py").write_text("new")
    for number in range(30):
        (project / f"a{number}").touch()
    async with drive(project / "shop", answers=answers) as run:
        await run.say()
        await run.say()
    first = run.api.told(0)
    assert "Git branch: main" in first and "Add the cart" in first
    assert "\n M cart.py\n" in first and "and 11 more" in first
    assert run.api.told().count("Git branch") == 1


async def test_git_runs_no_program_that_the_repository_names(project):
    (project / "a").write_text("1")
    git(project, "add", ".")
    (project / ".gitattributes").write_text("* filter=x")
    for key in ("core.fsmonitor", "filter.x.clean"):
        git(project, "config", key, "touch ran")
    (project / "a").write_text("2")
    async with drive(project) as run:
        await run.say()
    assert "Git branch: main" in run.api.told() and not (project / "ran").exists()


async def test_small_tools_are_sent_and_the_first_request_stays_small(project, home, monkeypatch):
    monkeypatch.setattr("etabli.core.session.git_context.WAIT_SECONDS", 60)
    for number in range(30):
        (project / f"a_changed_file_with_a_long_name_{number}.py").touch()
    for _ in range(3):
        git(project, "commit", "--allow-empty", "-m", "A long subject " * 9)
    async with drive(project) as run:
        await run.say()
    [request] = run.api.requests
    names = {tool["name"] for tool in request["tools"]}
    assert {"BashOutput", "KillShell", "WebFetch", "ExitPlanMode"} <= names and not {
        "Artifact",
        "Skill",
    } & names
    assert len(json.dumps(request, separators=(",", ":"))) - len(str(project)) <= 9_100
    add_skill(home)
    async with drive(project) as run:
        await run.say()
    assert "Skill" in {tool["name"] for tool in run.api.requests[0]["tools"]}


async def test_a_tool_is_found_under_another_spelling_and_a_missing_one_costs_no_search(project):
    (project / "a").write_text("text")
    async with drive(project, [[call("read", file_path="a"), call("LS", path=".")]]) as run:
        await run.say()
    read, missing = run.api.results()
    assert read["text"] == "1\ttext" and "Glob, Grep" in missing["text"]


async def test_an_old_conversation_keeps_the_tools_that_it_began_with(project):
    settings = Settings(project)
    settings.save(settings.user_file, "deferral", "native")
    old = Path(__file__).with_name("conversation-format-1.jsonl")
    shutil.copy(old, project_folder(project, "conversations"))
    async with drive(project, [call("ToolSearch", query="select:KillShell")], resume=old.stem) as run:
        await run.say()
    assert "KillShell" in json.dumps(run.api.results()[-1]["content"])
    assert "needs no loading" not in run.api.results()[-1]["text"] and "out of date" in run.api.told()


@pytest.mark.parametrize("on_server", [False, True])
async def test_compaction_keeps_messages_plan_skill_and_what_others_register(project, home, on_server):
    settings = Settings(project)
    settings.save(settings.user_file, "serverCompaction", on_server)
    add_skill(home)
    script = [call("ExitPlanMode", plan="Sand it"), call("Skill", skill="glaze"), "Done."]
    approve = PlanVerdict("default", "Sand it twice")
    async with drive(project, script, mode="plan", answers=[approve]) as run:
        await run.say("Never use lead")
    block = {"type": "compaction", "content": "Nothing.", "signature": "s"}
    summary = Reply(block, stop="compaction") if on_server else "Nothing."
    async with drive(project, [summary, "Yes.", summary], resume=run.session.conversation.id) as run:
        run.session.reminders.keep_through_compaction(lambda: "Open comment on a.py")
        for text in ("And no cadmium", "Next"):
            run.session.compact()
            await run.say(text)
    for kept in ("Never use lead", "And no cadmium", "Sand it twice", "1,200 degrees", "Open comment"):
        assert run.api.told().count(kept) == 1


async def test_compaction_keeps_open_comments_and_changed_files_after_a_resume(project):
    async def after_compaction(user):
        user.session.compact()
        await user.run.say()
        return "".join(block["text"] for block in user.run.api.blocks("text") if "<etabli>" in block["text"])

    writes = [call("Write", file_path=name, content="one\n") for name in ("first.txt", "second.txt")]
    async with reviewing(project, [writes]) as user:
        await user.run.say()
        for keys, comment in (("a", "Too short"), ("", "Too plain")):
            await user.load()
            await user.press(keys)
            await user.do(SetComment(Place("second.txt"), comment))
            await user.apply()
            await user.session.wait()
    async with reviewing(project, resume=user.session.conversation.id) as user:
        kept = await after_compaction(user)
        assert "Too short" in kept and "Too plain" in kept
        assert "reviewed: second.txt" in kept and "taken back: first.txt" in kept
        await user.load()
        await user.press("A")
        await user.apply()
        assert "Too plain" not in await after_compaction(user)


@pytest.mark.skipif(not systems.works(), reason="needs the sandbox")
async def test_the_model_learns_of_files_that_a_command_leaves_in_the_draft(project):
    (project / ".gitignore").write_text("*.log\n")
    (project / "old").touch()
    script = [call("Bash", command="mkdir -p report; touch report/a.html b.log; echo 1 >> old")] * 2
    async with drive(project, script, trust=True) as run:
        await run.say()
    assert run.api.told().count("for the user to review: report/a.html.") == 1


@given(st.lists(st.integers(1, 30_000), max_size=60), st.integers(1_000, 50_000))
def test_kept_messages_fit_their_room_and_are_whole_if_they_can_be(lengths, room):
    texts = ["x" * length for length in lengths]
    kept = [block["text"] for block in Kept(texts, [], []).blocks(room)[1:]]
    assert sum(map(len, kept)) <= 1.6 * room
    assert kept == texts or sum(lengths) > 3 * (room // 2)


def test_an_error_result_holds_text_only():
    image = {"type": "image", "source": {}}
    block = result_block({"call": "1", "status": "failed", "content": [text_block("Broke"), image]})
    assert [each["type"] for each in block["content"]] == ["text", "text"]
