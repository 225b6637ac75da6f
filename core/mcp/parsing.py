"""Parses a server's messages. The SDK drops any that it cannot parse, and leaves the request waiting."""

import json
import re
from typing import Any

import mcp_types

from etabli.core.base import valid_text

MOST_DEPTH = 100  # the SDK's parser stops at 200
TOO_DEEP = "[nested too deeply, and left out]"
MALFORMED = "its answer is not valid JSON-RPC"
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.?)*+"?|(?P<opens>[\[{])|(?P<closes>[\]}])')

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
