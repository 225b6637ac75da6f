"""A strict, scripted Messages API on loopback, for the real SDK to talk to.

    with FakeApi([call("Read", file_path="a.py"), ["Two at once.", call(...), call(...)], "Done."]) as api:
        ...  # ANTHROPIC_BASE_URL points at it meanwhile
        api.results()

A step of the script is a text, a block, a list of those, a `Reply`, a `Fail`, or a function from the
request's body to one of these. A request that the real API would refuse gets a 400 and fails the test.
"""

import itertools
import json
import os
import socket
import threading
from dataclasses import dataclass, field

from etabli.core.model.scripted import ScriptedServer, wire_events
from tests.support import api_rules

_call_numbers = itertools.count(1)


def call(tool, /, **arguments):
    return {"type": "tool_use", "name": tool, "input": arguments}


def thinking(text=""):
    return {"type": "thinking", "thinking": text}


@dataclass
class Reply:
    content: object
    stop: str | None = None  # by default, what the content implies
    chunk: int = 4096
    pause: float = 0.0  # seconds between events
    usage: dict = field(default_factory=dict)
    details: dict | None = None
    fault: str | None = None  # "drop", "end", "error", "garbage" or "stall"...
    at: int = 3  # ...after this many events; a negative number counts from the end
    hold: threading.Event | None = None  # a "stall" goes on when this is set


@dataclass
class Fail:
    status: int
    kind: str = "api_error"
    message: str = "Scripted failure"
    headers: dict = field(default_factory=lambda: {"retry-after": "0"})
    code: str = ""


class FakeApi(ScriptedServer):
    def __init__(self, script=(), *, window=None, strict=True):
        super().__init__()
        self.script = list(script)
        self.window = window  # in tokens of four bytes
        self.strict = strict
        self.requests, self.headers, self.refusals = [], [], []
        self.stalled = threading.Event()
        self._paused = False
        self._lock = threading.Lock()

    def __enter__(self):
        self._outer_url = os.environ.get("ANTHROPIC_BASE_URL", "http://127.0.0.1:9")
        os.environ["ANTHROPIC_BASE_URL"] = self.url
        return super().__enter__()

    def __exit__(self, *exception):
        super().__exit__()
        os.environ["ANTHROPIC_BASE_URL"] = self._outer_url
        assert not self.refusals, f"the API refused a request: {self.refusals}"

    def blocks(self, kind, request=-1):
        messages = self.requests[request]["messages"]
        return [block for message in messages for block in api_rules.blocks(message) if block["type"] == kind]

    def messages(self, request=-1):
        """Without the cache marks, which move at every step."""
        return [
            message | {"content": list(map(api_rules.unmarked, api_rules.blocks(message)))}
            for message in self.requests[request]["messages"]
        ]

    def results(self, request=-1):
        """Every tool result of a request, in order, each with its content as `text`."""
        return [
            {"is_error": False, **block, "text": "".join(b.get("text", "") for b in api_rules.nested(block))}
            for block in self.blocks("tool_result", request)
        ]

    def told(self, request=-1):
        """All the text of a request's messages, outside tool results."""
        return "\n".join(block["text"] for block in self.blocks("text", request))

    def answer(self, exchange, request):
        body = json.loads(request)
        with self._lock:
            self.requests.append(body)
            self.headers.append(exchange.headers)
            tokens = len(request) // 4
            if self.window and tokens > self.window:
                return exchange.refuse(400, "invalid_request_error", f"prompt is too long: {tokens} tokens")
            try:
                betas = exchange.headers.get("anthropic-beta", "")
                prefix = api_rules.check(body, betas, self._paused) if self.strict else None
            except api_rules.Refused as refusal:
                self.refusals.append(str(refusal))
                return exchange.refuse(400, "invalid_request_error", str(refusal))
            step = self.script.pop(0) if self.script else "Done."
        step = step(body) if callable(step) else step
        if isinstance(step, Fail):
            return exchange.refuse(step.status, step.kind, step.message, step.headers, step.code)
        return self._stream(exchange, step if isinstance(step, Reply) else Reply(step), prefix, tokens)

    def _stream(self, exchange, reply, prefix, tokens):
        content = []
        for block in reply.content if isinstance(reply.content, list) else [reply.content]:
            block = {"type": "text", "text": block} if isinstance(block, str) else block
            if block["type"] == "tool_use":
                block = {"id": f"toolu_{os.getpid()}_{next(_call_numbers)}", **block}
            elif block["type"] == "thinking":
                block = {"signature": prefix.sign(block["thinking"]) if prefix else "", **block}
            content.append(block)
        stop = reply.stop or ("tool_use" if any(b["type"] == "tool_use" for b in content) else "end_turn")
        self._paused = stop == "pause_turn"
        usage = {"input_tokens": tokens, "output_tokens": 10} | reply.usage
        events = list(
            wire_events(content, {"stop_reason": stop, "stop_details": reply.details}, usage, reply.chunk)
        )
        exchange.begin()
        for number, event in enumerate(events):
            if reply.fault and number == reply.at % len(events) and not self._inject(exchange, reply):
                return
            exchange.emit(event)
            if reply.pause:
                self.closing.wait(reply.pause)
        exchange.send_chunk()

    def _inject(self, exchange, reply):
        """Commit the reply's fault; say whether the stream goes on."""
        if reply.fault == "stall":
            self.stalled.set()
            (reply.hold or self.closing).wait(120)
            return True
        exchange.close_connection = True
        if reply.fault == "drop":
            exchange.connection.shutdown(socket.SHUT_RDWR)
            return False
        if reply.fault == "error":
            exchange.emit({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
        elif reply.fault == "garbage":
            exchange.send_chunk(b'event: content_block_delta\ndata: {"type": "content_blo\n\n')
        exchange.send_chunk()
        return False
