"""Asking whether a project's own hooks, rules and servers may act."""

from __future__ import annotations

from typing import TYPE_CHECKING

from textual.content import Content

from tui.asking import ask_with_dialog
from tui.dialogs.simple import Confirm
from tui.text import visible

if TYPE_CHECKING:
    from tui.app import EtabliApp


async def ask_for_trust(app: EtabliApp) -> bool:
    trust = app.session.policy.trust
    pending = trust.pending()
    lines = [Content(visible(str(app.options.root))).stylize("bold"), Content()]
    if pending:
        column = max(len(kind) for kind, _ in pending) + 2
        lines += [
            Content("Trusting it enables what it brings along, which can run programs as you:"),
            Content(),
        ]
        lines += [
            Content.assemble((f"  {kind:<{column}}", "$accent"), visible(text, strict=True))
            for kind, text in pending
        ]
        lines.append(Content())
    afterword = (
        "Once it is trusted, its tests and linters run without asking. You can work without trusting it"
    )
    lines.append(
        Content.styled(f"{afterword}: its deny rules hold either way, and /trust asks again.", "$text-muted")
    )
    trusted = await ask_with_dialog(app, Confirm("Trust this project?", Content("\n").join(lines)))
    if trusted:
        trust.grant()
    return bool(trusted)
