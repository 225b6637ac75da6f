"""Bash: run a command, show its output as it comes, and report how it ended."""

import asyncio
import contextlib
import importlib
import os
import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from etabli.core.base import EtabliError, Json, count, size
from etabli.core.intents import Command, Intent
from etabli.core.protocol.events import CallOutput, Notice
from etabli.core.shell.consequences import endangered
from etabli.core.shell.running.output import MAX_LOG_BYTES, Output, OutputLog
from etabli.core.shell.running.runner import ShellJob
from etabli.core.shell.sandbox import RETRY, Confinement, systems
from etabli.core.shell.sandbox.scratch import bridged
from etabli.core.tools.base import Call, Result, Tool, ToolContext, parameter, parameters

DEFAULT_TIMEOUT_MS = 120_000
MAX_TIMEOUT_MS = 600_000
_WARM_AFTER_SECONDS = 0.3  # start-up is over by then
_SHOW_EVERY_SECONDS = 0.1
_SHOWN_BYTES = 4_000  # of each end of what came in that time


@dataclass(frozen=True)
class CommandResult(Result):
    """With what a bare exit code would hide from the review."""

    pipelines: tuple[tuple[str, tuple[int, ...]], ...] = ()  # each one's last command, and all its statuses
    refused_connections: str = ""  # the addresses that the sandbox kept it from


class ShellTool(Tool):
    def __init__(self, context: ToolContext) -> None:
        super().__init__(context)
        self.shell = context.shell

    async def notes_on(self, job: ShellJob, output: str) -> list[str]:
        """What to add to the `output` just taken from a job."""
        notes = []
        if job.output.was_cut and (log := job.output.log):
            await asyncio.to_thread(log.publish)
            kept = "The whole output is" if log.is_complete else f"Up to {size(MAX_LOG_BYTES)} of it is"
            notes.append(f"{kept} in /tmp/{log.name}, for Read and Grep.")
        if job.left_running and not job.stopped:
            notes.append("What it left running was killed. To keep a process, use run_in_background.")
        if not (confinement := job.confinement):
            return notes
        notes += confinement.remarks
        confinement.remarks.clear()
        if refused := job.refused_connections:
            if refused != job.shown_refusals:
                job.shown_refusals = refused
                warning = f"The sandbox refused the connections of {job.id or 'this command'} to {refused}."
                self.context.client.show(Notice(warning, "warning"))
            notes.append(
                f"The sandbox refused its connections to {refused}, so what needs them failed or was "
                f"skipped. If that matters, {RETRY}."
            )
        elif job.status or any(any(statuses) for _, statuses in job.pipelines):
            notes.append(await asyncio.to_thread(confinement.explain, output))
        return notes


class Bash(ShellTool):
    name = "Bash"
    description = (
        "Run a bash command. The working directory and /tmp last between calls; variables do not. There is "
        "no stdin, terminal or editor. What it leaves running is ended: use run_in_background for servers. "
        "Reads, tests, builds and scripts run unasked in a sandbox without network; others ask the user. "
        "For files prefer Read, Edit, Grep and Glob."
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

    def __init__(self, context: ToolContext) -> None:
        super().__init__(context)
        self._warming: asyncio.Future[None] | None = None
        self._closed = threading.Event()

    def start(self) -> None:
        self.context.reminders.poll(self._start_warming)  # as the first request leaves
        if self.context.client.can_ask:  # or while the user types it
            asyncio.get_running_loop().call_later(_WARM_AFTER_SECONDS, self._start_warming)

    def close(self) -> None:
        self._closed.set()

    def _start_warming(self) -> str:
        policy = self.context.policy
        if not (self._warming or self._closed.is_set()) and policy.options.draft and policy.trust.granted:
            self._warming = asyncio.get_running_loop().run_in_executor(None, self._warm)
        return ""

    def _warm(self) -> None:
        """Does what the first command would wait for, while the model thinks."""
        self.context.policy.sandbox.warm(self._closed)
        if not self._closed.is_set():
            importlib.import_module("git")  # the draft asks git about what a command changed
        if self.context.client.can_ask and not self._closed.is_set():
            self.context.policy.sandbox.warm_for_scripts()

    def subject(self, arguments: Json) -> str:
        return str(arguments.get("command", ""))

    async def intent(self, arguments: Json) -> Intent:
        if not arguments["command"].strip():
            raise EtabliError("The command is empty.")
        cwd = self.shell.cwd if self._has_cwd() else self.shell.root
        unconfined = bool(arguments.get("dangerouslyDisableSandbox"))
        background = bool(arguments.get("run_in_background"))
        return Intent(command=Command(arguments["command"], cwd, unconfined, background))

    def without_effect(self, arguments: Json) -> dict[str, str]:
        if "timeout" in arguments and arguments.get("run_in_background"):
            return {"timeout": "a background command runs until it ends or is stopped"}
        if arguments.get("timeout", 0) > MAX_TIMEOUT_MS:
            return {f"the part of timeout above {MAX_TIMEOUT_MS}": "that is the most; use run_in_background"}
        return {}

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
        if command.cwd != self.shell.cwd and not self._has_cwd():
            notes.append(f"{self.shell.cwd} no longer exists, so this ran in the project's root.")
            self.shell.cwd = command.cwd
        confinement = await self._confine(call, command)
        log = OutputLog(lambda: self.workspace.scratch, self.context.policy.redactor.redact)
        env = self.context.policy.environment()
        if call.arguments.get("run_in_background"):
            job = await self.shell.start(
                command.text, command.cwd, env, confinement, background=True, log=log
            )
            notes.append(f"Started {job.id}. BashOutput reads it, and KillShell stops it.")
            return Result("\n".join(notes), f"started {job.id}", goes_on=job.ended)

        env = env | call.environment
        seconds = wait_seconds(call.arguments.get("timeout", 0)) or DEFAULT_TIMEOUT_MS / 1000
        with contextlib.closing(log):
            start = partial(self.shell.start, command.text, command.cwd, env, confinement, log=log)
            job = await self._run_to_end(call, start, seconds)
            text = job.output.take().rstrip("\n")
            if job.stopped:
                summary = f"timed out after {seconds:g} s"
                notes.append(
                    f"The command {summary} and was stopped. Raise timeout, or use run_in_background."
                )
            elif job.status:
                summary = job.state
                notes.append(f"{job.state.capitalize()}.")
            else:
                summary = count(text.count("\n") + 1, "line") if text else "no output"
            notes += (*await self.notes_on(job, text), self._move_to(job.last_cwd))
        refused = job.refused_connections
        content = "\n".join(filter(None, (text, *notes))) or "(no output)"
        pipelines = tuple(job.pipelines)
        return CommandResult(
            content, summary, job.status != 0, pipelines=pipelines, refused_connections=refused
        )

    def _has_cwd(self) -> bool:
        return self.shell.cwd == self.shell.root or os.path.isdir(self.workspace.source(self.shell.cwd))

    async def _confine(self, call: Call, command: Command) -> Confinement:
        decision, policy, scratch = call.decision, self.context.policy, self.workspace.scratch
        in_draft = decision.runs_in == "draft" or (
            decision.confinement == "read" and not command.cwd.is_dir()
        )
        mount = self.workspace.draft.mount if in_draft else None
        if mount and (problem := await asyncio.to_thread(mount.problem)):
            raise EtabliError(f"This cannot run on the draft. {problem}")
        if not mount and not command.cwd.is_dir():
            raise EtabliError(f"This runs in the real project, which lacks {command.cwd}. `cd` out first.")
        if decision.confinement:
            throwaway = policy.mode in ("plan", "dontAsk")
            confinement = await policy.sandbox.confine(
                decision.confinement,
                decision.verdict,
                command.cwd,
                scratch=scratch,
                mount=mount,
                throwaway=throwaway,
            )
            if not systems.ON_MAC:
                return confinement
        elif mount:
            return await policy.sandbox.lift(
                command.text, decision.verdict, command.cwd, scratch=scratch, mount=mount
            )
        else:
            confinement = Confinement(None)
        takes = (lambda path: False) if call.by_user else policy.is_scratch
        confinement.cleanup.enter_context(bridged(command.text, scratch, takes))
        return confinement

    async def _run_to_end(
        self, call: Call, start: Callable[[Callable[[bytes], None]], Awaitable[ShellJob]], seconds: float
    ) -> ShellJob:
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

        job = await start(on_output)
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
