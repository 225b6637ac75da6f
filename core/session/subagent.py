"""A subagent: the same engine and gate, with its own context and only the tools that look."""

from dataclasses import replace

from etabli.core.base import count
from etabli.core.engine import Engine
from etabli.core.gate.effects import to_the_end
from etabli.core.gate.gate import Gate
from etabli.core.gate.hook_runner import HookRunner
from etabli.core.instructions import Instructions
from etabli.core.model.conversation import Conversation
from etabli.core.model.history import text_block
from etabli.core.model.prompt import EXPLORER, LAST_STEP, system_prompt
from etabli.core.model.replay import final_answer
from etabli.core.protocol.events import (
    CallEnded,
    CallOutput,
    CallStarted,
    DraftChanged,
    Event,
    FileRead,
    FilesChanged,
    FilesFound,
    Notice,
    Waiting,
)
from etabli.core.reminders import Reminders
from etabli.core.session.relay import Relay
from etabli.core.shell.running.runner import Shell
from etabli.core.tools.base import Call, Result
from etabli.core.tools.builtin import builtin_tools
from etabli.core.tools.toolbox import Toolbox

MOST_STEPS = 60
NO_ANSWER = "The subagent stopped before it had an answer. Ask a narrower question."
PASSED_ON = (
    DraftChanged,
    CallStarted,
    CallOutput,
    CallEnded,
    FileRead,
    FilesFound,
    FilesChanged,
    Notice,
    Waiting,
)


async def explore(parent: Engine, most_steps: int | None, call: Call) -> Result:
    subagent = _Subagent(parent, call.id, min(most_steps or MOST_STEPS, MOST_STEPS))
    return await subagent.answer(call.arguments["prompt"])


class _Subagent:
    def __init__(self, parent: Engine, call_id: str, most_steps: int) -> None:
        outer = parent.gate
        self._parent = parent
        self._call_id = call_id
        self._most_steps = most_steps
        workspace = outer.context.workspace.for_subagent()
        self._context = context = replace(
            outer.context,
            workspace=workspace,
            client=Relay(outer.context.client, self._show),
            shell=Shell(workspace.root),
            instructions=Instructions(workspace.root, outer.context.policy),
            reminders=Reminders(),
        )
        self._hooks = HookRunner(outer.hooks.hooks, outer.hooks.identity, self._show, context.reminders)
        self._conversation = Conversation(None, self._show)
        tools = [kind(context) for kind in builtin_tools() if kind.for_subagents]
        gate = Gate(context, Toolbox(context, tools, native=False), self._hooks)
        self._engine = Engine(parent.model, self._conversation, gate, parent)

    async def answer(self, prompt: str) -> Result:
        self._brief(prompt)
        try:
            ending = await self._engine.run(self._catch_up, self._most_steps)
        finally:
            await to_the_end(self._context.shell.close())
            await to_the_end(self._engine.gate.effects.close())
        if self._hooks.stop is not None:
            self._parent.gate.hooks.stop = self._hooks.stop
        await self._hooks.fire("SubagentStop", stop_hook_active=False)
        records = self._conversation.records
        findings = final_answer(records)
        if ending != "finished" or not findings:
            return Result(NO_ANSWER, "no answer", is_error=True)
        calls = sum(record["kind"] == "result" for record in records)
        return Result(findings, count(calls, "call"))

    def _brief(self, prompt: str) -> None:
        gate = self._engine.gate
        definitions = gate.toolbox.definitions()
        self._conversation.add(
            "setup", system=system_prompt(EXPLORER, self._context.workspace.root), tools=definitions
        )
        self._conversation.add_reminder(self._context.instructions.opening())
        self._conversation.add("said", typed=prompt, content=[text_block(prompt.strip() or "Look around.")])

    async def _catch_up(self) -> None:
        if self._engine.steps == self._most_steps - 1:
            self._context.reminders.add(LAST_STEP)
        self._conversation.add_reminder(self._context.reminders.take())

    def _show(self, event: Event) -> None:
        if isinstance(event, CallStarted):
            event = replace(event, parent=self._call_id)
        elif isinstance(event, CallEnded):  # the decision is kept; the output is the subagent's alone
            record = self._conversation.records[-1]
            self._parent.conversation.add(**record | {"parent": self._call_id, "content": record["summary"]})
        elif isinstance(event, Notice):
            event = replace(event, text=f"Subagent: {event.text}")
        if isinstance(event, PASSED_ON):
            self._parent.gate.context.client.show(event)
