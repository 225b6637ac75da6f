"""Every command and the main actions, in one searchable list."""

from etabli.core.protocol.forms import PickerRow
from etabli.tui.app import keymap
from etabli.tui.app.app import EtabliApp
from etabli.tui.dialogs.picker import Picker
from etabli.tui.widgets.keys import APP_KEYS

PALETTE_KEYS = (
    "app.new_task",
    "app.mode",
    "app.files",
    "app.conversation",
    "app.changes",
    "app.zoom",
    "app.open_page",
)


async def palette(app: EtabliApp, argument: str) -> None:
    if app.screen.is_modal:
        return
    commands = app.tasks.current.commands.values()
    rows = [PickerRow(f"/{each.name}", f"/{each.name}", each.description) for each in commands]
    keys = {key.id: key for key in APP_KEYS}
    for name in PALETTE_KEYS:
        label = keymap.labels(app.keymap.get(name, keys[name].key))[0]
        rows.append(PickerRow(keys[name].action, label, keys[name].tooltip))
    picked = await app.dialog(Picker("Commands", rows, {"enter": "run"}, searchable=True))
    if not picked:
        return
    _, choice = picked
    if not choice.startswith("/"):
        await app.run_action(choice)
    else:
        app.router.submit(choice)
