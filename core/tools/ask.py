"""AskUserQuestion: the model asks the user to choose."""

from etabli.core.base import EtabliError, Json
from etabli.core.protocol.events import Choose
from etabli.core.tools.base import Call, Result, Tool, parameter, parameters

OPTION = parameters("label", label=parameter("string"), description=parameter("string"))
QUESTION = parameters(
    "question options",
    question=parameter("string"),
    options=parameter("array", items=OPTION, minItems=2),
    multiSelect=parameter("boolean"),
)


class AskUserQuestion(Tool):
    name = "AskUserQuestion"
    description = (
        "Ask the user to choose, when the choice is theirs and the code cannot settle it. Put the option "
        "that you recommend first. They can always answer in their own words."
    )
    schema = parameters("questions", questions=parameter("array", items=QUESTION, minItems=1))
    deferred = True

    def is_likely_needed(self) -> bool:
        return self.context.client.can_ask

    def subject(self, arguments: Json) -> str:
        return str(arguments["questions"][0]["question"])

    async def run(self, call: Call) -> Result:
        if not self.context.client.can_ask:
            raise EtabliError(
                "Nobody can answer in this run. Take the safest choice, and say which you took."
            )
        lines = []
        answers = []
        for question in call.arguments["questions"]:
            options = tuple(
                (option["label"], option.get("description", "")) for option in question["options"]
            )
            choice = Choose(call.id, question["question"], options, question.get("multiSelect", False))
            answers.append(", ".join(await self.context.client.ask(choice) or ["no answer"]))
            lines.append(f"{question['question']}\nThe user: {answers[-1]}")
        return Result("\n\n".join(lines), "; ".join(answers))
