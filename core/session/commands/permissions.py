"""/permissions: list the rules, the hooks and the project's trust, and take any of ours back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from etabli.core.base import EtabliError, clip, short_path
from etabli.core.policy.policy import Policy
from etabli.core.policy.rules import EFFECTS
from etabli.core.protocol.events import Notice
from etabli.core.protocol.forms import ConfirmAction, Pick, PickerRow
from etabli.core.session.commands.asking import show_text
from etabli.core.session.session import Session
from etabli.core.settings import SettingsFile

ACTIONS = {"enter": "show", "d": "remove"}
NOTHING = "No rules yet. Answering “always” to a question saves one."
TRUSTED = "its checks run unasked"
LONGEST_LABEL = 44  # leaves room for the origin in 80 columns; Enter shows the whole


@dataclass(frozen=True)
class Permission:
    kind: str  # as it heads the row
    name: str  # as it reads in a sentence
    text: str
    origin: str
    remove: Callable[[], None] | None  # None for what only an editor can remove

    def row(self, number: int) -> PickerRow:
        return PickerRow(str(number), clip(f"{self.kind:<5}  {self.text}", LONGEST_LABEL), self.origin)


async def permissions(session: Session, argument: str) -> None:
    policy = session.policy
    while True:
        policy.refresh()
        for warning in policy.take_warnings():
            session.show(Notice(warning, "warning"))
        entries = list(_entries(policy))
        rows = [entry.row(number) for number, entry in enumerate(entries)]
        picked = await session.client.ask(Pick("Permissions", tuple(rows), ACTIONS, empty=NOTHING))
        if not picked:
            return
        key, number = picked
        entry = entries[int(number)]
        if key == "enter":
            await show_text(session, entry.name.capitalize(), f"{entry.text}\n\n{entry.origin}")
        else:
            await _remove(session, entry)


async def _remove(session: Session, entry: Permission) -> None:
    if not entry.remove:
        where = f"etabli does not change this {entry.name}. Edit it where it comes from: {entry.origin}"
        await show_text(session, "Not removed", where)
    elif await session.client.ask(
        ConfirmAction(f"Remove this {entry.name}?", f"{entry.text}\n\n{entry.origin}")
    ):
        try:
            entry.remove()
        except EtabliError as error:
            await show_text(session, "Not removed", str(error))
        else:
            session.show(Notice(f"Removed the {entry.name}: {entry.text}"))
            session.show_status()


def _entries(policy: Policy) -> Iterator[Permission]:
    root = policy.options.root
    for rule, in_force in sorted(policy.rules(), key=lambda entry: EFFECTS.index(entry[0].effect)):
        remove = partial(policy.forget, rule) if rule.layer and rule.layer.is_writable else None
        yield Permission(
            rule.effect, f"{rule.effect} rule", rule.text, _origin(rule.layer, root, in_force), remove
        )
    for hooks, in_force in ((policy.book.hooks, True), (policy.book.untrusted_hooks, False)):
        yield from (
            Permission("hook", "hook", hook.text, _origin(hook.layer, root, in_force), None) for hook in hooks
        )
    if policy.trust.was_granted:
        yield Permission("trust", "trust", "this project", TRUSTED, policy.distrust)


def _origin(layer: SettingsFile | None, root: Path, in_force: bool) -> str:
    origin = short_path(layer.path, root).replace(f"{Path.home()}/", "~/") if layer else "the command line"
    return origin if in_force else f"off · {origin}"
