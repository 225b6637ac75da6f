"""The plain conversation: read a line, let the engine work, say what happens."""

import asyncio
import gc
import signal
from typing import Any, cast

from etabli.core.base import EtabliError, Mode
from etabli.core.model.transcript import find_conversation, saved_conversations
from etabli.core.protocol.events import (
    Approve,
    ApprovePlan,
    CallEnded,
    CallStarted,
    Choose,
    Event,
    Notice,
    Question,
    Replayed,
    ReplyDiscarded,
    ReplyStarted,
    ReviewChanges,
    TextDelta,
    TodosChanged,
    TurnEnded,
    Waiting,
)
from etabli.core.session import Session
from etabli.core.settings import Options
from etabli.tui.plain import questions
from etabli.tui.plain.lines import Lines

MODES: tuple[Mode, ...] = ("default", "acceptEdits", "plan")
HELP = (
    "Type a message, or ! and a command. Control C interrupts. Commands: /mode default, acceptEdits or plan; "
    "/model NAME; /effort LEVEL; /compact; /clear; /resume; /export; /cost; /init; /undo; /redo; /trust; "
    "/quit; and your own."
)


def run(options: Options, prompt: str | None, pick_conversation: bool) -> int:
    async def converse() -> None:
        await Reader(options).converse(prompt, pick_conversation)

    gc.enable()
    asyncio.run(converse())
    return 0


class Reader:
    can_ask = True

    def __init__(self, options: Options) -> None:
        self._lines = Lines(self._interject)
        self._interjections: set[asyncio.Task[None]] = set()
        self._mid_reply = False
        self._calls: dict[str, CallStarted] = {}
        self._session = Session(options, self)

    async def converse(self, prompt: str | None, pick_conversation: bool) -> None:
        session = self._session
        loop = asyncio.get_running_loop()
        main = asyncio.current_task()
        assert main
        loop.add_signal_handler(signal.SIGINT, lambda: session.interrupt() if session.busy else main.cancel())
        for number in (signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, main.cancel)
        try:
            self._lines.say(f"etabli in {session.root}, with {session.model.name}.", HELP)
            if session.policy.trust.pending():
                await self._offer_trust()
            await session.start()
            if pick_conversation:
                await self._pick_conversation()
            line = prompt or await self._lines.read("You:")
            while line is not None and line not in ("/quit", "/exit"):
                await self._obey(line)
                await session.wait()
                line = await self._lines.read("You:")
        except asyncio.CancelledError:
            pass
        finally:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                loop.add_signal_handler(number, lambda: None)  # it would only cut the tidying short
            await session.close()

    def show(self, event: Event) -> None:
        say = self._lines.say
        match event:
            case TextDelta(text):
                self._lines.write(text)
                self._mid_reply = True
            case ReplyStarted():
                self._mid_reply = False
            case ReplyDiscarded() if self._mid_reply:
                say("That partial answer is discarded.")
            case CallStarted():
                self._calls[event.call_id] = event
            case CallEnded(call_id, status, summary, output):
                call = self._calls.pop(call_id)
                say(f"{call.tool} {call.subject}: {status}. {summary}", output if call.by_user else "")
            case Notice(text, severity):
                say(text if severity == "info" else f"{severity.capitalize()}: {text}")
            case Waiting(reason, seconds) if seconds is not None:
                say(f"{reason}, in {seconds:.0f} seconds.")
            case TodosChanged(tasks):
                say(*(f"Task, {task.status.replace('_', ' ')}: {task.content}" for task in tasks))
            case TurnEnded("interrupted"):
                say("Interrupted.")
            case Replayed():
                turns = self._session.turns()
                say(f"Resumed. You last said: {turns[-1].prompt}" if turns else "A new conversation.")

    async def ask[Answer](self, question: Question[Answer]) -> Answer | None:
        self._lines.drop_half_line()
        return cast("Answer | None", await self._put(question))

    async def _put(self, question: Question[Any]) -> object:
        match question:
            case Approve():
                return await questions.approve(self._lines, question)
            case ReviewChanges():
                return await questions.review(self._lines, question.review)
            case Choose():
                return await questions.choose(self._lines, question)
            case ApprovePlan():
                return await questions.approve_plan(self._lines, question)
        return None

    def _interject(self, line: str) -> None:
        task = asyncio.create_task(self._obey(line))
        self._interjections.add(task)
        task.add_done_callback(self._interjections.discard)

    async def _obey(self, line: str) -> None:
        try:
            await self._carry_out(line)
        except EtabliError as error:
            self._lines.say(f"Error: {error}")

    async def _carry_out(self, line: str) -> None:
        session = self._session
        word, _, argument = line.partition(" ")
        match word:
            case "/mode" if argument in MODES:
                session.set_mode(argument)
                self._lines.say(f"The mode is {argument}.")
            case "/mode":
                raise EtabliError(f"The mode is {session.policy.mode}. Name one of {', '.join(MODES)}.")
            case "/model":
                session.model.name = argument or session.model.name
                self._lines.say(f"The model is {session.model.name}.")
            case "/effort":
                session.model.choose_effort(argument or session.model.effort or "auto")
                self._lines.say(f"The effort is {session.model.effort or 'auto'}.")
            case "/export":
                self._lines.say(f"Wrote {await session.export(argument)}.")
            case "/help":
                self._lines.say(HELP)
            case "/compact":
                session.compact(argument)
            case "/clear":
                await session.switch(None)
            case "/cost":
                self._lines.say(session.conversation.spending.describe())
            case "/undo" | "/redo" | "/resume" | "/trust" | "/quit" | "/exit" if session.busy:
                raise EtabliError("The model is still working. Control C stops it.")
            case "/undo" | "/redo":
                await questions.undo(self._lines, session, undoing=word == "/undo")
            case "/resume" if argument:
                await session.switch(find_conversation(session.root, argument))
            case "/resume":
                await self._pick_conversation()
            case "/trust" if session.policy.trust.granted:
                self._lines.say("This project is trusted already.")
            case "/trust":
                await self._offer_trust()
                session.start_servers()
            case _ if word.startswith("!"):
                session.run_shell(line[1:].strip())
            case _ if session.takes_as_message(line):
                session.send(line)
            case _:
                raise EtabliError(f"Plain mode has no {word}. {HELP}")

    async def _offer_trust(self) -> None:
        trust = self._session.policy.trust
        pending = (f"{kind}: {text}" for kind, text in trust.pending())
        self._lines.say("Trusting this project enables:", "its tests and linters", *pending)
        if await self._lines.read("Trust it? y or n:") in ("y", "yes"):
            trust.grant()

    async def _pick_conversation(self) -> None:
        saved = saved_conversations(self._session.root)[:20]
        if not saved:
            self._lines.say("This folder has no conversation yet.")
            return
        options = tuple((each.id[:8], each.title) for each in saved)
        answer = await questions.choose(self._lines, Choose("", "Which conversation?", options))
        if answer and (chosen := next((each for each in saved if each.id.startswith(answer[0])), None)):
            await self._session.switch(chosen.id)
