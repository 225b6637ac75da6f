"""Whether one call may run: its input, the hooks, the policy and, where they say so, the user."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Literal

from etabli.core.base import EtabliError, Json, count, describe_failure
from etabli.core.checkpoints.wording import IN_BACKGROUND
from etabli.core.gate.effects import Effects
from etabli.core.gate.hook_runner import HookRunner
from etabli.core.gate.pending import PendingCall, Refused
from etabli.core.intents import Intent
from etabli.core.policy.decision import Decision, Outcome
from etabli.core.policy.hooks import HookOutcome
from etabli.core.protocol.events import Approve, Question, QuestionUpdated, ReviewChanges
from etabli.core.shell.consequences import consequences, endangered, is_open_ended
from etabli.core.shell.verdict import Consequence, Verdict
from etabli.core.shell.view import DISK, FileView, viewing
from etabli.core.tools.base import Call, Tool, ToolContext
from etabli.core.workspace.view import DraftView

AFTER_FAILED_EDIT = "Not run: an earlier edit in this reply failed. Read its result first."
NOT_ALL_ACCEPTED = (
    "Not run: it needs the real project, and the user did not accept all of your draft. "
    "Deal with their review first."
)
NOBODY_TO_REVIEW = (
    "Not run: it needs the real project, where your draft has not landed, and nobody can review the draft "
    "in this run. Finish the rest, and say what is left to run once it has landed."
)
MOST_NAMED = 8


class CallAuthorizer:
    def __init__(self, context: ToolContext, hooks: HookRunner, effects: Effects) -> None:
        self._context = context
        self._hooks = hooks
        self._effects = effects
        self._checkpoints = context.checkpoints

    async def authorize(self, tool: Tool, pending: PendingCall) -> Call:
        """The call as it may run, or `Refused`. An input that the user edits starts again from the hooks."""
        edited = False
        while True:
            hooked = await self._pre_tool_use(tool, pending)
            if hooked.blocked or hooked.stop is not None:
                reason = hooked.reason or hooked.stop or "It gave no reason."
                raise self._refuse(pending, Decision("deny", f"Blocked by a hook: {reason}", "hook"))
            if hooked.updated_input is not None:
                self._change_input(tool, pending, hooked.updated_input, "A hook")
            intent = await tool.intent(pending.arguments)
            decision = self._decide(pending, intent, hooked.permission)
            if decision.by == "hook" and hooked.reason:
                decision = replace(decision, reason=hooked.reason)
            if pending.by_user or edited:
                decision = _typed_by_user(decision)
            if pending.by_user:
                decision = replace(decision, runs_in="project", needs_project=False)
            if pending.follows_failed_edit and not _is_safe_after_failed_edit(intent, decision):
                raise Refused(AFTER_FAILED_EDIT)
            if decision.outcome != "deny" and decision.needs_project and self._effects.draft.waiting:
                await self._review_first(pending, decision)
            if decision.outcome == "ask":
                answered = await self._approve(tool, pending, intent, decision)
                if answered is None:
                    edited = True
                    continue
                decision = answered
            if decision.outcome == "review" and not self._context.project.options.draft:
                reason = f"This edit needs the user's review. {nobody_to_ask(decision)}"
                decision = replace(decision, outcome="deny", reason=reason)
            if decision.outcome == "deny":
                raise self._refuse(pending, decision)
            pending.decision = decision
            return Call(pending.id, pending.arguments, intent, decision, pending.by_user)

    async def _pre_tool_use(self, tool: Tool, pending: PendingCall) -> HookOutcome:
        """A hook's `if` is matched against the intent of the input as it is before any hook rewrites it."""
        intent = None
        if self._hooks.hooks.has_conditions():
            with contextlib.suppress(EtabliError, OSError):  # a hook may yet mend the input
                intent = await tool.intent(pending.arguments)
        return await self._hooks.fire("PreToolUse", tool.name, intent, **self.hook_fields(tool, pending))

    def notify(self, about: str) -> asyncio.Task[HookOutcome]:
        """Notification hooks run beside the wait, so a slow one never holds it back."""
        fields = {"message": f"etabli is waiting for you: {about}", "notification_type": "permission_prompt"}
        return asyncio.create_task(self._hooks.fire("Notification", "permission_prompt", None, **fields))

    async def ask[Answer](self, question: Question[Answer], about: str) -> Answer | None:
        notifying = self.notify(about)
        try:
            return await self._context.client.ask(question)
        finally:
            notifying.cancel()

    async def review(self, pending: PendingCall, reason: str) -> bool:
        """Whether the user accepted all that was waiting."""
        if not self._context.client.can_ask:
            return False
        accepted = await self.ask(ReviewChanges(pending.id, reason), "changes to review")
        return bool(accepted) and not self._effects.draft.waiting

    async def _review_first(self, pending: PendingCall, decision: Decision) -> None:
        """The approval follows at once, so that the user is stopped only once."""
        self._effects.explain_no_mount()
        if not self._context.client.can_ask or self._context.policy.mode == "dontAsk":
            raise self._refuse(pending, Decision("deny", NOBODY_TO_REVIEW, "mode", decision.verdict))
        if not await self.review(pending, f"{pending.name} {pending.subject}"):
            raise self._refuse(pending, Decision("deny", NOT_ALL_ACCEPTED, "user", decision.verdict))

    def _decide(
        self, pending: PendingCall, intent: Intent, hook: Literal["allow", "ask"] | None = None
    ) -> Decision:
        waiting = bool(intent.command or intent.action) and self._effects.draft.waiting
        with viewing(self._view(in_draft=bool(intent.command) and not pending.by_user)):
            return self._context.policy.decide(pending.name, pending.arguments, intent, hook, waiting=waiting)

    def _view(self, in_draft: bool) -> FileView:
        """A command on the draft follows its links and wildcards, which the project may lack."""
        workspace = self._context.workspace
        differs = in_draft and not workspace.is_bypassed() and workspace.draft.folder.exists()
        return DraftView(workspace) if differs else DISK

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
            allowed = self._decide(pending, intent, "allow")
            if allowed.outcome == "allow" and hooked.updated_input is None:
                return allowed
        if not self._context.client.can_ask:
            return replace(decision, outcome="deny", reason=f"{decision.reason} {nobody_to_ask(decision)}")
        if decision.runs_in == "project" and (intent.command or decision.needs_project):
            self._context.checkpoints.warm()
        question = Approve(pending.id, tool.name, pending.subject, intent, decision, policy.rules_file)
        question = replace(question, assessing=decision.verdict is not None)
        with viewing(self._view(in_draft=decision.runs_in == "draft")):
            assessing = asyncio.create_task(self._assess(question))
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
                trusted = self._decide(pending, intent)
                if trusted.outcome == "allow":
                    return replace(trusted, by="user")  # confined, like the checks after it
        # An edit that was asked about for its place still goes into the draft.
        outcome: Outcome = "review" if intent.change and policy.mode == "default" else "allow"
        return replace(decision, outcome=outcome, by="user", confinement=None)

    async def _assess(self, question: Approve) -> None:
        """Add the consequences to the open question, as they are worked out."""
        if not (verdict := question.decision.verdict):
            return
        show = self._context.client.show
        found: tuple[Consequence, ...] = ()
        in_draft = question.decision.runs_in == "draft"
        background = bool(question.intent.command and question.intent.command.background)
        if in_draft and (names := self._effects.changed_names()):
            headline = (
                f"Runs on the draft, with {count(len(names), 'changed file')} that you have not reviewed"
            )
            found = (Consequence(headline, tuple(names[:MOST_NAMED])),)
        if in_draft and (names := list(map(self._context.workspace.name, self._effects.draft.outputs))):
            headline = "Sees ignored output that commands have left in the draft"
            found += (Consequence(headline, tuple(names[:MOST_NAMED])),)
        try:
            async for consequence in self._consequences(verdict, background, in_draft):
                found += (consequence,)
                show(QuestionUpdated(replace(question, consequences=found)))
        except Exception as error:
            found += (Consequence(f"What else it would do is unknown: {describe_failure(error)}"),)
        show(QuestionUpdated(replace(question, consequences=found, assessing=False)))

    async def _consequences(
        self, verdict: Verdict, background: bool, in_draft: bool
    ) -> AsyncIterator[Consequence]:
        root = self._context.project.root
        beyond_undo = False
        found = consequences(verdict, root)
        while consequence := await asyncio.to_thread(next, found, None):
            beyond_undo |= consequence.beyond_undo
            yield consequence
        if in_draft:
            yield Consequence("What it changes in the project's files waits in the draft for your review.")
            return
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
        way = "--draft or --permission-mode acceptEdits"
    elif decision.verdict and decision.verdict.level == "destructive":
        way = "a rule that spells the command out"
    else:
        way = "--allowedTools or a rule"
    return f"Nobody can be asked in this run; the user can allow it with {way}."


def _is_safe_after_failed_edit(intent: Intent, decision: Decision) -> bool:
    """Reads and other edits go on. A test or a commit would act on half of the change."""
    if intent.action:
        return intent.action.read_only
    return not decision.verdict or decision.verdict.level == "read"


def _typed_by_user(decision: Decision) -> Decision:
    """Typing a command is approving it, unless a rule or hook objects or it would destroy something."""
    if decision.by in ("rule", "hook") and decision.outcome != "allow":
        return decision
    risky = decision.outcome != "allow" and decision.verdict and decision.verdict.level == "destructive"
    return replace(decision, outcome="ask" if risky else "allow", by="user", confinement=None)
