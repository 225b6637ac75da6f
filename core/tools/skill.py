"""Skill: gives the model the instructions of a skill that it knows by name."""

import asyncio

from etabli.core.base import EtabliError, Json
from etabli.core.tools.base import Call, Result, Tool, ToolContext, parameter, parameters


class Skill(Tool):
    name = "Skill"
    description = "Load one of the listed skills: instructions for a kind of task. Then follow them."
    schema = parameters(
        "skill", skill=parameter("string", "Its name"), args=parameter("string", "Its arguments")
    )
    deferred = True
    concurrent = True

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

    def subject(self, arguments: Json) -> str:
        return str(arguments["skill"])

    async def run(self, call: Call) -> Result:
        name = call.arguments["skill"].removeprefix("/")
        skills = await asyncio.to_thread(self.context.instructions.skills)
        if name not in skills:
            raise EtabliError(f"There is no skill named {name}. Skills: {', '.join(skills) or 'none'}.")
        self._loaded[name] = await skills[name].expand(call.arguments.get("args", ""), _leave_to_bash)
        self.context.keep("skills", {name: self._loaded[name]})
        return Result(self._loaded[name], "loaded")


async def _leave_to_bash(command: str) -> str:
    """Only the gate runs commands, and a tool cannot call the gate."""
    return f"[run this with Bash for its output: {command}]"
