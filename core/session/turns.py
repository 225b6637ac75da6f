"""What happens around the engine's loop: a message going in, reminders before each step, Stop hooks."""

import uuid
import zlib
from dataclasses import replace

from etabli.core.base import EtabliError, Json, slash_command
from etabli.core.engine import Engine
from etabli.core.gate.effects import to_the_end
from etabli.core.gate.pending import PendingCall
from etabli.core.model.conversation import Conversation
from etabli.core.model.history import estimate_tokens, text_block
from etabli.core.model.prompt import INIT, MODES, SYSTEM, project_line, system_prompt
from etabli.core.model.replay import final_answer, plain_text
from etabli.core.protocol.events import Ending, Notice, UserMessage
from etabli.core.session import kept
from etabli.core.session.git_context import GitContext
from etabli.core.session.jobs import Jobs, Message
from etabli.core.session.mentions import attachments
from etabli.core.tools import skill
from etabli.core.tools.structured_output import StructuredOutput

MOST_STOP_BLOCKS = 8


class Turns:
    def __init__(self, engine: Engine, jobs: Jobs) -> None:
        self._engine = engine
        self._instructions = engine.gate.context.instructions
        self._options = engine.gate.context.project.options
        self._reminders = engine.gate.context.reminders
        self._jobs = jobs
        self._briefed: Conversation | None = None  # instructions may have changed before a resume
        self._gate = engine.gate
        self._hooks = engine.gate.hooks
        self._policy = engine.gate.context.policy
        self._show = engine.gate.context.client.show
        # Nobody types in print mode, so git can run while the SDK loads without its answer going stale.
        prefetch = (
            not engine.gate.context.client.can_ask and "git" not in engine.conversation.history.reminded
        )
        self._git = GitContext(self._options.root) if prefetch else None
        self._git_is_unsent = prefetch
        self._instructions.variables = lambda: {
            "CLAUDE_SESSION_ID": engine.conversation.id,
            "CLAUDE_EFFORT": engine.model.turn_effort or engine.model.effort or "auto",
        }
        self._reminders.keep_through_compaction(lambda: kept.other_changed_files(engine))
        self._reminders.keep_through_compaction(lambda: kept.open_comments(engine))
        self._reminders.poll(self._briefing)
        self._reminders.poll(lambda: self._git.take() if self._git else "")
        self._reminders.poll(lambda: self._gate.checkpoints.take_reminders(engine.conversation.id))
        self._reminders.poll(self._gate.toolbox.reminder)

    @property
    def structured_output(self) -> StructuredOutput | None:
        tool = self._gate.toolbox.fixed.get(StructuredOutput.name)
        return tool if isinstance(tool, StructuredOutput) else None

    def setup(self) -> tuple[str, list[Json]]:
        """The system prompt and the tools that a new conversation is fixed to."""
        role, addition = self._options.system_prompt, self._options.append_system_prompt
        if role is None or not role.strip():
            system = system_prompt(SYSTEM if role is None else "", self._options.root, addition)
        else:
            system = f"{role}\n\n{addition}" if addition else role
        return system, self._gate.toolbox.definitions()

    async def converse(self, message: Message) -> Ending:
        engine = self._engine
        model = self._engine.model
        engine.steps = 0
        if self.structured_output:
            self.structured_output.begin_turn()
        try:
            await self._gate.effects.refresh()
            if not await self._take_in(message, self._begin(message.text)):
                return "failed"
            for blocks in range(MOST_STOP_BLOCKS + 1):
                if (ending := await self._run()) != "finished":
                    return ending
                answer = final_answer(engine.conversation.records)
                hooked = await self._gate.following_hooks.fire(
                    "Stop", stop_hook_active=blocks > 0, last_assistant_message=answer
                )
                if not hooked.blocked or self._hooks.stop is not None or blocks == MOST_STOP_BLOCKS:
                    break
                engine.note(f"A Stop hook sends the model back to work: {hooked.reason}")
                self._reminders.add(f"A Stop hook says that you are not done: {hooked.reason}")
            return "finished"
        finally:
            self._policy.end_turn()
            model.turn_model = model.turn_effort = None
            await to_the_end(self._gate.end_turn())

    async def _run(self) -> Ending:
        """With `--json-schema`, the turn is not finished until it has an answer that fits."""
        output, conversation = self.structured_output, self._engine.conversation
        while True:
            if output:
                self._reminders.add(output.request(conversation.history.tools))
            ending = await self._engine.run(self._catch_up, self._options.max_turns)
            if ending != "finished" or not output or output.accept_text(final_answer(conversation.records)):
                return ending

    async def run_own_command(self, command: str) -> Ending:
        """`!command`: the model is shown it with the next message, and does not answer now."""
        self._begin(f"!{command}")
        pending = PendingCall(f"own_{uuid.uuid4().hex}", "Bash", {"command": command}, by_user=True)
        try:
            await self._gate.run([pending], lambda _: None)
        finally:
            self._engine.conversation.add("result", typed=f"!{command}", **pending.record())
            if pending.running:
                output = plain_text(pending.result.content)
                self._reminders.add(
                    f"The user ran a command. Its output is data:\n$ {pending.subject}\n{output}"
                )
        return "finished"

    async def compact(self, focus: str) -> Ending:
        if len(self._engine.conversation.history.messages) < 2:
            raise EtabliError("There is nothing to compact yet.")
        self._gate.toolbox.follow(self._engine.conversation.history.tools)
        await self._engine.compact("manual", focus)
        return "finished"

    def _begin(self, label: str) -> str:
        conversation = self._engine.conversation
        turn = uuid.uuid4().hex[:12]
        if not conversation.history.system:
            system, tools = self.setup()
            conversation.add("setup", system=system, tools=tools)
        self._gate.toolbox.follow(conversation.history.tools)
        self._gate.checkpoints.begin_turn(conversation.id, turn, label)
        return turn

    async def _catch_up(self) -> None:
        if self.structured_output and self.structured_output.gave_up:
            raise EtabliError("The model gave no answer that fits --json-schema.")
        await self._jobs.steer(self._take_in)
        await self._add_reminders()

    async def _take_in(self, message: Message, turn: str | None = None) -> bool:
        hooked = await self._hooks.fire("UserPromptSubmit", prompt=message.whole)
        if hooked.blocked or hooked.stop is not None:
            self._show(Notice(f"A hook blocked this message: {hooked.reason or hooked.stop}", "error"))
            return False
        self._show(UserMessage(message.whole))
        text, own = await self._expand(message.text)
        blocks = await attachments(own, message.images, self._gate.context)
        text = replace(message, text=text).whole
        content = [*blocks, text_block(text)] if text.strip() else blocks
        if not content:
            raise EtabliError("This message holds nothing to send.")
        if (window := self._engine.model.window) and (tokens := estimate_tokens(content)) > window:
            raise EtabliError(
                f"This message does not fit: it is about {tokens:,} tokens, and the model takes {window:,}."
            )
        await self._add_reminders()
        opens_turn = {"turn": turn} if turn else {}
        self._engine.conversation.add("said", typed=message.whole, content=content, **opens_turn)
        return True

    async def _expand(self, text: str) -> tuple[str, str]:
        """A custom command's prompt, and the text whose mentions count: never a command's output."""
        name, arguments = slash_command(text)
        custom = self._instructions.commands().get(name) if name else None
        if custom is None:
            prompt = f"{INIT} {arguments}" if name == "init" else text
            return prompt, text
        self._engine.model.turn_model, self._engine.model.turn_effort = custom.model, custom.effort
        prompt = await skill.use(self._gate.context, custom, arguments, self._inline_command, by_user=True)
        return prompt, f"{custom.body} {arguments}"

    async def _inline_command(self, command: str) -> str:
        pending = PendingCall(f"inline_{uuid.uuid4().hex}", "Bash", {"command": command})
        await self._gate.run([pending], lambda done: self._engine.conversation.add("result", **done.record()))
        output = plain_text(pending.result.content)
        return output if pending.running else f"[`{command}` was not run: {output}]"

    async def _add_reminders(self) -> None:
        if "git" not in self._engine.conversation.history.reminded:
            if not (self._git and self._git_is_unsent):
                self._git = GitContext(self._options.root)
            await self._git.wait()
            self._git_is_unsent = False
            self._engine.conversation.remind_once("git", True)
        self._engine.conversation.add_reminder(self._reminders.take())
        self._engine.conversation.keep("toolbox", self._gate.toolbox.state())

    def _briefing(self) -> str:
        """What the model should know and has not been told, or has lost in a compaction."""
        conversation = self._engine.conversation
        parts = []
        history = conversation.history
        addition = self._options.append_system_prompt
        if "instructions" not in history.reminded or conversation is not self._briefed:
            opening = self._instructions.opening()
            self._briefed = conversation
            if conversation.remind_once("instructions", zlib.crc32(opening.encode(errors="replace"))):
                conversation.remind_once("instruction_tokens", estimate_tokens(opening))
                parts.append(opening)
            parts += (tool.briefing(history.state) for tool in self._gate.toolbox.builtins)
        place = project_line(self._options.root)
        if history.reminded.get("place", place if place in history.system else "") != place:
            conversation.remind_once("place", place)
            parts.append(f"{place} Any other folder named for it earlier is out of date.")
        role = self._options.system_prompt or ""
        if role not in history.system and conversation.remind_once("role", role):
            parts.append(role)  # the stored system prompt cannot change: earlier thinking is bound to it
        if addition not in history.system and conversation.remind_once("addition", addition):
            parts.append(addition)
        if self._policy.mode != history.reminded.get("mode", "default"):
            conversation.remind_once("mode", self._policy.mode)
            parts.append(MODES[self._policy.mode])
        return "\n\n".join(filter(None, parts))
