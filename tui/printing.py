"""Print mode: one message in, the answer out. Nothing is ever asked."""

from __future__ import annotations

import asyncio
import gc
import json
import select
import signal
import sys
import time

from core.base import EtabliError, Json, size
from core.changes.text import decode
from core.events import Answer, CallEnded, CallStarted, Ending, Event, Notice, Question, TurnEnded, Waiting
from core.model.replay import plain_text
from core.session import Session
from core.settings import Options
from tui.text import one_line, visible

LARGEST_INPUT = 10 * 2**20
SUBTYPES: dict[Ending, str] = {
    "finished": "success",
    "max_turns": "error_max_turns",
    "max_budget": "error_max_budget_usd",
}


def run(options: Options, prompt: str | None, output_format: str) -> int:
    text = "\n\n".join(filter(None, [prompt, _piped()]))
    if not text.strip():
        raise EtabliError("--print needs a prompt, as an argument or on standard input.")
    return asyncio.run(Printer(options, output_format).converse(text))


def _piped() -> str:
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    if not select.select([sys.stdin], [], [], 3)[0]:
        print("etabli: waiting for piped input; if there is none, add < /dev/null", file=sys.stderr)
    data = sys.stdin.buffer.read(LARGEST_INPUT + 1)
    if len(data) > LARGEST_INPUT:
        raise EtabliError(f"The piped input is larger than {size(LARGEST_INPUT)}. Save it and name the file.")
    return decode(data).text if data else ""


class Printer:
    can_ask = False

    def __init__(self, options: Options, output_format: str) -> None:
        self._format, self._started = output_format, time.monotonic()
        self._ending: Ending = "failed"
        self._calls: dict[str, CallStarted] = {}
        self._denials: list[Json] = []
        self._error = ""
        self._signal = 0
        self._session = Session(options, self)
        self._first_record = self._streamed = len(self._session.conversation.records)

    async def converse(self, text: str) -> int:
        session, main = self._session, asyncio.current_task()
        assert main
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self._stop, number, main)
        try:
            if session.policy.trust.pending():
                self._report(
                    "This project is not trusted, so its hooks, allow rules and servers are off (--trust)."
                )
            await session.start()
            await asyncio.to_thread(session.connect)
            gc.freeze()
            gc.enable()
            await session.toolbox.settled()
            self._emit_start()
            self._send(text)
            await session.wait()
        except asyncio.CancelledError:
            self._ending = "interrupted"
        finally:
            self._signal = self._signal or -1  # a signal from here on would only cut the tidying short
            await session.close()
        self._emit_result()
        return 128 + self._signal if self._signal > 0 else int(self._ending != "finished")

    def show(self, event: Event) -> None:
        match event:
            case CallStarted():
                self._calls[event.call_id] = event
            case CallEnded():
                self._call_ended(self._calls.pop(event.call_id), event)
            case Notice(text, severity):
                self._error = text if severity == "error" else self._error
                self._report(text)
            case Waiting(reason, seconds) if seconds is not None:
                self._report(f"{reason}, in {seconds:.0f} s")
            case TurnEnded(ending):
                self._ending = ending
        if self._format == "stream-json" and isinstance(event, CallStarted | CallEnded | TurnEnded):
            self._emit_messages()

    async def ask(self, question: Question[Answer]) -> Answer | None:
        return None

    def _send(self, text: str) -> None:
        command, _, argument = text.partition(" ")
        if command == "/compact":
            self._session.compact(argument)
        else:
            self._session.send(text)

    def _stop(self, number: int, main: asyncio.Task[object]) -> None:
        if not self._signal:
            self._signal = number
            main.cancel()

    def _call_ended(self, call: CallStarted, end: CallEnded) -> None:
        if end.status == "refused":
            self._denials.append(
                {"tool_name": call.tool, "tool_use_id": call.call_id, "tool_input": call.arguments}
            )
        if self._format == "verbose" or (end.status == "refused" and self._format == "text"):
            self._report(one_line(f"{call.tool} {call.subject[:200]}: {end.status}. {end.summary}"))

    def _report(self, text: str) -> None:
        print(f"etabli: {visible(text)}", file=sys.stderr, flush=True)

    def _emit(self, kind: str, **fields: object) -> None:
        print(json.dumps({"type": kind, **fields, "session_id": self._session.conversation.id}), flush=True)

    def _emit_start(self) -> None:
        session = self._session
        if self._format == "stream-json":
            tools = [*session.toolbox.fixed, *session.toolbox.deferred]
            facts = {
                "cwd": str(session.root),
                "model": session.model.name,
                "permissionMode": session.policy.mode,
            }
            self._emit("system", subtype="init", tools=tools, **facts)

    def _emit_messages(self) -> None:
        records = self._session.conversation.records
        for record in records[self._streamed :]:
            if record["kind"] == "reply":
                message = {"role": "assistant", "model": record["model"], "content": record["content"]}
                self._emit("assistant", message=message, parent_tool_use_id=None)
            elif record["kind"] == "result":
                block = {"type": "tool_result", "tool_use_id": record["call"], "content": record["content"]}
                content = [block | {"is_error": record["status"] != "done"}]
                self._emit(
                    "user",
                    message={"role": "user", "content": content},
                    parent_tool_use_id=record.get("parent"),
                )
        self._streamed = len(records)

    def _answer(self) -> str:
        """What the model said after its last call, in one piece even if it was cut off on the way."""
        pieces: list[str] = []
        for record in self._session.conversation.records[self._first_record :]:
            if record["kind"] == "reply":
                text = plain_text([block for block in record["content"] if block["type"] == "text"])
                calls = any(block["type"] == "tool_use" for block in record["content"])
                pieces = [] if calls else [*pieces, text]
        return "".join(pieces)

    def _emit_result(self) -> None:
        answer, session = self._answer(), self._session
        if self._format in ("text", "verbose"):
            if answer:
                print(visible(answer) if sys.stdout.isatty() else answer, flush=True)
            return
        self._emit(
            "result",
            subtype=SUBTYPES.get(self._ending, "error_during_execution"),
            is_error=self._ending != "finished",
            result=answer if self._ending == "finished" else self._error or answer,
            num_turns=session.engine.steps,
            duration_ms=round((time.monotonic() - self._started) * 1000),
            total_cost_usd=session.conversation.spending.dollars,
            usage=session.conversation.spending.tokens,
            permission_denials=self._denials,
        )
