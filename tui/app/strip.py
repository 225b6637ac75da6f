"""The line of tasks under the header. It shows once there is more than one, or a draft waits elsewhere."""

from dataclasses import dataclass
from math import ceil
from typing import Literal, NamedTuple

from textual.content import Content
from textual.events import Click
from textual.message import Message
from textual.style import Style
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
WORDS_FROM, COST_FROM = 22, 40  # the cells that a tab needs to show its state as a word, and its cost
LONGEST_TITLE = 32
TOTAL_CELLS = 16  # kept for the total cost when the rows are counted, so that they do not change with it
ALWAYS_ONE_ROW = 4  # tasks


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

    @dataclass
    class Clicked(Message):
        index: int

    def __init__(self) -> None:
        super().__init__()
        self._tasks: list[TaskSummary] = []
        self._drafts = 0

    def show(self, tasks: list[TaskSummary], drafts: int) -> None:
        if (tasks, drafts) != (self._tasks, self._drafts):
            self._tasks, self._drafts = tasks, drafts
            self.display = len(tasks) > 1 or drafts > 0
            self.styles.height = self._rows
            self.refresh()

    def on_resize(self) -> None:
        self.styles.height = self._rows

    def on_click(self, event: Click) -> None:
        if (index := event.style.meta.get("task")) is not None:
            self.post_message(self.Clicked(index))

    @property
    def _rows(self) -> int:
        in_one_row = (self.app.size.width - TOTAL_CELLS) // WORDS_FROM
        return 1 if len(self._tasks) <= max(ALWAYS_ONE_ROW, in_one_row) else 2

    def render(self) -> Content:
        tasks, rows, width = self._tasks, self._rows, self.size.width
        total = total_cost(tasks) if len(tasks) > 1 else ""
        drafts = f"{count(self._drafts, 'draft')} in /tasks" if self._drafts else ""
        ends = [total, drafts] if rows == 2 else [" · ".join(filter(None, [drafts, total]))]
        in_row = max(1, ceil(len(tasks) / rows))
        room = (width - max(map(len, ends)) - 1) // in_row
        tabs = [_tab(index, task, room) for index, task in enumerate(tasks)]
        if rows == 2:  # in columns
            tabs = [tab.pad_right(max(0, room - tab.cell_length)) for tab in tabs]
        lines = (Content().join(tabs[row * in_row : (row + 1) * in_row]) for row in range(rows))
        return Content("\n").join(
            line.pad_right(max(1, width - line.cell_length - len(end))) + end
            for line, end in zip(lines, ends, strict=True)
        )


def _tab(index: int, task: TaskSummary, room: int) -> Content:
    sign, style = LOOKS[task.state]
    number = f" {index + 1} "
    gap, state = (": ", task.state) if room >= WORDS_FROM else (" ", sign)
    price = f" ${task.cost:,.2f} " if task.cost and room >= COST_FROM else " "
    longest = min(LONGEST_TITLE, room - len(number + gap + state + price))
    title = Content(one_line(task.title)).truncate(longest, ellipsis=True) + gap if longest > 1 else ""
    tab = Content.assemble(number, title, (state, style), price)
    if task.in_front:
        tab = Content.styled(tab.plain, "bold reverse")
    return tab.stylize(Style.from_meta({"task": index}))
