"""Asking the model: which one, through which connection, at what cost, and with visible retries."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable

lazy import anthropic

from etabli.core.base import EFFORTS, EtabliError, Json
from etabli.core.model import credentials
from etabli.core.model.budget import Budget
from etabli.core.model.connection import ApiConnection
from etabli.core.model.encoding import encode_request
from etabli.core.model.failures import Unavailable, translating_errors
from etabli.core.model.models import ModelSpec, Price, Spending, configured_models, prompt_tokens
from etabli.core.model.names import DEFAULT_ALIAS, full_name, provider_id, thinks_adaptively
from etabli.core.model.reply import Reply
from etabli.core.model.request import Request, RequestBuilder
from etabli.core.model.retries import Retries
from etabli.core.model.stream import receive
from etabli.core.protocol.events import Event, Notice, ReplyDiscarded, ReplyStarted
from etabli.core.settings import Options, Settings


class Model:
    def __init__(
        self, settings: Settings, options: Options, spent: Callable[[Json, float | None], None]
    ) -> None:
        self._settings = settings
        self._options = options
        self._spent = spent
        self.api = ApiConnection(settings)
        self._name = ""
        self._builders = {
            name: RequestBuilder(name, spec) for name, spec in configured_models(settings).items()
        }
        self._budget = Budget(options.max_budget_usd) if options.max_budget_usd else None
        self.turn_model: str | None = None  # for one turn: a custom command's model, or a fallback
        self.turn_effort: str | None = None  # for one turn: a custom command's
        self.spending: defaultdict[str, Spending] = defaultdict(Spending)  # by model, in this process
        self.seconds = 0.0  # spent on requests
        self.effort: str | None = None
        self.choose_effort(options.effort or settings.get("effort") or "auto")

    @property
    def name(self) -> str:
        chosen = self.turn_model or self._name or self._options.model
        return full_name(chosen or self._settings.model() or DEFAULT_ALIAS)

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    def choose_effort(self, level: str) -> None:
        if level not in ("auto", *EFFORTS):
            raise EtabliError(f"The effort {level!r} is not one of auto, {', '.join(EFFORTS)}.")
        self.effort = None if level == "auto" else level

    @property
    def spec(self) -> ModelSpec:
        return self.spec_of(self.name)

    def spec_of(self, name: str) -> ModelSpec:
        return self._builder(name).spec

    @property
    def window(self) -> int | None:
        return self.spec.window

    @property
    def compacts_on_server(self) -> bool:
        offered = credentials.is_first_party(self._settings) and thinks_adaptively(self.name)
        return bool(self._settings.personal("serverCompaction", offered))

    async def get(self, path: str) -> Json:
        """What the Models API says, or nothing where the server has none."""
        client = await self.api.client()
        with translating_errors(self.name, credentials.provider(self._settings)):
            try:
                answer = await client.get(path, cast_to=object, options={"timeout": 5})
            except anthropic.AnthropicError as error:
                # A gateway's key is often good for /v1/messages alone.
                refused = isinstance(error, anthropic.AuthenticationError)
                if isinstance(error, anthropic.APIConnectionError) or (
                    refused and credentials.is_first_party(self._settings)
                ):
                    raise
                return {}
        return answer if isinstance(answer, dict) else {}

    async def ask(
        self,
        prepare: Callable[[], Awaitable[Request]],
        show: Callable[[Event], None],
        salvage: Callable[[Reply], None] = lambda reply: None,
        call_ids: set[str] | None = None,
        on_event: Callable[[Json], None] | None = None,
    ) -> Reply:
        """One whole reply. Each attempt is prepared afresh; if cancelled, `salvage` gets what had arrived."""
        fallbacks = [name for name in map(full_name, self._options.fallback_models) if name != self.name]

        async def attempt() -> Reply | None:
            request = await prepare()
            reply = Reply(self.name, show, set() if call_ids is None else call_ids, on_event)
            return reply if await self._try(request, reply, show, salvage) else None

        while True:
            retries = Retries((credentials.address(self._settings), self.name), show)
            try:
                return await retries.run(attempt, give_up_if_unavailable=bool(fallbacks))
            except Unavailable as failure:
                if not fallbacks:
                    raise
                self.turn_model = fallbacks.pop(0)
                show(Notice(f"{str(failure).rstrip('.')}. This turn goes on with {self.name}.", "warning"))

    def _builder(self, name: str) -> RequestBuilder:
        if name not in self._builders:
            self._builders[name] = RequestBuilder(name, ModelSpec())
        return self._builders[name]

    async def _try(
        self, request: Request, reply: Reply, show: Callable[[Event], None], salvage: Callable[[Reply], None]
    ) -> bool:
        """False if the server refused a feature, which the next attempt leaves out."""
        builder = self._builder(reply.model)
        show(ReplyStarted())
        try:
            async with self._budget.lock if self._budget else contextlib.nullcontext():
                await self._send(builder, request, reply, show)
        except asyncio.CancelledError:
            salvage(reply)
            raise
        except EtabliError as failure:
            show(ReplyDiscarded())
            if not builder.adapt(failure, request, show):
                raise
            return False
        return True

    async def _send(
        self, builder: RequestBuilder, request: Request, reply: Reply, show: Callable[[Event], None]
    ) -> None:
        client = await self.api.client()
        if not builder.knows_limits:
            with contextlib.suppress(EtabliError):  # if the server is at fault, the request itself says so
                builder.learn(await self.get(f"/v1/models/{builder.model}"))
        body = builder.body(request, self.turn_effort or self.effort)
        price = builder.spec.price
        if self._budget:
            affordable = self._budget.longest_reply(request, builder.model, price)
            body["max_tokens"] = min(body["max_tokens"], affordable)
        provider = credentials.provider(self._settings)
        if provider != "anthropic" or credentials.is_first_party(self._settings):  # a gateway has its own ids
            body["model"] = provider_id(builder.model, provider, getattr(client, "aws_region", ""))
        encoded = encode_request(body) if provider == "anthropic" else None  # a cloud's client edits the body
        began = time.monotonic()
        try:
            with translating_errors(builder.model, provider):
                await receive(client, body, encoded, reply, show)
        finally:
            self.seconds += time.monotonic() - began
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
            self.spending[reply.model].add(entry, dollars if counted else None)
            self._spent(entry, dollars if counted else None)
