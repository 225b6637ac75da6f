"""Where and when the hooks that follow a call or a turn run.

They may run the agent's code, as a formatter or a test suite does. So while changes wait they run on the
draft, confined. Where the draft cannot be mounted, those that follow an edit wait until it lands.
"""

import asyncio
import contextlib
import os
from pathlib import Path

from etabli.core.gate.effects import Effects
from etabli.core.gate.hook_runner import HookRunner
from etabli.core.gate.postponed import Postponed, postpone, take_postponed
from etabli.core.intents import Intent
from etabli.core.policy.declared import Hook
from etabli.core.policy.free_hooks import is_free
from etabli.core.policy.hook_scripts import scripts_of
from etabli.core.policy.hooks import HookOutcome
from etabli.core.protocol.events import Notice
from etabli.core.shell.sandbox import Confinement
from etabli.core.tools.base import ToolContext


class FollowingHooks:
    def __init__(self, context: ToolContext, runner: HookRunner, effects: Effects) -> None:
        self._context = context
        self._workspace = context.workspace
        self._runner = runner
        self._effects = effects
        self._postponed: set[asyncio.Task[None]] = set()  # those whose edits have now landed

    async def fire(
        self, event: str, match: str = "", intent: Intent | None = None, **fields: object
    ) -> HookOutcome:
        runner, draft = self._runner, self._workspace.draft
        if not runner.hooks.matching(event, fields, match, intent):
            return await runner.fire(event, match, intent, **fields)
        if draft.waiting and self._context.policy.mode != "bypassPermissions":
            if self._context.policy.can_mount():
                async with self._effects.in_draft("unasked") as watch:
                    outcome = await runner.fire(event, match, intent, self._confine, **fields)
                    if running := runner.hooks.unawaited:
                        watch.goes_on = asyncio.create_task(_all_ended(set(running)))
                return outcome
            path = self._workspace.resolve(intent.change) if intent and intent.change else None
            if event == "PostToolUse" and path and path in draft.files and draft.files[path].changed:
                postpone(draft, Postponed(path, match, runner.identity() | fields))
                return HookOutcome()
        may_write = event == "Stop" or (intent and (intent.change or intent.command))
        async with self._effects.in_project(f"a {event} hook") if may_write else contextlib.nullcontext():
            return await runner.fire(event, match, intent, **fields)

    def follow_landings(self) -> None:
        """Call it once, for the conversation's own gate."""
        loop = asyncio.get_running_loop()

        def on_landed(paths: list[Path]) -> None:  # in whichever thread landed them
            if due := take_postponed(self._workspace.draft, paths):
                loop.call_soon_threadsafe(self._start_postponed, due)

        self._workspace.on_landed = on_landed

    async def settle(self) -> None:
        """Wait for the hooks that a landing has started, so that a formatter comes before `git commit`."""
        await _all_ended(set(self._postponed))

    def report_objection(self, outcome: HookOutcome, what: str, call_id: object) -> None:
        if outcome.blocked:
            self._context.client.show(Notice(f"A hook objects to {what}: {outcome.reason}", "warning"))
            self._context.reminders.add(f"A hook objects to the outcome of call {call_id}: {outcome.reason}")

    def _start_postponed(self, due: list[Postponed]) -> None:
        task = asyncio.create_task(self._run_postponed(due))
        self._postponed.add(task)
        task.add_done_callback(self._postponed.discard)

    async def _run_postponed(self, due: list[Postponed]) -> None:
        async with self._effects.in_project("a PostToolUse hook", ends_landing=True):
            for path, tool, fields in due:
                outcome = await self._runner.fire("PostToolUse", tool, Intent(change=path), **fields)
                self.report_objection(outcome, f"{tool} {self._workspace.name(path)}", fields["tool_use_id"])

    async def _confine(self, hook: Hook) -> Confinement:
        sandbox, mount = self._context.policy.sandbox, self._workspace.draft.mount
        real = [path.resolve() for path in hook.scripts if path.is_file()]
        if is_free(hook):
            return await sandbox.lift("", None, hook.folder, mount=mount, real=real)
        transcript = Path(self._runner.identity().get("transcript_path") or os.devnull)
        own = [path for path in (transcript, *_scripts_in_home(hook)) if not mount.layer_of(path)]
        return await sandbox.confine(
            "check",
            None,
            hook.folder,
            scratch=self._workspace.scratch,
            mount=mount,
            real=real,
            readable=[path for path in own if path.is_file() or path.is_dir()],
            refuses_home_writes=True,
        )


def _scripts_in_home(hook: Hook) -> list[Path]:
    """With their neighbours if they are in a folder of hooks, since they often import each other."""
    home = Path.home()
    line = " ".join((hook.command, *(hook.arguments or ())))
    for spelling in ('"$HOME"/', "${HOME}/", "$HOME/", "~/"):
        line = line.replace(spelling, f"{home}/")
    scripts = (path for path in scripts_of(line, home) if str(path) in line)
    return [path.parent if path.parent.name == "hooks" else path for path in scripts]


async def _all_ended[T](tasks: set[asyncio.Task[T]]) -> None:
    if tasks:
        await asyncio.wait(tasks)
