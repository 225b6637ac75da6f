"""Agent: hands a question to a subagent with a context of its own."""

from etabli.core.base import Json
from etabli.core.intents import Intent
from etabli.core.tools.base import Call, Result, Tool, parameter, parameters


class Agent(Tool):
    name = "Agent"
    description = (
        "Have a subagent search and read the project in its own context, and get its findings. For broad "
        "questions; calls run in parallel. It sees only your prompt and cannot edit."
    )
    schema = parameters(
        "prompt",
        description=parameter("string", "A few words."),
        prompt=parameter("string"),
        subagent_type=parameter("string"),
    )
    unlisted = {"subagent_type": parameter("string"), "model": parameter("string")}
    concurrent = True

    def without_effect(self, arguments: Json) -> dict[str, str]:
        return dict.fromkeys(self.unlisted.keys() & arguments, "there is one kind of subagent")

    def subject(self, arguments: Json) -> str:
        return str(arguments.get("description") or arguments["prompt"])

    async def intent(self, arguments: Json) -> Intent:
        return Intent(reads=(self.workspace.root,))

    async def run(self, call: Call) -> Result:
        return await self.context.run_subagent(call)
