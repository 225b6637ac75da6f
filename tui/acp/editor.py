"""The editor, as one session reaches it: updates in order, permission requests and forms."""

import asyncio
import contextlib
import logging
import uuid
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

import acp
from acp import schema
from pydantic import ValidationError

from etabli.core.protocol.events import CallOutput, Event
from etabli.tui.acp import content
from etabli.tui.acp.updates import Translator, Update, merged

OUTPUT_SECONDS = 0.1  # between updates of a running command, each of which repeats the end of its output

Field = schema.ElicitationStringPropertySchema | schema.ElicitationMultiSelectPropertySchema


def option(id: str, name: str, kind: schema.PermissionOptionKind = "allow_once") -> schema.PermissionOption:
    return schema.PermissionOption(option_id=id, name=content.title(name), kind=kind)


class Editor:
    def __init__(self, client: acp.Client, root: Path, has_forms: bool) -> None:
        self.root = root
        self.has_forms = has_forms
        self._client = client
        self._session_id = ""
        self._translator = Translator(root)
        self._queue: list[Event | Update | asyncio.Event] = []  # an `asyncio.Event` is set when it is reached
        self._filled = asyncio.Event()
        self._sender: asyncio.Task[None] | None = None

    def start(self, session_id: str, after: asyncio.Task[Any] | None) -> None:
        """Nothing is sent before this, nor before the request that `after` handles has its response."""
        self._session_id = session_id
        self._sender = asyncio.create_task(self._send_all(after))

    def stop(self) -> None:
        if self._sender:
            self._sender.cancel()

    def show(self, item: Event | Update | asyncio.Event) -> None:
        self._queue.append(item)
        self._filled.set()

    async def flush(self) -> None:
        self.show(reached := asyncio.Event())
        await reached.wait()

    async def ask_about(
        self,
        call_id: str,
        shown: Sequence[content.Part],
        options: Sequence[schema.PermissionOption],
        current: str | None = None,
    ) -> str | None:
        """Ask about one of the model's calls. `current` is its file's text. The answer is an option's id."""
        await self.flush()
        call = self._translator.describe(call_id, shown, current)
        chosen = await self.request(call, options)
        self.show(schema.ToolCallProgress(tool_call_id=call.tool_call_id, status="in_progress"))
        return chosen

    async def ask(
        self, title: str, shown: Sequence[content.Part], options: Sequence[schema.PermissionOption]
    ) -> str | None:
        """Ask a question of etabli's own."""
        async with self.own_call(title, "other", shown) as call:
            chosen = await self.request(call, options)
            if any(each.option_id == chosen and each.kind.startswith("allow") for each in options):
                call.status = "completed"
            return chosen

    @contextlib.asynccontextmanager
    async def own_call(
        self, title: str, kind: schema.ToolKind, shown: Sequence[content.Part]
    ) -> AsyncIterator[schema.ToolCallUpdate]:
        """A request must be about a call. It ends as failed unless the block sets its status."""
        id, title = f"etabli-{uuid.uuid4().hex}", content.title(title)
        self.show(schema.ToolCallStart(tool_call_id=id, title=title, kind=kind, status="pending"))
        call = schema.ToolCallUpdate(
            tool_call_id=id, title=title, kind=kind, status="pending", content=[*shown]
        )
        try:
            yield call
        finally:
            status = "failed" if call.status == "pending" else call.status
            self.show(schema.ToolCallProgress(tool_call_id=id, status=status))

    async def request(
        self, call: schema.ToolCallUpdate, options: Sequence[schema.PermissionOption]
    ) -> str | None:
        """Anything but one of the options, an error included, means no."""
        await self.flush()
        with contextlib.suppress(acp.RequestError, ConnectionError, ValidationError):
            response = await self._client.request_permission(
                session_id=self._session_id, tool_call=call, options=[*options]
            )
            if isinstance(outcome := response.outcome, schema.AllowedOutcome):
                return next((each.option_id for each in options if each.option_id == outcome.option_id), None)
        return None

    async def fill_in(self, message: str, **fields: Field) -> dict[str, Any]:
        """Needs `has_forms`. The answer is empty if the user declines."""
        await self.flush()
        form = schema.ElicitationFormSessionMode(
            session_id=self._session_id, requested_schema=schema.ElicitationSchema(properties={**fields})
        )
        with contextlib.suppress(acp.RequestError, ConnectionError, ValidationError):
            response = await self._client.create_elicitation(message=message, mode=form)
            if isinstance(response, schema.AcceptElicitationResponse):
                return response.content or {}
        return {}

    async def _send_all(self, after: asyncio.Task[Any] | None) -> None:
        if after:
            await asyncio.wait([after])
        while await self._filled.wait():
            self._filled.clear()
            batch, self._queue = self._queue, []
            for item in merged(batch):
                if isinstance(item, asyncio.Event):
                    item.set()
                else:
                    await self._send(item)
            if isinstance(batch[-1], CallOutput):
                await asyncio.sleep(OUTPUT_SECONDS)

    async def _send(self, item: Event | Update) -> None:
        try:
            for update in await self._translator.translate(item) if isinstance(item, Event) else [item]:
                await self._client.session_update(session_id=self._session_id, update=update)
        except ConnectionError:
            pass  # the editor has left, and the sessions are about to close
        except Exception:  # a flush would otherwise wait for ever
            logging.getLogger(__name__).exception("An update could not be sent")
