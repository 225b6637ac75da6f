"""Gateways, clouds and the table of models."""

import asyncio
import base64
import json
import struct
import typing
import zlib

import anthropic.types
import pytest

from etabli.core.model import credentials, retries
from etabli.core.model.models import KNOWN
from etabli.core.model.names import full_name, plain_name, provider_id, thinks_adaptively
from etabli.core.model.scripted import Exchange, wire_events
from etabli.core.protocol.events import TextDelta, TurnEnded, Waiting
from etabli.core.settings import Settings
from etabli.core.shell.running.process import environment
from tests.support.driver import drive, until
from tests.support.fake_api import Fail, FakeApi, call


async def test_a_token_beside_a_key_and_the_workspace_are_sent(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "gateway-token")
    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_1")
    async with drive(project) as run:
        await run.say()
    [headers] = run.api.headers
    assert headers.get_all("authorization") == ["Bearer gateway-token"]
    assert headers["x-api-key"].startswith("sk-ant-") and headers["anthropic-workspace-id"] == "wrkspc_1"


def test_an_empty_address_is_unset(project, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "")
    assert credentials.connect(Settings(project)).base_url.host == "api.anthropic.com"


@pytest.mark.parametrize("status", [401, 403, 500])
async def test_a_gateway_need_not_list_models(project, monkeypatch, status):
    monkeypatch.setattr(Exchange, "do_GET", lambda self: self.refuse(status, "authentication_error", "No"))
    async with drive(project, model="house-model") as run:
        await run.say()
    assert run.of(TurnEnded)[0].ending == "finished"


async def test_the_end_of_this_request_and_of_the_last_are_marked_for_the_cache(project):
    async with drive(project, [call("Glob", pattern="*")] * 2) as run:
        await run.say()
    request = run.api.requests[-1]
    marked = ["cache_control" in message["content"][-1] for message in request["messages"]]
    assert marked == [False, False, True, False, True] and "cache_control" not in request


def test_every_model_of_the_sdk_has_limits_and_a_price():
    ids = typing.get_args(typing.get_args(anthropic.types.Model)[0])
    assert len(ids) > 20 and all(KNOWN[plain_name(each)].price for each in ids)


@pytest.mark.parametrize(
    ("spelling", "plain", "thinks"),
    [
        ("anthropic/claude-sonnet-4.6", "claude-sonnet-4-6", True),
        ("Claude-4.6-Sonnet", "claude-sonnet-4-6", True),
        ("us.anthropic.claude-opus-4-5-20251101-v1:0", "claude-opus-4-5", False),
        ("claude-sonnet-4-20250514", "claude-sonnet-4", False),
        ("claude-3-5-haiku@20241022", "claude-haiku-3-5", False),
        ("claude-opus-4-10", "claude-opus-4-10", True),
        ("qwen3.5", "", False),
    ],
)
def test_spellings(spelling, plain, thinks):
    assert (plain_name(spelling), thinks_adaptively(spelling)) == (plain, thinks)


def test_aliases_can_be_pinned(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_DEFAULT_SONNET_MODEL", "house-model")
    assert [full_name(name) for name in ("sonnet[1m]", "default")] == ["house-model", "claude-opus-5-6"]


@pytest.mark.parametrize(
    ("model", "provider", "region", "sent"),
    [
        ("anthropic.claude-opus-5", "bedrock", "us-gov-west-1", "us-gov.anthropic.claude-opus-5"),
        ("claude-opus-5.5", "bedrock", "ap-south-1", "global.anthropic.claude-opus-5-5"),
        ("jp.anthropic.claude-opus-5", "bedrock", "us-east-1", "jp.anthropic.claude-opus-5"),
        ("arn:aws:bedrock:x:1:profile/a", "bedrock", "us-east-1", "arn:aws:bedrock:x:1:profile/a"),
        ("claude-haiku-4-5", "vertex", "", "claude-haiku-4-5@20251001"),
        ("claude-sonnet-4.6", "anthropic", "", "claude-sonnet-4-6"),
        ("claude-sonnet-4.6", "foundry", "", "claude-sonnet-4.6"),
    ],
)
def test_each_provider_gets_its_own_id(model, provider, region, sent):
    assert provider_id(model, provider, region) == sent


def aws_frame(event):
    headers = b"".join(
        struct.pack(f">B{len(name)}sBH{len(value)}s", len(name), name, 7, len(value), value)
        for name, value in ((b":event-type", b"chunk"), (b":message-type", b"event"))
    )
    payload = json.dumps({"bytes": base64.b64encode(json.dumps(event).encode()).decode()}).encode()
    frame = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame += struct.pack(">I", zlib.crc32(frame)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


async def test_bedrock_is_asked_for_an_inference_profile(project, monkeypatch):
    paths = []

    def answer(self, exchange, request):
        paths.append(exchange.path)
        events = wire_events([{"type": "text", "text": "Hi"}], {"stop_reason": "end_turn"}, {}, 9)
        data = b"".join(map(aws_frame, events))
        exchange.begin(
            200, {"Content-Type": "application/vnd.amazon.eventstream", "Content-Length": len(data)}
        )
        exchange.wfile.write(data)

    monkeypatch.setattr(FakeApi, "answer", answer)
    monkeypatch.setenv("CLAUDE_CODE_USE_BEDROCK", "1")
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "dummy")
    async with drive(project) as run:
        monkeypatch.setenv("ANTHROPIC_BEDROCK_BASE_URL", run.api.url)
        await run.say()
    assert paths == ["/model/eu.anthropic.claude-opus-5-6/invoke-with-response-stream"]
    assert run.of(TextDelta)[0].text == "Hi"
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
    assert "AWS_SECRET_ACCESS_KEY" not in environment(Settings(project))


async def test_a_rate_limit_fails_one_request_but_only_slows_several(project, monkeypatch):
    monkeypatch.setattr(retries, "FIRST_DELAY", 0.002)
    limited = Fail(429, "rate_limit_error")
    async with drive(project, [limited] * 9) as run:
        await run.say()
    assert run.of(TurnEnded)[0].ending == "failed"
    async with drive(project, [[call("Agent", prompt="Look")] * 3, *[limited] * 60]) as run:
        await run.say()
    assert [result["text"] for result in run.api.results()] == ["Done."] * 3


async def test_a_rate_limit_holds_back_the_other_conversations(project, monkeypatch):
    script = [Fail(429, "rate_limit_error", headers={"retry-after": "600"})]
    async with drive(project, script) as first, drive(project) as second:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", first.api.url)
        waiting = [asyncio.create_task(first.say())]
        await until(lambda: first.of(Waiting))
        waiting.append(asyncio.create_task(second.say()))
        assert (await until(lambda: second.of(Waiting)))[0].reason == "Rate limited"
        assert len(first.api.requests) == 1
        for task in waiting:
            task.cancel()
