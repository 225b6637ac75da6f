"""The operations of print mode."""

import os

from etabli.core.base import VERSION, Json
from etabli.core.model.history import result_block
from etabli.core.model.models import Spending
from etabli.core.model.replay import final_answer
from etabli.core.protocol.events import CallEnded, CallStarted, Event, ReplyStarted, TurnEnded
from etabli.core.protocol.scripting import (
    FollowMessages,
    GetInitMessage,
    GetReport,
    RunReport,
    SetModel,
    StreamMessage,
    WaitForServers,
)
from etabli.core.session.session import Session

SERVER_STATES = {"starting": "pending", "needs sign-in": "needs-auth"}


async def wait_for_servers(session: Session, _: WaitForServers) -> None:
    await session.project.servers.settled(briefly=True)


async def set_model(session: Session, operation: SetModel) -> None:
    session.model.name = operation.name


async def get_init_message(session: Session, _: GetInitMessage) -> Json:
    servers = session.project.servers.servers.values()
    return {
        "type": "system",
        "subtype": "init",
        "cwd": str(session.root),
        "model": session.model.name,
        "permissionMode": session.policy.mode,
        "tools": [*session.toolbox.fixed, *session.toolbox.deferred],
        "mcp_servers": [
            {"name": each.name, "status": SERVER_STATES.get(each.state, each.state)} for each in servers
        ],
        "slash_commands": ["compact", "init", *session.instructions.commands()],
        "skills": list(session.instructions.skills()),
        "plugins": [],
        "apiKeySource": "ANTHROPIC_API_KEY" if os.environ.get("ANTHROPIC_API_KEY") else "none",
        "output_style": "default",
        "etabli_version": VERSION,
    }


async def follow_messages(session: Session, operation: FollowMessages) -> None:
    conversation, sent = session.conversation, len(session.conversation.records)

    def send_new(event: Event) -> None:
        nonlocal conversation, sent
        if not isinstance(event, ReplyStarted | CallStarted | CallEnded | TurnEnded):
            return
        if conversation is not session.conversation:  # after /clear
            conversation, sent = session.conversation, 0
        records, sent = conversation.records[sent:], len(conversation.records)
        for message in filter(None, map(_as_message, records)):
            session.show(StreamMessage(message))

    session.observers.append(send_new)
    if operation.partial:
        session.engine.on_stream_event = lambda event: session.show(
            StreamMessage({"type": "stream_event", "event": event, "parent_tool_use_id": None})
        )


async def get_report(session: Session, _: GetReport) -> RunReport:
    records = session.conversation.records[session.first_record :]
    turn = records[max((at for at, record in enumerate(records) if "turn" in record), default=0) :]
    output = session.structured_output
    return RunReport(
        answer=output.answer or "" if output else final_answer(turn),
        structured=bool(output and output.answer),
        schema_failed=bool(output and output.gave_up),
        stop_reason=next((record["stop"] for record in reversed(turn) if record["kind"] == "reply"), None),
        steps=session.engine.steps,
        api_seconds=session.model.seconds,
        dollars=session.spending.dollars,
        usage=session.spending.tokens
        | {"server_tool_use": {"web_search_requests": session.spending.searches}},
        by_model={name: _model_usage(session, name, spent) for name, spent in session.model.spending.items()},
    )


def _as_message(record: Json) -> Json | None:
    match record["kind"]:
        case "reply":
            message = {
                "id": record["id"],
                "type": "message",
                "role": "assistant",
                "model": record["model"],
                "content": record["content"],
                "stop_reason": record["stop"],
                "stop_sequence": None,
                "usage": {"input_tokens": 0, "output_tokens": 0} | record["usage"],
            }
            return {"type": "assistant", "message": message, "parent_tool_use_id": None}
        case "result" if "parent" not in record:
            message = {"role": "user", "content": [{"is_error": False} | result_block(record)]}
            return {"type": "user", "message": message, "parent_tool_use_id": None}
        case "compaction":
            about = {"trigger": record["trigger"], "pre_tokens": record["tokens_before"]}
            return {"type": "system", "subtype": "compact_boundary", "compact_metadata": about}
    return None


def _model_usage(session: Session, name: str, spent: Spending) -> Json:
    spec = session.model.spec_of(name)
    return {
        "inputTokens": spent.tokens["input_tokens"],
        "outputTokens": spent.tokens["output_tokens"],
        "cacheReadInputTokens": spent.tokens["cache_read_input_tokens"],
        "cacheCreationInputTokens": spent.tokens["cache_creation_input_tokens"],
        "webSearchRequests": spent.searches,
        "costUSD": spent.dollars,
        "contextWindow": spec.window,
        "maxOutputTokens": spec.max_output,
    }
