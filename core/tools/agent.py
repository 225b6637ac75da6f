"""Agent: hands a question or a piece of work to a subagent with a context of its own."""

from etabli.core.base import Json
from etabli.core.intents import Intent
from etabli.core.tools.base import Call, Result, Tool, parameter, parameters


class Agent(Tool):
    name = "Agent"
    description = (
        "Have a subagent explore in its own context, and get its report. For broad work; calls run in "
        "parallel. It sees only your prompt. Type general-purpose can also edit."
    )
    schema = parameters(
        "prompt",
        description=parameter("string", "A few words."),
        prompt=parameter("string"),
        subagent_type=parameter("string"),
    )
    unlisted = {"model": parameter("string")}
    concurrent = True

    def without_effect(self, arguments: Json) -> dict[str, str]:
        return dict.fromkeys(self.unlisted.keys() & arguments, "a subagent's type decides its model")

    def subject(self, arguments: Json) -> str:
        return str(arguments.get("description") or arguments["prompt"])

    async def intent(self, arguments: Json) -> Intent:
        return Intent(reads=(self.workspace.root,))

    async def run(self, call: Call) -> Result:
        return await self.context.run_subagent(call)
