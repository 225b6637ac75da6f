"""`/explain`: how a command would be judged."""

import asyncio

from etabli.core.base import EtabliError
from etabli.core.policy.explanation import Explainer
from etabli.tui.dialogs.consequences import prose
from etabli.tui.dialogs.simple import ShowText
from etabli.tui.display.text import visible
lazy from etabli.tui.app.app import EtabliApp

_COLOURS = {"read": "$success", "check": "$success", "ask": "$warning", "destructive": "$error"}


async def explain(app: EtabliApp, argument: str) -> None:
    if not argument.strip():
        raise EtabliError("Give a command to explain, as in /explain git reset --hard")
    text = await asyncio.to_thread(Explainer(app.session.root).as_text, argument, app.session.shell.cwd)
    content = prose(visible(text, strict=True))
    for level, colour in _COLOURS.items():
        content = content.highlight_regex(rf"(?m)^(  )?{level}(?=:|  )", style=f"bold {colour}")
    await app.dialog(ShowText("Explain", content))
