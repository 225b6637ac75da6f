"""The loop: ask the model, pass its calls to the gate, and repeat until it has no more."""

import asyncio
from collections.abc import Awaitable, Callable

from etabli.core.base import EtabliError, Json, count
from etabli.core.gate.gate import Gate
from etabli.core.gate.pending import PendingCall
from etabli.core.model.client import Model
from etabli.core.model.compaction import Kept, compact
from etabli.core.model.conversation import Conversation, EncodedRecord
from etabli.core.model.failures import Invalid, TooLong
from etabli.core.model.history import text_block, without
from etabli.core.model.models import prompt_tokens
from etabli.core.model.prompt import CUT_OFF
from etabli.core.model.reply import Reply
from etabli.core.model.request import Request
from etabli.core.protocol.events import Ending, Notice, ReplyDiscarded, Severity, TextDelta

COMPACT_AT = 0.8  # of the window
REGROWTH = 1.25  # by this factor the history must outgrow its last summary before it gets another
MOST_CUTS = 3
HUGE_REPLY = 50_000  # tokens; encoding more in the loop would hold up the keys
SEND_LESS = "Send less: /rewind takes back the last message, /clear starts afresh."


class Engine:
    def __init__(
        self, model: Model, conversation: Conversation, gate: Gate, parent: Engine | None = None
    ) -> None:
        self.model = model
        self.conversation = conversation
        self.gate = gate
        self.steps = 0  # replies since the caller last set it
        self.on_stream_event: Callable[[Json], None] | None = None
        self._show = gate.context.client.show
        self._parent = parent
        # A subagent's calls are shown and saved among those of its parent's step, so their ids must differ.
        self._call_ids: set[str] = parent._call_ids if parent else set()

    async def run(self, catch_up: Callable[[], Awaitable[None]], most_steps: int | None) -> Ending:
        """`catch_up` adds to the history whatever has been said or has happened since the last step."""
        cuts = 0
        paused = False
        while self.gate.hooks.stop is None:
            if most_steps is not None and self.steps >= most_steps:
                self.note(f"Stopped after {count(most_steps, 'step')}, the most allowed.", "warning")
                return "max_turns"
            if not paused and self._is_nearly_full():
                await self.compact()
            reply = await self._ask(_add_nothing if paused else catch_up)
            self.steps += 1
            cut = reply.stop_reason in ("max_tokens", "model_context_window_exceeded")
            cuts = cuts + 1 if cut else 0
            paused = reply.stop_reason == "pause_turn"
            if reply.stop_reason in ("refusal", "schema_enforcement_failed"):
                self._show(ReplyDiscarded())
                raise EtabliError(_why_discarded(reply))
            if cut:
                await self._go_on_after_cut(reply, cuts)
            elif batch := await self._keep(reply):
                await self._run_calls(batch)
            elif not paused:
                if not reply.text.strip():
                    self._show(Notice("The model ended its turn without an answer."))
                return "finished"
        self.note(self.gate.hooks.stop, "warning")
        return "interrupted"

    async def compact(self, trigger: str = "auto", focus: str = "") -> None:
        history = self.conversation.history
        hooks = self.gate.hooks
        await hooks.fire("PreCompact", trigger, trigger=trigger, custom_instructions=focus)
        before = history.tokens
        reminders = self.gate.context.reminders.kept()
        if trigger == "auto":
            kept = Kept(history.earlier_requests, reminders, history.request)
        else:
            kept = Kept(history.user_texts(), reminders, [])
        messages = await compact(self.model, self._request(), kept, focus, self._show)
        self.gate.toolbox.compacted()
        self.conversation.keep("toolbox", self.gate.toolbox.state())
        self.conversation.add("compaction", messages=messages, trigger=trigger, tokens_before=before)
        self.gate.context.workspace.reads.forget()
        self.note(f"Compacted from about {before:,} tokens to {history.tokens:,}.")
        await hooks.fire("PostCompact", trigger, trigger=trigger)
        await hooks.fire("SessionStart", "compact", source="compact")

    def note(self, text: str, severity: Severity = "info") -> None:
        """A notice that stays with the conversation."""
        self.conversation.add("notice", text=text, severity=severity)
        self._show(Notice(text, severity))

    async def _ask(self, catch_up: Callable[[], Awaitable[None]]) -> Reply:
        """One reply, after recovering from too long a history, a refused block or too low a limit."""
        compacted = full_length = False

        async def prepare() -> Request:
            await catch_up()
            self.conversation.sent = True
            if not self._parent:
                self._call_ids.clear()
            return self._request(full_length)

        while True:
            try:
                reply = await self.model.ask(
                    prepare, self._show, self._keep_text, self._call_ids, self.on_stream_event
                )
            except TooLong as error:
                if compacted or len(self.conversation.history.messages) < 2:
                    raise EtabliError(
                        f"This does not fit in the model's context ({error}). {SEND_LESS}"
                    ) from error
                compacted = True
                await self.compact()
            except Invalid as error:
                self._drop_refused_blocks(error)
            else:
                if full_length or reply.stop_reason != "max_tokens" or not reply.has_calls:
                    return reply
                self._show(ReplyDiscarded())
                full_length = True

    def _drop_refused_blocks(self, error: Invalid) -> None:
        """Otherwise every later message would be refused too."""
        kind = error.refused_block
        messages = self.conversation.history.messages
        if not kind or without(kind, messages) == messages:
            raise error
        self.conversation.add("dropped", blocks=kind)
        if kind == "image":
            self.note(f"The conversation goes on without its images. {error}", "warning")

    def _is_nearly_full(self) -> bool:
        """Not while the history is little larger than its last summary: another would free nothing."""
        history = self.conversation.history
        window = self.model.window
        if not window or len(history.messages) <= 2:
            return False
        return history.tokens > max(COMPACT_AT * window, REGROWTH * history.compacted_to)

    def _request(self, full_length: bool = False) -> Request:
        history = self.conversation.history
        tools = history.tools + self.gate.toolbox.deferred_definitions()
        return Request(
            history.system, tools, history.messages, history.tokens, history.tokens_sent, full_length
        )

    async def _keep(self, reply: Reply) -> list[PendingCall]:
        try:
            encoded = await asyncio.to_thread(_whole, reply) if reply.tokens > HUGE_REPLY else _whole(reply)
        except asyncio.CancelledError:
            self._keep_text(reply)
            raise
        if encoded.record["content"]:
            self.conversation.add_encoded(encoded)
        calls = [block for block in encoded.record["content"] if block["type"] == "tool_use"]
        return [
            PendingCall(call["id"], call["name"], dict(call["input"]), reply.unreadable.get(call["id"], ""))
            for call in calls
        ]

    def _keep_text(self, reply: Reply) -> None:
        """Of an unfinished reply only the text stays: its calls may be cut, and its thinking unsigned."""
        if reply.has_calls:
            self._show(ReplyDiscarded())
            self._show(TextDelta(reply.text))
        if reply.text.strip():
            self.conversation.add_encoded(_encoded(reply, [text_block(reply.text)], tokens=0))

    async def _go_on_after_cut(self, reply: Reply, cuts: int) -> None:
        self._keep_text(reply)
        if cuts >= MOST_CUTS:
            raise EtabliError(f"The reply was cut off {cuts} times running. Ask for less at once.")
        self.note("The reply was cut off; asking for the rest.", "warning")
        if reply.stop_reason == "model_context_window_exceeded":
            await self.compact()
        self.gate.context.reminders.add(CUT_OFF)

    async def _run_calls(self, batch: list[PendingCall]) -> None:
        try:
            await self.gate.run(batch, lambda pending: self.conversation.add("result", **pending.record()))
        finally:
            self.conversation.keep("toolbox", self.gate.toolbox.state())


def _whole(reply: Reply) -> EncodedRecord:
    sent = prompt_tokens(reply.usage)
    tokens = sent + reply.usage.get("output_tokens", 0) if sent else 0  # some servers count nothing
    return _encoded(reply, reply.content(), tokens)


def _encoded(reply: Reply, content: list[Json], tokens: int) -> EncodedRecord:
    return EncodedRecord.of(
        "reply",
        content=content,
        tokens=tokens,
        model=reply.model,
        stop=reply.stop_reason,
        id=reply.id,
        usage=reply.usage,
    )


def _why_discarded(reply: Reply) -> str:
    if reply.stop_reason != "refusal":
        return "The model's reply did not fit a tool's schema, so nothing was run. Try again."
    why = reply.stop_details.get("explanation") or reply.stop_details.get("category") or "no reason given"
    return f"The model declined to answer ({why}). Rephrase, /rewind, or try another /model."


async def _add_nothing() -> None:
    """A paused reply goes back to the model unchanged."""
