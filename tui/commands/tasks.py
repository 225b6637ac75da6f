"""/tasks, /close and /quit."""

from etabli.core.base import EtabliError, clip, count
from etabli.core.protocol.forms import PickerRow
from etabli.tui.app.app import EtabliApp
from etabli.tui.app.client import TaskClient
from etabli.tui.app.strip import total_cost
from etabli.tui.dialogs.picker import Picker
from etabli.tui.dialogs.simple import Confirm

KEPT = "Conversations and drafts are kept."


async def tasks(app: EtabliApp, argument: str) -> None:
    if app.screen.is_modal:
        return
    await app.tasks.find_drafts()
    open_tasks = {str(number): task for number, task in enumerate(app.tasks.all, 1)}
    rows = [PickerRow(n, f"{n:2} {clip(task.title, 44)}", _about(task)) for n, task in open_tasks.items()]
    for draft in app.tasks.drafts:
        state = "open in another etabli" if draft.in_use else "draft"
        rows.append(
            PickerRow(draft.id, f"  {clip(draft.title, 44)}", f"{state} · {count(draft.files, 'file')}")
        )
    title = " · ".join(filter(None, ["Tasks", total_cost([*map(app.tasks.summary, app.tasks.all)])]))
    if not (picked := await app.dialog(Picker(title, rows, {"enter": "go to it", "x": "close the task"}))):
        return
    key, name = picked
    task = open_tasks.get(name)
    if key == "x":
        if task is None:
            raise EtabliError(f"That draft is not open. `etabli drafts discard {name[:8]}` drops it.")
        await _close(app, task)
    elif task is None:
        await app.tasks.open(name)
    elif task in app.tasks.all:
        app.tasks.switch(task)


async def close(app: EtabliApp, argument: str) -> None:
    await _close(app, app.tasks.current)


async def quit(app: EtabliApp, argument: str) -> None:
    """What the user cannot see running is named first. A second Ctrl+Q does not wait for the answer."""
    if app.tasks.running_elsewhere:
        running = [f"{task.label} ({_about(task)})" for task in app.tasks.all if task.busy or task.jobs]
        app.quitting = True
        try:
            if not await app.dialog(Confirm("Quit, and stop these?", "\n".join([*running, "", KEPT]))):
                return
        finally:
            app.quitting = False
    app.exit()


async def _close(app: EtabliApp, task: TaskClient) -> None:
    if not any(other.ready.is_set() for other in app.tasks.all if other is not task):
        raise EtabliError("This is the only task. /clear starts it afresh, and /quit leaves.")
    if task.busy or task.jobs:
        text = f"{task.label} ({_about(task)})\n\n{KEPT}"
        if not await app.dialog(Confirm("Stop and close this task?", text)):
            return
    await task.ready.wait()
    await app.tasks.remove(task)


def _about(task: TaskClient) -> str:
    cost = task.status.cost_usd if task.status else None
    jobs = count(task.jobs, "background command") if task.jobs else ""
    return " · ".join(filter(None, [task.state, jobs, f"${cost:,.2f}" if cost else ""]))
