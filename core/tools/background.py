"""BashOutput and KillShell: read and stop commands that run in the background."""

from etabli.core.shell.running.runner import ShellJob
from etabli.core.tools.base import Call, Result, parameter, parameters
from etabli.core.tools.bash import ShellTool, wait_seconds


class BashOutput(ShellTool):
    name = "BashOutput"
    description = "Read the new output of a background command, and whether it still runs."
    schema = parameters(
        "bash_id",
        bash_id=parameter("string"),
        timeout=parameter("number", "Milliseconds to wait for it to end first; default 0"),
    )
    concurrent = True

    async def run(self, call: Call) -> Result:
        job = self.shell.job(call.arguments["bash_id"])
        await job.wait(wait_seconds(call.arguments.get("timeout") or 0))
        return await _report(self, job)


class KillShell(ShellTool):
    name = "KillShell"
    description = "Stop a background command and everything that it started."
    schema = parameters("shell_id", shell_id=parameter("string"))

    async def run(self, call: Call) -> Result:
        job = self.shell.job(call.arguments["shell_id"])
        await job.stop()
        return await _report(self, job)


async def _report(tool: ShellTool, job: ShellJob) -> Result:
    text = job.output.take(final=job.ended.done()).rstrip("\n")
    lines = (text or "(no new output)", f"{job.id}: {job.state}.", *await tool.notes_on(job, text))
    return Result("\n".join(filter(None, lines)), job.state)
