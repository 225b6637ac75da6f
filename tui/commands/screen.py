"""The small commands that concern the screen itself."""

from textual.widgets import OptionList

from etabli.core.base import EtabliError
from etabli.core.protocol.forms import PickerRow
from etabli.tui.app.app import EtabliApp
from etabli.tui.dialogs.picker import Picker
from etabli.tui.display.themes import theme_names


async def find(app: EtabliApp, argument: str) -> None:
    app.action_find(argument)


async def copy(app: EtabliApp, argument: str) -> None:
    if not app.conversation.last_reply:
        raise EtabliError("There is no reply to copy yet.")
    app.copy_to_clipboard(app.conversation.last_reply)


class ThemePicker(Picker):
    """Shows each theme as the cursor reaches it."""

    DEFAULT_CSS = """
    ThemePicker { background: transparent; }
    ThemePicker.searchable > #frame { width: 44; max-height: 18; }
    """

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        if self.is_active and self.highlighted:
            self.app.theme = self.highlighted.id


async def theme(app: EtabliApp, argument: str) -> None:
    if app.no_color:
        raise EtabliError("NO_COLOR is set, so there are no colours to choose.")
    names, before = theme_names(app), app.theme
    if not argument:
        rows = [PickerRow(name, name, "in use" if name == before else "") for name in names]
        rows.sort(key=lambda row: row.id != before)
        picked = await app.dialog(ThemePicker("Theme", rows, {"enter": "use"}, searchable=True))
        if not picked:
            app.theme = before
            return
        argument = picked[1]
    if argument not in names:
        raise EtabliError(f"There is no theme {argument}. Choose from {', '.join(names)}.")
    app.theme = argument
    app.settings.save(app.settings.user_file, "theme", argument)
