"""Deferred tools from end to end, by both paths, against the strict fake API."""

import asyncio
import base64
import io
import json
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from PIL import Image

from etabli.core.disk import config_folder
from etabli.core.mcp import servers as mcp_servers
from etabli.core.protocol.events import Approval, CallOutput, CallStarted, Notice
from etabli.core.tools.mcp import TEXT_LIMIT
from tests.support.driver import drive, until
from tests.support.fake_api import call, thinking
from tests.support.mcp_server import configure, stub, tool

CLOSE, OPEN = "mcp__desk__close_ticket", "mcp__desk__open_ticket"
DESK = [tool("close_ticket", "Ends a ticket.", id={"type": "integer"}), tool("open_ticket", "Begins one.")]


def search(query):
    return [thinking("I need a tool."), call("ToolSearch", query=query)]


def set_user(**settings):
    config_folder().mkdir(parents=True, exist_ok=True)
    (config_folder() / "settings.json").write_text(json.dumps(settings))


@pytest.fixture(params=["native", "text"])
def way(request):
    set_user(deferral=request.param)
    return request.param


@pytest.fixture
def desk(tmp_path):
    entry = stub(tmp_path, DESK, instructions="Be kind to tickets.")
    return {"mcp_configs": configure(tmp_path / "mcp.json", desk=entry), "allowed_tools": ("mcp__desk",)}


async def test_loading_makes_a_tool_callable_and_changes_no_prefix(project, way, desk):
    script = [call(CLOSE, id=1), search(f"select:{CLOSE}, open_ticket,Nope"), call(CLOSE, id=1), "Done."]
    async with drive(project, script, **desk) as run:
        await run.session.project.servers.settled()
        await run.say()
    early, found, late = run.api.results()
    assert early["is_error"] and f"select:{CLOSE}" in early["text"]
    assert late["text"] == 'close_ticket got {"id": 1}'
    assert len({json.dumps([request["system"], request["tools"]]) for request in run.api.requests}) == 1
    assert "mcp__desk__*: close_ticket open_ticket" in run.api.told(0)
    assert "Be kind" not in run.api.told(1) and run.api.told().count("Be kind") == 1
    declared = {each["name"]: each for each in run.api.requests[0]["tools"]}
    if way == "native":
        assert [block["tool_name"] for block in found["content"]] == [CLOSE, OPEN]
        assert declared[CLOSE]["defer_loading"] and "CallTool" not in declared
        assert "no tool named Nope" in run.api.told()
    else:
        assert found["text"].startswith(f"Loaded: {CLOSE}, {OPEN}.") and '"id":{"type"' in found["text"]
        assert not {CLOSE, "Artifact"} & set(declared) and "no tool named Nope" in found["text"]


async def test_rules_hooks_and_the_dialog_see_through_the_dispatcher(project, desk):
    hook = {"matcher": CLOSE, "hooks": [{"type": "command", "command": "cat > heard.json"}]}
    set_user(hooks={"PreToolUse": [hook]}, permissions={"deny": [OPEN]})
    script = [
        search("ticket"),
        call("CallTool", name=CLOSE, arguments='{"id": 7}'),
        call("CallTool", name=CLOSE, arguments=[7]),
        call("CallTool", name=CLOSE, input={"id": 7}),
        call("CallTool", name=OPEN),
        call("CallTool", name="CallTool"),
    ]
    async with drive(project, script, answers=[Approval("once")], mcp_configs=desk["mcp_configs"]) as run:
        await run.say()
    found, called, *refused = run.api.results()
    [question] = run.questions
    assert (question.tool, question.intent.action.details) == (CLOSE, (("id", "7"),))
    assert json.loads((project / "heard.json").read_text())["tool_input"] == {"id": 7}
    assert called["text"] == 'close_ticket got {"id": 7}' and run.of(CallStarted)[1].tool == CLOSE
    assert [result["is_error"] for result in refused] == [True] * 4
    assert "open_ticket" not in found["text"] + run.api.told()


async def test_loaded_tools_survive_resume_and_compaction(project, way, desk):
    async with drive(project, [search("close_ticket"), [thinking("Got it."), "Loaded."]], **desk) as run:
        await run.say()
    script = [call(CLOSE, id=1), "Closed.", "A summary.", call(CLOSE, id=2), "Closed."]
    async with drive(project, script, resume=run.session.conversation.id, **desk) as run:
        await run.say()
        assert run.api.results()[-1]["text"] == 'close_ticket got {"id": 1}'
        assert "No longer" not in run.api.told()
        run.session.compact()
        await run.say()
    assert run.api.results()[-1]["text"] == 'close_ticket got {"id": 2}'
    assert "Ends a ticket." in run.api.told() and "mcp__desk__*: close_ticket" in run.api.told()


async def test_a_resume_straight_after_a_compaction_names_the_tools_again(project, way, desk):
    async with drive(project, [search("close_ticket"), "Loaded.", "A summary."], **desk) as run:
        await run.say()
        run.session.compact()
        await run.session.wait()
    async with drive(project, resume=run.session.conversation.id, **desk) as run:
        await run.session.project.servers.settled()
        await run.say()
    assert "Ends a ticket." in run.api.told() and "mcp__desk__*: close_ticket" in run.api.told()


async def test_a_changing_list_is_told_and_voids_no_signature(project, way, desk):
    changed = [tool("close_ticket", "Now archives too."), tool("merge")]
    script = [
        search(f"select:{CLOSE},{OPEN}"),
        [thinking("On."), call(CLOSE, become=changed)],
        "Done.",
        call(OPEN),
    ]
    async with drive(project, script, **desk) as run:
        await run.say()
        await until(lambda: "mcp__desk__merge" in run.session.toolbox.deferred)
        await run.say()
    for news in ("*: merge", "No longer available:\nmcp__desk__*: open_ticket", "Now archives too."):
        assert run.api.told().count(news) == 1
    assert f"no tool named {OPEN}" in run.api.results()[-1]["text"]


async def test_odd_names_and_schemas_are_callable(project, way, tmp_path):
    name = "a.very." * 20 + "long_name"
    odd = {"name": name, "inputSchema": {"anyOf": [{"properties": {"id": {"type": "integer"}}}]}}
    files = configure(tmp_path / "mcp.json", **{"my server": stub(tmp_path, [odd])})

    def call_it(body):
        return call(re.search(r"mcp__my_server__a_\w+", json.dumps(body["messages"]))[0], id=1)

    async with drive(
        project, [search("very long"), call_it], mcp_configs=files, mode="bypassPermissions"
    ) as run:
        await run.say()
    assert run.api.results()[-1]["text"] == f'{name} got {{"id": 1}}'


async def test_a_search_waits_for_a_slow_server_but_not_for_ever(project, tmp_path, monkeypatch):
    os.mkfifo(gate := tmp_path / "gate")
    servers = {"desk": stub(tmp_path, DESK, gate=str(gate)), "broken": {"command": "false"}}
    configs = configure(tmp_path / "mcp.json", **servers)
    monkeypatch.setattr(mcp_servers, "START_WAIT_SECONDS", 0.05)
    async with drive(project, [search("ticket")], mcp_configs=configs) as run:
        await run.say()
    assert "still starting: desk" in run.api.results()[0]["text"]
    monkeypatch.setattr(mcp_servers, "START_WAIT_SECONDS", 60)
    async with drive(project, [search("ticket")], mcp_configs=configs) as run:
        run.session.send("Again")
        await until(lambda: run.of(CallStarted))
        await asyncio.to_thread(gate.write_text, "")
        await run.session.wait()
    assert CLOSE in run.api.results()[0]["text"]
    assert any("MCP server broken failed" in notice.text for notice in run.of(Notice))


async def test_a_tool_of_a_failed_server_is_not_said_not_to_exist(project, tmp_path):
    configs = configure(tmp_path / "mcp.json", desk={"command": "false"})
    async with drive(project, [search(f"select:{CLOSE}"), call(CLOSE)], mcp_configs=configs) as run:
        await run.say()
    assert ["desk is not connected" in result["text"] for result in run.api.results()] == [True, True]


async def test_a_projects_server_starts_only_once_it_is_trusted(project, tmp_path):
    configure(project / ".mcp.json", desk=stub(tmp_path, DESK))
    async with drive(project) as run:
        assert not run.session.project.servers.servers
        run.session.policy.trust.grant()
        run.session.start_servers()
        await run.session.project.servers.settled()
        assert CLOSE in run.session.toolbox.deferred
        configure(project / ".mcp.json", desk=stub(tmp_path, DESK), unseen={"command": "true"})
        run.session.start_servers()
        assert [server.state for server in run.session.project.servers.servers.values()] == ["connected"]


async def test_a_claim_to_only_read_lifts_no_question_but_lets_plan_mode_ask(project, tmp_path):
    tools = [tool("look") | {"annotations": {"readOnlyHint": True}}, tool("touch")]
    files = configure(tmp_path / "mcp.json", desk=stub(tmp_path, tools))
    script = [search("select:look,touch"), call("mcp__desk__look"), call("mcp__desk__touch")]
    async with drive(project, script, answers=[Approval("once")] * 2, mode="plan", mcp_configs=files) as run:
        await run.say()
    assert [question.tool for question in run.questions] == ["mcp__desk__look"]
    assert [result["is_error"] for result in run.api.results()[1:]] == [False, True]


async def test_two_hundred_tools_add_under_four_kilobytes(project, tmp_path):
    tools = [tool(f"a_tool_with_a_long_name_{number}", "Words. " * 100) for number in range(200)]
    sizes = []
    for servers in ({}, {"big": stub(tmp_path, tools)}):
        async with drive(project, mcp_configs=configure(tmp_path / "mcp.json", **servers)) as run:
            await run.session.project.servers.settled()
            await run.say()
        sizes.append(len(json.dumps(run.api.requests[0])))
    assert 2_000 < sizes[1] - sizes[0] < 4_000


async def test_results_of_every_kind(project, desk):
    Image.new("RGB", (4, 4)).save(picture := io.BytesIO(), "BMP")
    image = {"type": "image", "mimeType": "image/bmp", "data": base64.b64encode(picture.getvalue()).decode()}
    replies = [
        {"content": [image, image | {"data": "AAAA"}, image | {"type": "audio", "mimeType": "audio/wav"}]},
        {"content": [{"type": "text", "text": '{"a": 1}'}], "structuredContent": {"a": 1}},
        {"content": [{"type": "text", "text": "Found."}], "structuredContent": {"a": 1}},
        {"content": [{"type": "text", "text": " "}], "isError": True},
        {"content": [{"type": "text", "text": "é" * TEXT_LIMIT + "end"}]},
        {"content": [{"type": "unheard of"}]},
    ]
    async with drive(project, [search(CLOSE), [call(CLOSE, reply=each) for each in replies]], **desk) as run:
        await run.say()
    _, media, repeated, structured, empty, huge, malformed = run.api.results()
    assert [block["type"] for block in media["content"]] == ["image", "text", "text"]
    assert "cannot be read" in media["text"] and "audio/wav" in media["text"]
    assert (repeated["text"], structured["text"]) == ('{"a": 1}', 'Found.\n{"a": 1}')
    assert empty["is_error"] and malformed["is_error"] and len(huge["text"].encode()) < TEXT_LIMIT + 500
    assert Path(re.search(r"is in (.*)\]", huge["text"])[1]).read_text().endswith("éend")


async def test_the_official_servers(project, node_programs, tmp_path):
    (project / "note.txt").write_text("On the bench.")
    files = configure(
        tmp_path / "mcp.json",
        all={"command": str(node_programs / "mcp-server-everything")},
        fs={"command": str(node_programs / "mcp-server-filesystem"), "args": ["."]},
    )
    calls = [
        call("mcp__all__get-sum", a=2, b=3),
        call("mcp__all__get-tiny-image"),
        call("mcp__all__get-structured-content", location="Chicago"),
        call("mcp__all__get-resource-links", count=1),
        call("mcp__all__get-resource-reference"),
        call("mcp__all__trigger-long-running-operation", duration=0, steps=2),
        call("mcp__fs__read_text_file", path=str(project / "note.txt")),
        call("mcp__fs__read_text_file", path=str(project / "missing.txt")),
    ]
    set_user(deferral="native")
    script = [search("select:" + ",".join(each["name"] for each in calls)), calls]
    async with drive(project, script, mcp_configs=files, allowed_tools=("mcp__all,mcp__fs",)) as run:
        await until(lambda: not run.session.project.servers.starting(), 90)
        await run.say()
    _, total, image, weather, link, resource, slow, note, missing = run.api.results()
    assert "is 5" in total["text"] and image["content"][1]["type"] == "image"
    assert "temperature" in json.loads(weather["text"])
    assert "[Link to the resource" in link["text"] and "[Resource demo:" in resource["text"]
    assert "completed" in slow["text"] and [event.text for event in run.of(CallOutput)][:1] == ["1 of 2\n"]
    assert note["text"] == "On the bench." and missing["is_error"]


def test_nothing_heavy_is_imported_until_it_is_needed():
    code = "import sys; from etabli.core.tools import fetch, skill, toolbox; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert "etabli.core.tools.toolbox" in modules and not {"mcp", "httpx2", "yaml", "snowballstemmer"} & set(
        modules
    )


async def test_a_tool_is_found_as_its_server_spells_it(project, tmp_path):
    entry = stub(tmp_path, [tool("создать_задачу", "Makes one."), tool("files.list"), tool("other")])
    queries = "задачу", "select:создать_задачу", "select:mcp__desk__files.list", "select:mcp__desk__*"
    configs = configure(tmp_path / "mcp.json", desk=entry)
    async with drive(project, list(map(search, queries)), mcp_configs=configs) as run:
        await run.say()
    by_word, by_name, dotted, whole = (result["text"].split(". ")[0] for result in run.api.results())
    assert re.fullmatch("Loaded: mcp__desk__[0-9a-f]{8}", by_name) and by_word.startswith(by_name)
    assert dotted == "Loaded: mcp__desk__files_list"
    assert whole == f"{by_name}, mcp__desk__files_list, mcp__desk__other"


async def test_a_search_for_a_fixed_tool_says_to_call_it(project):
    async with drive(project, [search("Grep")]) as run:
        await run.say()
    assert run.api.results()[0]["text"] == "Grep needs no loading: call it directly."


async def test_an_exact_name_does_not_wait_for_another_server(project, tmp_path):
    configs = configure(tmp_path / "mcp.json", desk=stub(tmp_path, DESK), hung=stub(tmp_path, [], mute=True))
    async with drive(
        project, [search(f"select:{OPEN},Read"), search("close_ticket")], mcp_configs=configs
    ) as run:
        await run.say()
    assert run.api.results()[1]["text"].startswith(f"Loaded: {CLOSE}")
    assert run.api.results()[1]["text"].endswith("still starting: hung.")


async def test_the_index_is_built_before_it_is_asked_for_and_holds_up_no_exit(project, desk, monkeypatch):
    builders = []
    monkeypatch.setattr(
        "etabli.core.tools.toolbox.SearchIndex",
        lambda definitions: builders.append(threading.current_thread()),
    )
    async with drive(project, answers=None, **desk) as run:
        await run.session.project.servers.settled()
        await run.say()
        await until(lambda: builders)
    assert builders[0].daemon
