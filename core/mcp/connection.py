"""One connection to an MCP server, through the official SDK, which is slow to import."""

import asyncio
import contextlib
import logging
import math
import os
from collections.abc import Callable
from importlib.metadata import version

import anyio
import httpx2
import mcp
import mcp_types
from mcp.client import MCPMessage, SendNext
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.client.subscriptions import SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError, SessionNotFoundError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from etabli.core.base import EtabliError, Json
from etabli.core.mcp.forms import fill
from etabli.core.mcp.http import TOO_LARGE
from etabli.core.mcp.names import NAME_LIMIT, tool_aliases
from etabli.core.mcp.oauth import SIGN_IN_SECONDS
from etabli.core.mcp.schemas import adapt_tool
from etabli.core.mcp.server import Ask, ListedTool, OpenUrl, Server, SignInNeeded
from etabli.core.mcp.transports import CLOSED, open_transport

START_MS = 60_000
CALL_MS = 600_000
MOST_PAGES = 1_000
RELISTEN_SECONDS = 0.5
LONGEST_RELISTEN_SECONDS = 60.0
IDENTITY = mcp_types.Implementation(name="etabli", version=version("etabli"))
FORMS_ONLY = mcp_types.ElicitationCapability(form=mcp_types.FormElicitationCapability())

for name in ("mcp", "client"):  # without a handler, the SDK's warnings would be printed over the screen
    logging.getLogger(name).addHandler(logging.NullHandler())


class SdkConnection:
    def __init__(self, server: Server, entry: Json, open_url: OpenUrl | None) -> None:
        self._server = server
        self._entry = entry
        self._open_url = open_url
        self._stale = asyncio.Event()  # the list of tools has changed, or the connection is lost
        self.lost = False
        self._why_lost = CLOSED
        self._askers: list[Ask | None] = []  # one for each call that is running
        self._forms: set[asyncio.Task[Json]] = set()
        self._form_turn = asyncio.Lock()  # or the fields of two forms would alternate
        self._client: mcp.Client

    async def run(self, stop: asyncio.Event) -> None:
        """Stay connected until `stop` is set, or raise why not."""
        timeout = _seconds("MCP_TIMEOUT", START_MS) + (SIGN_IN_SECONDS if self._open_url else 0)
        try:
            async with anyio.create_task_group() as group:
                group.start_soon(self._serve, timeout)
                await stop.wait()
                group.cancel_scope.cancel()
        except Exception as error:
            self.lost = True
            raise self._explained(error) from error

    async def call(self, tool: str, arguments: Json, show: Callable[[str], None], ask: Ask | None) -> Json:
        async def report(progress: float, total: float | None, message: str | None) -> None:
            show(message or (f"{progress:g} of {total:g}" if total else f"{progress:g}"))

        self._askers.append(ask)
        try:
            result = await self._client.call_tool(
                tool, arguments, _seconds("MCP_TOOL_TIMEOUT", CALL_MS), report
            )
        except Exception as error:
            message = f"MCP server {self._server.name}: {str(self._explained(error)).rstrip('.')}."
            if isinstance(error, ConnectionClosedError | SessionNotFoundError):
                self._lose()
                message += " The call may or may not have taken effect. The next call connects anew."
            raise EtabliError(message) from error
        finally:
            self._askers.remove(ask)
            if not self._askers:
                for form in self._forms:
                    form.cancel()
        return result.model_dump(mode="json", by_alias=True, exclude_none=True)

    async def _serve(self, timeout: float) -> None:
        with anyio.fail_after(timeout) as starting:
            async with mcp.Client(
                open_transport(self._server, self._entry, self._open_url, self._lose),
                client_info=IDENTITY,
                message_handler=self._on_message,
                elicitation_callback=self._elicit if self._server.may_ask else None,
                elicitation_capabilities=FORMS_ONLY,
                read_timeout_seconds=timeout,
                validate_tool_results=False,  # the model can use a result that strays from its schema
                middleware=[_adapt_listing],
            ) as self._client:
                self._server.instructions = self._client.instructions or ""
                async with anyio.create_task_group() as group:
                    listening = asyncio.Event()
                    group.start_soon(self._listen, listening)
                    await listening.wait()
                    while not self.lost:
                        self._server.offer(self, await self._list_tools())
                        starting.deadline = math.inf
                        await self._stale.wait()
                        self._stale.clear()
                    raise EtabliError(self._why_lost)

    async def _list_tools(self) -> list[ListedTool]:
        tools: dict[str, mcp_types.Tool] = {}
        cursors: set[str | None] = set()
        cursor = None
        while cursor not in cursors and len(cursors) < MOST_PAGES:
            cursors.add(cursor)
            try:
                page = await self._client.list_tools(cursor=cursor)
            except mcp.MCPError as error:
                if error.code != mcp_types.METHOD_NOT_FOUND:  # a server may offer no tools at all
                    raise
                break
            tools |= {tool.name: tool for tool in page.tools}
            cursor = page.next_cursor or None
        return [
            _listed(alias, tools[name]) for name, alias in tool_aliases(self._server.prefix, tools).items()
        ]

    async def _listen(self, first_tried: asyncio.Event) -> None:
        """Newer servers report changes only to a subscriber. Older ones notify `_on_message` unasked."""
        tools = self._client.server_capabilities.tools
        pause = RELISTEN_SECONDS
        while self._client.protocol_version in MODERN_PROTOCOL_VERSIONS and tools and tools.list_changed:
            # Proxies cut idle streams. That is no reason to fail the calls, which have streams of their own.
            with contextlib.suppress(mcp.MCPError, SubscriptionLost, TimeoutError):
                async with self._client.listen(tools_list_changed=True) as changes:
                    if first_tried.is_set():
                        self._stale.set()  # a change may have been missed
                    first_tried.set()
                    async for _ in changes:
                        self._stale.set()
            first_tried.set()
            await asyncio.sleep(pause)
            pause = min(2 * pause, LONGEST_RELISTEN_SECONDS)
        first_tried.set()

    async def _on_message(self, message: object) -> None:
        if isinstance(message, mcp_types.ToolListChangedNotification):
            self._stale.set()
        elif isinstance(message, mcp_types.LoggingMessageNotification):
            self._server.record(f"{message.params.level}: {message.params.data}\n".encode())

    async def _elicit(self, context: object, params: mcp_types.ElicitRequestParams) -> mcp_types.ElicitResult:
        """Only during a call, which the user has allowed, may a server put a question on the screen."""
        ask = self._askers[-1] if self._askers else None
        if ask is None or params.mode != "form":
            return mcp_types.ElicitResult(action="cancel")
        heading = f"From the MCP server {self._server.name}: {params.message}"
        form = asyncio.create_task(self._fill(ask, heading, params.requested_schema))
        self._forms.add(form)
        try:
            await asyncio.wait([form])
        finally:
            form.cancel()
            self._forms.remove(form)
        if form.cancelled():
            return mcp_types.ElicitResult(action="cancel")
        return mcp_types.ElicitResult(**form.result())

    async def _fill(self, ask: Ask, heading: str, schema: Json) -> Json:
        async with self._form_turn:
            return await fill(ask, heading, schema)

    def _lose(self, why: str = CLOSED) -> None:
        if not self.lost:
            self._why_lost = why
        self.lost = True
        self._stale.set()

    def _explained(self, error: BaseException) -> EtabliError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, AuthorizationRequiredError):
            return SignInNeeded(f"reconnect it in /mcp, or run `etabli mcp login {self._server.name}`")
        if isinstance(error, TimeoutError | RequestTimeoutError):
            return EtabliError("it did not answer in time")
        if isinstance(error, ConnectionClosedError):
            cause = error.__cause__
            return self._explained(cause) if cause else EtabliError(self._why_lost)
        if isinstance(error, httpx2.HTTPStatusError):
            return EtabliError(f"it answered {error.response.status_code} {error.response.reason_phrase}")
        text = str(error)[:1000] or type(error).__name__
        if TOO_LARGE in text:  # the SDK calls it a failure to parse
            return EtabliError(TOO_LARGE)
        if isinstance(error, OAuthError) and error.reason == "issuer_mismatch":
            return EtabliError(f'{text}. If you trust that, set "allowIssuerMismatch": true in its "oauth"')
        if isinstance(error, httpx2.TransportError):
            return EtabliError(f"it cannot be reached: {text}")
        return EtabliError(text)


async def _adapt_listing(message: MCPMessage[mcp.ClientSession], send: SendNext) -> Json:
    """Runs before the SDK's own check, for which one odd tool spoils the whole list."""
    result = await send(message)
    if message.method != "tools/list" or not isinstance(result.get("tools"), list):
        return result
    named = [tool for tool in result["tools"] if isinstance(tool, dict) and isinstance(tool.get("name"), str)]
    return result | {"tools": await asyncio.to_thread(list, map(adapt_tool, named))}


def _listed(alias: str, tool: mcp_types.Tool) -> ListedTool:
    hints = tool.annotations or mcp_types.ToolAnnotations()
    destructive = bool(hints.destructive_hint)
    read_only = bool(hints.read_only_hint) and not destructive
    description = tool.description or ""
    if not tool.name.isascii():  # the alias has lost its letters, which the model and the search need
        description = f"{tool.name[:NAME_LIMIT]}: {description}"
    return ListedTool(alias, tool.name, description, tool.input_schema, destructive, read_only)


def _seconds(variable: str, default_ms: int) -> float:
    value = os.environ.get(variable, str(default_ms))
    if not value.isdecimal():
        raise EtabliError(f"{variable} must be a number of milliseconds, not {value!r}")
    return int(value) / 1000
