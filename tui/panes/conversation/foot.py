"""What stays at the foot of the conversation: the tasks, the queued messages, and what is going on."""

import math
import time
from collections.abc import Iterator

from etabli.core.protocol.events import Todo
from etabli.tui.display.text import one_line
from etabli.tui.markdown.blocks import Block
from etabli.tui.panes.conversation.transcript import EntryList

_TASKS_SHOWN = 5
_QUEUED_SHOWN = 3
_TASK_LOOKS = {
    "pending": ("○ ", "", "muted"),
    "in_progress": ("▸ ", "", "accent"),
    "completed": ("✓ ", "muted", "success"),
}


def foot_blocks(transcript: EntryList) -> Iterator[Block]:
    """One row each, the most needed last."""
    yield from _tasks(transcript.todos, in_full=transcript.todos_are_new)
    for text in transcript.queued[:_QUEUED_SHOWN]:
        yield foot_row(f"queued: {text[:300]}", "› ", "muted", "muted")
    if (more := len(transcript.queued) - _QUEUED_SHOWN) > 0:
        yield foot_row(f"and {more} more", "  ", "muted")
    if transcript.asking:
        yield foot_row("Waiting for you", "● ", "warning", "warning")
    elif transcript.waiting:
        reason, until = transcript.waiting
        left = f"{_duration(math.ceil(until - time.monotonic()))} · " if until else ""
        yield foot_row(left + reason, "◌ ", "warning", "warning")
    elif transcript.turn_began is not None:
        spent = _duration(time.monotonic() - transcript.turn_began)
        yield foot_row(f"Working · {spent}", "● ", "muted", "accent")


def foot_row(text: str, mark: str, style: str = "", mark_style: str = "") -> Block:
    return Block(one_line(text), mark, style, mark_style, clipped=True)


def _tasks(tasks: tuple[Todo, ...], in_full: bool) -> Iterator[Block]:
    left = [index for index, task in enumerate(tasks) if task.status != "completed"]
    if not left:
        return
    progress = f"Tasks · {len(tasks) - len(left)} of {len(tasks)} done"
    if not in_full:
        yield foot_row(f"{progress} · next: {tasks[left[0]].content[:300]}", "", "muted")
        return
    yield foot_row(progress, "", "muted")
    first = max(0, min(left[0] - 1, len(tasks) - _TASKS_SHOWN))
    for task in tasks[first : first + _TASKS_SHOWN]:
        yield foot_row(task.content[:300], *_TASK_LOOKS[task.status])


def _duration(seconds: float) -> str:
    minutes, rest = divmod(max(0, int(seconds)), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"
