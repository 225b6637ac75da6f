"""Whether one call may run: its input, the hooks, the policy and, where they say so, the user."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace

from etabli.core.base import Json, describe_failure
from etabli.core.checkpoints.wording import IN_BACKGROUND
from etabli.core.gate.hook_runner import HookRunner
from etabli.core.gate.pending import PendingCall, Refused
from etabli.core.intents import Intent
from etabli.core.policy.decision import Decision, Outcome
from etabli.core.protocol.events import Approve, Question, QuestionUpdated
from etabli.core.shell.consequences import consequences, endangered, is_open_ended
from etabli.core.shell.verdict import Consequence, Verdict
from etabli.core.tools.base import Call, Tool, ToolContext


class CallAuthorizer:
    def __init__(self, context: ToolContext, hooks: HookRunner) -> None:
        self._context = context
        self._hooks = hooks
        self._checkpoints = context.checkpoints

    async def authorize(self, tool: Tool, pending: PendingCall) -> Call:
        """The call as it may run, or `Refused`. An input that the user edits starts again from the hooks."""
        edited = False
        while True:
            hooked = await self._hooks.fire("PreToolUse", tool.name, **self.hook_fields(tool, pending))
            if hooked.blocked or hooked.stop is not None:
                reason = hooked.reason or hooked.stop or "It gave no reason."
                raise self._refuse(pending, Decision("deny", f"Blocked by a hook: {reason}", "hook"))
            if hooked.updated_input is not None:
                self._change_input(tool, pending, hooked.updated_input, "A hook")
            intent = await tool.intent(pending.arguments)
            decision = self._context.policy.decide(tool.name, pending.arguments, intent, hooked.permission)
            if decision.by == "hook" and hooked.reason:
                decision = replace(decision, reason=hooked.reason)
            if pending.by_user or edited:
                decision = _typed_by_user(decision)
            if decision.outcome == "ask":
                answered = await self._approve(tool, pending, intent, decision)
                if answered is None:
                    edited = True
                    continue
                decision = answered
            if decision.outcome == "deny":
                raise self._refuse(pending, decision)
            pending.decision = decision
            return Call(pending.id, pending.arguments, intent, decision)

    async def ask[Answer](self, question: Question[Answer], about: str) -> Answer | None:
        """Notification hooks run beside the question, so a slow one never holds it back."""
        fields = {"message": f"etabli is waiting for you: {about}", "notification_type": "permission_prompt"}
        notifying = asyncio.create_task(self._hooks.fire("Notification", "permission_prompt", None, **fields))
        try:
            return await self._context.client.ask(question)
        finally:
            notifying.cancel()

    def hook_fields(self, tool: Tool, pending: PendingCall) -> Json:
        arguments = tool.hook_input(pending.arguments)
        return {"tool_name": pending.name, "tool_input": arguments, "tool_use_id": pending.id}

    async def _approve(
        self, tool: Tool, pending: PendingCall, intent: Intent, decision: Decision
    ) -> Decision | None:
        """None means that the user has edited the command."""
        policy = self._context.policy
        hooked = await self._hooks.fire(
            "PermissionRequest", tool.name, intent, **self.hook_fields(tool, pending)
        )
        if hooked.blocked:
            return Decision("deny", f"Blocked by a hook: {hooked.reason}", "hook")
        if hooked.permission == "allow":
            # Accept this hook's allow only if a PreToolUse allow would have sufficed.
            allowed = policy.decide(tool.name, pending.arguments, intent, "allow")
            if allowed.outcome == "allow" and hooked.updated_input is None:
                return allowed
        if not self._context.client.can_ask:
            return replace(decision, outcome="deny", reason=f"{decision.reason} {nobody_to_ask(decision)}")
        background = bool(pending.arguments.get("run_in_background"))
        question = Approve(pending.id, tool.name, pending.subject, intent, decision, policy.rules_file)
        question = replace(question, assessing=decision.verdict is not None)
        assessing = asyncio.create_task(self._assess(question, background))
        try:
            answer = await self.ask(question, f"{tool.name} {pending.subject}")
        finally:
            assessing.cancel()
        if answer is None or answer.choice == "refuse":
            why = f" They say: {answer.text}" if answer and answer.text else ""
            return Decision("deny", f"The user refused this call.{why}", "user")
        if answer.choice == "edit":
            self._change_input(tool, pending, tool.amended(pending.arguments, answer.text), "The user")
            return None
        if answer.choice == "always":
            policy.remember(decision)
            if decision.offers_trust:
                trusted = policy.decide(tool.name, pending.arguments, intent)
                if trusted.outcome == "allow":
                    return replace(trusted, by="user")  # confined, like the checks after it
        # An edit that was asked about for its place is still shown as a diff before it lands.
        outcome: Outcome = "review" if intent.change and policy.mode == "default" else "allow"
        return replace(decision, outcome=outcome, by="user", confinement=None)

    async def _assess(self, question: Approve, background: bool) -> None:
        """Add the consequences to the open question, as they are worked out."""
        if not (verdict := question.decision.verdict):
            return
        show = self._context.client.show
        found: tuple[Consequence, ...] = ()
        try:
            async for consequence in self._consequences(verdict, background):
                found += (consequence,)
                show(QuestionUpdated(replace(question, consequences=found)))
        except Exception as error:
            found += (Consequence(f"What else it would do is unknown: {describe_failure(error)}"),)
        show(QuestionUpdated(replace(question, consequences=found, assessing=False)))

    async def _consequences(self, verdict: Verdict, background: bool) -> AsyncIterator[Consequence]:
        root = self._context.project.root
        beyond_undo = False
        found = consequences(verdict, root)
        while consequence := await asyncio.to_thread(next, found, None):
            beyond_undo |= consequence.beyond_undo
            yield consequence
        paths = await asyncio.to_thread(endangered, verdict, root)
        changes = any(
            part.level in ("ask", "destructive") and not part.level_if_readable for part in verdict.parts
        )
        if beyond_undo and not paths:
            sentence = "Undo cannot take this back: it restores only files of this project."
            yield Consequence(sentence, beyond_undo=True)
        elif paths or changes:
            open_ended = is_open_ended(verdict)
            sentence, missed = await asyncio.to_thread(self._checkpoints.coverage, paths, open_ended)
            if beyond_undo and not missed:
                sentence = "Undo brings back the files, but not what is marked !."
            elif beyond_undo:
                sentence += " It cannot take back what is not a file."
            yield Consequence(sentence, missed, beyond_undo=beyond_undo or bool(missed))
        if background and verdict.level != "read":
            yield Consequence(IN_BACKGROUND)

    def _change_input(self, tool: Tool, pending: PendingCall, arguments: Json, who: str) -> None:
        pending.arguments = arguments = tool.validate(arguments)
        pending.subject = tool.subject(arguments)
        self._context.reminders.add(
            f"{who} changed the input of call {pending.id}, which became: {tool.name} {pending.subject}"
        )

    def _refuse(self, pending: PendingCall, decision: Decision) -> Refused:
        pending.decision = decision
        return Refused(decision.reason)


def nobody_to_ask(decision: Decision) -> str:
    if decision.by in ("hook", "rule"):  # no flag overrides these
        return "Nobody can be asked in this run."
    if decision.offers_trust:
        way = "--trust"
    elif decision.outcome == "review":
        way = "--permission-mode acceptEdits"
    elif decision.verdict and decision.verdict.level == "destructive":
        way = "a rule that spells the command out"
    else:
        way = "--allowedTools or a rule"
    return f"Nobody can be asked in this run; the user can allow it with {way}."


def _typed_by_user(decision: Decision) -> Decision:
    """Typing a command is approving it, unless a rule or hook objects or it would destroy something."""
    if decision.by in ("rule", "hook") and decision.outcome != "allow":
        return decision
    risky = decision.outcome != "allow" and decision.verdict and decision.verdict.level == "destructive"
    return replace(decision, outcome="ask" if risky else "allow", by="user", confinement=None)
