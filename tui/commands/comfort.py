"""The small commands that concern the screen itself."""

from __future__ import annotations

from typing import TYPE_CHECKING

from core.base import EtabliError, Mode
from tui import clipboard
from tui.commands import COMMANDS
from tui.dialogs.help import HelpDialog, keys_of
from tui.dialogs.picker import Picker, Row
from tui.dialogs.trust import ask_for_trust
from tui.themes import theme_names

if TYPE_CHECKING:
    from tui.app import EtabliApp

PALETTE_KEYS = ("app.mode", "app.files", "app.conversation", "app.changes", "app.zoom", "app.open_page")


async def help(app: EtabliApp, argument: str) -> None:
    await app.dialog(HelpDialog(app))


async def quit(app: EtabliApp, argument: str) -> None:
    app.exit()


async def find(app: EtabliApp, argument: str) -> None:
    app.bring_forward(app.conversation)
    app.conversation.search()


async def copy(app: EtabliApp, argument: str) -> None:
    if not app.conversation.last_reply:
        raise EtabliError("There is no reply to copy yet.")
    await clipboard.copy(app, app.conversation.last_reply)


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
        app.session.toolbox.start()
        app.notice("This project is now trusted.")


async def theme(app: EtabliApp, argument: str) -> None:
    names = theme_names(app)
    if not argument:
        rows = [Row(name, name, "in use" if name == app.theme else "") for name in names]
        picked = await app.dialog(Picker("Theme", rows, {"enter": "use"}, searchable=True))
        if not picked:
            return
        argument = picked[1]
    if argument not in names:
        raise EtabliError(f"There is no theme {argument}. Choose from {', '.join(names)}.")
    app.theme = argument
    app.settings.save(app.settings.user_file, "theme", argument)


async def palette(app: EtabliApp, argument: str) -> None:
    """Every command and the main actions, in one searchable list."""
    commands = {name: command.description for name, command in COMMANDS.items()} | app.router.custom
    rows = [Row(f"/{name}", f"/{name}", description) for name, description in commands.items()]
    rows += [Row(key.action, label, key.tooltip) for label, key in keys_of(app) if key.id in PALETTE_KEYS]
    picked = await app.dialog(Picker("Commands", rows, {"enter": "run"}, searchable=True))
    if not picked:
        return
    _, choice = picked
    if not choice.startswith("/"):
        await app.run_action(choice)
    else:
        app.router.submit(choice)
