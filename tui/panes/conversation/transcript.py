"""The conversation as a plain model, built from the engine's events."""

import time
from typing import Any

from etabli.core.protocol import events
from etabli.core.protocol.events import Event, Question, Todo
from etabli.tui.panes.conversation.call import CallEntry
from etabli.tui.panes.conversation.entries import Note, ReplyEntry, Thinking, TranscriptEntry, UserEntry


class EntryList:
    def __init__(self) -> None:
        self.entries: list[TranscriptEntry] = []
        self.queued: tuple[str, ...] = ()
        self.todos: tuple[Todo, ...] = ()
        self.todos_are_new = False  # they have changed since the user last spoke
        self.turn_began: float | None = None
        self.waiting: tuple[str, float | None] | None = None  # why, and until when
        self.asking = False
        self._calls: dict[str, CallEntry] = {}  # those that have not ended
        self._growing: TranscriptEntry | None = None
        self._reply: list[TranscriptEntry] = []  # what grew since the reply started

    def take(self, event: Event) -> bool:
        """Returns whether anything to be seen has changed."""
        was_waiting, self.waiting = self.waiting, None
        match event:
            case events.TextDelta():
                self._grow(ReplyEntry, event.text)
            case events.UserMessage():
                self._add(UserEntry(event.text))
                self.todos_are_new = False
            case events.ThinkingDelta():
                self._grow(Thinking, event.text)
            case events.ToolInputDelta():
                if event.call_id not in self._calls:
                    self._reply.append(self._open_call(event.call_id, event.tool, None))
                self._calls[event.call_id].write(event.fragment)
            case events.CallStarted():
                if event.call_id not in self._calls:
                    self._open_call(event.call_id, event.tool, self._calls.get(event.parent))
                self._calls[event.call_id].start(event)
            case events.CallOutput() if event.call_id in self._calls:
                self._calls[event.call_id].print(event.text)
            case events.CallEnded() if event.call_id in self._calls:
                self._calls.pop(event.call_id).end(event)
            case events.ReplyStarted():
                self._growing, self._reply = None, []
            case events.ReplyDiscarded():
                self._discard_reply()
            case events.Notice():
                self._add(Note(event.text, event.severity))
            case events.TurnStarted():
                self.turn_began = time.monotonic()
            case events.TurnEnded():
                self.turn_began = self._growing = None
                if event.ending == "interrupted":
                    self._add(Note("Interrupted.", "info"))
            case events.Waiting():
                self.waiting = (event.reason, time.monotonic() + event.seconds if event.seconds else None)
            case events.QueueChanged():
                self.queued, self.waiting = event.texts, was_waiting
            case events.TodosChanged():
                self.todos = event.tasks
                self.todos_are_new = True
            case events.Replayed():
                self._replay(event.events)
            case _:
                return was_waiting is not None
        return True

    def set_asking(self, question: Question[Any], asking: bool) -> None:
        """Mark the call that the question holds back."""
        self.asking = asking
        for call_id, call in self._calls.items():
            if call_id == question.call_id:
                call.set_waiting(asking)

    def _add(self, entry: TranscriptEntry) -> None:
        entry.gap = bool(self.entries) and not (entry.compact and self.entries[-1].compact)
        self.entries.append(entry)
        if not isinstance(entry, Note):  # a notice in the middle of a reply must not cut its code fence
            self._growing = None

    def _grow(self, kind: type[TranscriptEntry], text: str) -> None:
        if isinstance(self._growing, kind):
            self._growing.grow(text)
        elif text.strip():
            entry = kind(text.lstrip("\n"))
            self._add(entry)
            self._reply.append(entry)
            self._growing = entry

    def _open_call(self, call_id: str, tool: str, parent: CallEntry | None) -> CallEntry:
        call = self._calls[call_id] = CallEntry(tool)
        if parent:
            call.parent = parent
            parent.children.append(call)
        else:
            self._add(call)
        return call

    def _discard_reply(self) -> None:
        """Notices that came meanwhile stay."""
        self._calls = {name: call for name, call in self._calls.items() if call not in self._reply}
        kept = []
        while self._reply:
            if (entry := self.entries.pop()) is self._reply[-1]:
                self._reply.pop()
            else:
                kept.append(entry)
        self.entries += reversed(kept)
        self._growing = None

    def _replay(self, past: tuple[Event, ...]) -> None:
        self.entries.clear()
        self._calls, self._growing, self._reply, self.todos = {}, None, [], ()
        turn_began = self.turn_began
        for event in past:
            self.take(event)
        self.turn_began, self._growing, self._reply = turn_began, None, []
