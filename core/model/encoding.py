"""JSON as it is saved and sent."""

import json

from etabli.core.base import Json


def encode(value: Json) -> bytes:
    # A lone surrogate could be neither saved nor sent.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
