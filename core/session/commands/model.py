"""/model, /effort, /mode and /login."""

import contextlib

from etabli.core.base import EFFORTS, EtabliError
from etabli.core.model.credentials import key_is_overridden, store_key
from etabli.core.model.models import KNOWN
from etabli.core.model.names import ALIASES, plain_name
from etabli.core.protocol.events import Notice
from etabli.core.protocol.forms import EnterText, Pick, PickerRow
from etabli.core.session.commands.asking import choose
from etabli.core.session.session import Session

ACTIONS = {"enter": "use now", "ctrl+s": "use from now on"}


async def model(session: Session, argument: str) -> None:
    current = session.model
    if not argument:
        offered = []
        with contextlib.suppress(EtabliError):  # the usual models are offered all the same
            offered = [entry["id"] for entry in (await current.get("/v1/models")).get("data") or ()]
        names = dict.fromkeys([current.name, *(offered or ALIASES.values())])
        rows = [PickerRow(name, name, _about(name, current.name)) for name in names]
        argument = await _pick(session, "model", rows)
    if argument:
        current.name = argument
        session.show_status()
        session.show(Notice(f"The model is now {current.name}."))


async def effort(session: Session, argument: str) -> None:
    rows = _rows(["auto", *EFFORTS], session.model.effort or "auto")
    if level := argument or await _pick(session, "effort", rows):
        session.model.choose_effort(level)
        session.show(Notice(f"The effort is now {level}."))


async def mode(session: Session, argument: str) -> None:
    modes = {str(name): name for name in session.modes}
    if name := argument or await choose(session, "Mode", _rows([*modes], session.policy.mode)):
        if name not in modes:
            raise EtabliError(f"The mode is {session.policy.mode}. Name one of {', '.join(modes)}.")
        session.set_mode(modes[name])
        session.show(Notice(f"The mode is {name}."))


async def login(session: Session, argument: str) -> None:
    if key := await session.client.ask(EnterText("Your Anthropic API key", secret=True)):
        store_key(key)
        for each in session.group.sessions:
            each.model.api.renew()
        if key_is_overridden(session.settings):
            warning = "The key is saved, but your environment or settings name another way in."
            session.show(Notice(warning, "warning"))
        else:
            session.show(Notice("The key is saved."))


async def _pick(session: Session, setting: str, rows: list[PickerRow]) -> str:
    picked = await session.client.ask(Pick(setting.capitalize(), tuple(rows), ACTIONS, len(rows) > 8))
    if not picked:
        return ""
    key, value = picked
    if key == "ctrl+s":
        session.settings.save(session.settings.user_file, setting, None if value == "auto" else value)
    return value


def _rows(names: list[str], in_use: str) -> list[PickerRow]:
    return [PickerRow(name, name, "in use" if name == in_use else "") for name in names]


def _about(name: str, current: str) -> str:
    facts = KNOWN.get(plain_name(name))
    notes = []
    if facts and facts.price:
        notes.append(f"${facts.price.input:g} in, ${facts.price.output:g} out a million tokens")
    if name == current:
        notes.append("in use")
    return " · ".join(notes)
