"""A subagent: the same engine and gate, with its own context and only the tools that look."""

from __future__ import annotations

from dataclasses import replace

from core.base import count
from core.changes.seen import Seen
from core.engine import Engine
from core.events import (
    CallEnded,
    CallPrinted,
    CallStarted,
    Event,
    FileRead,
    FilesChanged,
    FilesFound,
    Notice,
    Waiting,
)
from core.gate.gate import Gate
from core.gate.signals import Signals
from core.instructions import Instructions
from core.model.conversation import Conversation
from core.model.history import text_block
from core.model.prompt import EXPLORER, LAST_STEP, system_prompt
from core.model.replay import final_answer
from core.session.relay import Relay
from core.shell.running.runner import Shell
from core.tools.base import Result
from core.tools.bash import Bash
from core.tools.glob import Glob
from core.tools.grep import Grep
from core.tools.read import Read
from core.tools.toolbox import Toolbox

MOST_STEPS = 60
NO_ANSWER = "The subagent stopped before it had an answer. Ask a narrower question."
PASSED_ON = (CallPrinted, CallEnded, FileRead, FilesFound, FilesChanged, Notice, Waiting)


async def explore(parent: Engine, most_steps: int | None, call_id: str, prompt: str) -> Result:
    outer = parent.gate
    most_steps = min(most_steps or MOST_STEPS, MOST_STEPS)
    instructions = Instructions(outer.workspace.root, outer.workspace.policy)

    def show(event: Event) -> None:
        if isinstance(event, CallEnded):  # the decision is kept; the output is the subagent's alone
            record = conversation.records[-1]
            parent.conversation.add(**record | {"parent": call_id, "content": record["summary"]})
        elif isinstance(event, FileRead):
            signals.tell(instructions.nested(event.path))
        elif isinstance(event, Notice):
            event = replace(event, text=f"Subagent: {event.text}")
        if isinstance(event, CallStarted):
            outer.workspace.client.show(replace(event, parent=call_id))
        elif isinstance(event, PASSED_ON):
            outer.workspace.client.show(event)

    async def catch_up() -> None:
        if engine.steps == most_steps - 1:
            signals.tell(LAST_STEP)
        conversation.add_news("\n\n".join(signals.take_news()))

    # What a subagent has read gives its parent no right to edit.
    workspace = replace(outer.workspace, seen=Seen(), client=Relay(outer.workspace.client, show))
    shell = Shell(workspace.root)
    signals = Signals(outer.signals.hooks, outer.signals.identity, show)
    tools = [Read(workspace), Glob(workspace), Grep(workspace), Bash(workspace, shell)]
    toolbox = Toolbox(workspace, tools, native=False)
    conversation = Conversation(None, show)
    definitions = [each for each in toolbox.definitions() if each["name"] in (tool.name for tool in tools)]
    conversation.add("setup", system=system_prompt(EXPLORER, workspace.root), tools=definitions)
    conversation.add_news(instructions.opening())
    conversation.add("said", typed=prompt, content=[text_block(prompt.strip() or "Look around.")])
    engine = Engine(parent.model, conversation, Gate(workspace, toolbox, signals, outer.checkpoints))
    try:
        ending = await engine.run(catch_up, most_steps)
    finally:
        await shell.close()
    await signals.fire("SubagentStop", stop_hook_active=False)
    findings = final_answer(conversation.records)
    if ending != "finished" or not findings:
        return Result(NO_ANSWER, "no answer", is_error=True)
    calls = sum(record["kind"] == "result" for record in conversation.records)
    return Result(findings, count(calls, "call"))
