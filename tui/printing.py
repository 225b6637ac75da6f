"""Print mode: messages in, answers out. Nothing is ever asked."""

import asyncio
import contextlib
import gc
import json
import os
import select
import signal
import sys
import time
import uuid

from etabli.core.base import EtabliError, Json, size
from etabli.core.protocol.events import (
    CallEnded,
    CallStarted,
    Ending,
    Event,
    Notice,
    Question,
    StatusChanged,
    TurnEnded,
    Waiting,
)
from etabli.core.protocol.operations import Connection, Describe, Preload, Start, Submit, WaitUntilIdle
from etabli.core.protocol.scripting import (
    FollowMessages,
    GetInitMessage,
    GetReport,
    RunReport,
    StreamMessage,
    WaitForServers,
)
from etabli.core.session.connect import connect
from etabli.tui.arguments import CliArguments
from etabli.tui.display.text import one_line, visible
lazy from etabli.core.changes.text import decode
lazy from etabli.tui import stream_input

LARGEST_INPUT = 10 * 2**20
QUIET_INPUT_SECONDS = 3
FAILED = "error_during_execution"
SCHEMA_FAILED = "error_max_structured_output_retries"
SUBTYPES: dict[Ending, str] = {
    "finished": "success",
    "max_turns": "error_max_turns",
    "max_budget": "error_max_budget_usd",
}


def run(arguments: CliArguments) -> int:
    printer = Printer(arguments)
    try:
        return asyncio.run(printer.converse(_first_message(arguments)))
    except EtabliError as error:
        printer.emit_failure(str(error))
        raise


def _first_message(arguments: CliArguments) -> Submit | None:
    prompt = arguments.prompt if arguments.prompt and arguments.prompt.strip() else ""
    if arguments.stream_input:
        return Submit(prompt) if prompt else None
    text, quoted = (prompt, _piped()) if prompt else (_piped(), "")
    if not text.strip():
        raise EtabliError("--print needs a prompt, as an argument or on standard input.")
    return Submit(text, quoted=quoted)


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

    def __init__(self, arguments: CliArguments) -> None:
        self._arguments = arguments
        self._format = arguments.output_format
        self._started = time.monotonic()
        self._ending: Ending = "finished"
        self._result_due = False
        self._calls: dict[str, CallStarted] = {}
        self._denials: list[Json] = []
        self._error = ""
        self._signal = 0
        self._task: asyncio.Task[object] | None = None
        self._conversation_id = ""

    async def converse(self, first: Submit | None) -> int:
        session = await connect(self._arguments.options, self)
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
                await session.request(FollowMessages(self._arguments.partial_messages))
            if first:
                await self._take_turn(session, first)
            if self._arguments.stream_input:
                await self._follow_input(session)
        except asyncio.CancelledError:
            self._ending, self._result_due = "interrupted", True
        finally:
            self._task = None  # a signal from here on would only cut the tidying short
            await session.close()
        await self._emit_result(session)
        if self._signal:
            return 128 + self._signal  # as a shell reports it
        return 0 if self._ending == "finished" else 1

    def emit_failure(self, error: str) -> None:
        if self._format != "text":
            self._ending, self._error = "failed", error
            nothing = {"input_tokens": 0, "output_tokens": 0}
            self._emit(self._result(RunReport("", False, False, None, 0, 0, 0, nothing, {})))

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
            case StatusChanged():
                self._conversation_id = event.conversation_id
            case StreamMessage(message):
                self._emit(message)

    async def ask[Answer](self, question: Question[Answer]) -> Answer | None:
        return None

    async def _follow_input(self, session: Connection) -> None:
        await self._emit_result(session)
        async with contextlib.aclosing(stream_input.messages(session, self._emit)) as messages:
            async for message in messages:
                await self._take_turn(session, message)
                await self._emit_result(session)

    async def _take_turn(self, session: Connection, message: Submit) -> None:
        self._ending, self._result_due = "finished", True
        if self._format == "stream-json":
            self._emit(await session.request(GetInitMessage()))
        await session.request(message)
        await session.request(WaitUntilIdle())

    def _stop(self, number: int) -> None:
        if self._task and not self._signal:
            self._signal = number
            self._task.cancel()

    def _call_ended(self, call: CallStarted, end: CallEnded) -> None:
        if end.status == "refused":
            self._denials.append(
                {"tool_name": call.tool, "tool_use_id": call.call_id, "tool_input": call.arguments}
            )
        if self._format == "text" and (self._arguments.verbose or end.status == "refused"):
            self._report(one_line(f"{call.tool} {call.subject[:200]}: {end.status}. {end.summary}"))

    def _report(self, text: str) -> None:
        print(f"etabli: {visible(text)}", file=sys.stderr, flush=True)

    def _emit(self, message: Json) -> None:
        ids = {"session_id": self._conversation_id, "uuid": str(uuid.uuid4())}
        try:
            print(json.dumps(message | ids), flush=True)
        except BrokenPipeError:  # the reader has left, as `head` does
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            self._stop(signal.SIGPIPE)

    async def _emit_result(self, session: Connection) -> None:
        if not self._result_due:
            return
        report = await session.request(GetReport())
        if self._format != "text":
            self._emit(self._result(report))
        elif report.answer:
            print(visible(report.answer) if sys.stdout.isatty() else report.answer, flush=True)
        self._result_due, self._error, self._denials, self._started = False, "", [], time.monotonic()

    def _result(self, report: RunReport) -> Json:
        failed = self._ending != "finished"
        result: Json = {
            "type": "result",
            "subtype": SCHEMA_FAILED if report.schema_failed else SUBTYPES.get(self._ending, FAILED),
            "is_error": failed,
            "result": self._error or report.answer if failed else report.answer,
            "stop_reason": report.stop_reason,
            "num_turns": report.steps,
            "duration_ms": round((time.monotonic() - self._started) * 1000),
            "duration_api_ms": round(report.api_seconds * 1000),
            "total_cost_usd": None if report.dollars is None else round(report.dollars, 8),
            "usage": report.usage,
            "modelUsage": report.by_model,
            "permission_denials": self._denials,
        }
        if failed:
            result["errors"] = [self._error] if self._error else []
        if report.structured:
            result["structured_output"] = json.loads(report.answer)
        return result
