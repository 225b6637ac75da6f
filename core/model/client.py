"""Requests to the model: what they hold, what they cost, and how they are retried."""

from __future__ import annotations

import asyncio
import random
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

from core.base import EFFORTS, EtabliError, Json
from core.events import Event, ReplyDiscarded, ReplyStarted, Waiting
from core.model import credentials
from core.model.failures import Invalid, OverBudget, Transient, diagnose
from core.model.models import ALIASES, DEFAULT_MODEL, KNOWN, Facts, Price, plain_name, thinks_adaptively
from core.model.reply import Reply
from core.settings import Options, Settings

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic

ATTEMPTS = 9
FIRST_DELAY, LONGEST_DELAY = 0.5, 30.0
STALL_SECONDS = 15.0
LONG_REPLY, GATHER_SECONDS = 0.25, 0.04
USUAL_OUTPUT, UNKNOWN_OUTPUT, LEAST_OUTPUT = 64_000, 16_000, 1_024
# What a compatible server may lack, by the word that its refusal would hold.
OPTIONAL = {
    "cache_control": "cache_control",
    "eager_input_streaming": "eager_input_streaming",
    "output_config": "output_config",
    "effort": "output_config",
    "thinking": "thinking",
}


@dataclass(frozen=True)
class Request:
    system: str
    tools: list[Json]
    messages: list[Json]
    roomy: bool = False  # allow the longest reply that the model can give
    compaction: Json | None = None


class Model:
    def __init__(
        self, settings: Settings, options: Options, spent: Callable[[Json, float | None], None]
    ) -> None:
        self._settings, self._options, self._spent = settings, options, spent
        self._client: AsyncAnthropic | None = None
        self._connecting = threading.Lock()
        self._name = ""
        self.borrowed: str | None = None  # a custom command's model, for one turn
        self._learnt: dict[str, Facts] = {}
        self._lacking: set[tuple[str, str]] = set()
        self.effort: str | None = options.effort or settings.get("effort")
        self.budget = options.max_budget_usd  # what is left of it
        if self.effort not in (None, *EFFORTS):
            raise EtabliError(f"The effort {self.effort!r} is not one of {', '.join(EFFORTS)}.")

    @property
    def name(self) -> str:
        name = str(
            self.borrowed or self._name or self._options.model or self._settings.get("model", DEFAULT_MODEL)
        )
        return ALIASES.get(name, name)

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    @property
    def facts(self) -> Facts:
        facts = self._learnt.get(self.name) or KNOWN.get(plain_name(self.name), Facts())
        told = self._settings.personal("models", {}).get(self.name, {})
        price = Price(*told["price"]) if "price" in told else facts.price
        return Facts(told.get("window", facts.window), told.get("maxOutput", facts.max_output), price)

    @property
    def window(self) -> int | None:
        return self.facts.window

    @property
    def compacts_on_server(self) -> bool:
        offered = credentials.is_first_party(self._settings) and thinks_adaptively(self.name)
        return bool(self._settings.personal("serverCompaction", offered))

    def connect(self) -> AsyncAnthropic:
        """The first call imports the SDK, which takes long enough to belong in a thread."""
        with self._connecting:
            self._client = self._client or credentials.connect(self._settings)
            return self._client

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()

    async def get(self, path: str) -> Json:
        """What the Models API says, or nothing where the server has none."""
        client = self._client or await asyncio.to_thread(self.connect)
        import anthropic

        try:
            answer = await client.get(path, cast_to=object, options={"timeout": 5})
        except (anthropic.AuthenticationError, anthropic.APIConnectionError) as error:
            raise diagnose(error, self.name) from error
        except anthropic.AnthropicError:
            return {}
        return answer if isinstance(answer, dict) else {}

    async def ask(
        self, request: Request, show: Callable[[Event], None], salvage: Callable[[Reply], None] | None = None
    ) -> Reply:
        """One whole reply, after visible retries. When cancelled, `salvage` gets what had arrived."""
        attempt = 0
        while True:
            attempt += 1
            show(ReplyStarted())
            reply = Reply(show)
            try:
                await self._learn_limits()
                await self._fill(reply, request, show)
                return reply
            except asyncio.CancelledError:
                if salvage:
                    salvage(reply)
                raise
            except EtabliError as failure:
                show(ReplyDiscarded())
                if isinstance(failure, Invalid) and self._leave_out(str(failure)):
                    continue
                if not isinstance(failure, Transient):
                    raise
                if attempt >= ATTEMPTS:
                    raise EtabliError(f"{failure} (tried {attempt} times).") from failure
                backoff = min(FIRST_DELAY * 2 ** (attempt - 1), LONGEST_DELAY) * random.uniform(0.75, 1)
                delay = backoff if failure.wait is None else failure.wait
                show(Waiting(f"{failure}; retry {attempt} of {ATTEMPTS - 1}", delay))
                await asyncio.sleep(delay)

    async def _fill(self, reply: Reply, request: Request, show: Callable[[Event], None]) -> None:
        client = self._client or await asyncio.to_thread(self.connect)
        import anthropic

        loop, body = asyncio.get_running_loop(), self._body(request)
        summarised = request.compaction or request.messages[0]["content"][0]["type"] == "compaction"
        began = heard = loop.time()

        async def report_silence() -> None:
            while True:
                await asyncio.sleep(STALL_SECONDS / 3)
                if (silence := loop.time() - heard) >= STALL_SECONDS:
                    show(Waiting(f"Nothing from the API for {silence:.0f} s"))

        watchdog = asyncio.create_task(report_silence())
        try:
            # Events stay plain JSON: they are sent back untouched, and no model is built for each delta.
            stream = await client.post(
                "/v1/messages",
                body=body,
                cast_to=object,
                options={"headers": {"anthropic-beta": "compact-2026-09-04"} if summarised else {}},
                stream=True,
                stream_cls=anthropic.AsyncStream[object],
            )
            async with stream:
                async for event in stream:
                    waited = loop.time() - heard > 0.0005
                    reply.take(cast("Json", event))
                    # Waking for each packet of a long reply costs more than drawing it, so let a few pile up.
                    if waited and heard - began > LONG_REPLY and not reply.stop_reason:
                        await asyncio.sleep(GATHER_SECONDS)
                    heard = loop.time()
        except anthropic.APIError as error:
            raise diagnose(error, self.name) from error
        except anthropic.AnthropicError as error:
            raise EtabliError(str(error)) from error
        except (ValueError, KeyError, TypeError) as error:
            raise Transient(f"The reply was malformed ({error!r})") from error
        finally:
            watchdog.cancel()
            self._charge(reply.usage)
        if not reply.complete:
            raise Transient("The reply ended early")

    def _body(self, request: Request) -> Json:
        def unless_lacking(feature: str, value: object) -> Json:
            return {} if (self.name, feature) in self._lacking else {feature: value}

        cached = unless_lacking("cache_control", {"type": "ephemeral"})
        body: Json = {"model": self.name, "max_tokens": self._output_limit(request.roomy), "stream": True}
        body |= {"system": [{"type": "text", "text": request.system, **cached}], "messages": request.messages}
        if request.tools:  # a request without tools is a summary, which nothing follows
            # A diff can be drawn while it is written only if its input comes unbuffered.
            eager = unless_lacking("eager_input_streaming", True)
            body["tools"] = [
                tool | eager if tool["name"] in ("Edit", "Write") else tool for tool in request.tools
            ]
            body |= cached
        if thinks_adaptively(self.name):
            body |= unless_lacking("thinking", {"type": "adaptive", "display": "summarized"})
        if self.effort:
            body |= unless_lacking("output_config", {"effort": self.effort})
        return body | ({"compaction": request.compaction} if request.compaction else {})

    def _output_limit(self, roomy: bool) -> int:
        facts = self.facts
        most = facts.max_output or UNKNOWN_OUTPUT * (2 if roomy else 1)
        limit = most if roomy else min(most, USUAL_OUTPUT)
        if self.budget is None:
            return limit
        if facts.price is None:
            raise EtabliError(
                f"--max-budget-usd needs the price of {self.name}: give it in the `models` setting."
            )
        if self.budget <= 0:
            raise OverBudget(
                f"The budget of ${self._options.max_budget_usd:g} is spent. Raise --max-budget-usd to go on."
            )
        return min(limit, max(LEAST_OUTPUT, int(self.budget * 1e6 / (facts.price.output or 1e-9))))

    def _charge(self, usage: Json) -> None:
        # A summary made on the server is billed in its own entry only.
        summaries = [entry for entry in usage.get("iterations", ()) if entry.get("type") == "compaction"]
        for entry in filter(None, [usage, *summaries]):
            dollars = price.of(entry) if (price := self.facts.price) else None
            if self.budget is not None and dollars:
                self.budget -= dollars
            self._spent(entry, dollars)

    def _leave_out(self, refusal: str) -> bool:
        """Stop sending what the server's refusal names; say whether there was any such thing."""
        if "signature" in refusal:
            return False
        if "max_tokens" in refusal and (limit := self.facts.max_output or UNKNOWN_OUTPUT) >= 2 * LEAST_OUTPUT:
            self._learnt[self.name] = replace(self.facts, max_output=limit // 2)
            return self.facts.max_output != limit
        named = {(self.name, feature) for word, feature in OPTIONAL.items() if word in refusal}
        news, self._lacking = named - self._lacking, self._lacking | named
        return bool(news)

    async def _learn_limits(self) -> None:
        if plain_name(self.name) not in KNOWN and self.name not in self._learnt:
            info = await self.get(f"/v1/models/{self.name}")
            self._learnt[self.name] = Facts(info.get("max_input_tokens"), info.get("max_tokens"))
