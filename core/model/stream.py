"""Sends one request through the SDK, and feeds its events to a reply."""

import asyncio
from collections.abc import Callable
from typing import cast

lazy import anthropic
lazy from anthropic import AsyncAnthropic

from etabli.core.base import Json
from etabli.core.model.failures import Transient, require_events
from etabli.core.model.reply import Reply
from etabli.core.protocol.events import Event, Waiting

STALL_SECONDS = 15.0
LONG_REPLY_SECONDS = 0.25
GATHER_SECONDS = 0.07
BUFFERED_SECONDS = 0.0005  # an event that comes sooner than this had arrived already


async def receive(
    client: AsyncAnthropic, body: Json, encoded: bytes | None, reply: Reply, show: Callable[[Event], None]
) -> None:
    """Unless it comes `encoded`, the SDK encodes the body."""
    loop = asyncio.get_running_loop()
    began = heard = loop.time()
    summarised = "compaction" in body or body["messages"][0]["content"][0]["type"] == "compaction"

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
            body=None if encoded else body,
            content=encoded,
            cast_to=object,
            options={"headers": {"anthropic-beta": "compact-2026-09-04"} if summarised else {}},
            stream=True,
            stream_cls=anthropic.AsyncStream[object],
        )
        async with stream:
            require_events(stream.response)
            async for event in stream:
                waited = loop.time() - heard > BUFFERED_SECONDS
                reply.take(cast("Json", event))
                # Waking for each packet of a long reply costs more than drawing it, so let a few pile up.
                if waited and heard - began > LONG_REPLY_SECONDS and not reply.stop_reason:
                    await asyncio.sleep(GATHER_SECONDS)
                heard = loop.time()
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Transient(f"The reply was malformed ({error!r})") from error
    finally:
        watchdog.cancel()
    if not reply.complete:
        raise Transient("The reply ended early")
