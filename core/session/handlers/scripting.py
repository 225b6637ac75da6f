"""The operations of print mode."""

from etabli.core.model.history import result_block
from etabli.core.model.replay import final_answer
from etabli.core.protocol.events import CallEnded, CallStarted, Event, TurnEnded
from etabli.core.protocol.scripting import FollowMessages, GetReport, MessageSaved, RunReport, WaitForServers
from etabli.core.session.session import Session


async def wait_for_servers(session: Session, _: WaitForServers) -> None:
    await session.project.servers.settled()


async def follow_messages(session: Session, _: FollowMessages) -> None:
    sent = len(session.conversation.records)

    def send_new(event: Event) -> None:
        nonlocal sent
        if not isinstance(event, CallStarted | CallEnded | TurnEnded):
            return
        records, sent = session.conversation.records[sent:], len(session.conversation.records)
        for record in records:
            if record["kind"] == "reply":
                message = {"role": "assistant", "model": record["model"], "content": record["content"]}
                session.show(MessageSaved(message))
            elif record["kind"] == "result" and "parent" not in record:
                content = [{"is_error": False} | result_block(record)]
                session.show(MessageSaved({"role": "user", "content": content}))

    session.observers.append(send_new)


async def get_report(session: Session, _: GetReport) -> RunReport:
    answer = final_answer(session.conversation.records[session.first_record :])
    return RunReport(answer, session.engine.steps, session.spending.dollars, dict(session.spending.tokens))
