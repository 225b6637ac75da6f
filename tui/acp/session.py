"""One of the editor's sessions: the client of one conversation."""

import asyncio
import contextlib
import tempfile
from collections.abc import Coroutine, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema

from etabli.core.base import EtabliError, Mode, slash_command
from etabli.core.disk import data_folder
from etabli.core.protocol import events, forms, operations
from etabli.core.protocol.events import CommandInfo, Notice
from etabli.core.protocol.review import ShowReview
from etabli.core.protocol.scripting import GetReport, WaitForServers
from etabli.core.protocol.tasks import ReclaimDraft, ReleaseDraft
from etabli.core.session.connect import connect
from etabli.core.settings import Options
from etabli.tui.acp.editor import Editor
from etabli.tui.acp.prompts import Block, read_prompt
from etabli.tui.acp.questions import Questions
from etabli.tui.acp.review import DraftReview

MODES: dict[Mode, tuple[str, str]] = {
    "default": ("Review", "Changes wait in a draft until you accept them"),
    "acceptEdits": ("Accept edits", "Changes land after each call"),
    "plan": ("Plan", "Nothing changes until you approve a plan"),
    "dontAsk": ("Don't ask", "What would ask is refused"),
    "bypassPermissions": ("Bypass permissions", "Calls act on the project without asking"),
}
# The first two would put another conversation under the session's id. No secret may pass through a form.
UNAVAILABLE = {
    "clear": "Start a new thread in the editor instead.",
    "resume": "Open the thread from the editor's history instead.",
    "login": "Run it in `etabli`, in a terminal.",
}
HELP = CommandInfo("help", "List the commands")


class EditorSession:
    can_ask = True
    connection: operations.Connection
    id = ""

    def __init__(self, options: Options, client: acp.Client, has_forms: bool) -> None:
        self.options = options
        self._editor = Editor(client, options.root, has_forms)
        self._one_at_a_time = asyncio.Lock()
        self._work: asyncio.Task[schema.StopReason] | None = None
        self._background: set[asyncio.Task[None]] = set()
        self._cancels = 0
        self._replays = self._released = False
        self._trust_is_due = asyncio.Event()  # shared by a project's sessions: the first prompt asks
        self._commands: tuple[CommandInfo, ...] = ()
        self._ending: events.Ending | None = None
        self._error = ""
        self._draft_is_ready = False
        self._wanted_review: ShowReview | None = None

    async def open(self, resume: str | None, beside: EditorSession | None, replays: bool) -> None:
        """Call it in the task that answers the editor's request."""
        options = replace(self.options, resume=resume)
        self._trust_is_due = (beside or self)._trust_is_due
        self.connection = await connect(options, self, beside.connection if beside else None)
        self._questions = Questions(self.connection, self._editor)
        self._review = DraftReview(self.connection, self._editor)
        try:
            self._replays = replays
            await self.connection.request(operations.Start((HELP,)))
            self._replays = False
            self.id = (await self.connection.request(operations.Describe())).conversation_id
            await self._release()
            # The editor takes updates for a new session only once it has the id. A history comes before that.
            self._editor.start(self.id, after=None if replays else asyncio.current_task())
            if replays:
                await self._editor.flush()
        except BaseException:
            await self.close()
            raise
        self._spawn(self.connection.request(operations.Preload()))

    async def close(self) -> None:
        self.cancel()
        async with self._one_at_a_time:
            await asyncio.gather(*self._background, return_exceptions=True)
            with contextlib.suppress(EtabliError):  # another process has the released conversation
                await self.connection.close()
        self._editor.stop()

    async def modes(self) -> schema.SessionModeState:
        info = await self.connection.request(operations.Describe())
        offered = [
            schema.SessionMode(id=mode, name=MODES[mode][0], description=MODES[mode][1])
            for mode in dict.fromkeys([*info.modes, info.mode])
        ]
        return schema.SessionModeState(current_mode_id=info.mode, available_modes=offered)

    async def set_mode(self, name: str) -> None:
        offered = [mode.id for mode in (await self.modes()).available_modes]
        if name not in offered:
            raise EtabliError(f"The mode {name!r} is not on offer. Name one of {', '.join(offered)}.")
        await self.connection.request(operations.SetMode(cast("Mode", name)))

    def cancel(self) -> None:
        self._cancels += 1
        if self._work and not self._work.cancelling():
            self._work.cancel()

    async def prompt(self, blocks: Sequence[Block]) -> schema.StopReason:
        cancels = self._cancels
        async with self._one_at_a_time:
            if self._released:
                await self.connection.request(ReclaimDraft())
                self._released = False
            self._ending, self._error, self._draft_is_ready, self._wanted_review = None, "", False, None
            self._questions.begin_prompt()
            self._review.begin_prompt()
            self._work = asyncio.create_task(self._answer(blocks))
            if cancels != self._cancels:  # while this prompt was waiting
                self._work.cancel()
            try:
                return await self._work
            except asyncio.CancelledError:
                return "cancelled"
            finally:
                self._work = None
                await self._end_prompt()

    def show(self, event: events.Event) -> None:
        match event:
            case events.QuestionUpdated(question):
                self._questions.update(question)
            case events.TurnEnded(ending):
                self._ending = ending
            case events.DraftReady():
                self._draft_is_ready = True
            case ShowReview():
                self._wanted_review = event
            case events.JobsChanged(running=0):
                self._spawn(self._release_when_idle())
            case events.Replayed(history):
                for each in history if self._replays else ():
                    self._editor.show(each)
            case events.UserMessage():
                pass  # the editor has shown it
            case events.CommandsChanged(commands):
                self._commands = tuple(each for each in commands if each.name not in UNAVAILABLE)
                self._editor.show(events.CommandsChanged(self._commands))
            case _:
                if isinstance(event, Notice) and event.severity == "error":
                    self._error = event.text
                self._editor.show(event)

    async def ask[Answer](self, question: events.Question[Answer]) -> Answer | None:
        if not self.id:  # the editor knows of no session yet, so it cannot be asked
            if isinstance(question, forms.ConfirmTrust):
                self._trust_is_due.set()
            return None
        if isinstance(question, events.ReviewChanges):
            return cast("Answer", await self._review.offer(question.reason))
        return cast("Answer | None", await self._questions.answer(question))

    async def _answer(self, blocks: Sequence[Block]) -> schema.StopReason:
        request = self.connection.request
        with tempfile.TemporaryDirectory(dir=data_folder("attachments")) as folder:
            message = await asyncio.to_thread(read_prompt, blocks, Path(folder))
            if self._run_own_command(message.text):
                return "end_turn"
            trust_is_due = self._trust_is_due.is_set()
            self._trust_is_due.clear()
            if trust_is_due and message.text.strip() != "/trust":
                await request(operations.Submit("/trust"))
            await request(WaitForServers())
            await request(message)
            await request(operations.WaitUntilIdle())
        if self._wanted_review:
            await self._review.open(self._wanted_review)
        elif self._draft_is_ready:
            await self._review.offer()
        await request(operations.WaitUntilIdle())  # applying sends comments that `etabli review` has saved
        return await self._stop_reason()

    def _run_own_command(self, text: str) -> bool:
        name, argument = slash_command(text)
        if name in UNAVAILABLE and len(argument.split()) <= 1:
            self._editor.show(Notice(f"/{name} is not available in an editor. {UNAVAILABLE[name]}"))
        elif name == HELP.name and not argument:
            self._editor.show(Notice("\n".join(f"/{it.name:14}{it.description}" for it in self._commands)))
        else:
            return False
        return True

    async def _stop_reason(self) -> schema.StopReason:
        match self._ending:
            case None | "finished":
                return "end_turn"
            case "interrupted":
                return "cancelled"
            case "max_turns":
                return "max_turn_requests"
        if (await self.connection.request(GetReport())).stop_reason == "max_tokens":
            return "max_tokens"
        # Also for the model's refusal: that stop reason would say that the prompt has left the history.
        raise EtabliError(self._error or "The turn failed.")

    async def _end_prompt(self) -> None:
        request = self.connection.request
        await request(operations.TakeBackQueued())
        await request(operations.Interrupt())
        await request(operations.WaitUntilIdle())
        if await self._release() and (self._draft_is_ready or self._wanted_review):
            where = (
                f"`etabli review {self.id}` opens them in a terminal"
                if self._released
                else "`etabli review` can open them once the background commands have ended (/jobs)"
            )
            self._editor.show(Notice(f"Changes wait in the draft. /review brings them up here, and {where}."))
        await self._editor.flush()

    async def _release(self) -> bool:
        """Whether changes are waiting. They are left free for `etabli review` until the next prompt."""
        outcome = "released" if self._released else await self.connection.request(ReleaseDraft())
        self._released = outcome == "released"
        return outcome != "nothing waits"

    async def _release_when_idle(self) -> None:
        if not self._one_at_a_time.locked():  # else the prompt's end does it
            async with self._one_at_a_time:
                with contextlib.suppress(EtabliError):
                    await self._release()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
