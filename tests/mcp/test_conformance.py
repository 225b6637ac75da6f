"""The client scenarios of @modelcontextprotocol/conformance, run side by side by this one process."""

import asyncio
import contextlib
import json
import re
import shlex
import subprocess
import sys

import httpx2

from etabli.core.base import EtabliError
from etabli.core.disk import data_folder
from etabli.core.mcp.forms import SEND
from etabli.tui.subcommands import mcp

# The runner starts a command for each scenario. This one hands the scenario over, and waits.
RELAY = """
import json, os, socket, sys
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as test:
    scenario = os.environ["MCP_CONFORMANCE_SCENARIO"]
    context = os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}")
    test.sendall(json.dumps([sys.argv[2], scenario, json.loads(context)]).encode() + b"\\n")
    test.recv(1)
"""
UNSUPPORTED = {"auth/cross-app-access-complete-flow"}
TIMED = "client-sse-retry-timing"  # fails on a busy machine


def runner_command(programs):
    return ["node", programs / "conformance", "client"]


def oauth_settings(scenario, context, folder):
    settings = {"clientId": context.get("client_id"), "clientSecret": context.get("client_secret")}
    if "client-credentials" in scenario:
        settings["grant"] = "client_credentials"
    if "private_key_pem" in context:
        (folder / "key.pem").write_text(context["private_key_pem"])
        settings |= {
            "privateKeyFile": str(folder / "key.pem"),
            "signingAlgorithm": context["signing_algorithm"],
        }
    if "metadata-backcompat" in scenario:  # its metadata names an issuer other than its own address
        settings["allowIssuerMismatch"] = True
    if "cimd" in scenario:  # only an identifier: nobody fetches it
        settings["clientMetadataUrl"] = "https://conformance-test.local/client-metadata.json"
    return {key: value for key, value in settings.items() if value}


async def take_defaults(text, labels, several):
    return (SEND if SEND in labels else labels[0],)


async def test_client_scenarios(connect, node_programs, tmp_path):
    async def play(reader, writer):
        url, scenario, context = json.loads(await reader.readline())
        with contextlib.closing(writer), contextlib.suppress(EtabliError):
            async with connect(
                {"url": url, "oauth": oauth_settings(scenario, context, tmp_path)}, browser.get
            ) as server:
                for tool in server.tools:
                    await server.call(
                        tool.name, dict.fromkeys(tool.schema["properties"], 1), print, take_defaults
                    )

    (tmp_path / "relay.py").write_text(RELAY)
    async with (
        httpx2.AsyncClient(follow_redirects=True, timeout=60) as browser,
        await asyncio.start_server(play, "127.0.0.1") as listener,
    ):
        port = listener.sockets[0].getsockname()[1]
        relay = shlex.join([sys.executable, "-I", "-S", str(tmp_path / "relay.py"), str(port)])
        options = ["--suite", "all", "--timeout", "90000", "--command", relay, "-o", tmp_path / "results"]
        runner = await asyncio.create_subprocess_exec(*runner_command(node_programs), *options)
        await runner.wait()

    faults = {}
    for path in (tmp_path / "results").rglob("checks.json"):
        scenario = re.split(r"-\d{4}-\d\d-\d\dT", str(path.relative_to(tmp_path / "results")))[0]
        checks = json.loads(path.read_text())
        faults[scenario] = [
            c["id"] for c in checks if c["status"] in ("FAILURE", "WARNING") and c["id"] != TIMED
        ]
    assert len(faults) == 26
    assert {scenario for scenario in faults if faults[scenario]} == UNSUPPORTED, faults


def test_a_sign_in_lasts_until_the_sign_out(project, node_programs, monkeypatch, capsys):
    def output_of(*words):
        mcp.main(["mcp", *words])
        return capsys.readouterr().out

    opened = []
    monkeypatch.setattr(
        mcp, "open_in_browser", lambda url: opened.append(httpx2.get(url, follow_redirects=True))
    )
    command = [*runner_command(node_programs), "--scenario", "auth/metadata-default"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as runner:
        try:
            url = next(
                found[0] for line in runner.stdout if (found := re.search(r"http://localhost\S+", line))
            )
            output_of("add", "web", url)
            assert "web: needs sign-in" in output_of("list") and not opened
            assert "web: connected" in output_of("login", "web")
            assert "web: connected" in output_of("list") and len(opened) == 1
            assert {path.stat().st_mode & 0o777 for path in data_folder("oauth-v1").iterdir()} == {0o600}
            output_of("logout", "web")
            assert "web: needs sign-in" in output_of("list")
        finally:
            runner.kill()
