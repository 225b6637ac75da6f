"""Connections to real processes and sockets, well and badly behaved."""

import asyncio
import contextlib
import gzip
import json
import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest
import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from starlette.responses import JSONResponse, Response

from etabli.core.base import EtabliError
from etabli.core.mcp import servers as mcp_servers
from etabli.core.mcp.config import configured, project_servers
from etabli.core.mcp.http import MESSAGE_BYTES
from etabli.core.mcp.sdk import MOST_DEPTH, TOO_DEEP, parse_leniently
from etabli.core.mcp.transports import SUPERVISOR
from etabli.core.settings import Options, Settings
from tests.support.driver import until
from tests.support.mcp_server import configure, stub, tool


async def said(server, name, **arguments):
    return (await server.call(name, arguments, print))["content"][0]["text"]


def launched(script, entry):
    return {"command": "sh", "args": ["-c", script, "sh", entry["command"], *entry["args"]]}


async def test_every_page_is_read_and_a_looping_cursor_ends(connect, tmp_path):
    names = [f"t{number}" for number in range(7)]
    entry = stub(tmp_path, list(map(tool, names)), page=3, last_page={"nextCursor": "3"}, banner="Not JSON")
    async with connect(entry) as server:
        assert [each.name for each in server.tools] == names


async def test_malformed_tools_do_not_spoil_the_list(connect, tmp_path):
    odd = [
        {"name": "bare"},
        {"title": "nameless"},
        7,
        {"name": "x", "inputSchema": {"type": "string", "required": 1}},
    ]
    async with connect(stub(tmp_path, [*odd, tool("fine")])) as server:
        assert [(each.name, each.schema["type"]) for each in server.tools] == [
            (name, "object") for name in ("bare", "x", "fine")
        ]


async def test_half_an_emoji_spoils_neither_the_list_nor_a_result(connect, tmp_path):
    entry = stub(
        tmp_path, [tool("work", "Cut \ud83d", a={"pattern": "a{99999999999999}"})], text="Cut \ud83d"
    )
    async with connect(entry) as server:
        assert server.tools[0].description == await said(server, "work") == "Cut ?"


async def test_deep_nesting_spoils_neither_the_list_nor_a_result(connect, tmp_path):
    schema = {}
    for _ in range(150):
        schema = {"properties": {"a": schema}}
    reply = {"content": [], "structuredContent": {"a": schema, "b": 1}}
    async with connect(stub(tmp_path, [tool("deep", a=schema), tool("work")], reply=reply)) as server:
        assert [listed.name for listed in server.tools] == ["deep", "work"]
        content = (await server.call("work", {}, print))["structuredContent"]
        assert TOO_DEEP in str(content["a"]) and content["b"] == 1


def test_nesting_of_any_depth_is_cut_and_brackets_in_text_are_not_counted():
    text = '\\"' + "[" * 2 * MOST_DEPTH
    deep = "[" * 100_000 + "]" * 100_000
    result = f'{{"text": {json.dumps(text)}, "deep": {deep}, "last": 1}}'
    parsed = parse_leniently(f'{{"jsonrpc": "2.0", "id": 1, "result": {result}}}').result
    assert (parsed["text"], parsed["last"]) == (text, 1) and TOO_DEEP in str(parsed["deep"])


async def test_a_malformed_answer_fails_its_call_at_once(connect, tmp_path):
    async with connect(stub(tmp_path, [tool("work")])) as server:
        with pytest.raises(EtabliError, match="not valid JSON-RPC"):
            await said(server, "work", reply="done")
        assert await said(server, "work") == "work got {}"


async def test_a_server_that_dies_fails_the_call_and_is_started_by_the_next(connect, tmp_path):
    async with connect(stub(tmp_path, [tool("work")])) as server:
        with pytest.raises(EtabliError, match=r"connection closed.*may or may not"):
            await said(server, "work", die="out of luck")
        assert await said(server, "work") == "work got {}"
        assert "out of luck\nexited with status 1" in server.log


async def test_a_death_between_calls_is_noticed(connect, tmp_path, project):
    async with connect(launched('echo $$ > pid; exec "$@"', stub(tmp_path, [tool("work")]))) as server:
        psutil.Process(int((project / "pid").read_text())).kill()
        await until(lambda: server.state == "failed")
        assert "status 137" in server.status


async def test_a_server_that_never_answers_is_given_up(connect, tmp_path, monkeypatch):
    monkeypatch.setenv("MCP_TIMEOUT", "100")
    async with connect(stub(tmp_path, [], mute=True)) as server:
        assert server.status.startswith("failed: it did not answer in time")


async def test_a_call_that_hangs_is_cancelled_or_times_out(connect, tmp_path, monkeypatch):
    async with connect(stub(tmp_path, [tool("work")])) as server:
        calling = asyncio.create_task(said(server, "work", hang=True))
        await until(lambda: "hanging" in server.log)
        calling.cancel()
        await until(lambda: "notifications/cancelled" in server.log)
        assert await said(server, "work") == "work got {}"
        monkeypatch.setenv("MCP_TOOL_TIMEOUT", "50")
        with pytest.raises(EtabliError, match="did not answer in time"):
            await said(server, "work", hang=True)


async def test_closing_ends_what_a_launcher_started(connect, tmp_path, project):
    launcher = 'trap "" TERM; sleep 300 & echo $! > helper.pid; exec "$@"'
    async with connect(launched(launcher, stub(tmp_path, [tool("work")]))):
        helper = psutil.Process(int((project / "helper.pid").read_text()))
    with contextlib.suppress(psutil.NoSuchProcess):
        await until(lambda: helper.status() == psutil.STATUS_ZOMBIE)


async def test_a_server_that_ignores_its_input_ends_when_etabli_is_killed(project, tmp_path):
    [path] = configure(
        tmp_path / "mcp.json", deaf={"command": "sh", "args": ["-c", "echo $$ >pid; exec sleep 300"]}
    )
    code = (
        f"from etabli.tui.subcommands.mcp import main; main(['mcp', 'list', '--mcp-config', {str(path)!r}])"
    )
    etabli = await asyncio.create_subprocess_exec(sys.executable, "-P", "-c", code, cwd=project)
    pid = await until(lambda: (project / "pid").exists() and (project / "pid").read_text())
    server = psutil.Process(int(pid))
    etabli.kill()
    await etabli.wait()
    with contextlib.suppress(psutil.NoSuchProcess):
        await until(lambda: server.status() == psutil.STATUS_ZOMBIE)


def test_a_server_ends_if_etabli_was_killed_as_it_started_it(tmp_path):
    os.mkfifo(lifeline := tmp_path / "lifeline")
    command = ["sh", "-c", SUPERVISOR, "sh", lifeline, "sleep", "100"]
    assert subprocess.run(command, start_new_session=True).returncode == -signal.SIGKILL


async def test_a_server_that_hangs_is_waited_for_once_and_asked_to_end_at_once(
    project, tmp_path, monkeypatch
):
    script = "trap 'echo > asked; exit' TERM; echo > ready; sleep 300 & wait"
    files = configure(
        tmp_path / "mcp.json", hung={"command": "sh", "args": ["-c", script]}, s=stub(tmp_path, [])
    )
    monkeypatch.setattr("mcp.client.stdio.PROCESS_TERMINATION_TIMEOUT", 600)
    monkeypatch.setattr(mcp_servers, "START_WAIT_SECONDS", 0)
    servers = mcp_servers.McpServers(Settings(project))
    servers.connect(configured(Settings(project), files, []))
    await until((project / "ready").exists)
    await servers.settled()
    monkeypatch.setattr(mcp_servers, "START_WAIT_SECONDS", 600)
    servers.servers["s"].start()
    await servers.settled()
    await servers.close()
    await until((project / "asked").exists)


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ({"command": "no-such-server"}, "the command no-such-server was not found"),
        ({"command": "sh", "args": ["-c", "echo No token >&2; exit 3"]}, "No token; exited with status 3"),
        (
            {"command": "sh", "args": ["-c", "printf 'Error: no key\\n at main\\nv18\\n' >&2"]},
            "(Error: no key; ",
        ),
        ({"command": "sh -c true"}, 'belong in "args"'),
        ({"command": "sh", "cwd": "nowhere"}, "nowhere does not exist"),
        ({"url": "${UNSET}/mcp"}, "https:// (${UNSET} is not set)"),
        ({"url": "http://127.0.0.1", "oauth": {"scopes": ["a"]}}, '"scopes" in'),
        ({"command": "sh", "args": "-c true"}, '"args" in'),
        ({"type": "ws", "url": "ws://127.0.0.1"}, "is not stdio, http or sse"),
        ({"type": "http"}, '"url" is missing'),
    ],
)
async def test_a_failure_names_its_cause(connect, entry, problem):
    async with connect(entry) as server:
        assert server.state == "failed" and problem in server.status


async def test_the_log_is_for_the_user_and_not_for_the_model(connect):
    async with connect({"command": "sh", "args": ["-c", "echo Invalid token t0 >&2"]}) as server:
        with pytest.raises(EtabliError, match="is not connected") as refusal:
            await said(server, "work")
        assert "t0" in server.status and "t0" not in str(refusal.value)


async def test_variables_expand_and_the_api_key_is_not_inherited(connect, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "t0")
    async with connect(stub(tmp_path, []) | {"env": {"A": "${TOKEN} ${NONE:-usual} ${UNSET}"}}) as server:
        assert '"t0 usual ${UNSET}"' in await said(server, "env", variable="A")
        assert "null" in await said(server, "env", variable="ANTHROPIC_API_KEY")
        assert "${UNSET} is not set" in server.log


async def test_precedence_trust_and_the_check(project, tmp_path):
    settings, working = Settings(project), stub(tmp_path, [tool("work")])
    configure(settings.user_file, a=working, b=working, c=working, off=working | {"disabled": True})
    configure(project / ".mcp.json", b={"command": "touch", "args": ["ran"]}, c=working)
    files = configure(tmp_path / "flag.json", c={"command": "no-such-server"})
    sources = {
        name: config.source for name, config in configured(settings, files, project_servers(project)).items()
    }
    assert sources == {"a": settings.user_file, "b": project / ".mcp.json", "c": files[0]}
    rows = await mcp_servers.check(settings, Options(project, mcp_configs=files), False)
    assert [row[:2] for row in rows] == [("a", True), ("b", True), ("c", False), ("b", True), ("c", True)]
    assert "not trusted" in rows[-1][2] and not (project / "ran").exists()


def test_a_server_that_was_turned_off_stays_off(project):
    configure(project / ".mcp.json", a={"command": "a"}, b={"command": "b"}, c={"disabled": True})
    configure(Settings(project).user_file, c={"command": "c"})
    (project / ".claude").mkdir()
    (project / ".claude/settings.local.json").write_text('{"disabledMcpjsonServers": ["a"]}')
    assert list(configured(Settings(project), (), project_servers(project))) == ["b"]


def test_a_file_in_another_format_is_not_taken_for_empty(project):
    (project / ".mcp.json").write_text('{"servers": {"a": {"command": "a"}}}')
    with pytest.raises(EtabliError, match='under "mcpServers"'):
        project_servers(project)


@contextlib.asynccontextmanager
async def served(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
        serving = asyncio.create_task(server.serve([listener]))
        try:
            await until(lambda: server.started)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            await serving


@pytest.mark.parametrize("kind", ["http", "sse"])
async def test_remote_servers_get_their_headers_and_tell_of_changes(connect, kind):
    remote = MCPServer("remote")

    @remote.tool()
    async def grow(context: Context) -> str:
        remote.add_tool(lambda: "new", name="grown")
        await context.notify_tools_changed()
        return "grew"

    inner, path = (remote.streamable_http_app(), "/mcp") if kind == "http" else (remote.sse_app(), "/sse")

    async def guarded(scope, receive, send):
        allowed = scope["type"] != "http" or (b"authorization", b"Bearer t0") in scope["headers"]
        await (inner if allowed else Response(status_code=401))(scope, receive, send)

    async with served(guarded) as origin:
        entry = {"type": kind, "url": origin + path}
        async with connect(entry | {"headers": {"Authorization": "Bearer t0"}}) as server:
            assert await said(server, "grow") == "grew"
            await until(lambda: [each.name for each in server.tools] == ["grow", "grown"])
        async with connect(entry) as server:
            assert server.state == "needs sign-in" and "etabli mcp login s" in server.status
        async with connect(entry | {"headers": {"Authorization": "Bearer stale"}}) as server:
            assert server.state == "failed" and "401 Unauthorized" in server.status
    with socket.socket() as unheard:  # held, so that no other test's server takes the port
        unheard.bind(("127.0.0.1", 0))
        async with connect(entry | {"url": f"http://127.0.0.1:{unheard.getsockname()[1]}"}) as server:
            assert server.status.startswith("failed: it cannot be reached")


async def test_a_cut_stream_of_changes_is_opened_again(connect):
    remote, streams = MCPServer("remote"), []
    remote.add_tool(lambda: "done", name="work")
    inner = remote.streamable_http_app()

    async def behind_a_proxy(scope, receive, send):
        serving = asyncio.create_task(inner(scope, receive, send))
        if (b"mcp-method", b"subscriptions/listen") in scope.get("headers", ()):
            streams.append(serving)
        await asyncio.wait([serving])

    async with served(behind_a_proxy) as origin, connect({"url": f"{origin}/mcp"}) as server:
        remote.add_tool(lambda: "new", name="unannounced")
        streams[0].cancel()
        await until(lambda: len(server.tools) == 2 or server.state != "connected")
        assert server.state == "connected" and len(streams) == 2


async def test_an_oversized_json_answer_fails_the_call_and_no_other(connect):
    remote = MCPServer("remote")
    remote.add_tool(lambda: "done", name="work")
    inner = remote.streamable_http_app()
    bomb = gzip.compress(b" " * 2**20) * (MESSAGE_BYTES // 2**20 + 1)

    async def flooding(scope, receive, send):
        flood = Response(bomb, 200, {"Content-Encoding": "gzip"}, "application/json")
        await (flood if (b"mcp-name", b"flood") in scope.get("headers", ()) else inner)(scope, receive, send)

    async with served(flooding) as origin, connect({"url": f"{origin}/mcp"}) as server:
        with pytest.raises(EtabliError, match="over the limit of 32 MiB"):
            await said(server, "flood")
        assert await said(server, "work") == "done"


async def test_a_mismatched_issuer_is_refused_with_the_way_out(connect):
    async def legacy(scope, receive, send):
        if scope["type"] == "http":
            metadata = {"issuer": f"{origin}/oauth", "token_endpoint": f"{origin}/token"}
            answers = {
                "/.well-known/oauth-authorization-server": JSONResponse(metadata),
                "/mcp": Response(status_code=401),
            }
            await answers.get(scope["path"], Response(status_code=404))(scope, receive, send)

    async with served(legacy) as origin, connect({"url": f"{origin}/mcp"}, print) as server:
        assert server.state == "failed" and '"allowIssuerMismatch": true' in server.status


async def test_an_interrupt_is_not_lost_as_a_server_comes_up(project, tmp_path):
    servers = mcp_servers.McpServers(Settings(project))
    files = configure(tmp_path / "mcp.json", s=stub(tmp_path, [], mute=True))
    servers.connect(configured(Settings(project), files, []))
    server = servers.servers["s"]
    waiting = asyncio.create_task(servers.settled())
    await until(lambda: "server/discover" in server.log)
    server.state = "connected"
    server.settled.set()
    waiting.cancel()
    await asyncio.wait([waiting])
    await servers.close()
    assert waiting.cancelled()
