"""`/context`: what fills the window, and what deferral keeps out of it."""

import asyncio
import math

from textual.content import Content

from etabli.core.base import count, short_path
from etabli.core.instructions import Instructions
from etabli.core.model.history import estimate_tokens
from etabli.tui.dialogs.simple import ShowText
from etabli.tui.display.text import one_line
lazy from etabli.core.session import Session
lazy from etabli.tui.app.app import EtabliApp

BAR_WIDTH = 30
FOOTNOTE = "Figures are estimated tokens. Loaded tools count among the messages, which /compact shrinks."


async def context(app: EtabliApp, argument: str) -> None:
    session = app.session
    sections = [
        _window(session),
        await _deferral(session),
        await asyncio.to_thread(_instruction_files, session),
        [Content.styled(FOOTNOTE, "dim")],
    ]
    text = Content("\n\n").join(Content("\n").join(lines) for lines in sections if lines)
    await app.dialog(ShowText("Context", text))


def _window(session: Session) -> list[Content]:
    parts = session.context_parts()
    window = session.model.window
    used = sum(parts.values())
    total = f"{used / window:.1%} of the window of {window:,}" if window else "the window's size is unknown"
    return [
        *(_row(name.capitalize(), tokens, _bar(tokens / (used or 1))) for name, tokens in parts.items()),
        _row("In all", used, total).stylize("bold"),
    ]


async def _deferral(session: Session) -> list[Content]:
    unloaded = session.toolbox.unloaded_definitions()
    saved = await asyncio.to_thread(estimate_tokens, unloaded)
    loaded = len(session.toolbox.deferred) - len(unloaded)
    return [
        _row("Deferral saves", saved, f"{count(len(unloaded), 'tool')} known by name only; {loaded:,} loaded")
    ]


def _instruction_files(session: Session) -> list[Content]:
    """As they are on disk now, which is what a new conversation or a compaction would give."""
    instructions = Instructions(session.root, session.policy)
    instructions.opening()
    lines = [
        _row("", estimate_tokens(text), short_path(path, session.root))
        for path, text in instructions.given.items()
    ]
    lines += [
        Content.styled(f"! {one_line(problem)}", "$warning") for problem in instructions.left_out.values()
    ]
    return [Content.styled("Instruction files", "bold"), *lines] if lines else []


def _row(label: str, tokens: int, rest: Content | str) -> Content:
    return Content.assemble(f"{label:14}{tokens:>9,}  ", one_line(rest) if isinstance(rest, str) else rest)


def _bar(share: float) -> Content:
    filled = math.ceil(share * BAR_WIDTH)
    return Content.assemble(("━" * filled, "$primary"), ("╌" * (BAR_WIDTH - filled), "dim"), f" {share:4.0%}")
