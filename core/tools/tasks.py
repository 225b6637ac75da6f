"""TodoWrite: the task list that the user sees."""

from etabli.core.base import Json
from etabli.core.protocol.events import Todo, TodosChanged
from etabli.core.tools.base import Call, Result, Tool, parameter, parameters

TASK = parameters(
    "content status",
    content=parameter("string"),
    status=parameter("string", enum=["pending", "in_progress", "completed"]),
)


class TodoWrite(Tool):
    name = "TodoWrite"
    description = (
        "Show the user your task list, for work of several steps. Send the whole list at each change."
    )
    schema = parameters("todos", todos=parameter("array", items=TASK))

    def subject(self, arguments: Json) -> str:
        return next((todo["content"] for todo in arguments["todos"] if todo["status"] == "in_progress"), "")

    async def run(self, call: Call) -> Result:
        tasks = tuple(Todo(todo["content"], todo["status"]) for todo in call.arguments["todos"])
        self.context.keep("tasks", [[task.content, task.status] for task in tasks])
        self.context.client.show(TodosChanged(tasks))
        progress = f"{sum(task.status == 'completed' for task in tasks)} of {len(tasks)} done"
        return Result(f"The list is shown: {progress}.", progress)

    def restore(self, state: Json) -> None:
        self.context.client.show(TodosChanged(tuple(Todo(*task) for task in state.get("tasks", ()))))

    def briefing(self, state: Json) -> str:
        lines = [f"- {task} ({status})" for task, status in state.get("tasks", ())]
        return "\n".join(["Your task list:", *lines]) if lines else ""
