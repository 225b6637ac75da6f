"""/jobs: list the background commands, follow their output, and stop one."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from etabli.core.shell.running.runner import Job
from etabli.tui.dialogs.base import Dialog, Scroller
from etabli.tui.dialogs.picker import Picker, Row
from etabli.tui.dialogs.simple import paragraph
from etabli.tui.display.text import visible
lazy from etabli.tui.app.app import EtabliApp

ACTIONS = {"enter": "output", "s": "stop"}
NO_JOBS = "No background commands. Ask for one: “start the server in the background”."
SHOWN_LINES = 200
REFRESH_SECONDS = 0.5


class JobOutput(Dialog[bool]):
    """Follows the end of a command's output until the user scrolls up. Answers True to stop the command."""

    BINDINGS = [Binding("s", "stop", "stop"), Binding("enter,q", "cancel", show=False)]

    def __init__(self, job: Job) -> None:
        super().__init__(job.id)
        self._job = job
        self._output = paragraph("")
        self._shown = ("", -1)

    def body(self) -> ComposeResult:
        yield Scroller(paragraph(f"$ {self._job.command}", "muted"), self._output)

    def on_mount(self) -> None:
        self._follow()
        self.set_interval(REFRESH_SECONDS, self._follow)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "stop" or not self._job.ended.done()

    def action_stop(self) -> None:
        self.answer(True)

    def _follow(self) -> None:
        job = self._job
        scroller = self.query_one(Scroller)
        if self._shown == (job.state, job.latest.pending) or scroller.scroll_y < scroller.max_scroll_y:
            return
        self._shown = (job.state, job.latest.pending)
        self.query_one("#frame").border_title = f"{job.id}: {job.state}"
        text = "\n".join(job.latest.peek().splitlines()[-SHOWN_LINES:])
        self._output.update(Content(visible(text) or "(no output)"))
        scroller.scroll_end(animate=False)
        self.refresh_bindings()


async def jobs(app: EtabliApp, argument: str) -> None:
    known = app.session.shell.jobs
    while True:
        running_first = sorted(known.values(), key=lambda job: job.ended.done())
        rows = [Row(job.id, f"{job.id}  {job.state}", job.command) for job in running_first]
        picked = await app.dialog(Picker("Background commands", rows, ACTIONS, empty=NO_JOBS))
        if not picked:
            return
        key, name = picked
        job = known[name]
        if key == "enter" and not await app.dialog(JobOutput(job)):
            continue
        if not job.ended.done():
            await job.stop()
            app.session.tell(f"The user stopped the background command {job.id}.")
