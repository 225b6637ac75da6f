"""/jobs: list the background commands, read their output, and stop one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tui.dialogs.picker import Picker, Row
from tui.dialogs.simple import ShowText

if TYPE_CHECKING:
    from tui.app import EtabliApp

ACTIONS = {"enter": "output", "s": "stop"}
NO_JOBS = "No background commands. Ask for one: “start the server in the background”."
SHOWN_LINES = 200


async def jobs(app: EtabliApp, argument: str) -> None:
    known = app.session.shell.jobs
    while True:
        running_first = sorted(known.values(), key=lambda job: job.ended.done())
        rows = [Row(job.id, f"{job.id}  {job.state}", job.command) for job in running_first]
        picked = await app.dialog(Picker("Background commands", rows, ACTIONS, empty=NO_JOBS))
        if not picked:
            return
        job = known[picked[1]]
        if picked[0] == "enter":
            output = "\n".join(job.latest.peek().splitlines()[-SHOWN_LINES:]) or "(no output)"
            await app.dialog(ShowText(f"{job.id}: {job.state}", f"$ {job.command}\n\n{output}"))
        elif not job.ended.done():
            await job.stop()
            app.session.tell(f"The user stopped the background command {job.id}.")
