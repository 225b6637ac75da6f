"""Skill: gives the model the instructions of a skill that it knows by name."""

import asyncio
from collections.abc import Awaitable, Callable

from etabli.core.base import EtabliError, Json
from etabli.core.instructions import Custom
from etabli.core.tools.base import Call, Result, Tool, ToolContext, parameter, parameters

HOOKED = "skills_with_hooks"


class Skill(Tool):
    name = "Skill"
    description = "Load one of the listed skills: instructions for a kind of task. Then follow them."
    schema = parameters(
        "skill", skill=parameter("string", "Its name"), args=parameter("string", "Its arguments")
    )
    deferred = True

    def __init__(self, context: ToolContext) -> None:
        super().__init__(context)
        self._loaded: dict[str, str] = {}
        context.reminders.keep_through_compaction(
            lambda: "\n\n".join(f"Loaded skill {name}:\n{text}" for name, text in self._loaded.items())
        )

    def is_likely_needed(self) -> bool:
        return bool(self.context.instructions.skills())

    def restore(self, state: Json) -> None:
        self._loaded = dict(state.get("skills", {}))
        self.context.instructions.restore_hooks(state.get(HOOKED, []))

    def subject(self, arguments: Json) -> str:
        return str(arguments["skill"])

    async def run(self, call: Call) -> Result:
        name = call.arguments["skill"].removeprefix("/")
        skills = await asyncio.to_thread(self.context.instructions.skills)
        if name not in skills:
            raise EtabliError(f"There is no skill named {name}. Skills: {', '.join(skills) or 'none'}.")
        self._loaded[name] = await use(
            self.context, skills[name], call.arguments.get("args", ""), leave_to_bash
        )
        self.context.keep("skills", {name: self._loaded[name]})
        return Result(self._loaded[name], "loaded")


async def use(
    context: ToolContext,
    custom: Custom,
    arguments: str,
    run: Callable[[str], Awaitable[str]],
    by_user: bool = False,
) -> str:
    """The prompt of a command or skill. Its hooks stay in force, after a resume too."""
    prompt = await context.instructions.use(custom, arguments, run, by_user)
    if custom.hooks:
        context.keep(HOOKED, list(context.instructions.hooked))
    return prompt


async def leave_to_bash(command: str) -> str:
    """Only the gate runs commands, and a tool cannot call the gate."""
    return f"[run this with Bash for its output: {command}]"
