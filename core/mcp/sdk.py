"""Replaces two private parts of the MCP SDK when imported. Check them at each upgrade.

The SDK drops a message that it cannot parse, leaving the request waiting, and reads lines of any length.
"""

import json
import re
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import anyio
import mcp.client.stdio
import mcp_types
from anyio.streams.text import TextReceiveStream

from etabli.core.base import valid_text
from etabli.core.mcp.http import MESSAGE_BYTES, TOO_LARGE

MOST_DEPTH = 100  # the SDK's parser stops at 200
TOO_DEEP = "[nested too deeply, and left out]"
MALFORMED = "its answer is not valid JSON-RPC"
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.?)*+"?|(?P<opens>[\[{])|(?P<closes>[\]}])')

# A context variable, to reach the task in which the SDK reads a server's output.
on_oversized_line: ContextVar[Callable[[str], None]] = ContextVar("on_oversized_line")
_parse_strictly = mcp_types.jsonrpc_message_adapter.validate_json


def parse_leniently(data: str | bytes, **options: Any) -> mcp_types.JSONRPCMessage:
    try:
        return _parse_strictly(data, **options)
    except ValueError as error:
        try:
            message = json.loads(_shallow(data if isinstance(data, str) else data.decode(errors="replace")))
        except ValueError:
            raise error from None
    try:
        # A server in JavaScript that shortens a text may cut an emoji in half. That costs one character.
        return _parse_strictly(valid_text(json.dumps(message, ensure_ascii=False)), **options)
    except ValueError:
        match message:
            case {"jsonrpc": _, "id": int() | str() as request} if "method" not in message:
                problem = mcp_types.ErrorData(code=mcp_types.PARSE_ERROR, message=MALFORMED)
                return mcp_types.JSONRPCError(jsonrpc="2.0", id=request, error=problem)
        raise


def _shallow(text: str) -> str:
    """The JSON with a note in place of whatever is nested too deeply for a parser."""
    kept = []
    kept_from = depth = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        if token["opens"]:
            if depth == MOST_DEPTH:
                kept += [text[kept_from : token.start()], json.dumps(TOO_DEEP)]
                kept_from = len(text)  # unless it closes
            depth += 1
        elif token["closes"]:
            depth -= 1
            if depth == MOST_DEPTH:
                kept_from = token.end()
    return "".join([*kept, text[kept_from:]])


class _BoundedLines(TextReceiveStream):
    """A server's output, which ends where a line passes the limit."""

    _line_length = 0

    async def receive(self) -> str:
        chunk = await super().receive()
        ending, newline, rest = chunk.partition("\n")
        self._line_length += len(ending.encode())
        if self._line_length > MESSAGE_BYTES:
            on_oversized_line.get()(TOO_LARGE)
            raise anyio.EndOfStream
        if newline:
            self._line_length = len(rest.rpartition("\n")[2].encode())
        return chunk


mcp.client.stdio.TextReceiveStream = _BoundedLines  # type: ignore[attr-defined]
mcp_types.jsonrpc_message_adapter.validate_json = parse_leniently  # type: ignore[method-assign,assignment]
