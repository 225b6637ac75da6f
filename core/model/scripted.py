"""A loopback server that speaks the Messages API from a script: the demo's model, and the tests'."""

import contextlib
import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from etabli.core.base import Json


def wire_events(content: list[Json], stop: Json, usage: Json, chunk: int) -> Iterator[Json]:
    """One message as the events of a stream, with its text cut every `chunk` characters."""
    message = {"id": "msg_scripted", "type": "message", "role": "assistant", "content": [], "usage": usage}
    yield {"type": "message_start", "message": message}
    for index, block in enumerate(content):
        start, deltas = _taken_apart(block, chunk)
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def _taken_apart(block: Json, chunk: int) -> tuple[Json, list[Json]]:
    """A block as it starts, and the deltas that complete it."""

    def cut(whole: str, kind: str, field: str) -> list[Json]:
        return [{"type": kind, field: whole[at : at + chunk]} for at in range(0, len(whole), chunk)]

    match block["type"]:
        case "tool_use":
            written = block["input"] if isinstance(block["input"], str) else json.dumps(block["input"])
            return block | {"input": {}}, cut(written, "input_json_delta", "partial_json")
        case "text":
            return {"type": "text", "text": ""}, cut(block["text"], "text_delta", "text")
        case "thinking":
            signature = {"type": "signature_delta", "signature": block["signature"]}
            deltas = cut(block["thinking"], "thinking_delta", "thinking")
            return {"type": "thinking", "thinking": ""}, [*deltas, signature]
    return block, []


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ScriptedServer

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal belongs to the app."""

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # the client was interrupted
            super().handle()

    def do_GET(self) -> None:
        self.refuse(404, "not_found_error", "Not found")

    def do_POST(self) -> None:
        length = int(self.headers["Content-Length"])
        if len(body := self.rfile.read(length)) == length:
            self.server.answer(self, body)

    def refuse(
        self, status: int, kind: str, message: str, headers: Json | None = None, code: str = ""
    ) -> None:
        error = {"type": kind, "message": message, "details": {"error_code": code} if code else None}
        data = json.dumps({"type": "error", "error": error}).encode()
        self.begin(
            status, {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})}
        )
        self.wfile.write(data)

    def begin(self, status: int = 200, headers: Json | None = None) -> None:
        self.send_response(status)
        streaming = {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"}
        for name, value in (headers or streaming).items():
            self.send_header(name, str(value))
        self.end_headers()

    def emit(self, event: Json) -> None:
        self.send_chunk(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def send_chunk(self, data: bytes = b"") -> None:
        """An empty chunk ends the stream."""
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))


class ScriptedServer(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Exchange)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()

    def answer(self, exchange: Exchange, request: bytes) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()
