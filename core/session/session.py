"""One conversation: puts its parts together, and is the `Connection` that its client holds."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from etabli.core import priority
from etabli.core.base import EtabliError, Json, Mode, describe_failure
from etabli.core.engine import Engine
from etabli.core.gate.gate import Gate
from etabli.core.gate.hook_runner import HookRunner
from etabli.core.instructions import Instructions
from etabli.core.model.client import Model
from etabli.core.model.conversation import Conversation, Turn
from etabli.core.model.credentials import is_first_party
from etabli.core.model.failures import OverBudget
from etabli.core.model.history import estimate_tokens
from etabli.core.model.models import Spending
from etabli.core.model.prompt import INTERRUPTED
from etabli.core.model.replay import replay
from etabli.core.policy.hooks import Hooks
from etabli.core.protocol.events import (
    CallEnded,
    Client,
    CommandInfo,
    Ending,
    Event,
    JobsChanged,
    Notice,
    Replayed,
    StatusChanged,
)
from etabli.core.protocol.operations import Operation
from etabli.core.reminders import Reminders
from etabli.core.session.dispatch import find_handler
from etabli.core.session.group import SessionGroup
from etabli.core.session.jobs import Job, Jobs, Message
from etabli.core.session.relay import Relay
from etabli.core.session.subagent import explore
from etabli.core.session.turns import Turns
from etabli.core.settings import Options
from etabli.core.shell.running.runner import Shell
from etabli.core.tools.base import ToolContext
from etabli.core.tools.builtin import full_toolbox
from etabli.core.tools.structured_output import StructuredOutput
from etabli.core.workspace.workspace import Workspace

STILL_WORKING = "The model is still working. Interrupt it, or let it finish."


class Session:
    def __init__(self, options: Options, client: Client, group: SessionGroup[Session] | None = None) -> None:
        self.options = options
        self.root = options.root
        self.client = client
        self.client_commands: tuple[CommandInfo, ...] = ()
        self.observers: list[Callable[[Event], None]] = []  # see each event after the client
        self.restoring = asyncio.Lock()  # no turn starts on a half-restored tree
        self.spending = Spending()  # since this session was opened, unlike the conversation's
        self._background: set[asyncio.Task[None]] = set()  # the ends of running background commands
        self.group = group or SessionGroup(options, client.can_ask)
        self.project = self.group.project
        self.settings = self.project.settings
        self.checkpoints = self.project.checkpoints.recorder()
        self.policy = self.project.policy.fork(options)
        self.hooks = Hooks(self.settings, self.policy)
        self.shell = Shell(self.root, self._announce)
        self.instructions = Instructions(self.root, self.policy, self._warn)
        self.workspace = Workspace(self.root, self.policy.hold, self.policy.is_scratch, self.checkpoints)
        self.workspace.is_bypassed = lambda: self.policy.mode == "bypassPermissions"
        self.reminders = Reminders()
        self.model = Model(self.settings, options, self._spent)
        self.context = ToolContext(
            self.project,
            self.workspace,
            self.checkpoints,
            self.policy,
            Relay(client, self.show),
            self.shell,
            self.instructions,
            self.reminders,
            self.model,
            keep=lambda key, value: self.conversation.keep(key, value),
            set_mode=self.set_mode,
            run_subagent=lambda call: explore(self.engine, options.max_turns, call),
        )
        self.toolbox = full_toolbox(self.context, native=is_first_party(self.settings))
        self._hooks = HookRunner(self.hooks, self._identity, self.show, self.reminders)
        gate = Gate(self.context, self.toolbox, self._hooks)
        # The flags that choose an id or a copy are for the first task only.
        first = (
            Conversation(self.root, self.show, options.resume)
            if group
            else Conversation.open(options, self.show)
        )
        self.engine = Engine(self.model, first, gate)
        self._jobs = Jobs(self._perform, self.show)
        self._turns = Turns(self.engine, self._jobs)
        self.first_record = len(self.conversation.records)
        self.group.join(self, client)

    @property
    def conversation(self) -> Conversation:
        return self.engine.conversation

    @property
    def structured_output(self) -> StructuredOutput | None:
        return self._turns.structured_output

    @property
    def busy(self) -> bool:
        return self._jobs.busy

    @property
    def modes(self) -> list[Mode]:
        """Those on offer. One that only a flag can choose stays on offer in the run that began in it."""
        modes: list[Mode] = ["default", "acceptEdits", "plan"]
        return list(dict.fromkeys([*modes, self.options.mode or "default"]))

    async def request[Result](self, operation: Operation[Result]) -> Result:
        handler = await find_handler(type(operation))
        result: Result = await handler(self, operation)
        return result

    async def start(self) -> None:
        self.start_servers()
        self.engine.gate.following_hooks.follow_landings()
        for tool in self.toolbox.builtins:
            tool.start()
        for warning in (*self.settings.warnings, *self.instructions.problems()):
            self._warn(warning)
        await self._enter("resume" if self.options.resume else "startup")

    def start_servers(self) -> None:
        self.project.start_servers(self.policy.trust.granted)

    async def close(self) -> None:
        async with self.restoring:
            await self._jobs.close()
        await self.engine.gate.following_hooks.settle()
        await self._hooks.fire("SessionEnd", "other", reason="other")
        self.toolbox.close()
        await asyncio.gather(self.shell.close(), self.hooks.close(), self.model.api.close())
        await self.engine.gate.effects.close()
        self.workspace.close()
        await self.group.leave(self)
        self.leave_conversation()

    def send(self, text: str, images: Sequence[Path] = (), quoted: str = "") -> None:
        """Start a turn, or steer the one that is running."""
        if text.strip() or images:
            message = Message(text, tuple(images), quoted)
            self._jobs.add(Job(text, partial(self._turns.converse, message), message))

    def run_shell(self, command: str) -> None:
        self._jobs.add(Job(f"!{command}", partial(self._turns.run_own_command, command)))

    def compact(self, focus: str = "") -> None:
        self._jobs.add(Job(f"/compact {focus}".strip(), partial(self._turns.compact, focus)))

    def interrupt(self) -> None:
        self._jobs.interrupt()

    def take_back_queued(self) -> list[str]:
        return self._jobs.take_back()

    async def wait(self) -> None:
        await self._jobs.wait()

    def set_mode(self, mode: Mode) -> None:
        self.policy.mode = mode
        self.show_status()

    def turns(self) -> list[Turn]:
        return self.conversation.turns()

    async def rewind(self, turn_id: str) -> None:
        """Take the conversation, not the files, back to just before that turn."""
        self.require_idle()
        self.conversation.rewind(turn_id)
        self.take_up_conversation(replaying=True)

    async def switch(self, conversation_id: str | None) -> None:
        """Go on with an earlier conversation, or with None start a new one."""
        self.require_idle()
        if conversation_id == self.conversation.id:
            return
        if any(other.conversation.id == conversation_id for other in self.group.sessions):
            raise EtabliError("That conversation is open in another task.")
        wanted = replace(self.options, resume=conversation_id, fork=False, new_id=None)
        conversation = await asyncio.to_thread(Conversation.open, wanted, self.show)
        await self._hooks.fire("SessionEnd", "clear", reason="clear")
        if self.busy:  # with a message that came meanwhile
            conversation.close()
            raise EtabliError(STILL_WORKING)
        self.leave_conversation()
        self.engine.conversation = conversation
        await self._enter("resume" if conversation_id else "clear")

    def context_parts(self) -> dict[str, int]:
        """Estimated tokens, of what would be sent now."""
        history = self.conversation.history
        system, tools = (history.system, history.tools) if history.system else self._turns.setup()
        parts = {"prompt": estimate_tokens(system), "tools": estimate_tokens(tools)}
        opening = 0 if history.system else estimate_tokens(Instructions(self.root, self.policy).opening())
        parts["instructions"] = history.reminded.get("instruction_tokens", opening)
        return parts | {"messages": max(0, history.tokens - sum(parts.values()))}

    def show_status(self) -> None:
        window = self.model.window
        tokens = self.conversation.history.tokens
        dollars = self.conversation.spending.dollars if self.model.spec.price else None
        share = tokens / window if window else None
        title = " ".join(self.conversation.first_message[:200].split())
        self.show(
            StatusChanged(
                self.model.name, self.policy.mode, share, dollars, self.conversation.id, title, window
            )
        )

    async def _enter(self, source: str) -> None:
        self.workspace.open(self.conversation.id)
        if source == "resume":
            self.checkpoints.resume(self.conversation.id)
        self.take_up_conversation(replaying=source != "startup")
        replies = (record for record in reversed(self.conversation.records) if record["kind"] == "reply")
        if (last := next(replies, {}).get("model", self.model.name)) != self.model.name:
            self.show(Notice(f"This conversation was with {last}, and goes on with {self.model.name}."))
        await self._hooks.fire("SessionStart", source, source=source)

    def leave_conversation(self) -> None:
        """Queued reminders, such as one about an undo, are saved in it for a resume."""
        queued = self.reminders.take_queued()
        if self.conversation.history.messages:
            self.conversation.add_reminder(queued)
        self.conversation.close()

    def take_up_conversation(self, replaying: bool) -> None:
        state = self.conversation.history.state
        self.toolbox.restore(state.get("toolbox", {}))
        self.workspace.reads.forget()
        self.instructions.forget()
        if replaying:
            self.client.show(Replayed(tuple(replay(self.conversation.records))))
            for tool in self.toolbox.builtins:
                tool.restore(state)
        self.show_status()

    async def _perform(self, job: Job) -> Ending:
        self._hooks.stop = None
        try:
            async with self.restoring:
                pass
            with priority.at_work(self):
                return await job.run()
        except asyncio.CancelledError:
            if job.message:
                self.reminders.add(INTERRUPTED)
                self.conversation.add("notice", text="Interrupted.", severity="info")
            return "interrupted"
        except Exception as error:
            self.engine.note(describe_failure(error), "error")
            return "max_budget" if isinstance(error, OverBudget) else "failed"
        finally:
            self.show_status()

    def require_idle(self) -> None:
        if self.busy:
            raise EtabliError(STILL_WORKING)

    def show(self, event: Event) -> None:
        self.client.show(event)
        for observer in self.observers:
            observer(event)
        if isinstance(event, CallEnded):
            self._count_background()

    def _count_background(self) -> None:
        running = {job.ended for job in self.shell.jobs.values() if not job.ended.done()}
        for ended in running - self._background:
            ended.add_done_callback(lambda _: self._count_background())
        if running != self._background:
            self._background = running
            self.show(JobsChanged(len(running)))

    def _warn(self, text: str) -> None:
        self.show(Notice(text, "warning"))

    def _announce(self, text: str) -> None:
        """To the user and the model alike."""
        self.show(Notice(text))
        self.reminders.add(text)

    def _spent(self, usage: Json, dollars: float | None) -> None:
        self.spending.add(usage, dollars)
        self.conversation.add("spent", usage=usage, dollars=dollars)
        asyncio.get_running_loop().call_soon(self.show_status)  # once the reply is in the history

    def _identity(self) -> Json:
        transcript = self.conversation.transcript
        return {
            "cwd": str(self.shell.cwd),
            "session_id": self.conversation.id,
            "transcript_path": str(transcript.path) if transcript else "",
        }
