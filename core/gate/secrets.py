"""The gate's steps against leaks: marks do not go into calls, and secrets do not come out of them."""

import asyncio
from dataclasses import replace
from functools import cache, partial

from etabli.core.base import Json
from etabli.core.gate.pending import PendingCall
from etabli.core.policy.secret_sources import approved_content
from etabli.core.shell.sandbox import opens_no_files
from etabli.core.tools.base import Call, Result, Tool, ToolContext


async def real_arguments(context: ToolContext, tool: Tool, arguments: Json) -> Json:
    """An edit gets the values of the marks in its own file. Any other call that acts is refused a mark."""
    redactor = context.policy.redactor
    if "[redacted:" not in repr(arguments):
        return arguments
    intent = await tool.intent(arguments)
    if intent.change:
        load = cache(partial(context.workspace.load, intent.change))
        return dict(await asyncio.to_thread(redactor.without_marks, arguments, load))
    return dict(redactor.without_marks(arguments)) if intent.command or intent.action else arguments


async def prepared(context: ToolContext, tool: Tool, pending: PendingCall, call: Call) -> Call:
    """The authorized call as the tool gets it. A `!command` is for the user's eyes, and discloses nothing."""
    sources = context.policy.secret_sources
    parts = call.decision.verdict.parts if call.decision.verdict else ()
    only_echoes = call.decision.confinement == "read" and opens_no_files(parts)
    needs_all = bool(call.intent.command or call.intent.action) and not only_echoes
    if not sources.were_listed or (needs_all and not sources.is_thorough):  # either walks folders
        sources.is_thorough |= needs_all
        await asyncio.to_thread(context.policy.redactor.refresh)
    if not pending.by_user:
        pending.approved_content = approved_content(context.policy, call.intent, call.decision)
    return replace(call, arguments=await real_arguments(context, tool, call.arguments))


def redacted(context: ToolContext, pending: PendingCall, result: Result) -> Result:
    redactor = context.policy.redactor
    content = redactor.redact_content(result.content, pending.approved_content)
    if content == result.content:
        return result
    # An error's summary is the start of its text, which may end inside a secret.
    is_excerpt = result.summary and str(result.content).startswith(result.summary)
    summary = str(content).partition("\n")[0][:200] if is_excerpt else redactor.redact(result.summary)
    return replace(result, content=content, summary=f"{summary}, secrets redacted".removeprefix(", "))
