"""Bash: run a command, show its output as it comes, and report how it ended."""

import asyncio
import os
from pathlib import Path

from etabli.core.base import EtabliError, Json, count
from etabli.core.intents import Command, Intent
from etabli.core.protocol.events import CallOutput
from etabli.core.shell.consequences import endangered
from etabli.core.shell.running.output import Output
from etabli.core.shell.running.process import environment
from etabli.core.shell.running.runner import Job
from etabli.core.shell.sandbox import Confinement
from etabli.core.tools.base import Call, Result, Tool, ToolContext, parameter, parameters

DEFAULT_TIMEOUT_MS = 120_000
MAX_TIMEOUT_MS = 600_000
_SHOW_EVERY_SECONDS = 0.1
_SHOWN_BYTES = 4_000  # of each end of what came in that time


class ShellTool(Tool):
    def __init__(self, context: ToolContext) -> None:
        super().__init__(context)
        self.shell = context.shell


class Bash(ShellTool):
    name = "Bash"
    description = (
        "Run a bash command. The working directory lasts between calls, within the project; variables do "
        "not. There is no stdin, terminal or editor. What it leaves running is ended: use run_in_background "
        "for servers. Long output keeps its head and tail. Reading commands, tests and linters run unasked "
        "in a sandbox without network; others ask the user. For files prefer Read, Edit, Grep and Glob."
    )
    schema = parameters(
        "command",
        command=parameter("string"),
        description=parameter("string", "What it does, in a few words"),
        timeout=parameter("number", f"Milliseconds; default {DEFAULT_TIMEOUT_MS}, at most {MAX_TIMEOUT_MS}"),
        run_in_background=parameter("boolean", "Return at once; read the output with BashOutput"),
        dangerouslyDisableSandbox=parameter("boolean", "Only after the sandbox made it fail; asks the user"),
    )

    for_subagents = True

    def subject(self, arguments: Json) -> str:
        return str(arguments.get("command", ""))

    async def intent(self, arguments: Json) -> Intent:
        if not arguments["command"].strip():
            raise EtabliError("The command is empty.")
        cwd = self.shell.cwd if os.path.isdir(self.shell.cwd) else self.shell.root
        unconfined = bool(arguments.get("dangerouslyDisableSandbox"))
        return Intent(command=Command(arguments["command"], cwd, unconfined))

    def amended(self, arguments: Json, text: str) -> Json:
        return arguments | {"command": text}

    async def endangered(self, call: Call) -> list[Path] | None:
        verdict = call.decision.verdict
        if not verdict or verdict.level == "read":
            return None
        return list(await asyncio.to_thread(endangered, verdict, self.workspace.root))

    async def run(self, call: Call) -> Result:
        command = call.intent.command
        assert command
        notes = []
        if command.cwd != self.shell.cwd and not os.path.isdir(self.shell.cwd):
            notes.append(f"{self.shell.cwd} no longer exists, so this ran in the project's root.")
            self.shell.cwd = command.cwd
        notes += await self._make_way_for_repository(call)
        confinement = await self._confine(call, command)
        if call.arguments.get("run_in_background"):
            env = environment(self.context.settings)
            job = self.shell.start(command.text, command.cwd, env, confinement, background=True)
            notes.append(
                f"Started {job.id}. ToolSearch loads BashOutput, to read it, and KillShell, to stop it."
            )
            return Result("\n".join(notes), f"started {job.id}", goes_on=job.ended)

        seconds = wait_seconds(call.arguments.get("timeout", 0)) or DEFAULT_TIMEOUT_MS / 1000
        job = await self._run_to_end(call, command, confinement, seconds)
        text = job.output.take().rstrip("\n")
        if job.stopped:
            summary = f"timed out after {seconds:g} s"
            notes.append(f"The command {summary} and was stopped. Raise timeout, or use run_in_background.")
        elif job.status:
            summary = job.state
            notes += (f"{job.state.capitalize()}.", confinement.explain(text) if confinement else "")
        else:
            summary = count(text.count("\n") + 1, "line") if text else "no output"
        notes.append(self._move_to(job.last_cwd))
        content = "\n".join(filter(None, (text, *notes))) or "(no output)"
        return Result(content, summary, is_error=job.status != 0)

    async def _make_way_for_repository(self, call: Call) -> list[str]:
        """A check that saw `.git` appear would take it for its own doing, and set it aside."""
        parts = call.decision.verdict.parts if call.decision.verdict else ()
        may_make_one = any({"init", "clone"}.intersection(part.words) for part in parts)
        if call.decision.confinement or not may_make_one or os.path.lexists(self.shell.root / ".git"):
            return []
        running = (job for job in self.shell.jobs.values() if not job.ended.done())
        checks = [job for job in running if job.confinement and job.confinement.level == "check"]
        await asyncio.gather(*(job.stop() for job in checks))
        return [f"{job.id} was stopped, since its sandbox allows no new .git." for job in checks]

    async def _confine(self, call: Call, command: Command) -> Confinement | None:
        level = call.decision.confinement
        verdict = call.decision.verdict
        if not level or not verdict:
            return None
        return await self.context.policy.sandbox.confine(level, verdict, command.cwd)

    async def _run_to_end(
        self, call: Call, command: Command, confinement: Confinement | None, seconds: float
    ) -> Job:
        unshown = Output(_SHOWN_BYTES, _SHOWN_BYTES)
        timer: asyncio.TimerHandle | None = None

        def show(*, final: bool = False) -> None:
            if text := unshown.take(final=final):
                self.context.client.show(CallOutput(call.id, text))

        def on_output(data: bytes) -> None:
            nonlocal timer
            if not unshown.pending:
                timer = asyncio.get_running_loop().call_later(_SHOW_EVERY_SECONDS, show)
            unshown.add(data)

        env = environment(self.context.settings)
        job = self.shell.start(command.text, command.cwd, env, confinement, on_output)
        try:
            if not await job.wait(seconds):
                await job.stop()
        except asyncio.CancelledError:
            await job.stop()
            call.partial_output.append(job.output.take())
            raise
        finally:
            if timer:
                timer.cancel()
            show(final=True)
        return job

    def _move_to(self, folder: Path | None) -> str:
        """Keep the directory that a command ended in, and say so if it changed."""
        if not folder or folder == self.shell.cwd:
            return ""
        if not self.context.policy.book.places.contain(str(folder)):
            return f"{folder} is outside the project, so the working directory is still {self.shell.cwd}."
        self.shell.cwd = folder
        return f"The working directory is now {folder}."


def wait_seconds(milliseconds: float) -> float:
    return min(max(milliseconds, 0), MAX_TIMEOUT_MS) / 1000
