"""The loop: ask the model, pass its calls to the gate, and repeat until it has no more."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from core.base import EtabliError, count
from core.events import Ending, Notice, ReplyDiscarded, Severity, TextGrew
from core.gate.gate import Gate
from core.gate.ticket import Ticket
from core.model.client import Model, Request
from core.model.compaction import compact
from core.model.conversation import Conversation
from core.model.failures import Invalid, TooLong
from core.model.history import text_block, without_thinking
from core.model.models import prompt_tokens
from core.model.prompt import CUT_OFF
from core.model.reply import Reply

COMPACT_AT = 0.8  # of the window
MOST_CUTS = 3


class Engine:
    def __init__(self, model: Model, conversation: Conversation, gate: Gate) -> None:
        self.model, self.conversation, self.gate = model, conversation, gate
        self.steps = 0  # replies since the caller last set it
        self._show = gate.workspace.client.show

    async def run(self, catch_up: Callable[[], Awaitable[None]], most_steps: int | None) -> Ending:
        """`catch_up` adds to the history whatever has been said or has happened since the last step."""
        cuts, paused = 0, False
        while self.gate.signals.stop is None:
            if most_steps is not None and self.steps >= most_steps:
                self.note(f"Stopped after {count(most_steps, 'step')}, the most allowed.", "warning")
                return "max_turns"
            reply = await self._ask(None if paused else catch_up)
            self.steps += 1
            cut = reply.stop_reason in ("max_tokens", "model_context_window_exceeded")
            paused, cuts = reply.stop_reason == "pause_turn", cuts + 1 if cut else 0
            if reply.stop_reason == "refusal":
                self._show(ReplyDiscarded())
                why = (
                    reply.stop_details.get("explanation")
                    or reply.stop_details.get("category")
                    or "no reason given"
                )
                raise EtabliError(
                    f"The model declined to answer ({why}). Rephrase, /rewind, or try another /model."
                )
            if reply.stop_reason == "schema_enforcement_failed":
                self._show(ReplyDiscarded())
                raise EtabliError(
                    "The model's reply did not fit a tool's schema, so nothing was run. Try again."
                )
            if cut:
                await self._go_on_after_cut(reply, cuts)
            elif tickets := self._keep(reply):
                await self._run_calls(tickets)
            elif not paused:
                return "finished"
        self.note(self.gate.signals.stop, "warning")
        return "interrupted"

    async def compact(self, trigger: str = "auto", focus: str = "") -> None:
        history, signals = self.conversation.history, self.gate.signals
        await signals.fire("PreCompact", trigger, trigger=trigger, custom_instructions=focus)
        before = history.tokens
        messages = await compact(self.model, history, self._request().tools, focus, self._show)
        self.gate.toolbox.compacted()
        self.conversation.keep("toolbox", self.gate.toolbox.state())
        self.conversation.add("compaction", messages=messages)
        self.gate.workspace.seen.forget()
        self.note(f"Compacted from about {before:,} tokens to {history.tokens:,}.")
        await signals.fire("PostCompact", trigger, trigger=trigger)
        await signals.fire("SessionStart", "compact", source="compact")

    def note(self, text: str, severity: Severity = "info") -> None:
        """A notice that stays with the conversation."""
        self.conversation.add("notice", text=text, severity=severity)
        self._show(Notice(text, severity))

    async def _ask(self, catch_up: Callable[[], Awaitable[None]] | None) -> Reply:
        """One reply, after mending what can be: too long a history, stale thinking, too little room."""
        history, window = self.conversation.history, self.model.window
        compacted = bool(
            catch_up and window and history.tokens > COMPACT_AT * window and len(history.messages) > 2
        )
        if compacted:
            await self.compact()
        roomy = False
        while True:
            if catch_up:
                await catch_up()
            self.conversation.sent = True
            try:
                reply = await self.model.ask(self._request(roomy), self._show, self._keep_text)
            except TooLong as error:
                if compacted or len(history.messages) < 2:
                    advice = "Send less: /rewind takes back the last message, /clear starts afresh."
                    raise EtabliError(
                        f"This does not fit in the model's context ({error}). {advice}"
                    ) from error
                compacted = True
                await self.compact()
            except Invalid as error:
                if "signature" not in str(error) or without_thinking(history.messages) == history.messages:
                    raise
                self.conversation.add("thinking_dropped")
            else:
                if roomy or reply.stop_reason != "max_tokens" or not reply.has_calls:
                    return reply
                self._show(ReplyDiscarded())
                roomy = True

    def _request(self, roomy: bool = False) -> Request:
        history = self.conversation.history
        tools = history.tools + self.gate.toolbox.deferred_definitions()
        return Request(history.system, tools, history.messages, roomy)

    def _keep(self, reply: Reply) -> list[Ticket]:
        content = reply.content()
        if content:
            tokens = prompt_tokens(reply.usage) + reply.usage.get("output_tokens", 0)
            self.conversation.add("reply", content=content, tokens=tokens, model=self.model.name)
        calls = [
            block
            for block in self.conversation.history.messages[-1]["content"]
            if block["type"] == "tool_use"
        ]
        return [
            Ticket(c["id"], c["name"], dict(c["input"]), reply.unreadable.get(c["id"], "")) for c in calls
        ]

    def _keep_text(self, reply: Reply) -> None:
        """Of an unfinished reply only the text stays: its calls may be cut, and its thinking unsigned."""
        if reply.has_calls:
            self._show(ReplyDiscarded())
            self._show(TextGrew(reply.text))
        if reply.text.strip():
            self.conversation.add("reply", content=[text_block(reply.text)], model=self.model.name)

    async def _go_on_after_cut(self, reply: Reply, cuts: int) -> None:
        self._keep_text(reply)
        self.conversation.add_news(CUT_OFF)
        if cuts >= MOST_CUTS:
            raise EtabliError(f"The reply was cut off {cuts} times running. Ask for less at once.")
        self.note("The reply was cut off; asking for the rest.", "warning")
        if reply.stop_reason == "model_context_window_exceeded":
            await self.compact()

    async def _run_calls(self, tickets: list[Ticket]) -> None:
        try:
            await self.gate.run(tickets, lambda ticket: self.conversation.add("result", **ticket.record()))
        finally:
            for ticket in tickets:
                self.conversation.add_news("\n".join(filter(None, [ticket.remark, ticket.result.afterword])))
            self.conversation.keep("toolbox", self.gate.toolbox.state())
