"""JSON as it is saved and sent."""

import json

from etabli.core.base import Json


def encode(value: Json) -> bytes:
    # A lone surrogate could be neither saved nor sent.
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


class RequestEncoder:
    """Encodes each message once, where the SDK would copy and encode the whole history at every step."""

    def __init__(self) -> None:
        self._last: dict[tuple[int, int], tuple[Json, bytes]] = {}

    def encode(self, body: Json) -> bytes:
        encoded = {}
        for message in body["messages"]:
            # A message changes only by gaining blocks. It is kept too, so that no other can take its id.
            key = (id(message), len(message["content"]))
            encoded[key] = self._last.get(key) or (message, encode(message))
        self._last = encoded
        messages = b",".join(data for _, data in encoded.values())
        fields = encode({name: value for name, value in body.items() if name != "messages"})
        return b'%b,"messages":[%b]}' % (fields.removesuffix(b"}"), messages)
