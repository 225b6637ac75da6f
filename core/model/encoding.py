"""JSON as it is saved and sent."""

import json

lazy import pydantic_core

from etabli.core.base import Json


def encode(value: Json) -> bytes:
    # A lone surrogate could be neither saved nor sent.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def encode_request(body: Json) -> bytes:
    """The whole history is sent at each step, and the SDK's own library writes it four times as fast."""
    try:
        return pydantic_core.to_json(body)
    except pydantic_core.PydanticSerializationError:  # a lone surrogate, as in a server's tool
        return encode(body)
