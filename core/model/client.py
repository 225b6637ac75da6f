"""Asking the model: which one, through which connection, at what cost, and with visible retries."""

import asyncio
import contextlib
import random
import threading
from collections.abc import Awaitable, Callable

lazy import anthropic
lazy from anthropic import AsyncAnthropic

from etabli.core.base import EFFORTS, EtabliError, Json
from etabli.core.model import credentials
from etabli.core.model.budget import Budget
from etabli.core.model.encoding import RequestEncoder
from etabli.core.model.failures import Transient, diagnosed
from etabli.core.model.models import (
    DEFAULT_MODEL,
    Facts,
    Price,
    facts_in,
    full_name,
    prompt_tokens,
    thinks_adaptively,
)
from etabli.core.model.reply import Reply
from etabli.core.model.request import Dialect, Request
from etabli.core.model.stream import receive
from etabli.core.protocol.events import Event, ReplyDiscarded, ReplyStarted, Waiting
from etabli.core.settings import Options, Settings

ATTEMPTS = 9
FIRST_DELAY = 0.5
LONGEST_DELAY = 30.0


class Model:
    def __init__(
        self, settings: Settings, options: Options, spent: Callable[[Json, float | None], None]
    ) -> None:
        self._settings = settings
        self._options = options
        self._spent = spent
        self._client: AsyncAnthropic | None = None
        self._connecting = threading.Lock()
        self._encoder = RequestEncoder()
        self._name = ""
        self._dialects = {name: Dialect(name, told) for name, told in facts_in(settings).items()}
        self._budget = Budget(options.max_budget_usd) if options.max_budget_usd else None
        self.borrowed: str | None = None  # a custom command's model, for one turn
        self.effort: str | None = None
        self.choose_effort(options.effort or settings.get("effort") or "auto")

    @property
    def name(self) -> str:
        chosen = self.borrowed or self._name or self._options.model
        return full_name(chosen or self._settings.get("model", DEFAULT_MODEL))

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    def choose_effort(self, level: str) -> None:
        if level not in ("auto", *EFFORTS):
            raise EtabliError(f"The effort {level!r} is not one of auto, {', '.join(EFFORTS)}.")
        self.effort = None if level == "auto" else level

    @property
    def facts(self) -> Facts:
        return self._dialect().facts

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
        client = self._client
        self._client = None
        if client:
            await client.close()

    async def get(self, path: str) -> Json:
        """What the Models API says, or nothing where the server has none."""
        client = self._client or await asyncio.to_thread(self.connect)
        with diagnosed(self.name, credentials.provider(self._settings)):
            try:
                answer = await client.get(path, cast_to=object, options={"timeout": 5})
            except anthropic.AuthenticationError, anthropic.APIConnectionError:
                raise
            except anthropic.AnthropicError:
                return {}
        return answer if isinstance(answer, dict) else {}

    async def ask(
        self,
        prepare: Callable[[], Awaitable[Request]],
        show: Callable[[Event], None],
        salvage: Callable[[Reply], None] = lambda reply: None,
        call_ids: set[str] | None = None,
    ) -> Reply:
        """One whole reply. Each attempt is prepared afresh; if cancelled, `salvage` gets what had arrived."""
        attempt = 0
        while True:
            request = await prepare()
            dialect = self._dialect()
            show(ReplyStarted())
            reply = Reply(dialect.model, show, set() if call_ids is None else call_ids)
            try:
                async with self._budget.turn if self._budget else contextlib.nullcontext():
                    await self._attempt(dialect, request, reply, show)
                return reply
            except asyncio.CancelledError:
                salvage(reply)
                raise
            except Transient as failure:
                show(ReplyDiscarded())
                attempt += 1
                await _wait_to_retry(failure, attempt, show)
            except EtabliError as failure:
                show(ReplyDiscarded())
                if not dialect.adapt(failure, request, show):
                    raise

    def _dialect(self) -> Dialect:
        if self.name not in self._dialects:
            self._dialects[self.name] = Dialect(self.name, Facts())
        return self._dialects[self.name]

    async def _attempt(
        self, dialect: Dialect, request: Request, reply: Reply, show: Callable[[Event], None]
    ) -> None:
        client = self._client or await asyncio.to_thread(self.connect)
        if not dialect.knows_limits:
            dialect.learn(await self.get(f"/v1/models/{dialect.model}"))
        body = dialect.body(request, self.effort)
        price = dialect.facts.price
        if self._budget:
            affordable = self._budget.longest_reply(request, dialect.model, price)
            body["max_tokens"] = min(body["max_tokens"], affordable)
        provider = credentials.provider(self._settings)
        encoded = self._encoder.encode(body) if provider == "anthropic" else None  # a cloud's client edits it
        try:
            with diagnosed(dialect.model, provider):
                await receive(client, body, encoded, reply, show)
        finally:
            self._charge(request, reply, price)

    def _charge(self, request: Request, reply: Reply, price: Price | None) -> None:
        usage = reply.billed()
        # A summary made on the server is billed in its own entry only.
        summaries = [entry for entry in usage.get("iterations", ()) if entry.get("type") == "compaction"]
        counted = not reply.complete or prompt_tokens(usage) or summaries
        guess = {"input_tokens": request.tokens, "output_tokens": reply.tokens}
        entries = [usage, *summaries] if counted else [guess]
        for entry in filter(None, entries):
            dollars = price.of(entry) if price else None
            if self._budget and dollars:
                self._budget.spend(dollars)
            self._spent(entry, dollars if counted else None)


async def _wait_to_retry(failure: Transient, attempt: int, show: Callable[[Event], None]) -> None:
    if attempt >= ATTEMPTS:
        raise EtabliError(f"{failure} (tried {attempt} times).") from failure
    backoff = min(FIRST_DELAY * 2 ** (attempt - 1), LONGEST_DELAY) * random.uniform(0.75, 1)
    delay = backoff if failure.wait is None else failure.wait
    show(Waiting(f"{failure}; retry {attempt} of {ATTEMPTS - 1}", delay))
    await asyncio.sleep(delay)
