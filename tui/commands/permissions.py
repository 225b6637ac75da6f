"""/permissions: list the rules with where each comes from, and remove one."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from core.base import EtabliError, short_path
from core.policy.rules import EFFECTS, Rule
from tui.dialogs.picker import Picker, Row
from tui.dialogs.simple import Confirm, ShowText

if TYPE_CHECKING:
    from tui.app import EtabliApp

NO_RULES = "No rules yet. Answering “always” to a question saves one."


async def permissions(app: EtabliApp, argument: str) -> None:
    policy, root = app.session.policy, app.session.root
    while True:
        rules = sorted(policy.rules(), key=lambda entry: EFFECTS.index(entry[0].effect))
        rows = [
            Row(str(index), f"{rule.effect:<5}  {rule.text}", _origin(rule, root, in_force))
            for index, (rule, in_force) in enumerate(rules)
        ]
        picked = await app.dialog(
            Picker("Permissions", rows, {"enter": "show", "d": "remove"}, empty=NO_RULES)
        )
        if not picked:
            return
        rule, in_force = rules[int(picked[1])]
        described = f"{rule.text}\n\n{_origin(rule, root, in_force)}"
        if picked[0] == "enter":
            await app.dialog(ShowText(f"{rule.effect.capitalize()} rule", described))
        elif rule.effect == "allow" or await app.dialog(
            Confirm(f"Remove this {rule.effect} rule?", described)
        ):
            try:
                policy.forget(rule)
            except EtabliError as error:
                await app.dialog(ShowText("Not removed", str(error)))
            else:
                app.notice(f"Removed the {rule.effect} rule {rule.text}.", "info")


def _origin(rule: Rule, root: Path, in_force: bool) -> str:
    origin = short_path(rule.layer.path, root).replace(f"{Path.home()}/", "~/") if rule.layer else "this run"
    return origin if in_force else f"not in force · {origin}"
