"""Judge a command line without running it."""

from pathlib import Path

from etabli.core.shell.commands import MAX_COMMANDS, MAX_DEPTH, Tally, TooComplex
from etabli.core.shell.parsing.words import Word
from etabli.core.shell.parts import Context, asking_part
from etabli.core.shell.scope import ShellState
from etabli.core.shell.verdict import Verdict
from etabli.core.shell.walk import Walk

MAX_CHARACTERS = 100_000


def judge(command: str, cwd: Path, root: Path) -> Verdict:
    """One part for each simple command in the line. Whatever is not understood asks."""
    whole = (0, len(command))
    if len(command) > MAX_CHARACTERS:
        reason = f"The line is too long to judge: over {MAX_CHARACTERS:,} characters."
        return Verdict((asking_part(reason, Context(), whole, root),))
    tally = Tally(root, _walk)
    try:
        _walk(command, ShellState((cwd,)), Context(), tally)
    except TooComplex, RecursionError:
        reason = (
            f"The line is too complex to judge: over {MAX_COMMANDS:,} commands or {MAX_DEPTH} levels deep."
        )
        return Verdict((*tally.parts, asking_part(reason, Context(), whole, root)))
    return Verdict(tuple(tally.parts))


def _walk(line: str, scope: ShellState, context: Context, tally: Tally) -> Word:
    return Walk(line, scope, context, tally).run()
