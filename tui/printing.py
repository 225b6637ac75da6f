"""Print mode: one message in, the answer out. Nothing is ever asked."""

import asyncio
import gc
import json
import os
import select
import signal
import sys
import time

from etabli.core.base import EtabliError, Json, size
from etabli.core.changes.text import decode
from etabli.core.protocol.events import (
    CallEnded,
    CallStarted,
    Ending,
    Event,
    Notice,
    Question,
    TurnEnded,
    Waiting,
)
from etabli.core.protocol.operations import Describe, Preload, SessionInfo, Start, Submit, WaitUntilIdle
from etabli.core.protocol.scripting import FollowMessages, GetReport, MessageSaved, RunReport, WaitForServers
from etabli.core.session.connect import connect
from etabli.core.settings import Options
from etabli.tui.display.text import one_line, visible

LARGEST_INPUT = 10 * 2**20
QUIET_INPUT_SECONDS = 3
FAILED = "error_during_execution"
SUBTYPES: dict[Ending, str] = {
    "finished": "success",
    "max_turns": "error_max_turns",
    "max_budget": "error_max_budget_usd",
}


def run(options: Options, prompt: str | None, output_format: str, verbose: bool) -> int:
    try:
        text, quoted = (prompt, _piped()) if prompt and prompt.strip() else (_piped(), "")
        if not text.strip():
            raise EtabliError("--print needs a prompt, as an argument or on standard input.")
        return asyncio.run(Printer(output_format, verbose).converse(options, Submit(text, quoted=quoted)))
    except EtabliError as error:
        if output_format.endswith("json"):
            print(json.dumps({"type": "result", "subtype": FAILED, "is_error": True, "result": str(error)}))
        raise


def _piped() -> str:
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    readable, _, _ = select.select([sys.stdin], [], [], QUIET_INPUT_SECONDS)
    if not readable:
        print("etabli: waiting for piped input; if there is none, add < /dev/null", file=sys.stderr)
    data = sys.stdin.buffer.read(LARGEST_INPUT + 1)
    if len(data) > LARGEST_INPUT:
        raise EtabliError(f"The piped input is larger than {size(LARGEST_INPUT)}. Save it and name the file.")
    return decode(data).text if data else ""


class Printer:
    can_ask = False

    def __init__(self, output_format: str, verbose: bool) -> None:
        self._format = output_format
        self._verbose = verbose
        self._started = time.monotonic()
        self._ending: Ending = "failed"
        self._calls: dict[str, CallStarted] = {}
        self._denials: list[Json] = []
        self._error = ""
        self._signal = 0
        self._task: asyncio.Task[object] | None = None
        self._conversation_id = ""

    async def converse(self, options: Options, message: Submit) -> int:
        session = await connect(options, self)
        self._conversation_id = (await session.request(Describe())).conversation_id
        self._task = asyncio.current_task()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, self._stop, number)
        try:
            await session.request(Start())
            await session.request(Preload(calls=False))
            gc.freeze()
            gc.enable()
            await session.request(WaitForServers())
            if self._format == "stream-json":
                self._emit_start(await session.request(Describe()))
                await session.request(FollowMessages())
            await session.request(message)
            await session.request(WaitUntilIdle())
        except asyncio.CancelledError:
            self._ending = "interrupted"
        finally:
            self._task = None  # a signal from here on would only cut the tidying short
            await session.close()
        self._emit_result(await session.request(GetReport()))
        if self._signal:
            return 128 + self._signal  # as a shell reports it
        return 0 if self._ending == "finished" else 1

    def show(self, event: Event) -> None:
        match event:
            case CallStarted():
                self._calls[event.call_id] = event
            case CallEnded():
                self._call_ended(self._calls.pop(event.call_id), event)
            case Notice(text, severity):
                if severity != "info":
                    self._error = text
                self._report(text)
            case Waiting(reason, seconds) if seconds is not None:
                self._report(f"{reason}, in {seconds:.1f} s")
            case TurnEnded(ending):
                self._ending = ending
            case MessageSaved(message):
                self._emit(message["role"], message=message, parent_tool_use_id=None)

    async def ask[Answer](self, question: Question[Answer]) -> Answer | None:
        return None

    def _stop(self, number: int) -> None:
        if self._task and not self._signal:
            self._signal = number
            self._task.cancel()

    def _call_ended(self, call: CallStarted, end: CallEnded) -> None:
        if end.status == "refused":
            self._denials.append(
                {"tool_name": call.tool, "tool_use_id": call.call_id, "tool_input": call.arguments}
            )
        if self._format == "text" and (self._verbose or end.status == "refused"):
            self._report(one_line(f"{call.tool} {call.subject[:200]}: {end.status}. {end.summary}"))

    def _report(self, text: str) -> None:
        print(f"etabli: {visible(text)}", file=sys.stderr, flush=True)

    def _emit(self, kind: str, **fields: object) -> None:
        try:
            print(json.dumps({"type": kind, **fields, "session_id": self._conversation_id}), flush=True)
        except BrokenPipeError:  # the reader has left, as `head` does
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            self._stop(signal.SIGPIPE)

    def _emit_start(self, info: SessionInfo) -> None:
        facts = {"cwd": str(info.root), "model": info.model, "permissionMode": info.mode}
        self._emit("system", subtype="init", tools=info.tools, **facts)

    def _emit_result(self, report: RunReport) -> None:
        answer, dollars = report.answer, report.dollars
        if self._format == "text":
            if answer:
                print(visible(answer) if sys.stdout.isatty() else answer, flush=True)
            return
        self._emit(
            "result",
            subtype=SUBTYPES.get(self._ending, FAILED),
            is_error=self._ending != "finished",
            result=answer if self._ending == "finished" else self._error or answer,
            num_turns=report.steps,
            duration_ms=round((time.monotonic() - self._started) * 1000),
            total_cost_usd=None if dollars is None else round(dollars, 8),
            usage=report.tokens,
            permission_denials=self._denials,
        )
