"""The small commands that concern the screen itself."""

from textual.widgets import OptionList

from etabli.core.base import EtabliError, Mode
from etabli.tui.app import keymap
from etabli.tui.app.layout import TITLES
from etabli.tui.commands import COMMANDS
from etabli.tui.dialogs.help import HelpDialog
from etabli.tui.dialogs.picker import Picker, Row
from etabli.tui.dialogs.trust import ask_for_trust
from etabli.tui.display.themes import theme_names
from etabli.tui.widgets.keys import APP_KEYS
lazy from etabli.tui.app.app import EtabliApp

PALETTE_KEYS = ("app.mode", "app.files", "app.conversation", "app.changes", "app.zoom", "app.open_page")


async def help(app: EtabliApp, argument: str) -> None:
    if not app.screen.is_modal:  # the key may have been pressed twice
        await app.dialog(HelpDialog(TITLES.get(app.panes.name_of(app.focused) or "", "Prompt"), app.keymap))


async def quit(app: EtabliApp, argument: str) -> None:
    app.exit()


async def find(app: EtabliApp, argument: str) -> None:
    app.action_find(argument)


async def copy(app: EtabliApp, argument: str) -> None:
    if not app.conversation.last_reply:
        raise EtabliError("There is no reply to copy yet.")
    app.copy_to_clipboard(app.conversation.last_reply)


async def next_mode(app: EtabliApp, argument: str) -> None:
    """A mode that only a flag can choose stays in the round, for the run that began in it."""
    modes: list[Mode] = ["default", "acceptEdits", "plan"]
    if app.options.mode and app.options.mode not in modes:
        modes.append(app.options.mode)
    mode = app.session.policy.mode
    app.session.set_mode(modes[(modes.index(mode) + 1) % len(modes)] if mode in modes else "default")


async def trust(app: EtabliApp, argument: str) -> None:
    if app.session.policy.trust.granted:
        app.notice("This project is trusted already.")
    elif await ask_for_trust(app):
        await app.router.find_custom()
        app.session.start_servers()
        app.notice("This project is now trusted.")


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
        rows = [Row(name, name, "in use" if name == before else "") for name in names]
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


async def palette(app: EtabliApp, argument: str) -> None:
    """Every command and the main actions, in one searchable list."""
    if app.screen.is_modal:
        return
    commands = {name: command.description for name, command in COMMANDS.items()} | app.router.custom
    rows = [Row(f"/{name}", f"/{name}", description) for name, description in commands.items()]
    keys = {key.id: key for key in APP_KEYS}
    for name in PALETTE_KEYS:
        label = keymap.labels(app.keymap.get(name, keys[name].key))[0]
        rows.append(Row(keys[name].action, label, keys[name].tooltip))
    picked = await app.dialog(Picker("Commands", rows, {"enter": "run"}, searchable=True))
    if not picked:
        return
    _, choice = picked
    if not choice.startswith("/"):
        await app.run_action(choice)
    else:
        app.router.submit(choice)
