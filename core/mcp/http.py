"""HTTP clients for MCP servers. They bound what they read, and share a TLS context, slow to load."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import cache
from typing import Any

import httpx2

from etabli.core.base import size

MESSAGE_BYTES = 32 * 2**20
TOO_LARGE = f"it sent a message over the limit of {size(MESSAGE_BYTES)}"
EVENTS = "text/event-stream"

tls_context = cache(httpx2.create_ssl_context)


def http_client(*arguments: Any, **options: Any) -> httpx2.AsyncClient:
    client = httpx2.AsyncClient(*arguments, verify=tls_context(), **options)
    client.event_hooks["response"].append(_bound_reading)
    return client


async def _bound_reading(response: httpx2.Response) -> None:
    """The SDK bounds each event of a stream, but reads any other body whole, however long."""
    chunks = response.aiter_bytes

    async def bounded(chunk_size: int | None = None) -> AsyncGenerator[bytes]:
        total = 0
        async with aclosing(chunks(chunk_size)) as decompressed:
            async for chunk in decompressed:
                total += len(chunk)
                if total > MESSAGE_BYTES:
                    raise httpx2.StreamError(TOO_LARGE)
                yield chunk

    if not (response.is_success and response.headers.get("content-type", "").lower().startswith(EVENTS)):
        response.aiter_bytes = bounded  # type: ignore[method-assign]
