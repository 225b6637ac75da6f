"""Takes the calls of one reply through the gate: readers together, edits as one review, the rest in order."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from etabli.core.base import EtabliError, describe_failure
from etabli.core.changes.review import Landing, Review
from etabli.core.checkpoints import Watch
from etabli.core.gate import secrets
from etabli.core.gate.authorizer import CallAuthorizer, nobody_to_ask
from etabli.core.gate.hook_runner import HookRunner
from etabli.core.gate.pending import PendingCall, Refused
from etabli.core.intents import Intent
from etabli.core.model.replay import plain_text
from etabli.core.policy.decision import Outcome
from etabli.core.policy.hooks import HookOutcome
from etabli.core.protocol.events import (
    CallEnded,
    CallStarted,
    CallStatus,
    FilesChanged,
    Notice,
    ReviewChanges,
)
from etabli.core.tools.base import Call, ChangingTool, Result, Tool, ToolContext
from etabli.core.tools.toolbox import Toolbox

AFTER_REFUSED_EDIT = "Not run: an earlier edit in this reply did not land as written. Read its result first."


class Gate:
    def __init__(self, context: ToolContext, toolbox: Toolbox, hooks: HookRunner) -> None:
        self.context = context
        self.toolbox = toolbox
        self.hooks = hooks
        self.checkpoints = context.checkpoints
        self.authorizer = CallAuthorizer(context, hooks)

    async def run(self, batch: list[PendingCall], finished: Callable[[PendingCall], None]) -> None:
        """Every pending is finished exactly once, also when this is cancelled."""
        await CallBatch(self, finished).run(batch)

    def screen(self, pending: PendingCall, result: Result) -> Result:
        """Every result passes here before it is saved, shown or sent."""
        return secrets.redacted(self.context, pending, result)

    @contextlib.asynccontextmanager
    async def watching(self, label: str, also: Sequence[Path] = ()) -> AsyncIterator[Watch]:
        """What changes on disk inside the block is shown, and can be undone."""
        watch = None
        show = self.context.client.show
        try:
            async with self.checkpoints.around_command(label, also, lambda text: show(Notice(text))) as watch:
                yield watch
        finally:
            if watch:
                for warning in watch.warnings:
                    show(Notice(warning, "warning"))
                if watch.changed:
                    show(FilesChanged(watch.changed))

    async def fire_watched(
        self, event: str, match: str = "", intent: Intent | None = None, **fields: object
    ) -> HookOutcome:
        """For hooks that follow the work and add to it, as a formatter does."""
        any_runs = self.hooks.hooks.matching(event, fields, match, intent)
        async with self.watching(f"a {event} hook") if any_runs else contextlib.nullcontext():
            return await self.hooks.fire(event, match, intent, **fields)


class CallBatch:
    def __init__(self, gate: Gate, finished: Callable[[PendingCall], None]) -> None:
        self._gate = gate
        self._finished = finished
        self._workspace = gate.context.workspace
        self._show = gate.context.client.show
        self._readers: list[asyncio.Task[None]] = []
        self._review = Review(self._workspace.root, self._workspace.reads)
        self._staged: list[tuple[Tool, PendingCall, Call]] = []
        self._diverged = False  # the files are not as the model expects them

    async def run(self, batch: list[PendingCall]) -> None:
        try:
            for pending in batch:
                with self._reporting(pending):
                    await self._take(pending)
            await self._join_readers()
            await self._land()
        finally:
            for reader in self._readers:
                reader.cancel()
            await asyncio.gather(*self._readers, return_exceptions=True)
            for pending in batch:
                self._finish(pending, "interrupted", Result("Not run: the user interrupted.", "interrupted"))

    async def _take(self, pending: PendingCall) -> None:
        if pending.unreadable:
            raise EtabliError(f"{pending.unreadable} Nothing was run.")
        tool, pending.arguments = await self._gate.toolbox.resolve(pending.name, pending.arguments)
        pending.arguments = tool.validate(pending.arguments)
        pending.name = tool.name
        pending.subject = tool.subject(pending.arguments)
        if tool.concurrent:
            await self._start_reader(tool, pending)
            return
        await self._join_readers()
        if isinstance(tool, ChangingTool):
            await self._stage(tool, pending)
            return
        await self._land()
        if self._diverged:
            raise Refused(AFTER_REFUSED_EDIT)
        await self._execute(tool, pending, await self._authorize(tool, pending))

    async def _start_reader(self, tool: Tool, pending: PendingCall) -> None:
        call = await self._authorize(tool, pending)
        if self._sees_staged(call):
            await self._join_readers()
            await self._land()
        self._readers.append(asyncio.create_task(self._execute(tool, pending, call)))

    async def _authorize(self, tool: Tool, pending: PendingCall) -> Call:
        self._announce(pending)
        if self._gate.context.client.can_ask or self._gate.context.policy.runs_commands_unasked:
            self._gate.checkpoints.warm()
        if self._gate.hooks.stop is not None:
            raise Refused(f"Not run: {self._gate.hooks.stop}")
        await secrets.real_arguments(self._gate.context, tool, pending.arguments)  # refuse before asking
        call = await self._gate.authorizer.authorize(tool, pending)
        return await secrets.prepared(self._gate.context, tool, pending, call)

    async def _join_readers(self) -> None:
        if self._readers:
            await asyncio.wait(self._readers)  # `run` alone cancels them: twice would cut their tidying short
        while self._readers:
            self._readers.pop().result()

    def _sees_staged(self, call: Call) -> bool:
        folders = [path.resolve() for path in call.intent.reads] if self._staged else []
        inside = any(path.is_relative_to(folder) for path in self._review.paths for folder in folders)
        return inside or call.intent.action is not None

    async def _stage(self, tool: ChangingTool, pending: PendingCall) -> None:
        diverged = self._diverged
        self._diverged = True  # until this edit is staged
        call = await self._authorize(tool, pending)
        assert call.intent.change
        propose = partial(tool.propose, call.arguments)
        reviewed = call.decision.outcome == "review"
        if reviewed and not self._gate.context.client.can_ask:
            pending.decision = replace(call.decision, outcome="deny")
            raise Refused(f"This edit needs the user's review. {nobody_to_ask(call.decision)}")
        stage = partial(self._review.stage, rewrites=tool.rewrites, needs_review=reviewed)
        await asyncio.to_thread(stage, call.id, call.intent.change, propose)
        self._staged.append((tool, pending, call))
        self._diverged = diverged

    async def _land(self) -> None:
        """Have the staged edits reviewed, then write what was accepted."""
        review = self._review
        staged = self._staged
        if not staged:
            return
        self._review = Review(self._workspace.root, self._workspace.reads)
        self._staged = []
        first_call = staged[0][2]
        while await asyncio.to_thread(lambda: review.waiting):  # the first look works out the diffs
            if not await self._gate.authorizer.ask(ReviewChanges(first_call.id, review), "changes to review"):
                review.decide_all(accept=False)
            await asyncio.to_thread(review.rebase)
        await to_the_end(self._write(review, staged))
        for tool, pending, call in staged:
            await self._after(tool, pending, call)

    async def _write(self, review: Review, staged: list[tuple[Tool, PendingCall, Call]]) -> None:
        landings = await asyncio.to_thread(review.land, self._gate.checkpoints.record_edit)
        for _, pending, call in staged:
            landing = landings[pending.id]
            self._diverged |= not landing.whole
            if call.decision.outcome == "review":
                outcome: Outcome = "allow" if landing.landed else "deny"
                pending.decision = replace(call.decision, outcome=outcome, by="user", reason=landing.summary)
            self._finish(pending, _status_of(landing), Result(landing.text, landing.summary))
        written = (call.intent.change for _, pending, call in staged if pending.status == "done")
        if paths := [path.resolve() for path in written if path]:
            self._show(FilesChanged(tuple(dict.fromkeys(paths))))

    async def _execute(self, tool: Tool, pending: PendingCall, call: Call) -> None:
        result = None
        with self._reporting(pending):
            try:
                async with self._checkpoint(tool, pending, call) as watch:
                    pending.running = True
                    result = await tool.run(call)
                    watch.goes_on = result.goes_on
            except asyncio.CancelledError:
                if pending.running and not result:
                    self._finish(pending, "interrupted", _cut_short(call))
                raise
            finally:
                if result:  # also if an interrupt came while its changes were being recorded
                    self._finish(pending, "failed" if result.is_error else "done", result)
        await self._after(tool, pending, call)

    @contextlib.asynccontextmanager
    async def _checkpoint(self, tool: Tool, pending: PendingCall, call: Call) -> AsyncIterator[Watch]:
        if (also := await tool.endangered(call)) is None:
            yield Watch()
            return
        async with self._gate.watching(pending.subject or pending.name, also) as watch:
            yield watch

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
        works_on_files = call.intent.change or call.intent.command
        fire = self._gate.fire_watched if works_on_files else self._gate.hooks.fire
        hooked = await fire(event, pending.name, call.intent, **fields)
        if hooked.blocked:
            self._show(
                Notice(f"A hook objects to {pending.name} {pending.subject}: {hooked.reason}", "warning")
            )
            self._gate.context.reminders.add(
                f"A hook objects to the outcome of call {pending.id}: {hooked.reason}"
            )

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


def _status_of(landing: Landing) -> CallStatus:
    if landing.failed:
        return "failed"
    return "done" if landing.landed else "refused"


async def to_the_end[T](work: Awaitable[T]) -> T:
    """An interrupt waits for work that must not stop halfway."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await task
        raise
