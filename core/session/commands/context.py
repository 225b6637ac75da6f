"""/context: what fills the window, and what deferral keeps out of it."""

import asyncio
import math
from collections.abc import Iterator

from etabli.core.base import count, short_path
from etabli.core.instructions import Instructions
from etabli.core.model.history import estimate_tokens
from etabli.core.protocol.forms import Styled
from etabli.core.session.commands.asking import show_text
from etabli.core.session.session import Session

BAR_WIDTH = 30
FOOTNOTE = "Figures are estimated tokens. Loaded tools count among the messages, which /compact shrinks."


async def context(session: Session, argument: str) -> None:
    unloaded = session.toolbox.unloaded_definitions()
    saved = await asyncio.to_thread(estimate_tokens, unloaded)
    loaded = len(session.toolbox.deferred) - len(unloaded)
    deferral = f"{count(len(unloaded), 'tool')} known by name only; {loaded:,} loaded"
    await show_text(
        session,
        "Context",
        *_window(session),
        f"\n{_row('Deferral saves', saved)}{deferral}\n\n",
        *await asyncio.to_thread(_instruction_files, session),
        Styled(FOOTNOTE, "muted"),
    )


def _window(session: Session) -> Iterator[str | Styled]:
    parts = session.context_parts()
    window = session.model.window
    used = sum(parts.values())
    for name, tokens in parts.items():
        share = tokens / (used or 1)
        filled = math.ceil(share * BAR_WIDTH)
        yield _row(name.capitalize(), tokens)
        yield from (Styled("━" * filled, "accent"), Styled("╌" * (BAR_WIDTH - filled), "muted"))
        yield f" {share:4.0%}\n"
    total = f"{used / window:.1%} of the window of {window:,}" if window else "the window's size is unknown"
    yield Styled(f"{_row('In all', used)}{total}\n", "bold")


def _instruction_files(session: Session) -> list[str | Styled]:
    """As they are on disk now, which is what a new conversation or a compaction would give."""
    instructions = Instructions(session.root, session.policy)
    instructions.opening()
    lines: list[str | Styled] = [
        f"{_row('', estimate_tokens(text))}{short_path(path, session.root)}\n"
        for path, text in instructions.given.items()
    ]
    lines += [Styled(f"! {problem}\n", "warning") for problem in instructions.left_out.values()]
    return [Styled("Instruction files\n", "bold"), *lines, "\n"] if lines else []


def _row(label: str, tokens: int) -> str:
    return f"{label:14}{tokens:>9,}  "
