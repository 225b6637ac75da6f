"""/model, /effort and /login."""

import contextlib

from etabli.core.base import EFFORTS, EtabliError
from etabli.core.model.credentials import key_is_overridden, store_key
from etabli.core.model.models import KNOWN
from etabli.core.model.names import ALIASES, plain_name
from etabli.tui.dialogs.picker import Picker, Row
from etabli.tui.dialogs.simple import AskText
lazy from etabli.tui.app.app import EtabliApp

CHOICES = {"enter": "use now", "ctrl+s": "use from now on"}


async def model(app: EtabliApp, argument: str) -> None:
    current = app.session.model
    if not argument:
        offered = []
        with contextlib.suppress(EtabliError):  # the usual models are offered all the same
            offered = [entry["id"] for entry in (await current.get("/v1/models")).get("data") or ()]
        names = dict.fromkeys([current.name, *(offered or ALIASES.values())])
        argument = await _pick(app, "model", [Row(name, name, _about(name, current.name)) for name in names])
    if argument:
        current.name = argument.strip()
        app.session.show_status()
        app.notice(f"The model is now {current.name}.")


async def effort(app: EtabliApp, argument: str) -> None:
    current = app.session.model
    in_use = current.effort or "auto"
    rows = [Row(level, level, "in use" if level == in_use else "") for level in ("auto", *EFFORTS)]
    if level := argument.strip() or await _pick(app, "effort", rows):
        current.choose_effort(level)
        app.notice(f"The effort is now {level}.")


async def login(app: EtabliApp, argument: str) -> None:
    if key := await app.dialog(AskText("Your Anthropic API key", secret=True)):
        store_key(key)
        await app.session.model.close()
        if key_is_overridden(app.session.settings):
            app.notice("The key is saved, but your environment or settings name another way in.", "warning")
        else:
            app.notice("The key is saved.")


async def _pick(app: EtabliApp, setting: str, rows: list[Row]) -> str:
    picked = await app.dialog(Picker(setting.capitalize(), rows, CHOICES, searchable=len(rows) > 8))
    if not picked:
        return ""
    key, value = picked
    if key == "ctrl+s":
        settings = app.session.settings
        settings.save(settings.user_file, setting, None if value == "auto" else value)
    return value


def _about(name: str, current: str) -> str:
    facts = KNOWN.get(plain_name(name))
    notes = []
    if facts and facts.price:
        notes.append(f"${facts.price.input:g} in, ${facts.price.output:g} out a million tokens")
    if name == current:
        notes.append("in use")
    return " · ".join(notes)
