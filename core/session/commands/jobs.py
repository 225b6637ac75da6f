"""/jobs: list the background commands, follow their output, and stop one."""

from functools import partial

from etabli.core.protocol.forms import Pick, PickerRow, ReadText, Styled
from etabli.core.session.commands.asking import ask_live
from etabli.core.session.session import Session
from etabli.core.shell.running.runner import ShellJob

ACTIONS = {"enter": "output", "s": "stop"}
NO_JOBS = "No background commands. Ask for one: “start the server in the background”."
SHOWN_LINES = 200


async def jobs(session: Session, argument: str) -> None:
    while picked := await session.client.ask(_list(session)):
        key, name = picked
        job = session.shell.jobs[name]
        if key == "enter" and not await ask_live(session, partial(_output, job)):
            continue
        if not job.ended.done():
            await job.stop()
            session.reminders.add(f"The user stopped the background command {job.id}.")


def _list(session: Session) -> Pick:
    running_first = sorted(session.shell.jobs.values(), key=lambda job: job.ended.done())
    rows = tuple(PickerRow(job.id, f"{job.id}  {job.state}", job.command) for job in running_first)
    return Pick("Background commands", rows, ACTIONS, empty=NO_JOBS)


def _output(job: ShellJob) -> ReadText:
    text = "\n".join(job.latest.peek().splitlines()[-SHOWN_LINES:]) or "(no output)"
    actions = {} if job.ended.done() else {"s": "stop"}
    return ReadText(f"{job.id}: {job.state}", (Styled(f"$ {job.command}\n", "muted"), text), actions, True)
