"""A resumed conversation: its end comes first, and it looks as it did."""

from etabli.core.model.conversation import Conversation
from etabli.core.model.history import text_block
from etabli.core.model.replay import replay
from etabli.core.model.transcript import last_records
from etabli.core.protocol.events import CallEnded, CallStarted
from tests.support.pilot import launch


def saved(project, turns):
    conversation = Conversation(project, print)
    for n in range(turns):
        conversation.add("said", typed=f"Question {n}?", content=[text_block("?")], turn=str(n))
        conversation.add("reply", content=[text_block(f"Answer {n}. " + "And so on. " * 40)])
    return conversation


def reply(*names):
    return {"kind": "reply", "content": [{"type": "tool_use", "id": name, "name": "Read"} for name in names]}


def result(name, summary):
    return {"kind": "result", "call": name, "status": "done", "summary": summary, "content": ""}


async def test_the_end_shows_before_the_session_is_ready_and_the_start_after(project):
    conversation = saved(project, 600)
    conversation.close()
    (project / ".mcp.json").write_text('{"mcpServers": {"a": {"command": "true"}}}')  # holds the session back
    async with launch(project, ready=False, resume=conversation.id) as user:
        await user.until(lambda: user.app.screen.is_modal)
        assert user.app.conversation.last_reply.startswith("Answer 599.")
        assert not user.app.ready.is_set()
        await user.asked("Trust")
        await user.press("escape")
        await user.until(user.app.ready.is_set)
        assert len(user.app.conversation.transcript.entries) == 1200


def test_the_end_never_holds_what_was_rewound(project):
    conversation = saved(project, 3)
    conversation.rewind("1")
    conversation.add("notice", text="After.", severity="info")
    assert [record["kind"] for record in last_records(project, conversation.id)] == ["notice"]
    conversation.close()
    assert last_records(project, "missing") == []


def test_calls_come_back_in_the_order_they_were_made_even_if_ids_repeat():
    records = [
        reply("a", "b"),
        result("b", "2"),
        result("a", "1"),
        reply("a"),
        result("a", "3"),
        result("x", "4"),
    ]
    events = list(replay(records))
    assert [event.summary for event in events if isinstance(event, CallEnded)] == ["1", "2", "3", "4"]
    assert [event.call_id for event in events if isinstance(event, CallStarted)] == ["a", "b", "a", "x"]
