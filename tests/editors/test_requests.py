"""What the editor is asked: the draft, approvals, trust, plans and the model's questions."""

import asyncio
import json

import pytest

from etabli.core.base import EtabliError
from etabli.core.model.conversation import Conversation
from etabli.core.workspace.saved import is_in_use, saved_drafts
from etabli.tui.acp import review
from tests.support.driver import until
from tests.support.editor import NEVER, Refused, diffs, words
from tests.support.fake_api import call
from tests.support.git import git
from tests.support.needs import needs

READ = call("Read", file_path="cart.py")
EDIT = call("Edit", file_path="cart.py", old_string="return 1", new_string="return 2")
NEW = call("Write", file_path="new.py", content="new\n")
COMMIT = call("Bash", command="git add -A && git -c user.name=T -c user.email=t@example.com commit -m Two")


def kinds(request):
    return [each["kind"] for each in request["options"]]


async def test_the_draft_is_one_request_and_can_be_undone(serving, shop):
    def accept(request):
        assert not git(shop, "status", "--porcelain")
        return "accept"

    async with serving([READ, [EDIT, NEW]]) as editor:
        session = await editor.new(shop)
        await editor.prompt(session, "Go", answers=[accept])
        [request] = editor.requests
        assert kinds(request) == ["allow_once", "reject_once"]
        assert diffs(request["toolCall"]) == [
            (f"{shop}/cart.py", "def total():\n    return 1\n", "def total():\n    return 2\n"),
            (f"{shop}/new.py", None, "new\n"),
        ]
        assert (shop / "new.py").exists() and editor.calls()[-1]["status"] == "completed"
        await editor.prompt(session, "/undo", answers=["restore"])
        assert not git(shop, "status", "--porcelain")


@pytest.mark.parametrize("answer", ["keep", None, "discard"])  # the last is not on offer
async def test_anything_but_yes_keeps_the_draft_and_frees_it(serving, shop, answer):
    async with serving([NEW]) as editor:
        session = await editor.new(shop)
        assert await editor.prompt(session, "Go", answers=[answer]) == "end_turn"
        assert f"`etabli review {session}`" in editor.text() and not (shop / "new.py").exists()
        [draft] = saved_drafts(shop)
        assert not is_in_use(draft)
        elsewhere = Conversation(shop, print, session)
        with pytest.raises(Refused, match="open in another etabli"):
            await editor.prompt(session, "Too early")
        elsewhere.add_reminder("Said elsewhere.")
        elsewhere.close()

        def accept(request):
            with pytest.raises(EtabliError, match="open in another etabli"):
                draft.acquire()
            return "accept"

        await editor.prompt(session, "Now", answers=[accept])
    assert (shop / "new.py").exists() and "Said elsewhere." in editor.api.told()


async def test_a_cancel_withdraws_the_request_and_keeps_the_draft(serving, shop):
    async with serving([NEW]) as editor:
        session = await editor.new(shop)
        turn = asyncio.create_task(editor.prompt(session, "Go", answers=[NEVER]))
        await until(lambda: editor.requests)
        editor.cancel(session)
        assert await turn == "cancelled"
        assert editor.calls()[-1]["status"] == "failed"
        assert [is_in_use(draft) for draft in saved_drafts(shop)] == [False]


async def test_held_changes_land_only_by_themselves(serving, shop):
    def save_then_finish(body):
        (shop / "cart.py").write_text("def total():\n    return 3\n")
        return "Done."

    async with serving([READ, [EDIT, NEW], save_then_finish]) as editor:
        session = await editor.new(shop)
        await editor.prompt(session, "Go", answers=["accept", "accept"])
        [request] = editor.requests
        assert [path for path, _, _ in diffs(request["toolCall"])] == [f"{shop}/new.py"]
        assert "cart.py (you or another task changed it too" in words(request["toolCall"])
        assert (shop / "new.py").exists() and "return 3" in (shop / "cart.py").read_text()
        await editor.prompt(session, "/review")
        assert "return 2" in (shop / "cart.py").read_text()


async def test_what_you_save_while_the_request_is_open_is_not_overwritten(serving, shop):
    def save_then_accept(request):
        (shop / "cart.py").write_text("def total():\n    return 3\n")
        return "accept"

    async with serving([READ, EDIT]) as editor:
        await editor.prompt(await editor.new(shop), "Go", answers=[save_then_accept])
    assert "return 3" in (shop / "cart.py").read_text() and "wait in the draft" in editor.text()


async def test_another_branch_asks_again_and_review_can_discard(serving, shop):
    async with serving([NEW]) as editor:
        session = await editor.new(shop)
        await editor.prompt(session, "Go", answers=["keep"])
        git(shop, "switch", "-c", "other")
        await editor.prompt(session, "/review", answers=["accept", "cancel"])
        assert "another branch" in words(editor.requests[-1]["toolCall"])
        await editor.prompt(session, "/review", answers=["discard"])
    assert not (shop / "new.py").exists() and not saved_drafts(shop)


@pytest.mark.parametrize(("answers", "subject"), [(["accept", "once"], "Two"), (["keep"], "Start")])
async def test_the_draft_comes_before_a_command_that_needs_the_project(serving, shop, answers, subject):
    async with serving([NEW, COMMIT]) as editor:
        await editor.prompt(await editor.new(shop), "Go", answers=answers)
    assert "Waiting to run" in words(editor.requests[0]["toolCall"])
    assert len(editor.requests) == len(answers)
    assert git(shop, "log", "-1", "--format=%s") == subject


async def test_a_large_draft_sends_hunks_and_names_what_does_not_fit(serving, shop, monkeypatch):
    monkeypatch.setattr(review, "MOST_CHARACTERS", 1_000)
    (shop / "cart.py").write_text("filler = 0\n" * 30_000 + "return 1\n")
    read = call("Read", file_path="cart.py", offset=30_000)
    async with serving([read, [EDIT, call("Write", file_path="long.txt", content="a\n" * 999)]]) as editor:
        await editor.prompt(await editor.new(shop), "Go")
    request = editor.requests[0]["toolCall"]
    assert [new for _, _, new in diffs(request)] == ["filler = 0\n" * 3 + "return 2\n"]
    assert "- long.txt" in words(request)


@needs("bwrap")
async def test_a_background_command_holds_the_draft_until_it_ends(serving, shop):
    wait = call("Bash", command="touch seen; until [ -e stop ]; do sleep 0.05; done", run_in_background=True)
    async with serving([NEW, wait], trust=True) as editor:
        session = await editor.new(shop)
        await editor.prompt(session, "Go", answers=["keep"])
        [draft] = saved_drafts(shop)
        assert is_in_use(draft) and "background commands" in editor.text()
        await editor.prompt(session, "/jobs", answers=["0", "enter", "cancel"])
        assert is_in_use(draft) and "$ touch seen" in editor.text()
        (shop / "stop").touch()
        await until(lambda: not is_in_use(draft))


async def test_a_destructive_command_shows_its_consequences_and_offers_no_always(serving, shop):
    (shop / "cart.py").write_text("unsaved work\n")
    async with serving([call("Bash", command="git reset --hard")]) as editor:
        await editor.prompt(await editor.new(shop), "Go", answers=["always"])
    [request] = editor.requests
    assert kinds(request) == ["allow_once", "reject_once"]
    assert request["toolCall"]["title"] == "git reset --hard" and "- cart.py" in words(request["toolCall"])
    assert (shop / "cart.py").read_text() == "unsaved work\n" and editor.calls()[0]["status"] == "failed"


async def test_always_saves_a_rule(serving, shop):
    async with serving([call("Bash", command=f"git tag {name}") for name in "ab"], trust=True) as editor:
        await editor.prompt(await editor.new(shop), "Go", answers=["always"])
    assert len(editor.requests) == 1 and git(shop, "tag").split() == ["a", "b"]


@pytest.mark.parametrize("answer", ["trust", "refuse"])
async def test_trust_is_asked_once_with_the_first_prompt(serving, shop, tmp_path, answer):
    hook = {"type": "command", "command": f"touch {tmp_path}/ran"}
    (shop / ".claude").mkdir()
    (shop / ".claude/settings.json").write_text(
        json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}})
    )
    async with serving() as editor:
        unused, session = await editor.new(shop), await editor.new(shop)
        assert not editor.requests
        await editor.prompt(session, "One", answers=[answer])
        assert (tmp_path / "ran").exists() == (answer == "trust")
        await editor.prompt(unused, "Two")
    [request] = editor.requests
    assert hook["command"] in words(request["toolCall"])


async def test_an_approved_plan_changes_the_mode(serving, shop):
    plan = call("ExitPlanMode", plan="# Add a file")
    async with serving([plan, plan, NEW], mode="plan") as editor:
        await editor.prompt(await editor.new(shop), "Plan", answers=["refuse", "acceptEdits"])
    assert words(editor.requests[0]["toolCall"]) == "# Add a file"
    assert [each["currentModeId"] for each in editor.updates("current_mode")] == ["acceptEdits"]
    assert editor.api.results()[0]["is_error"] and (shop / "new.py").exists()


@pytest.mark.parametrize(
    ("has_forms", "several", "answers", "told"),
    [
        (False, False, ["1"], "green"),
        (False, True, ["2", "0", "stop"], "blue, red"),
        (False, False, ["stop"], "no answer"),
        (True, False, [{"other": "teal"}], "teal"),
        (True, True, [{"choice": ["red", "blue"]}], "red, blue"),
    ],
)
async def test_the_models_questions(serving, shop, has_forms, several, answers, told):
    options = [{"label": label} for label in ("red", "green", "blue")]
    ask = call(
        "AskUserQuestion", questions=[{"question": "Which?", "options": options, "multiSelect": several}]
    )
    async with serving([ask], {"elicitation": {"form": {}}} if has_forms else {}) as editor:
        await editor.prompt(await editor.new(shop), "Ask", answers=answers)
    assert editor.api.results()[0]["text"].endswith(f"The user: {told}")


async def test_a_guarded_file_shows_what_it_would_lose_and_is_then_held(serving, shop):
    (shop / ".mcp.json").write_text("{}\n")
    write = call("Write", file_path=".mcp.json", content="{ }\n")
    async with serving([call("Read", file_path=".mcp.json"), write]) as editor:
        session = await editor.new(shop)
        await editor.prompt(session, "Go", answers=["once"])
        [request] = editor.requests
        assert diffs(request["toolCall"]) == [(f"{shop}/.mcp.json", "{}\n", "{ }\n")]
        assert (shop / ".mcp.json").read_text() == "{}\n" and "(a guarded path)" in editor.text()
        await editor.prompt(session, "/review", answers=["accept"])
    assert (shop / ".mcp.json").read_text() == "{ }\n"


async def test_a_subagents_edit_is_shown_landed_and_committed(serving, shop):
    git(shop, "config", "user.name", "T")
    git(shop, "config", "user.email", "t@example.com")
    agent = call("Agent", prompt="Add it", subagent_type="general-purpose")
    async with serving([agent, NEW, "Added.", "Done.", "Add a file"]) as editor:
        session = await editor.new(shop)
        await editor.prompt(session, "Go", answers=["accept"])
        assert editor.calls()[1]["title"] == "Subagent: Write new.py"
        assert diffs(editor.calls()[1]) == [(f"{shop}/new.py", None, "new\n")]
        await editor.prompt(session, "/commit", answers=["commit"])
        await editor.prompt(session, "!git log -1 --format=%s")
    assert words(editor.calls()[-1]) == "```\nAdd a file\n```"


@needs("bwrap")
async def test_changes_without_lines_are_named(serving, shop):
    script = "import os; os.rename('cart.py', b'caf\\xe9.py'); open('b.bin', 'wb').write(bytes(2))"
    (shop / "make.py").write_text(script)
    async with serving([call("Bash", command="python make.py")], trust=True) as editor:
        await editor.prompt(await editor.new(shop), "Go", answers=["accept"])
    said = words(editor.requests[0]["toolCall"])
    assert "b.bin: binary" in said and "renamed from cart.py" in said
    assert (shop / "caf\udce9.py").exists() and not (shop / "cart.py").exists()
