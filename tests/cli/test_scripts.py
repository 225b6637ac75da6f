"""The flags and the stream-json that scripts around `claude -p` rely on."""

import base64
import io
import json
import subprocess
import uuid

import claude_agent_sdk as sdk
import pytest
from claude_agent_sdk._internal.message_parser import parse_message
from PIL import Image

from etabli.core.base import EtabliError
from etabli.core.model.transcript import saved_conversations
from etabli.core.protocol.events import Notice, TurnEnded
from etabli.core.protocol.scripting import GetReport
from etabli.tui.arguments import parse
from tests.support.driver import drive
from tests.support.fake_api import Fail, FakeApi, Reply, call, thinking

STREAM = ("--output-format", "stream-json")
SCHEMA = {"type": "object", "properties": {"bugs": {"type": "integer", "minimum": 0}}, "required": ["bugs"]}


def streamed(*arguments, feed=""):
    """The exit status, and each line as the Agent SDK reads it."""
    done = subprocess.run(["etabli", "-p", *STREAM, *arguments], input=feed, capture_output=True, text=True)
    lines = list(map(json.loads, done.stdout.splitlines()))
    assert len({line["uuid"] for line in lines}) == len(lines), done.stderr
    return done.returncode, list(map(parse_message, lines))


def of(kind, messages):
    return [message for message in messages if isinstance(message, kind)]


def options(*flags):
    return {name: value for name, value in vars(parse(["-p", *flags], {}).options).items() if name != "root"}


def said(content):
    return json.dumps({"type": "user", "message": {"role": "user", "content": content}}) + "\n"


def control(subtype, **fields):
    line = {"type": "control_request", "request_id": subtype, "request": {"subtype": subtype, **fields}}
    return json.dumps(line) + "\n"


def test_the_agent_sdk_parses_every_line(project):
    name = str(uuid.uuid4())
    script = [[thinking("Hm"), call("Glob", pattern="*")], call("StructuredOutput", bugs=2), "Done."]
    with FakeApi(script):
        status, messages = streamed(
            "Count", "--include-partial-messages", "--session-id", name, "--json-schema", json.dumps(SCHEMA)
        )
    init, *_, result = messages
    assert status == 0 and init.subtype == "init" and "Glob" in init.data["tools"]
    replies = of(sdk.AssistantMessage, messages)
    assert [reply.stop_reason for reply in replies] == ["tool_use", "tool_use", "end_turn"]
    assert replies[0].usage["output_tokens"] == 10 and replies[0].message_id
    assert of(sdk.UserMessage, messages)[0].content[0].tool_use_id == replies[0].content[1].id
    events = [each.event for each in of(sdk.StreamEvent, messages)]
    assert (events[0]["type"], events[-1]["type"]) == ("message_start", "message_stop")
    assert "".join(event.get("delta", {}).get("text", "") for event in events) == "Done."
    assert (result.session_id, result.stop_reason, result.structured_output) == (
        name,
        "end_turn",
        {"bugs": 2},
    )
    assert result.model_usage["claude-opus-5-6"]["costUSD"] == pytest.approx(result.total_cost_usd)


def test_streamed_input_gets_a_result_for_each_message_and_names_a_bad_line(project):
    Image.new("RGB", (4, 4)).save(png := io.BytesIO(), "PNG")
    source = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(png.getvalue()).decode()}
    feed = (
        said("One") + said([{"type": "image", "source": source}, {"type": "text", "text": "Two"}]) + "{no\n"
    )
    with FakeApi(["First.", "Second."]) as api:
        status, messages = streamed("--input-format", "stream-json", feed=feed)
    first, second, failure = of(sdk.ResultMessage, messages)
    assert (first.result, second.result) == ("First.", "Second.") and len(api.blocks("image")) == 1
    assert status == 1 and failure.is_error and "Line 3" in failure.errors[0]


def test_control_requests_interrupt_a_turn_and_change_the_model(project):
    command = ["etabli", *STREAM, "--input-format", "stream-json", "--system-prompt=Be terse.", "--tools="]
    with (
        FakeApi([Reply("Slow", fault="stall"), "Quick."]) as api,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as run,
    ):

        def next_line(kind):
            return next(line for line in map(json.loads, run.stdout) if line["type"] == kind)

        run.stdin.write(control("initialize"))
        assert next_line("control_response")["response"]["subtype"] == "success"
        run.stdin.write(said("One"))
        assert api.stalled.wait(60)
        run.stdin.write(control("interrupt"))
        assert parse_message(next_line("result")).is_error
        run.stdin.write(control("set_model", model="haiku"))
        assert next_line("control_response")["response"]["subtype"] == "success"
        run.stdin.write(said("Two"))
        assert parse_message(next_line("result")).result == "Quick."
        run.stdin.close()
    request = api.requests[-1]
    assert request["model"] == "claude-haiku-5-5" and "tools" not in request
    assert request["system"][0]["text"] == "Be terse."


async def test_a_fork_and_an_unsaved_run_leave_the_original_alone(project):
    async with drive(project) as original:
        await original.say("The start")
        path = original.session.conversation.transcript.path
        saved = path.read_bytes()
        async with drive(project, **options("-c", "--fork-session")) as fork:
            await fork.say("In the fork")
    async with drive(project, **options("-r", path.stem, "--no-session-persistence")) as unsaved:
        await unsaved.say()
    async with drive(project, **options("--no-session-persistence")) as run:
        await run.say()
    async with drive(project, resume=fork.session.conversation.id) as resumed:
        await resumed.say()
    assert path.read_bytes() == saved and len(saved_conversations(project)) == 2
    assert "The start" in unsaved.api.told() and "In the fork" not in unsaved.api.told()
    assert "The start" in resumed.api.told() and "In the fork" in resumed.api.told()
    with pytest.raises(EtabliError, match="already"):
        async with drive(project, **options("--session-id", path.stem)):
            pass


async def test_tools_limits_what_is_offered_to_subagents_too(project):
    script = [call("Bash", command="ls"), call("Agent", prompt="Look")]
    async with drive(
        project, script, **options("--tools", "Read,Task", "Artifact", "--tools", "Nope")
    ) as run:
        await run.say()
    offered = [[tool["name"] for tool in request["tools"]] for request in run.api.requests]
    assert offered[0] == ["Agent", "Artifact", "Read"] and offered[2] == ["Read"]
    assert run.api.results(1)[0]["is_error"] and "Nope" in run.of(Notice)[0].text


async def test_inline_settings_and_strict_inline_servers(project):
    (project / ".mcp.json").write_text('{"mcpServers": {"own": {"command": "absent"}}}')
    inline = ("--mcp-config", '{"mcpServers": {"given": {"command": "absent"}}}', "--strict-mcp-config")
    async with drive(project, **options(*inline, "--trust", "--settings", '{"model": "haiku"}')) as run:
        assert list(run.session.project.servers.servers) == ["given"]
        assert run.session.model.name == "claude-haiku-5-5"


async def test_a_fallback_takes_over_for_one_turn(project):
    script = [Fail(529, "overloaded_error"), Fail(404, "not_found_error")]
    async with drive(project, script, **options("--fallback-model", "sonnet,haiku")) as run:
        await run.say()
        await run.say()
    assert [request["model"].split("-")[1] for request in run.api.requests] == [
        "opus",
        "sonnet",
        "haiku",
        "opus",
    ]


@pytest.mark.parametrize(
    ("schema", "script", "answer"),
    [
        (
            SCHEMA,
            [call("StructuredOutput", bugs=-1), "Prose.", call("StructuredOutput", bugs=1)],
            {"bugs": 1},
        ),
        (SCHEMA, ['```json\n{"bugs": 3}\n```'], {"bugs": 3}),
        ({"type": "array", "items": {"type": "string"}}, [call("StructuredOutput", value=["a"])], ["a"]),
        (SCHEMA, [call("StructuredOutput", bugs="many")] * 20, None),
        (SCHEMA, [], None),
    ],
)
async def test_an_answer_fits_its_schema_or_the_run_fails(project, schema, script, answer):
    async with drive(project, script, answers=None, json_schema=schema) as run:
        await run.say()
        report = await run.session.request(GetReport())
    assert json.loads(report.answer or "null") == answer and len(run.api.requests) <= 5
    assert report.schema_failed == (answer is None) == (run.of(TurnEnded)[0].ending == "failed")


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (["-p", "--session-id", "../x"], "not a UUID"),
        (["-p", "-c", "--session-id", str(uuid.UUID(int=1))], "needs --fork-session"),
        (["-p", "--include-partial-messages"], "needs --output-format"),
        (["--plain", "--json-schema", "{}"], "needs --print"),
    ],
)
def test_flags_that_do_not_go_together_are_named(project, capsys, flags, problem):
    with pytest.raises(SystemExit):
        parse(flags, {})
    assert problem in capsys.readouterr().err
