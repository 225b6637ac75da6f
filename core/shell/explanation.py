"""A verdict and its consequences, put into words."""

from pathlib import Path

from etabli.core.base import Json
from etabli.core.shell.consequences import consequences
from etabli.core.shell.judge import judge
from etabli.core.shell.verdict import Consequence, Level

MEANINGS: dict[Level, str] = {
    "read": "runs without asking",
    "check": "runs without asking once the project is trusted",
    "ask": "asks first, unless a rule allows it",
    "destructive": "asks first, unless a rule spells it out",
}


def as_json(command: str, cwd: Path, root: Path) -> Json:
    verdict = judge(command, cwd, root)
    return {
        "verdict": verdict.level,
        "reasons": list(dict.fromkeys(part.reason for part in verdict.worst)),
        "consequences": [_in_a_line(consequence) for consequence in consequences(verdict, root)],
    }


def as_text(command: str, cwd: Path, root: Path) -> str:
    verdict = judge(command, cwd, root)
    lines = [f"{verdict.level}: {MEANINGS[verdict.level]}"]
    for part in verdict.parts:
        # What a wrapper or a task runs in its turn is not to be found in the line.
        spelled = (" ".join(part.words) if part.spellings else "") or command[slice(*part.span)]
        first, *more = spelled.strip().splitlines() or [""]
        shown = f"{first[:100]}…" if more or len(first) > 100 else first
        lines += ["", f"  {part.level:<12} {shown}", f"  {'':<12} {part.reason}"]
    for consequence in consequences(verdict, root):
        warning = " Undo cannot take this back." if consequence.beyond_undo else ""
        lines += ["", f"{consequence.headline}.{warning}", *(f"  {item}" for item in consequence.items)]
    return "\n".join(lines)


def _in_a_line(consequence: Consequence) -> str:
    if not consequence.items:
        return consequence.headline
    return f"{consequence.headline}: {', '.join(consequence.items)}"
