"""The plain conversation: read a line, let the engine work, say what happens."""

import asyncio
import gc
import signal
from collections.abc import Coroutine
from typing import Any, cast

from etabli.core.base import EtabliError
from etabli.core.protocol import events
from etabli.core.protocol.events import CommandInfo, Event, Question
from etabli.core.protocol.forms import Form
from etabli.core.protocol.operations import Connection, Describe, Interrupt, Start, Submit, WaitUntilIdle
from etabli.core.protocol.review import LoadReview, Scope, ShowReview
from etabli.core.session.connect import connect
from etabli.core.settings import Options
from etabli.tui.plain import forms, questions
from etabli.tui.plain.lines import Lines
from etabli.tui.plain.review import PlainReview
from etabli.tui.review.cursor import ReviewCursor
from etabli.tui.review.wording import TurnSummaries, reason

INTRODUCTION = "Type a message, or ! and a command. Control C interrupts. /help lists the commands."
OWN_COMMANDS = (CommandInfo("help", "List the commands"), CommandInfo("quit", "Leave etabli"))
QUIT = ("/quit", "/exit")


def run(options: Options, prompt: str | None, pick_conversation: bool) -> int:
    async def converse() -> None:
        await Reader().converse(options, prompt, pick_conversation)

    gc.enable()
    asyncio.run(converse())
    return 0


class Reader:
    can_ask = True
    _session: Connection

    def __init__(self) -> None:
        self._lines = Lines(lambda line: self._spawn(self._handle(line)))
        self._started = asyncio.Event()
        self._background: set[asyncio.Task[None]] = set()  # for lines typed during a turn
        self._asking = asyncio.Lock()
        self._busy = self._mid_reply = False
        self._calls: dict[str, events.CallStarted] = {}
        self._commands: tuple[CommandInfo, ...] = ()
        self._summaries = TurnSummaries()
        self._ending: events.Ending | None = None  # of a turn whose changes have yet to be looked at
        self._wanted: ShowReview | None = None
        self._updates: dict[int, asyncio.Queue[Any]] = {}  # by the id of an open question

    async def converse(self, options: Options, prompt: str | None, pick_conversation: bool) -> None:
        session = self._session = await connect(options, self)
        loop = asyncio.get_running_loop()
        main = asyncio.current_task()
        assert main
        loop.add_signal_handler(
            signal.SIGINT, lambda: self._spawn(session.request(Interrupt())) if self._busy else main.cancel()
        )
        for number in (signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, main.cancel)
        try:
            info = await session.request(Describe())
            self._lines.say(f"etabli in {info.root}, with {info.model}.", INTRODUCTION)
            await session.request(Start(OWN_COMMANDS))
            self._started.set()
            if pick_conversation:
                await self._handle("/resume")
            await self._until_users_turn()
            line = prompt or await self._lines.read("You:")
            while line is not None and line not in QUIT:
                await self._handle(line)
                await self._until_users_turn()
                line = await self._lines.read("You:")
        except asyncio.CancelledError:
            pass
        finally:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                loop.add_signal_handler(number, lambda: None)  # it would only cut the clean-up short
            await session.close()

    async def _until_users_turn(self) -> None:
        """The comments of a review start another turn, which may end in another review."""
        while True:
            await asyncio.gather(self._session.request(WaitUntilIdle()), *self._background)
            if self._busy or self._background:
                continue
            if not (self._ending or self._wanted):
                return
            try:
                await self._review()
            except (EtabliError, OSError) as error:
                self._lines.say(f"Error: {error}")

    async def _review(self) -> None:
        wanted, ending = self._wanted, self._ending
        self._wanted = self._ending = None
        review = PlainReview(self._lines, self._session)
        applied = False
        if wanted and wanted.commits:
            await review.commit()
        elif wanted:
            applied = await review.run(wanted.scope)
        else:
            state = await self._session.request(LoadReview(Scope()))
            self._lines.say(*self._summaries.new_git_moves(state))
            summary = self._summaries.after_turn(ReviewCursor(state))
            if summary and state.waiting and ending != "interrupted":
                self._lines.drop_half_line()
                applied = await review.run(Scope())
            elif summary:
                self._lines.say(f"{summary} /review goes through them.")
        if applied:
            self._summaries.forget()

    def show(self, event: Event) -> None:
        say = self._lines.say
        match event:
            case events.TextDelta(text):
                self._lines.write(text)
                self._mid_reply = True
            case events.ReplyStarted():
                self._mid_reply = False
            case events.ReplyDiscarded() if self._mid_reply:
                say("That partial answer is discarded.")
            case events.CallStarted():
                self._calls[event.call_id] = event
            case events.CallEnded(call_id, status, summary, output):
                call = self._calls.pop(call_id)
                say(f"{call.tool} {call.subject}: {status}. {summary}", output if call.by_user else "")
            case events.Notice(text, severity):
                say(text if severity == "info" else f"{severity.capitalize()}: {text}")
            case events.Waiting(reason, seconds) if seconds is not None:
                say(f"{reason}, in {seconds:.0f} seconds.")
            case events.TodosChanged(tasks):
                say(*(f"Task, {task.status.replace('_', ' ')}: {task.content}" for task in tasks))
            case events.TurnStarted():
                self._busy = True
            case events.TurnEnded(ending):
                self._busy, self._ending = False, ending
                say("Interrupted." if ending == "interrupted" else "")
            case events.Replayed(past):
                said = [each.text for each in past if isinstance(each, events.UserMessage)]
                say(f"Resumed. You last said: {said[-1]}" if said else "A new conversation.")
            case events.Toast(text) | events.CopyText(text):
                say(text)
            case ShowReview():
                self._wanted = event
            case events.CommandsChanged(commands):
                self._commands = commands
            case events.QuestionUpdated(question) if question.id in self._updates:
                self._updates[question.id].put_nowait(question)

    async def ask[Answer](self, question: Question[Answer]) -> Answer | None:
        updates = self._updates[question.id] = asyncio.Queue()
        try:
            while isinstance(question, events.Approve) and question.assessing:
                question = await updates.get()
        finally:
            del self._updates[question.id]
        async with self._asking:
            self._lines.drop_half_line()
            return cast("Answer | None", await self._put(question))

    async def _put(self, question: Question[Any]) -> object:
        match question:
            case events.Approve():
                return await questions.approve(self._lines, question)
            case events.ReviewChanges():
                review = PlainReview(self._lines, self._session)
                return await review.run(Scope(), reason(question)) and review.all_accepted
            case events.Choose():
                return await questions.choose(self._lines, question)
            case events.ApprovePlan():
                return await questions.approve_plan(self._lines, question)
            case Form():
                return await forms.answer(self._lines, question)
        return None

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    async def _handle(self, line: str) -> None:
        await self._started.wait()
        if line == "/help":
            self._lines.say(*(f"/{command.name}: {command.description}" for command in self._commands))
        elif line in QUIT:  # typed during a turn
            self._lines.say("Error: The model is still working. Control C stops it.")
        else:
            try:
                await self._session.request(Submit(line))
            except (EtabliError, OSError) as error:
                self._lines.say(f"Error: {error}")
