"""Sessions, prompts and what is streamed."""

import asyncio
import base64
import io
import json
import threading

import pytest
from PIL import Image

from tests.support.driver import until
from tests.support.editor import Refused, diffs, words
from tests.support.fake_api import Fail, Reply, call, thinking
from tests.support.mcp_server import stub, tool

EDIT = call("Edit", file_path="cart.py", old_string="return 1", new_string="return 2")


async def test_a_turn_streams_text_thoughts_calls_and_a_plan(serving, shop):
    todos = call("TodoWrite", todos=[{"content": "Fix it", "status": "in_progress"}])
    script = [[thinking("Hm."), "Looking. ", call("Read", file_path="cart.py"), todos], EDIT, "Done."]
    async with serving(script, mode="acceptEdits") as editor:
        session = await editor.new(shop)
        assert await editor.prompt(session, "Fix the total") == "end_turn"
    assert editor.text() == "Looking. Done."
    assert editor.updates("agent_thought_chunk")[0]["content"]["text"] == "Hm."
    assert editor.updates("plan")[-1]["entries"][0]["content"] == "Fix it"
    assert editor.updates("session_info_update")[0]["title"] == "Fix the total"
    assert 0 < editor.updates("usage_update")[-1]["used"] < editor.updates("usage_update")[-1]["size"]
    read, _, edit = editor.calls()
    assert (read["kind"], read["title"], read["status"]) == ("read", "Read cart.py", "completed")
    assert edit["locations"] == [{"path": f"{shop}/cart.py", "line": 2}]
    assert diffs(edit) == [
        (f"{shop}/cart.py", "def total():\n    return 1\n", "def total():\n    return 2\n")
    ]
    assert "return 2" in (shop / "cart.py").read_text() and not editor.requests
    first = next(each for each in editor.log if session in json.dumps(each))
    assert "result" in first, "an update came before the editor knew the session"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
async def test_a_diff_is_text_whatever_the_encoding(serving, shop, encoding):
    text = "# le café est déjà prêt, à côté du thé\r\nreturn 1\r\n"
    (shop / "cart.py").write_bytes(text.encode(encoding))
    async with serving([call("Read", file_path="cart.py"), EDIT]) as editor:
        await editor.prompt(await editor.new(shop), "Go", answers=["accept"])
    expected = [(f"{shop}/cart.py", text, text.replace("1", "2"))]
    assert diffs(editor.calls()[1]) == diffs(editor.requests[0]["toolCall"]) == expected
    assert (shop / "cart.py").read_bytes() == text.replace("1", "2").encode(encoding)


async def test_a_saved_session_is_listed_loaded_and_resumed(serving, shop):
    async with serving([call("Read", file_path="cart.py"), EDIT, "Changed."]) as editor:
        session = await editor.new(shop)
        where = {"sessionId": session, "cwd": str(shop), "mcpServers": []}
        await editor.call("session/load", **where)  # before it has anything to save
        await editor.prompt(session, "Fix the total", answers=["keep"])
    async with serving() as editor:
        [listed] = (await editor.call("session/list", cwd=str(shop)))["sessions"]
        assert (listed["sessionId"], listed["title"]) == (session, "Fix the total")
        await editor.call("session/load", **where)
        assert editor.updates("user_message_chunk")[0]["content"]["text"] == "Fix the total"
        assert editor.text() == "Changed."
        assert diffs(editor.calls()[1]) == [(f"{shop}/cart.py", "return 1", "return 2")]
        await editor.call("session/resume", **where)
        await editor.prompt(session, "Land it", answers=["accept"])
        assert editor.text().count("Changed.") == 1 and "Fix the total" in editor.api.told()
        await editor.call("session/close", sessionId=session)
        with pytest.raises(Refused, match="not open"):
            await editor.prompt(session, "Hello?")
    assert "return 2" in (shop / "cart.py").read_text()


async def test_sessions_run_at_once_and_a_cancel_stops_only_its_own(serving, shop, tmp_path):
    (other := tmp_path.resolve() / "other").mkdir()
    hold = threading.Event()
    write = call("Write", file_path="new.txt", content="new\n")
    script = [Reply("Slow.", fault="stall", hold=hold), write, "One.", write, "Two."]
    async with serving(script) as editor:
        slow, here, there = [await editor.new(folder) for folder in (shop, shop, other)]
        stalled = asyncio.gather(editor.prompt(slow, "Wait"), editor.prompt(slow, "Queued"))
        await until(editor.api.stalled.is_set)
        await editor.prompt(here, "Write", answers=["keep"])
        await editor.prompt(there, "Write", answers=["accept"])
        editor.cancel(slow)
        assert await stalled == ["cancelled", "cancelled"]
        hold.set()
        assert await editor.prompt(slow, "Again") == "end_turn"
    assert (other / "new.txt").exists() and not (shop / "new.txt").exists()
    assert "One." in editor.text(here) and "Two." in editor.text(there) and "One." not in editor.text(slow)
    assert "Queued" not in editor.api.told()


async def test_output_is_streamed_and_a_cancel_ends_the_command(serving, shop):
    async with serving(
        [call("Bash", command="echo '```'$((6*7)); sleep 60")], mode="bypassPermissions"
    ) as editor:
        session = await editor.new(shop)
        turn = asyncio.create_task(editor.prompt(session, "Go"))
        await until(lambda: any("content" in each for each in editor.calls()))
        assert words(editor.calls()[0]) == "````\n```42\n````"
        editor.cancel(session)
        assert await turn == "cancelled"
        assert editor.calls()[0]["status"] == "failed"


async def test_resources_and_images_reach_the_model(serving, shop):
    Image.new("RGB", (4, 4)).save(png := io.BytesIO(), "PNG")
    (shop / "a b.py").write_text("first\nsecond\nthird\n")
    (shop / ".env").write_text("TOKEN=hunter2hunter2\n")
    async with serving() as editor:
        await editor.prompt(
            await editor.new(shop),
            "Compare",
            {"type": "resource_link", "name": "a b.py", "uri": f"{(shop / 'a b.py').as_uri()}#L2:2"},
            {"type": "resource_link", "name": ".env", "uri": (shop / ".env").as_uri()},
            {"type": "resource", "resource": {"uri": "file:///unsaved.py", "text": "x = 1 @cart.py"}},
            {"type": "image", "mimeType": "image/png", "data": base64.b64encode(png.getvalue()).decode()},
        )
    told = editor.api.told()
    assert "second" in told and "third" not in told and "x = 1 @cart.py" in told
    assert "hunter2" not in told and "def total" not in told
    assert len(editor.api.blocks("image")) == 1


async def test_the_editors_servers_are_for_its_session_only(serving, shop, tmp_path):
    server = {"name": "ide", "env": [{"name": "COLOUR", "value": "teal"}], **stub(tmp_path, [tool("look")])}
    search = call("ToolSearch", query="select:mcp__ide__look")
    look = call("CallTool", name="mcp__ide__look", arguments={"variable": "COLOUR"})
    async with serving([search, look, "Done.", search, look]) as editor:
        served, bare = await editor.new(shop, [server]), await editor.new(shop)
        await editor.prompt(served, "Look", answers=["once"])
        assert "teal" in editor.api.results()[1]["text"]
        await editor.prompt(bare, "Look", answers=["once"])
        assert editor.api.results()[1]["is_error"] and len(editor.requests) == 1


async def test_modes_and_slash_commands(serving, shop):
    (shop / ".claude/commands").mkdir(parents=True)
    (shop / ".claude/commands/greet.md").write_text("Say hello to $ARGUMENTS")
    async with serving(trust=True) as editor:
        opened = await editor.call("session/new", cwd=str(shop), mcpServers=[])
        session = opened["sessionId"]
        assert [mode["id"] for mode in opened["modes"]["availableModes"]] == [
            "default",
            "acceptEdits",
            "plan",
        ]
        with pytest.raises(Refused, match="not on offer"):
            await editor.call("session/set_mode", sessionId=session, modeId="bypassPermissions")
        await editor.call("session/set_mode", sessionId=session, modeId="plan")
        await editor.prompt(session, "/mode", answers=["1"])
        assert [each["currentModeId"] for each in editor.updates("current_mode")] == ["plan", "acceptEdits"]
        names = {each["name"] for each in editor.updates("available_commands")[0]["availableCommands"]}
        assert {"greet", "undo", "compact"} <= names and "clear" not in names
        for line in ("/greet Ada", "/clear", "/help", "/context", "/compact"):
            assert await editor.prompt(session, line) == "end_turn"
    assert "Say hello to Ada" in editor.api.told(0)
    assert "new thread" in editor.text() and "/undo" in editor.text()
    assert editor.text().count("Compacting") == 1


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ([Reply("And", stop="max_tokens")] * 9, "max_tokens"),
        ([call("Glob", pattern="*")] * 9, "max_turn_requests"),
    ],
)
async def test_stop_reasons(serving, shop, script, reason):
    async with serving(script, max_turns=8) as editor:
        assert await editor.prompt(await editor.new(shop), "Go") == reason


async def test_a_broken_reply_leaves_no_call_pending(serving, shop):
    glob = {"id": "toolu_same", **call("Glob", pattern="*")}
    async with serving([Reply(["First.", glob], fault="error", at=-2), glob, "Done."]) as editor:
        await editor.prompt(await editor.new(shop), "Go")
    assert [each["status"] for each in editor.calls()] == ["failed", "completed"]
    assert "discarded" in editor.text()


async def test_errors_name_their_cause(serving, shop, monkeypatch):
    async with serving([Fail(400, "invalid_request_error", "No such thing")]) as editor:
        session = await editor.new(shop)
        with pytest.raises(Refused, match="No such thing"):
            await editor.prompt(session, "Go")
        with pytest.raises(Refused, match="base64"):
            await editor.prompt(session, {"type": "image", "mimeType": "image/png", "data": "a"})
        with pytest.raises(Refused, match="cannot take audio"):
            await editor.prompt(session, {"type": "audio", "mimeType": "audio/wav", "data": ""})
        with pytest.raises(Refused, match="absolute path"):
            await editor.new("relative")
        with pytest.raises(Refused, match="no conversation"):
            await editor.call("session/load", sessionId="../x", cwd=str(shop), mcpServers=[])
        assert await editor.prompt(session, "Again") == "end_turn"
        with monkeypatch.context() as patch, pytest.raises(Refused, match="no API key") as refused:
            patch.delenv("ANTHROPIC_API_KEY")
            patch.delenv("ANTHROPIC_BASE_URL")
            await editor.new(shop)
        assert refused.value.code == -32000
