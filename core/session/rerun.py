"""Runs checks on the project with only the accepted hunks, confined, and throws away what they write."""

import asyncio
import tempfile
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.review.checks import CheckRun, only_checks
from etabli.core.review.reviews import Reviews
from etabli.core.review.trial import accepted_layers
from etabli.core.shell.judge import judge
from etabli.core.shell.sandbox.mount import Mount
from etabli.core.tools.base import ToolContext
from etabli.core.workspace.tree import remove

LONGEST_SECONDS = 600  # for each check


async def run_on_accepted(context: ToolContext, reviews: Reviews, typed: str) -> None:
    """`typed` is the user's own command, in place of the checks that have run."""
    draft = context.workspace.draft
    commands = [(typed, draft.root)] if typed else await asyncio.to_thread(reviews.checks.commands)
    if not commands:
        raise EtabliError("No check has run by itself yet. Name a command to run.")
    draft.folder.mkdir(0o700, exist_ok=True)
    # Beside the draft, since the system's /tmp may be unable to hold an upper layer.
    folder = Path(tempfile.mkdtemp(prefix="trial-", dir=draft.folder))
    try:
        async with reviews.lock:
            await reviews.load()
            marks = reviews.state().marks
            if not (keys := [key for key, accepted in marks.items() if accepted]):
                raise EtabliError("Nothing is accepted yet, so there is nothing to check.")
            mount = Mount(
                await asyncio.to_thread(accepted_layers, draft, reviews.current.files, marks, folder)
            )
        problem = await asyncio.to_thread(mount.problem)
        if problem or not await asyncio.to_thread(lambda: context.policy.sandbox_works):
            raise EtabliError(
                f"Checks cannot run on part of the changes here. {problem or 'There is no sandbox.'}"
            )
        for command, cwd in commands:
            run = await _run(context, command, cwd, mount)
            await asyncio.to_thread(reviews.checks.record_on_accepted, run, keys)
    finally:
        await asyncio.to_thread(remove, folder)


async def _run(context: ToolContext, command: str, cwd: Path, mount: Mount) -> CheckRun:
    verdict = await asyncio.to_thread(judge, command, cwd, context.workspace.root)
    confinement = await context.policy.sandbox.confine(
        "check" if only_checks(verdict) else "work",
        verdict,
        cwd,
        scratch=context.workspace.scratch,
        mount=mount,
    )
    job = await context.shell.start(command, cwd, context.policy.environment(), confinement)
    try:
        await job.wait(LONGEST_SECONDS)
    finally:
        if not job.ended.done():
            await job.stop()
    pipelines = [statuses for _, statuses in job.pipelines]
    output = context.policy.redactor.redact(job.output.take())
    return CheckRun(command, cwd, verdict, job.status != 0, pipelines, output, bool(job.refused_connections))
