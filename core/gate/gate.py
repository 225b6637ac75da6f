"""Takes the calls of one reply through the gate: readers together, edits as one review, the rest in order."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from etabli.core.base import EtabliError, Json, describe_failure
from etabli.core.changes.review import Landing, Review
from etabli.core.checkpoints import Checkpoints, Watch
from etabli.core.checkpoints.endangered import mentioned
from etabli.core.gate.authorizer import CallAuthorizer, nobody_to_ask, validate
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
from etabli.core.shell.consequences import endangered
from etabli.core.tools.base import Call, ChangingTool, Result, Tool, Workspace
from etabli.core.tools.toolbox import Toolbox

AFTER_REFUSED_EDIT = "Not run: an earlier edit in this reply did not land as written. Read its result first."


class Gate:
    def __init__(
        self, workspace: Workspace, toolbox: Toolbox, signals: HookRunner, checkpoints: Checkpoints
    ) -> None:
        self.workspace = workspace
        self.toolbox = toolbox
        self.signals = signals
        self.checkpoints = checkpoints
        self.admission = CallAuthorizer(workspace, signals, checkpoints)

    async def run(self, tickets: list[PendingCall], finished: Callable[[PendingCall], None]) -> None:
        """Every ticket is finished exactly once, also when this is cancelled."""
        await CallBatch(self, finished).run(tickets)

    @contextlib.asynccontextmanager
    async def watching(self, label: str, also: Sequence[Path] = ()) -> AsyncIterator[Watch]:
        """What changes on disk inside the block is shown, and can be undone."""
        watch = None
        show = self.workspace.client.show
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
        any_runs = self.signals.hooks.matching(event, fields, match, intent)
        async with self.watching(f"a {event} hook") if any_runs else contextlib.nullcontext():
            return await self.signals.fire(event, match, intent, **fields)


class CallBatch:
    def __init__(self, gate: Gate, finished: Callable[[PendingCall], None]) -> None:
        self._gate = gate
        self._finished = finished
        self._workspace = gate.workspace
        self._show = gate.workspace.client.show
        self._readers: list[asyncio.Task[None]] = []
        self._review = Review(self._workspace.root, self._workspace.seen)
        self._staged: list[tuple[PendingCall, Call]] = []
        self._diverged = False  # the files are not as the model expects them

    async def run(self, tickets: list[PendingCall]) -> None:
        try:
            for ticket in tickets:
                with self._reporting(ticket):
                    await self._take(ticket)
            await self._join_readers()
            await self._land()
        finally:
            for reader in self._readers:
                reader.cancel()
            await asyncio.gather(*self._readers, return_exceptions=True)
            for ticket in tickets:
                self._finish(ticket, "interrupted", Result("Not run: the user interrupted.", "interrupted"))

    async def _take(self, ticket: PendingCall) -> None:
        if ticket.unreadable:
            raise EtabliError(f"{ticket.unreadable} Nothing was run.")
        tool, ticket.arguments = await self._gate.toolbox.resolve(ticket.name, ticket.arguments)
        validate(tool, ticket.arguments)
        ticket.name = tool.name
        ticket.subject = tool.subject(ticket.arguments)
        if tool.concurrent:
            await self._start_reader(tool, ticket)
            return
        await self._join_readers()
        if isinstance(tool, ChangingTool):
            await self._stage(tool, ticket)
            return
        await self._land()
        if self._diverged:
            raise Refused(AFTER_REFUSED_EDIT)
        await self._execute(tool, ticket, await self._admit(tool, ticket))

    async def _start_reader(self, tool: Tool, ticket: PendingCall) -> None:
        call = await self._admit(tool, ticket)
        if self._sees_staged(call):
            await self._join_readers()
            await self._land()
        self._readers.append(asyncio.create_task(self._execute(tool, ticket, call)))

    async def _admit(self, tool: Tool, ticket: PendingCall) -> Call:
        self._announce(ticket)
        if self._gate.signals.stop is not None:
            raise Refused(f"Not run: {self._gate.signals.stop}")
        return await self._gate.admission.admit(tool, ticket)

    async def _join_readers(self) -> None:
        if self._readers:
            await asyncio.wait(self._readers)  # `run` alone cancels them: twice would cut their tidying short
        while self._readers:
            self._readers.pop().result()

    def _sees_staged(self, call: Call) -> bool:
        folders = [path.resolve() for path in call.intent.reads] if self._staged else []
        inside = any(path.is_relative_to(folder) for path in self._review.paths for folder in folders)
        return inside or call.intent.action is not None

    async def _stage(self, tool: ChangingTool, ticket: PendingCall) -> None:
        diverged = self._diverged
        self._diverged = True  # until this edit is staged
        call = await self._admit(tool, ticket)
        assert call.intent.change
        propose = partial(tool.propose, call.arguments)
        reviewed = call.decision.outcome == "review"
        if reviewed and not self._workspace.client.can_ask:
            ticket.decision = replace(call.decision, outcome="deny")
            raise Refused(f"This edit needs the user's review. {nobody_to_ask(call.decision)}")
        stage = partial(self._review.stage, rewrites=tool.rewrites, needs_review=reviewed)
        await asyncio.to_thread(stage, call.id, call.intent.change, propose)
        self._staged.append((ticket, call))
        self._diverged = diverged

    async def _land(self) -> None:
        """Have the staged edits reviewed, then write what was accepted."""
        review = self._review
        staged = self._staged
        if not staged:
            return
        self._review = Review(self._workspace.root, self._workspace.seen)
        self._staged = []
        first_call = staged[0][1]
        while await asyncio.to_thread(lambda: review.waiting):  # the first look works out the diffs
            if not await self._gate.admission.ask(ReviewChanges(first_call.id, review), "changes to review"):
                review.decide_all(accept=False)
            await asyncio.to_thread(review.rebase)
        await to_the_end(self._write(review, staged))
        for ticket, call in staged:
            await self._after(ticket, call)

    async def _write(self, review: Review, staged: list[tuple[PendingCall, Call]]) -> None:
        landings = await asyncio.to_thread(review.land, self._gate.checkpoints.record_edit)
        for ticket, call in staged:
            landing = landings[ticket.id]
            self._diverged |= not landing.whole
            if call.decision.outcome == "review":
                outcome: Outcome = "allow" if landing.landed else "deny"
                ticket.decision = replace(call.decision, outcome=outcome, by="user", reason=landing.summary)
            self._finish(ticket, _status_of(landing), Result(landing.text, landing.summary))
        written = (call.intent.change for ticket, call in staged if ticket.status == "done")
        if paths := [path.resolve() for path in written if path]:
            self._show(FilesChanged(tuple(dict.fromkeys(paths))))

    async def _execute(self, tool: Tool, ticket: PendingCall, call: Call) -> None:
        result = None
        with self._reporting(ticket):
            try:
                async with self._checkpoint(ticket, call) as watch:
                    ticket.running = True
                    result = await tool.run(call)
                    watch.goes_on = result.goes_on
            except asyncio.CancelledError:
                if ticket.running and not result:
                    self._finish(ticket, "interrupted", _cut_short(call))
                raise
            finally:
                if result:  # also if an interrupt came while its changes were being recorded
                    self._finish(ticket, "failed" if result.is_error else "done", result)
        await self._after(ticket, call)

    @contextlib.asynccontextmanager
    async def _checkpoint(self, ticket: PendingCall, call: Call) -> AsyncIterator[Watch]:
        verdict = call.decision.verdict
        action = call.intent.action
        if call.intent.command and verdict and verdict.level != "read":
            also = await asyncio.to_thread(endangered, verdict, self._workspace.root)
        elif ticket.name.startswith("mcp__") and action and not action.read_only:
            also = await asyncio.to_thread(mentioned, call.arguments, self._workspace.root)
        else:
            yield Watch()
            return
        async with self._gate.watching(ticket.subject or ticket.name, also) as watch:
            yield watch

    async def _after(self, ticket: PendingCall, call: Call) -> None:
        """The result is already saved, so what these hooks say follows it as news."""
        if ticket.status not in ("done", "failed"):
            return
        output = plain_text(ticket.result.content)
        fields = self._gate.admission.hook_fields(ticket)
        if ticket.status == "done":
            event = "PostToolUse"
            fields["tool_response"] = _hook_response(fields["tool_input"], output)
        else:
            event = "PostToolUseFailure"
            fields["error"] = output
        works_on_files = call.intent.change or call.intent.command
        fire = self._gate.fire_watched if works_on_files else self._gate.signals.fire
        hooked = await fire(event, ticket.name, call.intent, **fields)
        if hooked.blocked:
            self._show(
                Notice(f"A hook objects to {ticket.name} {ticket.subject}: {hooked.reason}", "warning")
            )
            self._gate.signals.tell(f"A hook objects to the outcome of call {ticket.id}: {hooked.reason}")

    @contextlib.contextmanager
    def _reporting(self, ticket: PendingCall) -> Iterator[None]:
        """Whatever goes wrong with one call becomes its result, and the others go on."""
        try:
            yield
        except Exception as error:
            text = describe_failure(error)
            summary = text.partition("\n")[0][:200]
            self._finish(ticket, "refused" if isinstance(error, Refused) else "failed", Result(text, summary))

    def _announce(self, ticket: PendingCall) -> None:
        if not ticket.announced:
            ticket.announced = True
            self._show(
                CallStarted(ticket.id, ticket.name, ticket.subject, ticket.arguments, by_user=ticket.by_user)
            )

    def _finish(self, ticket: PendingCall, status: CallStatus, result: Result) -> None:
        if ticket.status is None:
            ticket.status = status
            ticket.result = result
            self._announce(ticket)
            self._finished(ticket)  # saved before it is shown as done
            self._show(CallEnded(ticket.id, status, result.summary, plain_text(result.content)))


def _cut_short(call: Call) -> Result:
    text = "The user interrupted this call; it may have had part of its effect."
    output = "".join(call.partial_output)
    return Result(f"{text} Its output until then:\n{output}" if output else text, "interrupted")


def _status_of(landing: Landing) -> CallStatus:
    if landing.failed:
        return "failed"
    return "done" if landing.landed else "refused"


def _hook_response(arguments: Json, output: str) -> Json:
    """The fields that hooks written for Claude Code look for."""
    path = {"filePath": arguments["file_path"]} if "file_path" in arguments else {}
    return {"success": True, "stdout": output, "stderr": "", "interrupted": False, **path}


async def to_the_end[T](work: Awaitable[T]) -> T:
    """An interrupt waits for work that must not stop halfway."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await task
        raise
