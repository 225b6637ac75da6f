"""The line of tasks under the header. It shows once there is more than one, or a draft waits elsewhere."""

from typing import Literal, NamedTuple

from textual.content import Content
from textual.widget import Widget

from etabli.core.base import count
from etabli.tui.display.text import one_line

State = Literal["idle", "working", "needs you", "review", "failed"]
LOOKS: dict[State, tuple[str, str]] = {  # a sign for when the word does not fit, and a style
    "idle": ("·", ""),
    "working": ("●", "$primary"),
    "needs you": ("?", "bold $accent"),
    "review": ("±", "$success"),
    "failed": ("✗", "$error"),
}
# As room runs out: the longest title, whether states are words, and whether each task's cost shows.
LAYOUTS = [
    *((longest, True, True) for longest in range(32, 19, -4)),
    *((longest, True, False) for longest in range(20, 9, -2)),
    *((longest, False, False) for longest in (*range(20, 3, -1), 0)),
]


class TaskSummary(NamedTuple):
    title: str
    state: State
    cost: float | None
    in_front: bool


def total_cost(tasks: list[TaskSummary]) -> str:
    known = [task.cost for task in tasks if task.cost is not None]
    return f"${sum(known):,.2f}{'' if len(known) == len(tasks) else '+'} in all" if known else ""


class TaskStrip(Widget):
    DEFAULT_CSS = """
    TaskStrip {
        display: none; height: 1; padding: 0 1; color: $text-muted;
        text-wrap: nowrap; text-overflow: ellipsis;
    }
    """
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self._tasks: list[TaskSummary] = []
        self._drafts = 0

    def show(self, tasks: list[TaskSummary], drafts: int) -> None:
        if (tasks, drafts) != (self._tasks, self._drafts):
            self._tasks, self._drafts = tasks, drafts
            self.display = len(tasks) > 1 or drafts > 0
            self.refresh()

    def render(self) -> Content:
        drafts = f"{count(self._drafts, 'draft')} in /tasks" if self._drafts else ""
        total = total_cost(self._tasks) if len(self._tasks) > 1 else ""
        right = Content(" · ".join(filter(None, [drafts, total])))
        for layout in LAYOUTS:
            left = Content(" ").join(
                _tab(number, task, *layout) for number, task in enumerate(self._tasks, 1)
            )
            if (gap := self.size.width - left.cell_length - right.cell_length) >= 2:
                break
        return left.pad_right(max(2, gap)) + right


def _tab(number: int, task: TaskSummary, longest: int, words: bool, cost: bool) -> Content:
    sign, style = LOOKS[task.state]
    title = Content(one_line(task.title)).truncate(longest, ellipsis=True) if longest else Content()
    name = Content.assemble(f" {number} ", title, ": " if words else " " * bool(longest))
    state = Content.styled(task.state if words else sign, style)
    price = f" ${task.cost:,.2f}" if cost and task.cost else ""
    tab = Content.assemble(name, state, f"{price} ")
    return Content.styled(tab.plain, "bold reverse") if task.in_front else tab
