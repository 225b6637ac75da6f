"""Takes each call of a reply through the same steps: validate, authorize, run, record, hooks."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterator

from etabli.core.base import EtabliError, describe_failure
from etabli.core.checkpoints import Watch
from etabli.core.gate import secrets
from etabli.core.gate.authorizer import CallAuthorizer
from etabli.core.gate.effects import Effects, to_the_end
from etabli.core.gate.evidence import recording_checks
from etabli.core.gate.following_hooks import FollowingHooks
from etabli.core.gate.hook_runner import HookRunner
from etabli.core.gate.pending import PendingCall, Refused
from etabli.core.model.replay import plain_text
from etabli.core.protocol.events import CallEnded, CallStarted, CallStatus
from etabli.core.tools.base import Call, Result, Tool, ToolContext
from etabli.core.tools.toolbox import Toolbox


class Gate:
    def __init__(self, context: ToolContext, toolbox: Toolbox, hooks: HookRunner) -> None:
        self.context = context
        self.toolbox = toolbox
        self.hooks = hooks
        self.checkpoints = context.checkpoints
        self.effects = Effects(context)
        self.following_hooks = FollowingHooks(context, hooks, self.effects)
        self.authorizer = CallAuthorizer(context, hooks, self.effects)
        self.reviews_each_reply = bool(context.settings.get("reviewEachReply", False))

    async def run(self, batch: list[PendingCall], finished: Callable[[PendingCall], None]) -> None:
        """Every call is finished exactly once, also when this is cancelled."""
        before = self.effects.draft.digest() if self.reviews_each_reply else ""
        await CallBatch(self, finished).run(batch)
        if before and before != self.effects.draft.digest() and self.effects.draft.waiting:
            await self.authorizer.review(batch[0], "")

    async def end_turn(self) -> None:
        await self.effects.end_turn()
        if self.effects.draft.waiting and self.context.client.can_ask:
            self._notifying = self.authorizer.notify("changes to review")  # the loop holds tasks only weakly

    def screen(self, pending: PendingCall, result: Result) -> Result:
        """Every result passes here before it is saved, shown or sent."""
        return secrets.redacted(self.context, pending, result)


class CallBatch:
    """The calls of one reply: those that only read run side by side, and the rest in order."""

    def __init__(self, gate: Gate, finished: Callable[[PendingCall], None]) -> None:
        self._gate = gate
        self._finished = finished
        self._show = gate.context.client.show
        self._readers: list[asyncio.Task[None]] = []
        self._edit_failed = False

    async def run(self, batch: list[PendingCall]) -> None:
        try:
            for pending in batch:
                with self._reporting(pending):
                    await self._take(pending)
                self._edit_failed |= pending.is_edit and pending.status != "done"
            await self._join_readers()
        finally:
            for reader in self._readers:
                reader.cancel()
            await asyncio.gather(*self._readers, return_exceptions=True)
            for pending in batch:
                self._finish(pending, "interrupted", Result("Not run: the user interrupted.", "interrupted"))

    async def _take(self, pending: PendingCall) -> None:
        gate = self._gate
        if pending.unreadable:
            raise EtabliError(f"{pending.unreadable} Nothing was run.")
        tool, pending.arguments = await gate.toolbox.resolve(pending.name, pending.arguments)
        pending.name = tool.name
        pending.is_edit = tool.edits
        pending.follows_failed_edit = self._edit_failed
        pending.arguments = tool.validate(pending.arguments)
        if not tool.concurrent:
            await self._join_readers()
        await gate.effects.refresh()
        pending.subject = tool.subject(pending.arguments)
        self._announce(pending)
        if gate.hooks.stop is not None:
            raise Refused(f"Not run: {gate.hooks.stop}")
        await secrets.real_arguments(gate.context, tool, pending.arguments)  # refuse before asking
        call = await secrets.prepared(
            gate.context, tool, pending, await gate.authorizer.authorize(tool, pending)
        )
        await gate.following_hooks.settle()
        if tool.concurrent:
            self._readers.append(asyncio.create_task(self._execute(tool, pending, call)))
        else:
            await self._execute(tool, pending, call)

    async def _join_readers(self) -> None:
        if self._readers:
            await asyncio.wait(self._readers)  # `run` alone cancels them: twice would cut their tidying short
        while self._readers:
            self._readers.pop().result()

    async def _execute(self, tool: Tool, pending: PendingCall, call: Call) -> None:
        result = None

        async def run() -> None:
            nonlocal result
            evidence = recording_checks(self._gate.context, self._gate.effects, call)
            async with evidence as results, self._recording(tool, pending, call) as watch:
                if call.intent.command:
                    call.environment.update(watch.environment())
                pending.running = True
                result = await tool.run(call)
                results.append(result)
                watch.goes_on = result.goes_on

        with self._reporting(pending):
            try:
                await (to_the_end(run()) if tool.edits else run())
            except asyncio.CancelledError:
                if pending.running and not result:
                    self._finish(pending, "interrupted", _cut_short(call))
                raise
            finally:
                if result:  # also if an interrupt came while its changes were being recorded
                    self._finish(pending, "failed" if result.is_error else "done", result)
        await self._after(tool, pending, call)

    @contextlib.asynccontextmanager
    async def _recording(self, tool: Tool, pending: PendingCall, call: Call) -> AsyncIterator[Watch]:
        """Records what the call changes: in the draft, or as a checkpoint of the project."""
        effects = self._gate.effects
        decision = call.decision
        recording: contextlib.AbstractAsyncContextManager[Watch] = contextlib.nullcontext(Watch())
        if decision.runs_in == "draft":
            if decision.confinement != "read":
                recording = effects.in_draft("unasked" if decision.confinement else "approved")
        elif (also := await tool.endangered(call)) is not None:
            recording = effects.in_project(pending.subject or pending.name, also)
        async with recording as watch:
            yield watch
        if call.intent.change:
            effects.report([self._gate.context.workspace.resolve(call.intent.change)])

    async def _after(self, tool: Tool, pending: PendingCall, call: Call) -> None:
        """The result is already saved, so what these hooks say follows it as a reminder."""
        if pending.status not in ("done", "failed"):
            return
        output = plain_text(pending.result.content)
        fields = self._gate.authorizer.hook_fields(tool, pending)
        if pending.status == "done":
            event = "PostToolUse"
            fields["tool_response"] = tool.hook_response(pending.arguments, output)
        else:
            event = "PostToolUseFailure"
            fields["error"] = output
        hooks = self._gate.following_hooks
        hooked = await hooks.fire(event, pending.name, call.intent, **fields)
        hooks.report_objection(hooked, f"{pending.name} {pending.subject}", pending.id)

    @contextlib.contextmanager
    def _reporting(self, pending: PendingCall) -> Iterator[None]:
        """Whatever goes wrong with one call becomes its result, and the others go on."""
        try:
            yield
        except Exception as error:
            text = describe_failure(error)
            summary = text.partition("\n")[0][:200]
            self._finish(
                pending, "refused" if isinstance(error, Refused) else "failed", Result(text, summary)
            )

    def _announce(self, pending: PendingCall) -> None:
        if not pending.announced:
            pending.announced = True
            self._show(
                CallStarted(
                    pending.id, pending.name, pending.subject, pending.arguments, by_user=pending.by_user
                )
            )

    def _finish(self, pending: PendingCall, status: CallStatus, result: Result) -> None:
        if pending.status is None:
            pending.status = status
            pending.result = result = self._gate.screen(pending, result)
            self._announce(pending)
            self._finished(pending)  # saved before it is shown as done
            self._show(CallEnded(pending.id, status, result.summary, plain_text(result.content)))


def _cut_short(call: Call) -> Result:
    text = "The user interrupted this call; it may have had part of its effect."
    output = "".join(call.partial_output)
    return Result(f"{text} Its output until then:\n{output}" if output else text, "interrupted")
