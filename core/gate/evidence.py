"""Records the tests, linters and builds that the model runs, for the review to show."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from etabli.core.base import EtabliError
from etabli.core.gate.effects import Effects
from etabli.core.tools.base import Call, Result, ToolContext
lazy from etabli.core.review.checks import CheckRun, is_check
lazy from etabli.core.tools.bash import CommandResult


@contextlib.asynccontextmanager
async def recording_checks(context: ToolContext, effects: Effects, call: Call) -> AsyncIterator[list[Result]]:
    """Add the call's result to the list. A failure to record leaves the review without it, and no more."""
    results: list[Result] = []
    command, verdict = call.intent.command, call.decision.verdict
    before = None
    if (
        command
        and verdict
        and verdict.level != "read"
        and context.project.options.draft
        and is_check(verdict)
    ):
        with contextlib.suppress(EtabliError, OSError):
            before = await asyncio.to_thread(effects.reviews.checks.fingerprint)
    yield results
    if command and verdict and before is not None and isinstance(result := results[0], CommandResult):
        output = context.policy.redactor.redact(str(result.content))
        pipelines = [statuses for _, statuses in result.pipelines]
        refused = bool(result.refused_connections)
        run = CheckRun(command.text, command.cwd, verdict, result.is_error, pipelines, output, refused)
        with contextlib.suppress(EtabliError, OSError):
            await asyncio.to_thread(effects.reviews.checks.record, run, before)
