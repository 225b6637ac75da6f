"""A subagent: the same engine and gate, with its own context and only the tools that look."""

from dataclasses import replace

from etabli.core.base import count
from etabli.core.changes.reads import ReadTracker
from etabli.core.engine import Engine
from etabli.core.gate.gate import Gate, to_the_end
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
    Event,
    FileRead,
    FilesChanged,
    FilesFound,
    Notice,
    Waiting,
)
from etabli.core.session.relay import Relay
from etabli.core.shell.running.runner import Shell
from etabli.core.tools.base import Result
from etabli.core.tools.bash import Bash
from etabli.core.tools.glob import Glob
from etabli.core.tools.grep import Grep
from etabli.core.tools.read import Read
from etabli.core.tools.toolbox import Toolbox

MOST_STEPS = 60
NO_ANSWER = "The subagent stopped before it had an answer. Ask a narrower question."
PASSED_ON = (CallStarted, CallOutput, CallEnded, FileRead, FilesFound, FilesChanged, Notice, Waiting)


async def explore(parent: Engine, most_steps: int | None, call_id: str, prompt: str) -> Result:
    return await _Subagent(parent, call_id, min(most_steps or MOST_STEPS, MOST_STEPS)).answer(prompt)


class _Subagent:
    def __init__(self, parent: Engine, call_id: str, most_steps: int) -> None:
        outer = parent.gate
        self._parent = parent
        self._call_id = call_id
        self._most_steps = most_steps
        # What a subagent has read gives its parent no right to edit.
        workspace = replace(
            outer.workspace, seen=ReadTracker(), client=Relay(outer.workspace.client, self._show)
        )
        self._instructions = Instructions(workspace.root, workspace.policy)
        self._shell = Shell(workspace.root)
        self._signals = HookRunner(outer.signals.hooks, outer.signals.identity, self._show)
        self._tools = [Read(workspace), Glob(workspace), Grep(workspace), Bash(workspace, self._shell)]
        self._conversation = Conversation(None, self._show)
        toolbox = Toolbox(workspace, self._tools, native=False)
        gate = Gate(workspace, toolbox, self._signals, outer.checkpoints)
        self._engine = Engine(parent.model, self._conversation, gate, parent)

    async def answer(self, prompt: str) -> Result:
        self._brief(prompt)
        try:
            ending = await self._engine.run(self._catch_up, self._most_steps)
        finally:
            await to_the_end(self._shell.close())
        if self._signals.stop is not None:
            self._parent.gate.signals.stop = self._signals.stop
        await self._signals.fire("SubagentStop", stop_hook_active=False)
        records = self._conversation.records
        findings = final_answer(records)
        if ending != "finished" or not findings:
            return Result(NO_ANSWER, "no answer", is_error=True)
        calls = sum(record["kind"] == "result" for record in records)
        return Result(findings, count(calls, "call"))

    def _brief(self, prompt: str) -> None:
        gate = self._engine.gate
        names = [tool.name for tool in self._tools]  # it has no use for ToolSearch
        definitions = [each for each in gate.toolbox.definitions() if each["name"] in names]
        self._conversation.add(
            "setup", system=system_prompt(EXPLORER, gate.workspace.root), tools=definitions
        )
        self._conversation.add_reminder(self._instructions.opening())
        self._conversation.add("said", typed=prompt, content=[text_block(prompt.strip() or "Look around.")])

    async def _catch_up(self) -> None:
        if self._engine.steps == self._most_steps - 1:
            self._signals.tell(LAST_STEP)
        self._conversation.add_reminder("\n\n".join(self._signals.take_reminders()))

    def _show(self, event: Event) -> None:
        if isinstance(event, CallStarted):
            event = replace(event, parent=self._call_id)
        elif isinstance(event, CallEnded):  # the decision is kept; the output is the subagent's alone
            record = self._conversation.records[-1]
            self._parent.conversation.add(**record | {"parent": self._call_id, "content": record["summary"]})
        elif isinstance(event, FileRead):
            self._signals.tell(self._instructions.nested(event.path))
        elif isinstance(event, Notice):
            event = replace(event, text=f"Subagent: {event.text}")
        if isinstance(event, PASSED_ON):
            self._parent.gate.workspace.client.show(event)
