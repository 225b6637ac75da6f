"""ExitPlanMode: the model presents its plan, and the user approves, amends or refuses it."""

from etabli.core.base import EtabliError, Json
from etabli.core.protocol.events import ApprovePlan
from etabli.core.tools.base import Call, Result, Tool, ToolContext, parameter, parameters


class ExitPlanMode(Tool):
    name = "ExitPlanMode"
    description = "In plan mode, present your finished plan. If the user approves it, you may carry it out."
    schema = parameters(
        "plan", plan=parameter("string", "Markdown: the changes, file by file, and how to verify them.")
    )
    deferred = True

    def __init__(self, context: ToolContext) -> None:
        super().__init__(context)
        self._approved = ""
        context.reminders.keep_through_compaction(lambda: self._approved)

    def is_likely_needed(self) -> bool:
        return self.context.client.can_ask

    def restore(self, state: Json) -> None:
        self._approved = state.get("plan", "")

    def subject(self, arguments: Json) -> str:
        return str(arguments["plan"]).strip().partition("\n")[0].lstrip("# ")

    async def run(self, call: Call) -> Result:
        plan = call.arguments["plan"]
        if self.context.policy.mode != "plan":
            raise EtabliError("This is not plan mode: go on with the work.")
        if not self.context.client.can_ask:
            raise EtabliError("Nobody can approve a plan in this run. Give the whole plan as your answer.")
        verdict = await self.context.client.ask(ApprovePlan(call.id, plan))
        comment = f"\nThey say: {verdict.comment}" if verdict and verdict.comment else ""
        amended = f"\nThey amended it to:\n\n{verdict.plan}" if verdict and verdict.plan != plan else ""
        if verdict is None or verdict.mode is None:
            text = f"The user refused the plan, so plan mode goes on.{comment}{amended}"
            return Result(text, "refused", is_error=True)
        self.context.set_mode(verdict.mode)
        self._approved = f"The plan that the user last approved:\n\n{verdict.plan}{comment}"
        self.context.keep("plan", self._approved)
        return Result(f"The user approved the plan.{comment}{amended}", "amended" if amended else "approved")
