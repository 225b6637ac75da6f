"""Saving, resuming, rewinding and compacting."""

import asyncio
import json
import os
import shutil
from pathlib import Path

import pytest

from etabli.core.base import EtabliError
from etabli.core.disk import project_folder
from etabli.core.model.conversation import Conversation
from etabli.core.model.replay import as_markdown
from etabli.core.model.transcript import saved_conversations
from etabli.core.protocol.events import (
    Approval,
    CallEnded,
    Notice,
    Replayed,
    TodosChanged,
    TurnEnded,
    UserMessage,
)
from etabli.core.settings import Settings
from tests.support.driver import drive
from tests.support.fake_api import Fail, Reply, call, thinking


async def recorded(project, script, *messages, **options):
    async with drive(project, script, **options) as run:
        for message in messages:
            await run.say(message)
    return run, run.session.conversation.id, run.session.conversation.transcript.path


def shown(run, kind):
    return [event for event in run.of(Replayed)[-1].events if isinstance(event, kind)]


async def test_a_resumed_conversation_sends_the_very_same_prefix(project):
    tasks = call("TodoWrite", todos=[{"content": "Look", "status": "in_progress"}])
    first, name, path = await recorded(project, [[thinking("Hm"), tasks], [thinking(), "Done."]], "Begin")
    second, _, _ = await recorded(project, [], "Go on", resume=name, append_system_prompt="Speak French.")
    before, after = first.api.requests[-1], second.api.requests[0]
    assert second.api.messages(0)[: len(before["messages"])] == first.api.messages()
    assert after["system"] == before["system"] and "Speak French." in second.api.told()
    assert [event.text for event in shown(second, UserMessage)] == ["Begin"]
    assert second.of(TodosChanged)[0].tasks[0].content == "Look"
    assert second.session.conversation.spending.tokens["output_tokens"] == 30
    assert path.stat().st_mode & 0o777 == 0o600


async def test_a_call_without_a_result_is_of_unknown_outcome_and_not_rerun(project):
    _, name, path = await recorded(
        project, [call("Bash", command="echo x >> log")], "Go", mode="bypassPermissions"
    )
    data = path.read_bytes()
    path.write_bytes(data[: data.index(b'{"kind":"result"') + 30])  # killed while writing the result
    for _ in range(2):
        run, _, _ = await recorded(project, [], "Well?", resume=name, mode="bypassPermissions")
        assert "outcome is unknown" in run.api.results()[0]["text"]
    assert (project / "log").read_text() == "x\n"


async def test_a_damaged_line_costs_only_itself(project):
    _, name, path = await recorded(project, [call("Glob", pattern="*"), "Done."], "Go", "More")
    path.write_bytes(path.read_bytes().replace(b'{"kind":"result"', b"\0\0\0"))
    run, _, _ = await recorded(project, [], "Well?", resume=name)
    assert "More" in run.api.told() and "1 damaged line" in shown(run, Notice)[0].text


async def test_two_processes_cannot_share_a_conversation(project):
    async with drive(project) as run:
        await run.say()
        with pytest.raises(EtabliError, match="open in another"):
            Conversation(project, print, run.session.conversation.id)


async def test_a_message_sent_during_a_switch_stays_where_it_was_and_locks_nothing(project):
    _, earlier, _ = await recorded(project, [], "Earlier")
    async with drive(project, [Reply("Slow", fault="stall")]) as run:
        asyncio.get_running_loop().call_soon(run.session.send, "Meanwhile")
        with pytest.raises(EtabliError, match="still working"):
            await run.session.switch(earlier)
        await recorded(project, [], resume=earlier)
    assert run.session.conversation.id != earlier


async def test_listing_reads_only_first_lines_and_an_unused_conversation_leaves_nothing(project):
    await recorded(project, [])
    _, name, path = await recorded(project, [], "A   huge\none")
    os.truncate(path, 3 * 2**30)
    assert [(saved.id, saved.title) for saved in saved_conversations(project)] == [(name, "A huge one")]
    path.unlink()


async def test_a_full_disk_is_reported_and_nothing_is_lost(project, monkeypatch):
    def full(descriptor, data):
        raise OSError(28, "No space left on device")

    async with drive(project) as run:
        await run.say("First")
        with monkeypatch.context() as patch:
            patch.setattr("etabli.core.model.transcript.os.write", full)
            await run.say("Second")
        await run.say("Third")
    assert len([notice for notice in run.of(Notice) if "No space left" in notice.text]) == 1
    resumed, _, _ = await recorded(project, [], resume=run.session.conversation.id)
    assert [event.text for event in shown(resumed, UserMessage)] == ["First", "Second", "Third"]


async def test_a_newer_format_is_refused(project):
    _, name, path = await recorded(project, [], "Go")
    path.write_bytes(path.read_bytes().replace(b'"format":1', b'"format":2'))
    with pytest.raises(EtabliError, match="newer etabli"):
        Conversation(project, print, name)


async def test_format_1_opens_whole(project):
    shutil.copy(
        Path(__file__).with_name("conversation-format-1.jsonl"), project_folder(project, "conversations")
    )
    run, _, _ = await recorded(project, [], "Again", resume="conversation-format-1")
    assert [event.text for event in shown(run, UserMessage)] == ["List the files", "Remove one", "Carry on"]
    assert [event.status for event in shown(run, CallEnded)] == ["done", "refused"]
    assert "Notes on the files." in run.api.told() and "Taken back" not in run.api.told()


async def test_rewinding_survives_a_restart(project):
    async with drive(project, [[thinking("A"), "One."], [thinking("B"), "Two."]]) as run:
        await run.say("Keep")
        await run.say("Forget")
        await run.session.rewind(run.session.turns()[1].id)
        await run.say("Instead")
    resumed, _, _ = await recorded(project, [], "Last", resume=run.session.conversation.id)
    assert "Forget" not in resumed.api.told()
    assert [event.text for event in shown(resumed, UserMessage)] == ["Keep", "Instead"]


async def test_each_decision_is_kept_with_who_made_it(project):
    script = [[call("Glob", pattern="*"), call("Bash", command="rm -rf build")]]
    _, _, path = await recorded(project, script, "Go", answers=[Approval("refuse", "Keep it")])
    records = [json.loads(line) for line in path.read_text().splitlines()]
    glob, removal = (record["decision"] for record in records if record["kind"] == "result")
    assert glob["outcome"] == "allow" and (removal["outcome"], removal["by"]) == ("deny", "user")
    assert "Keep it" in removal["reason"]


async def test_export_fences_what_holds_fences(project):
    (project / "a.md").write_text("```\ncode\n```\n")
    run, _, _ = await recorded(project, [call("Read", file_path="a.md"), "It is **code**."], "Look")
    text = as_markdown(run.session.conversation.records)
    assert text.startswith("## You\n\nLook") and "````\n" in text and text.endswith("It is **code**.\n")


def summarising(script):
    """Answers every request for a summary, and the others from the script."""
    steps = iter(script)
    return [lambda body: next(steps, "Done.") if body.get("tools") else "The notes."] * 200


async def test_a_history_already_too_long_is_compacted_with_its_request_and_last_results(project):
    (project / "CLAUDE.md").write_text("Always rhyme.")
    (project / "a.txt").write_text("marker\n")
    script = summarising(
        [*([thinking("Hm"), "word " * 3000] for _ in range(8)), call("Read", file_path="a.txt")]
    )
    async with drive(project, script) as run:
        for _ in range(8):
            await run.say("Talk")

        def shrink(body):
            run.api.window = 8_000
            return call("Read", file_path="a.txt")

        run.api.script[:] = [shrink, *summarising([])]
        await run.say("The current request")
    told = run.api.told()
    assert "The notes." in told and "The current request" in told and "Always rhyme." in told
    assert "marker" in run.api.results()[0]["text"] and not run.api.blocks("thinking")
    assert run.of(TurnEnded)[-1].ending == "finished"
    resumed, _, _ = await recorded(project, [], "More", resume=run.session.conversation.id)
    assert len(shown(resumed, UserMessage)) == 9 and "word word" not in resumed.api.told()


async def test_compaction_comes_before_the_window_is_full(project):
    nearly_full = Reply(call("Glob", pattern="*"), usage={"input_tokens": 850_000})
    run, _, _ = await recorded(project, summarising([nearly_full]), "Go")
    assert [bool(request.get("tools")) for request in run.api.requests] == [True, False, True]


async def test_the_server_compacts_where_it_can_and_we_do_where_it_fails(project):
    settings = Settings(project)
    settings.save(settings.user_file, "serverCompaction", True)
    block = {"type": "compaction", "content": "Signed notes.", "signature": "sig"}
    script = [
        "One.",
        Reply(block, stop="compaction"),
        "Two.",
        Fail(400, "invalid_request_error", "prompt is too long"),
    ]
    async with drive(project, [*script, "Our notes."]) as run:
        for _ in range(2):
            await run.say("Talk")
            run.session.compact("the tests")
            await run.session.wait()
        await run.say("Last")
    assert "the tests" in run.api.requests[1]["compaction"]["instructions"]
    assert run.api.requests[2]["messages"][0] == {"role": "assistant", "content": [block]}
    assert "Signed notes." in run.api.told(4) and "Our notes." in run.api.told()


async def test_one_message_too_long_says_so(project):
    run, _, _ = await recorded(project, [], "word " * 20_000, window=10_000)
    assert "does not fit" in run.of(Notice)[-1].text
