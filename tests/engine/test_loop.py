"""The loop against the strict API: what is sent, and what each stop reason leads to."""

import asyncio
import json
import threading

import pytest

from etabli.core.protocol.events import (
    CallEnded,
    Notice,
    QueueChanged,
    ReplyDiscarded,
    StatusChanged,
    TextDelta,
    TurnEnded,
    UserMessage,
)
from etabli.core.settings import Settings
from etabli.core.tools.bash import Bash
from tests.support.driver import drive, until
from tests.support.fake_api import Fail, Reply, call, thinking


def endings(run):
    return [event.ending for event in run.of(TurnEnded)]


def errors(run):
    return " ".join(event.text for event in run.of(Notice) if event.severity == "error")


async def test_history_only_grows_and_thinking_returns_untouched(project):
    (project / "a.txt").write_text("one\n")
    hidden = {"type": "redacted_thinking", "data": "opaque"}
    script = [
        [thinking("Let me look"), hidden, " ", call("Read", file_path="a.txt")],
        [thinking(), "Seen."],
        "Bye",
    ]
    async with drive(project, script) as run:
        await run.say("Look")
        run.session.set_mode("plan")
        await run.say("Thanks")
    first, second, third = run.api.requests
    for step, (earlier, later) in enumerate(((first, second), (second, third))):
        assert run.api.messages(step + 1)[: len(earlier["messages"])] == run.api.messages(step)
        assert (later["system"], later["tools"]) == (earlier["system"], earlier["tools"])
    assert [block["type"] for block in third["messages"][1]["content"]] == [
        "thinking",
        "redacted_thinking",
        "tool_use",
    ]
    assert third["messages"][3]["content"][0]["thinking"] == ""
    assert "Plan mode" in run.api.told()
    assert first["thinking"] == {"type": "adaptive", "display": "summarized"}
    assert (
        first["messages"][-1]["content"][-1]["cache_control"]
        == first["system"][0]["cache_control"]
        == {"type": "ephemeral"}
    )


async def test_the_first_request_is_small(project):
    async with drive(project) as run:
        await run.say()
    assert len(json.dumps(run.api.requests[0], separators=(",", ":"))) < 11_000


@pytest.mark.parametrize("fault", ["drop", "end", "error", "garbage"])
async def test_a_stream_that_ends_halfway_through_a_write_writes_nothing(project, fault, quick_retries):
    cut = Reply(call("Write", file_path="a.txt", content="x" * 200), chunk=20, fault=fault, at=6)
    async with drive(project, [cut, "Recovered."], mode="acceptEdits") as run:
        await run.say()
    assert not (project / "a.txt").exists()
    assert run.api.requests[0] == run.api.requests[1]
    assert run.of(ReplyDiscarded) and endings(run) == ["finished"]


async def test_a_cut_call_is_retried_with_more_room_and_never_run(project):
    cut = Reply(
        ["Writing.", {**call("Write"), "input": '{"file_path": "a.txt", "content": "ha'}], stop="max_tokens"
    )
    async with drive(project, [cut, cut, "Smaller, then."], mode="acceptEdits") as run:
        await run.say()
    assert [request["max_tokens"] for request in run.api.requests[:2]] == [64_000, 128_000]
    assert not (project / "a.txt").exists() and not run.api.blocks("tool_use")
    assert "cut off" in run.api.told()


async def test_endless_cuts_end_the_turn(project):
    async with drive(project, [Reply("More", stop="max_tokens")] * 5) as run:
        await run.say()
    assert len(run.api.requests) == 3 and "cut off 3 times" in errors(run)


async def test_invalid_json_gets_an_error_result(project):
    async with drive(project, [{**call("Read"), "input": '{"file_path": oops}'}]) as run:
        await run.say()
    [result] = run.api.results()
    assert result["is_error"] and "not a JSON object" in result["text"]


async def test_a_pause_is_sent_back_unchanged(project):
    async with drive(project, [Reply("Part one.", stop="pause_turn"), "Part two."]) as run:
        await run.say()
    assert run.api.requests[1]["messages"][-1] == {
        "role": "assistant",
        "content": [{"type": "text", "text": "Part one."}],
    }


@pytest.mark.parametrize("stop", ["refusal", "schema_enforcement_failed"])
async def test_a_discarded_reply_runs_nothing(project, stop):
    reply = Reply(
        ["Partial", call("Write", file_path="a", content="")], stop=stop, details={"explanation": "Because."}
    )
    async with drive(project, [reply], mode="acceptEdits") as run:
        await run.say()
        await run.say("Again")
    assert not (project / "a").exists() and "Partial" not in run.api.told()
    assert endings(run) == ["failed", "finished"]
    assert ("Because." if stop == "refusal" else "schema") in errors(run)


async def test_an_empty_reply_ends_the_turn_and_the_next_one_is_valid(project):
    async with drive(project, [[], " \n", "Here."]) as run:
        for _ in range(3):
            await run.say()
    assert endings(run) == ["finished"] * 3


async def test_lone_surrogates_never_reach_the_wire(project):
    async with drive(project, ["Half \ud83d"]) as run:
        await run.say("Odd \udcff name")
        await run.say()
    assert "Odd ? name" in run.api.told() and "Half ?" in run.api.told()


async def test_an_interrupt_keeps_the_text_so_far(project):
    reply = Reply([thinking("Hm"), "Begun and never ended"], chunk=5, fault="stall", at=7)
    async with drive(project, [reply]) as run:
        run.session.send("Go")
        await until(lambda: run.of(TextDelta))
        run.session.interrupt()
        await run.session.wait()
        await run.say("Else")
    assert run.api.requests[1]["messages"][1]["content"] == [{"type": "text", "text": "Begun"}]
    assert endings(run) == ["interrupted", "finished"] and "interrupted" in run.api.told()


async def test_an_interrupt_is_heard_at_each_step_of_connecting(project):
    steps = 40
    async with drive(project, [Reply("Never ends", fault="stall")] * (steps + 1)) as run:
        run.session.send("Go")
        await until(run.api.stalled.is_set)  # from here on, no step waits for an import
        for step in range(steps):
            run.session.interrupt()
            await until(lambda: not run.session.busy)
            run.session.send("Again")
            for _ in range(step):
                await asyncio.sleep(0)
    assert endings(run) == ["interrupted"] * (steps + 1)


async def test_an_interrupt_during_the_second_of_three_calls_answers_all(project):
    calls = [
        call("Bash", command=command) for command in ("echo one", "touch begun; sleep 300", "touch third")
    ]
    async with drive(project, [calls], mode="bypassPermissions") as run:
        run.session.send("Go")
        await until((project / "begun").exists)
        run.session.interrupt()
        run.session.interrupt()
        await run.session.wait()
        await run.say("Stop there")
    assert [event.status for event in run.of(CallEnded)] == ["done", "interrupted", "interrupted"]
    one, two, three = run.api.results()
    assert "one" in one["text"] and "part of its effect" in two["text"] and "Not run" in three["text"]
    assert not (project / "third").exists()


async def test_a_command_that_has_ended_keeps_its_result_through_an_interrupt(project, monkeypatch):
    run_command = Bash.run

    async def run_then_interrupt(tool, call):
        result = await run_command(tool, call)
        run.session.interrupt()  # heard while its changes are being recorded
        return result

    monkeypatch.setattr(Bash, "run", run_then_interrupt)
    async with drive(project, [call("Bash", command="echo all | tee a")], mode="bypassPermissions") as run:
        await run.say()
    assert [(event.status, event.output) for event in run.of(CallEnded)] == [("done", "all")]
    assert endings(run) == ["interrupted"]


async def test_a_message_typed_meanwhile_steers_the_next_step(project):
    hold = threading.Event()
    async with drive(project, [Reply(call("Glob", pattern="*"), fault="stall", hold=hold)]) as run:
        run.session.send("Go")
        await until(run.api.stalled.is_set)
        run.session.send("Only the tests")
        hold.set()
        await run.session.wait()
    last = run.api.requests[1]["messages"][-1]["content"]
    assert last[0]["type"] == "tool_result" and last[-1]["text"] == "Only the tests"
    assert [event.texts for event in run.of(QueueChanged)] == [("Only the tests",), ()]
    assert len(run.of(UserMessage)) == 2 and endings(run) == ["finished"]


async def test_max_turns_holds(project):
    async with drive(project, [call("Glob", pattern="*")] * 9, max_turns=2) as run:
        await run.say()
    assert len(run.api.requests) == 2 and endings(run) == ["max_turns"]


async def test_the_budget_holds(project):
    costly = Reply(call("Glob", pattern="*"), usage={"input_tokens": 100_000, "output_tokens": 0})
    async with drive(project, [costly] * 9, max_budget_usd=1.0) as run:
        await run.say()
    limits = [request["max_tokens"] for request in run.api.requests]
    assert all(0 < left - limit < 2_000 for left, limit in zip([50_000, 30_000, 10_000], limits, strict=True))
    assert endings(run) == ["max_budget"]


async def test_cost_and_context_follow_the_model(project):
    usage = {"input_tokens": 1000, "cache_creation_input_tokens": 8000, "cache_read_input_tokens": 90_000}
    async with drive(project, [Reply("Hi", usage=usage | {"output_tokens": 1000})]) as run:
        await run.say()
        status = run.of(StatusChanged)[-1]
        assert status.cost_usd == pytest.approx((1000 * 4 + 8000 * 5 + 90_000 * 0.2 + 1000 * 20) / 1e6)
        assert status.context_share == pytest.approx(0.1)
        run.session.model.name = "smol"
        await run.say()
    status = run.of(StatusChanged)[-1]
    assert (status.model, status.context_share, status.cost_usd) == ("smol", None, None)
    assert "thinking" not in run.api.requests[1]


async def test_a_budget_needs_a_price(project):
    async with drive(project, model="smol", max_budget_usd=1.0) as run:
        await run.say()
    assert not run.api.requests and "price of smol" in errors(run)
    settings = Settings(project)
    settings.save(settings.user_file, "models", {"smol": {"price": [1, 2], "window": 8192}})
    async with drive(project, model="smol", max_budget_usd=1.0) as run:
        await run.say()
    assert run.of(StatusChanged)[-1].cost_usd > 0


async def test_what_a_server_lacks_is_left_out(project):
    def picky(body):
        for word in ("thinking", "cache_control", "eager_input_streaming", "output_config"):
            if f'"{word}"' in json.dumps(body):
                return Fail(400, "invalid_request_error", f"{word}: Extra inputs are not permitted")
        return "Fine."

    async with drive(project, [picky] * 7, effort="high") as run:
        await run.say()
        await run.say()
    assert len(run.api.requests) == 6 and endings(run) == ["finished"] * 2


async def test_stale_thinking_is_dropped_for_good(project):
    stale = Fail(
        400,
        "invalid_request_error",
        "Invalid `signature` in `thinking` block: bound to a different conversation",
    )
    async with drive(project, [[thinking("Old"), "One."], stale, [thinking("New"), "Two."]]) as run:
        for _ in range(3):
            await run.say()
    assert [block["thinking"] for block in run.api.blocks("thinking")] == ["New"]


async def test_a_huge_reply_is_kept_whole(project):
    content = "line\n" * 100_000
    async with drive(project, [call("Write", file_path="a", content=content)], mode="acceptEdits") as run:
        await run.say()
    assert (project / "a").read_text() == run.api.blocks("tool_use")[0]["input"]["content"] == content
