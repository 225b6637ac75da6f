"""Turns a conversation's events into the protocol's session updates."""

import asyncio
import itertools
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from acp import schema

from etabli.core.base import Json, clip, valid_text
from etabli.core.protocol import events
from etabli.tui.acp import content

KINDS: dict[str, schema.ToolKind] = {
    "Read": "read",
    **dict.fromkeys(("Edit", "Write", "NotebookEdit"), "edit"),
    **dict.fromkeys(("Glob", "Grep"), "search"),
    **dict.fromkeys(("Bash", "BashOutput", "KillShell"), "execute"),
    **dict.fromkeys(("WebFetch", "WebSearch"), "fetch"),
    **dict.fromkeys(("Agent", "TodoWrite"), "think"),
    "ExitPlanMode": "switch_mode",
}
SHOWN_OUTPUT = 16_000  # characters at the end of a running command's output
DISCARDED = "The reply above was discarded."

Update = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
    | schema.AgentPlanUpdate
    | schema.AvailableCommandsUpdate
    | schema.CurrentModeUpdate
    | schema.SessionInfoUpdate
    | schema.UsageUpdate
)


def merged[Item](items: Iterable[Item]) -> Iterator[Item]:
    """Pieces of one text that have piled up go as one."""

    def stream(item: object) -> object:
        if isinstance(item, events.TextDelta | events.ThinkingDelta | events.CallOutput):
            return type(item), getattr(item, "call_id", "")
        return None

    for key, group in itertools.groupby(items, stream):
        pieces: list[Any] = list(group)
        yield from [replace(pieces[0], text="".join(each.text for each in pieces))] if key else pieces


@dataclass
class ShownCall:
    id: str  # the editor's
    started: events.CallStarted | None = None  # None while the model is writing it
    output: str = ""
    diffs: list[content.Part] = field(default_factory=list)


class Translator:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._calls: dict[str, ShownCall] = {}  # those that have not ended, by the model's id
        self._used_ids: set[str] = set()
        self._message_id = str(uuid.uuid4())
        self._has_text = self._has_plan = self._is_waiting = False
        self._status: events.StatusChanged | None = None

    async def translate(self, event: events.Event) -> Iterable[Update]:
        if isinstance(event, events.FileEdited) and (call := self._calls.get(event.call_id)):
            call.diffs, place = await asyncio.to_thread(content.edit, event.change)
            return [schema.ToolCallProgress(tool_call_id=call.id, locations=[place])]
        return self._updates(event)

    def describe(
        self, call_id: str, shown: Sequence[content.Part], current: str | None
    ) -> schema.ToolCallUpdate:
        """A call in full, since some editors show only what a permission request itself holds."""
        call = self._calls.get(call_id) or ShownCall(call_id)
        parts = [*shown, *self._proposed(call.started, current)]
        fields = self._fields(call.started) if call.started else {}
        return schema.ToolCallUpdate(tool_call_id=call.id, status="pending", content=[*parts], **fields)

    def _updates(self, event: events.Event) -> Iterator[Update]:
        was_waiting, self._is_waiting = self._is_waiting, isinstance(event, events.Waiting)
        match event:
            case events.UserMessage(text):
                yield schema.UserMessageChunk(content=content.block(text), message_id=str(uuid.uuid4()))
            case events.ReplyStarted():
                self._message_id, self._has_text = str(uuid.uuid4()), False
            case events.TextDelta(text):
                self._has_text = True
                yield schema.AgentMessageChunk(content=content.block(text), message_id=self._message_id)
            case events.ThinkingDelta(text):
                yield schema.AgentThoughtChunk(content=content.block(text), message_id=self._message_id)
            case events.ReplyDiscarded():
                for key in [key for key, call in self._calls.items() if not call.started]:
                    yield schema.ToolCallProgress(tool_call_id=self._calls.pop(key).id, status="failed")
                if self._has_text:  # the protocol cannot take text back
                    yield _notice(DISCARDED)
            case events.Notice(text) | events.Toast(text) | events.CopyText(text):
                yield _notice(text)
            case events.Waiting(reason, None) if not was_waiting:  # it is repeated for as long as it holds
                yield _notice(reason)
            case events.Waiting(reason, seconds) if seconds is not None:
                yield _notice(f"{reason}, in {seconds:.0f} s")
            case events.TodosChanged(todos) if todos or self._has_plan:
                self._has_plan = bool(todos)
                yield schema.AgentPlanUpdate(
                    entries=[
                        schema.PlanEntry(content=each.content, priority="medium", status=each.status)
                        for each in todos
                    ]
                )
            case events.CommandsChanged(commands):
                yield schema.AvailableCommandsUpdate(available_commands=[*map(_command, commands)])
            case events.StatusChanged():
                yield from self._status_updates(event)
            case _:
                yield from self._call_updates(event)

    def _call_updates(self, event: events.Event) -> Iterator[Update]:
        match event:
            case events.ToolInputDelta(call_id, tool) if call_id not in self._calls:
                id, kind = self._add(call_id).id, KINDS.get(tool, "other")
                yield schema.ToolCallStart(tool_call_id=id, title=tool, kind=kind, status="pending")
            case events.CallStarted(call_id):
                known = self._calls.get(call_id)
                call = known or self._add(call_id)
                call.started = event
                update = schema.ToolCallProgress if known else schema.ToolCallStart
                yield update(tool_call_id=call.id, status="in_progress", **self._fields(event))
            case events.CallOutput(call_id, text) if call_id in self._calls:
                call = self._calls[call_id]
                call.output = (call.output + text)[-SHOWN_OUTPUT:]
                yield schema.ToolCallProgress(tool_call_id=call.id, content=[content.code(call.output)])
            case events.CallEnded(call_id, status, _, output) if call_id in self._calls:
                call = self._calls.pop(call_id)
                parts = call.diffs or (self._proposed(call.started) if status == "done" else [])
                if call.started and call.started.tool == "ExitPlanMode":
                    parts = [content.markdown(str(call.started.arguments.get("plan", "")))]
                yield schema.ToolCallProgress(
                    tool_call_id=call.id,
                    status="completed" if status == "done" else "failed",
                    content=[*parts, content.code(output)] if output else [*parts],
                )

    def _add(self, call_id: str) -> ShownCall:
        """Some servers use an id again, and the editor would take that for the earlier call."""
        id = f"{call_id}-{uuid.uuid4().hex[:8]}" if call_id in self._used_ids else call_id
        self._used_ids.add(call_id)
        self._calls[call_id] = ShownCall(id)
        return self._calls[call_id]

    def _fields(self, call: events.CallStarted) -> Json:
        title = call.subject if call.tool == "Bash" and call.subject else f"{call.tool} {call.subject}"
        line = call.arguments.get("offset")
        place = self._path(call.arguments)
        is_line = isinstance(line, int) and 0 < line < 2**32
        return {
            "title": content.title(f"Subagent: {title}" if call.parent else title),
            "kind": KINDS.get(call.tool, "other"),
            "raw_input": call.arguments,
            "locations": [schema.ToolCallLocation(path=place, line=line if is_line else None)]
            if place
            else [],
        }

    def _path(self, arguments: Json) -> str:
        name = arguments.get("file_path") or arguments.get("notebook_path")
        if not isinstance(name, str) or "\0" in name:
            return ""
        return valid_text(os.path.normpath(self._root / os.path.expanduser(name)))

    def _proposed(self, call: events.CallStarted | None, current: str | None = None) -> list[content.Part]:
        """An edit as its arguments give it: before it has run, or in a loaded history.

        `current` is the text that a Write would replace, if it is known.
        """
        if not call or call.tool not in ("Edit", "Write") or not (path := self._path(call.arguments)):
            return []
        old, new = (
            call.arguments.get("old_string"),
            call.arguments.get("new_string", call.arguments.get("content")),
        )
        if not isinstance(new, str) or not isinstance(old, str | None):
            return []
        return [schema.FileEditToolCallContent(path=path, old_text=old or current, new_text=new)]

    def _status_updates(self, status: events.StatusChanged) -> Iterator[Update]:
        last, self._status = self._status, status
        if last and status.mode != last.mode:
            yield schema.CurrentModeUpdate(current_mode_id=status.mode)
        if status.title != (last.title if last else ""):
            yield schema.SessionInfoUpdate(title=clip(status.title, 80))
        if status != last and status.context_share and (window := status.context_window):
            cost = None if status.cost_usd is None else schema.Cost(amount=status.cost_usd, currency="USD")
            yield schema.UsageUpdate(used=round(status.context_share * window), size=window, cost=cost)


def _notice(text: str) -> schema.AgentMessageChunk:
    """Set apart from the model's words, also in editors that join all chunks."""
    shown = content.fenced(text) if "\n" in text else f"> {content.escaped(text)}"
    return schema.AgentMessageChunk(content=content.block(f"\n\n{shown}\n\n"), message_id=str(uuid.uuid4()))


def _command(command: events.CommandInfo) -> schema.AvailableCommand:
    hint = schema.AvailableCommandInput(schema.UnstructuredCommandInput(hint=command.argument))
    return schema.AvailableCommand(
        name=command.name,
        description=valid_text(command.description),
        input=hint if command.argument else None,
    )
