"""Skill: gives the model the instructions of a skill that it knows by name."""

import asyncio

from etabli.core.base import EtabliError, Json
from etabli.core.tools.base import Call, Result, Tool, parameter, parameters


class Skill(Tool):
    name = "Skill"
    description = "Load one of the listed skills: instructions for a kind of task. Then follow them."
    schema = parameters(
        "skill", skill=parameter("string", "Its name"), args=parameter("string", "Its arguments")
    )
    deferred = True
    concurrent = True

    def subject(self, arguments: Json) -> str:
        return str(arguments["skill"])

    async def run(self, call: Call) -> Result:
        name = call.arguments["skill"].removeprefix("/")
        skills = await asyncio.to_thread(self.context.instructions.skills)
        if name not in skills:
            raise EtabliError(f"There is no skill named {name}. Skills: {', '.join(skills) or 'none'}.")
        return Result(await skills[name].expand(call.arguments.get("args", ""), _leave_to_bash), "loaded")


async def _leave_to_bash(command: str) -> str:
    """Only the gate runs commands, and a tool cannot call the gate."""
    return f"[run this with Bash for its output: {command}]"
