"""Claude Code's command hooks: run those that match an event, and merge what they answer."""

import asyncio
import json
import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any, Literal
lazy import tempfile

from etabli.core.base import EtabliError, Json, clip, size, valid_text
from etabli.core.intents import Intent
from etabli.core.policy.declared import Hook
from etabli.core.policy.env_file import exported_by
from etabli.core.policy.policy import Policy
from etabli.core.settings import Settings
from etabli.core.shell.running.output import Output
from etabli.core.shell.running.process import Processes
from etabli.core.shell.sandbox import Confinement

MAX_TEXT = 10_000  # characters of a reason or of context
_MAX_ANSWER_BYTES = 16 << 20  # `updatedInput` may hold a whole file
_PLAIN_OUTPUT_IS_CONTEXT = ("SessionStart", "UserPromptSubmit")
_HAVE_NO_MATCHER = ("UserPromptSubmit", "Stop")
_CANNOT_BLOCK = ("SessionStart", "SessionEnd", "Notification", "SubagentStop", "PreCompact", "PostCompact")
_PERMISSIONS: dict[str, Literal["allow", "ask"]] = {
    "allow": "allow",
    "approve": "allow",
    "ask": "ask",
    "defer": "ask",
}
# Still to be seen in a refusal that a banner, a stray quote or a capital letter has spoilt.
_OBJECTION = re.compile(r'decision"\s*:\s*"(deny|block|ask)"', re.IGNORECASE)

Confine = Callable[[Hook], Awaitable[Confinement]]


@dataclass(frozen=True)
class HookOutcome:
    blocked: bool = False
    reason: str = ""  # for the block, or for `permission`
    permission: Literal["allow", "ask"] | None = None
    updated_input: Json | None = None
    context: str = ""  # for the model
    warnings: tuple[str, ...] = ()  # for the user
    stop: str | None = None  # end the turn, for this reason


class Hooks:
    def __init__(self, settings: Settings, policy: Policy) -> None:
        self._root = settings.root
        self._policy = policy
        self._processes = Processes()
        self.unawaited: set[asyncio.Task[HookOutcome]] = set()
        self._hindered: set[str] = set()  # each is named once

    def has_conditions(self) -> bool:
        self._policy.refresh()
        return any(hook.condition for hook in (*self._policy.book.hooks, *self._policy.lapsed_hooks))

    def matching(
        self, event: str, payload: Json, match: str = "", intent: Intent | None = None
    ) -> list[Hook]:
        """The hooks that `run` would start. One that is declared twice counts once."""
        hooks = (
            hook for hook in self._policy.book.hooks if self._applies(hook, event, payload, match, intent)
        )
        return list({(hook.folder, hook.command, hook.arguments): hook for hook in hooks}.values())

    async def run(
        self,
        event: str,
        payload: Json,
        match: str = "",
        intent: Intent | None = None,
        confine: Confine | None = None,
    ) -> HookOutcome:
        self._policy.refresh()
        outcomes = [HookOutcome(warnings=self._policy.take_warnings())]
        lapsed = self._policy.lapsed_hooks if event == "PreToolUse" else []
        for hook in lapsed:
            if self._applies(hook, event, payload, match, intent):
                reason = f"{_name(hook)} has changed, and does not run until /trust."
                outcomes.append(HookOutcome(permission="ask", reason=reason))
        hooks = self.matching(event, payload, match, intent)
        stdin = json.dumps(self._complete(event, payload, intent)).encode() + b"\n" if hooks else b""
        if event == "SessionStart":
            outcomes += await self._start_session(hooks, stdin)
        elif hooks:
            outcomes += await self._run_all(hooks, stdin, {}, confine)
        outcome = _merge(outcomes)
        redact = self._policy.redactor.redact
        return replace(outcome, reason=redact(outcome.reason), context=redact(outcome.context))

    async def _start_session(self, hooks: list[Hook], stdin: bytes) -> list[HookOutcome]:
        """Later commands get the variables that the user's CLAUDE_ENV_FILE and the hooks' one export."""
        env = self._policy.environment()
        own_file = env.get("CLAUDE_ENV_FILE", "")
        if not hooks and not own_file:
            return []
        with tempfile.NamedTemporaryFile(prefix="etabli-env-") as file:
            outcomes = await self._run_all(hooks, stdin, {"CLAUDE_ENV_FILE": file.name})
            files = [name for name in (own_file, file.name) if os.path.isfile(name) and os.path.getsize(name)]
            try:
                if files:
                    self._policy.exported |= await exported_by(files, self._root, env, self._processes)
            except EtabliError as error:
                outcomes.append(HookOutcome(warnings=(str(error),)))
        return outcomes

    async def _run_all(
        self, hooks: list[Hook], stdin: bytes, env: dict[str, str], confine: Confine | None = None
    ) -> list[HookOutcome]:
        for hook in hooks:
            if not hook.waited_for:
                task = asyncio.create_task(self._run_one(hook, stdin, env, confine))
                self.unawaited.add(task)
                task.add_done_callback(self.unawaited.discard)
        return await asyncio.gather(
            *(self._run_one(hook, stdin, env, confine) for hook in hooks if hook.waited_for)
        )

    async def close(self) -> None:
        if self.unawaited:
            await asyncio.wait(self.unawaited, timeout=1)
        for task in self.unawaited:
            task.cancel()
        await self._processes.close()

    def _applies(self, hook: Hook, event: str, payload: Json, match: str, intent: Intent | None) -> bool:
        if hook.event != event or not (event in _HAVE_NO_MATCHER or hook.matcher.search(match)):
            return False
        arguments = payload.get("tool_input", {})
        if not hook.condition:
            return True
        return self._policy.catches(hook.condition, match, arguments, intent or Intent())

    def _complete(self, event: str, payload: Json, intent: Intent | None) -> Json:
        cwd = intent.command.cwd if intent and intent.command else self._root
        return {"cwd": str(cwd), "permission_mode": self._policy.mode, **payload, "hook_event_name": event}

    async def _run_one(
        self, hook: Hook, stdin: bytes, env: dict[str, str], confine: Confine | None
    ) -> HookOutcome:
        if changed := self._policy.trust.changed_scripts(hook):
            problem = f"was not run: {changed[0].name} has changed. Restart etabli to trust it again"
            return _failure(hook, problem, silent=True)
        try:
            confinement = await confine(hook) if confine else Confinement(None)
        except (EtabliError, OSError) as error:
            return _failure(hook, f"could not start: {error}", silent=True)
        try:
            return await self._run_in(confinement, hook, stdin, env)
        finally:
            confinement.release()

    async def _run_in(
        self, confinement: Confinement, hook: Hook, stdin: bytes, env: dict[str, str]
    ) -> HookOutcome:
        env = confinement.environment(self._policy.environment() | env)
        stdout, stderr = Output(_MAX_ANSWER_BYTES, 1), Output()
        root = str(hook.folder)
        script = hook.command
        words = []
        if hook.arguments is not None:
            script = 'exec "$@"'
            words = [word.replace("${CLAUDE_PROJECT_DIR}", root) for word in (hook.command, *hook.arguments)]
        try:
            process = await self._processes.start(
                script,
                arguments=words,
                wrapper=confinement.wrapper,
                cwd=hook.folder,
                env=env | {"CLAUDE_PROJECT_DIR": root, "PWD": root},
                stdin=stdin,
                stdout=stdout.add,
                stderr=stderr.add,
            )
        except EtabliError as error:
            return _failure(hook, f"could not start: {error}", silent=True)
        status = None
        try:
            status = await process.wait(hook.timeout)
        finally:
            self._processes.finish(process, kill=status is None)  # what a hook starts on purpose may go on
        if hook.once and status == 0:
            self._policy.remove_hooks(only=hook)
        was_cut = stdout.pending > _MAX_ANSWER_BYTES
        complaint = stderr.take().strip()[:MAX_TEXT]
        outcome = _interpret(hook, status, "" if was_cut else stdout.take().strip(), complaint)
        if hook.text not in self._hindered and (cause := confinement.hindrance(complaint)):
            self._hindered.add(hook.text)
            warning = f"{_name(hook)} ran on the draft in a sandbox, which {cause}."
            outcome = replace(outcome, warnings=(*outcome.warnings, f"{warning} /hooks can free it."))
        if was_cut:  # what could not be read may have been a block
            problem = f"printed more than the limit of {size(_MAX_ANSWER_BYTES)}"
            return _merge([outcome, _failure(hook, problem, silent=True)])
        return outcome


def _interpret(hook: Hook, status: int | None, stdout: str, stderr: str) -> HookOutcome:
    if status is None:
        return _failure(hook, f"timed out after {hook.timeout:g} s", silent=True)
    answer = _parse(stdout)
    outcome = _from_json(hook, answer) if answer else HookOutcome()
    if status == 2:
        reason = stderr or outcome.reason or f"{_name(hook)} gave no reason."
        if hook.event in _CANNOT_BLOCK:
            return replace(outcome, warnings=(*outcome.warnings, reason))
        return replace(outcome, blocked=True, reason=reason, permission=None)
    if status != 0:
        what = _how_it_ended(status)
        problem = f"{what} (exit code {status})" + (f": {stderr}" if stderr else "")
        return _merge([outcome, _failure(hook, problem, silent=what != "failed")])
    objects = outcome.blocked or outcome.permission == "ask"
    if hook.event == "PreToolUse" and not objects and _OBJECTION.search(stdout):
        return _failure(hook, "seems to object, but its JSON is not a valid answer", silent=True)
    if answer is None and hook.event in _PLAIN_OUTPUT_IS_CONTEXT:
        return HookOutcome(context=stdout[:MAX_TEXT])
    if answer is None and stdout.startswith("{"):
        return _failure(hook, "printed JSON that cannot be read", silent=False)
    return outcome


def _how_it_ended(status: int) -> str:
    # A shell reports the signal that ended its child as 128 plus the signal's number.
    if status < 0 or 128 < status <= 128 + 64:
        return "was killed"
    return "could not start" if status in (126, 127) else "failed"


def _failure(hook: Hook, problem: str, *, silent: bool) -> HookOutcome:
    """A guard that was `silent` never got to give its answer, so the user is asked in its place."""
    text = f"{_name(hook)} {problem.removesuffix('.')}."
    if hook.blocks_on_failure:
        return HookOutcome(blocked=True, reason=text)
    if silent and hook.event == "PreToolUse":
        return HookOutcome(permission="ask", reason=text, warnings=(text,))
    return HookOutcome(warnings=(text,))


def _name(hook: Hook) -> str:
    return f"The {hook.event} hook `{clip(hook.command, 80)}`"


def _parse(stdout: str) -> Json | None:
    try:
        answer = json.loads(stdout)
    except ValueError, RecursionError:
        return None
    return answer if isinstance(answer, dict) else None


def _from_json(hook: Hook, answer: Json) -> HookOutcome:
    specific = _object(answer.get("hookSpecificOutput"))
    decision = answer.get("decision")
    reason = answer.get("reason")
    updated = None
    stop = answer.get("continue") is False
    if hook.event == "PreToolUse":
        decision = "block" if decision == "block" else specific.get("permissionDecision", decision)
        reason = specific.get("permissionDecisionReason", reason)
        updated = specific.get("updatedInput")
    elif hook.event == "PermissionRequest" and (choice := _object(specific.get("decision"))):
        decision = choice.get("behavior")
        reason = choice.get("message")
        updated = choice.get("updatedInput")
        stop = stop or choice.get("interrupt") is True
    blocked = decision in ("block", "deny") and hook.event not in _CANNOT_BLOCK
    return HookOutcome(
        blocked=blocked,
        reason=_text(reason) or (f"{_name(hook)} gave no reason." if blocked else ""),
        permission=_PERMISSIONS.get(str(decision)),
        updated_input=updated if isinstance(updated, dict) else None,
        context=_text(specific.get("additionalContext")),
        warnings=(message,) if (message := _text(answer.get("systemMessage"))) else (),
        stop=(_text(answer.get("stopReason")) or f"{_name(hook)} ended the turn.") if stop else None,
    )


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _text(value: Any) -> str:
    return valid_text(str(value or "")[:MAX_TEXT])


def _merge(outcomes: list[HookOutcome]) -> HookOutcome:
    """A block beats an ask, which beats an allow."""
    blocking = [outcome for outcome in outcomes if outcome.blocked]
    asking = [outcome for outcome in outcomes if outcome.permission == "ask"]
    deciding = blocking or asking or [outcome for outcome in outcomes if outcome.permission]
    inputs = [outcome.updated_input for outcome in outcomes if outcome.updated_input is not None]
    return HookOutcome(
        blocked=bool(blocking),
        reason="\n".join(outcome.reason for outcome in deciding if outcome.reason),
        permission=deciding[0].permission if deciding and not blocking else None,
        updated_input=inputs[-1] if inputs else None,
        context="\n".join(outcome.context for outcome in outcomes if outcome.context),
        warnings=tuple(warning for outcome in outcomes for warning in outcome.warnings),
        stop=next((outcome.stop for outcome in outcomes if outcome.stop is not None), None),
    )
