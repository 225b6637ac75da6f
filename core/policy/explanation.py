"""What the policy would do with a command in the default mode, in a trusted project with no rules."""

from functools import partial
from pathlib import Path

from etabli.core.base import Json
from etabli.core.intents import Command, Intent
from etabli.core.policy.check import PermissionCheck
from etabli.core.policy.decision import Decision
from etabli.core.policy.placement import Situation, can_mount
from etabli.core.policy.rulebook import Additions, Rulebook
from etabli.core.settings import Options
from etabli.core.shell.consequences import consequences
from etabli.core.shell.sandbox import Sandbox
from etabli.core.shell.verdict import Consequence, Verdict


class Explainer:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._book = Rulebook(Options(root), [], lambda item: True, Additions())
        self._sandbox = Sandbox(self._book.places)

    def as_json(self, command: str, cwd: Path) -> Json:
        decision, verdict = self._decide(command, cwd, waiting=True)
        return {
            "verdict": verdict.level,
            "asks": decision.outcome == "ask",
            "needs_project": decision.needs_project,
            "reasons": list(dict.fromkeys(part.reason for part in verdict.worst)),
            "consequences": [_in_a_line(consequence) for consequence in consequences(verdict, self._root)],
        }

    def as_text(self, command: str, cwd: Path) -> str:
        decision, verdict = self._decide(command, cwd, waiting=True)
        lines = [f"{verdict.level}: {_summary(decision, self._decide(command, cwd, waiting=False)[0])}"]
        if decision.outcome == "ask" and not any(decision.reason == part.reason for part in verdict.parts):
            lines.append(decision.reason)
        for part in verdict.parts:
            # What a wrapper or a task runs in its turn is not to be found in the line.
            spelled = (" ".join(part.words) if part.spellings else "") or command[slice(*part.span)]
            first, *more = spelled.strip().splitlines() or [""]
            shown = f"{first[:100]}…" if more or len(first) > 100 else first
            lines += ["", f"  {part.level:<12} {shown}", f"  {'':<12} {part.reason}"]
        for consequence in consequences(verdict, self._root):
            warning = " Undo cannot take this back." if consequence.beyond_undo else ""
            lines += ["", f"{consequence.headline}.{warning}", *(f"  {item}" for item in consequence.items)]
        return "\n".join(lines)

    def _decide(self, command: str, cwd: Path, *, waiting: bool) -> tuple[Decision, Verdict]:
        check = PermissionCheck(
            self._book, "Bash", {"command": command}, Intent(command=Command(command, cwd))
        )
        situation = Situation("default", None, partial(can_mount, self._root), waiting=waiting)
        decision = check.decide(situation, None, self._sandbox)
        assert decision.verdict
        return decision, decision.verdict


def _summary(waiting: Decision, idle: Decision) -> str:
    """From the decisions with and without changes that wait."""
    opening = "asks first, then runs" if waiting.outcome == "ask" else "runs without asking,"
    if waiting.outcome != "ask" and waiting.verdict and waiting.verdict.level == "ask":
        opening = f"local work, so it {opening}"
    confined = " confined" if waiting.confinement else ""
    if waiting.needs_project:
        return f"{opening}{confined} in the project, once the changes that wait are reviewed"
    if waiting.runs_in != idle.runs_in:
        return f"{opening}{confined} in the draft if changes wait there, and otherwise in the project"
    return f"{opening}{confined} in the {waiting.runs_in}"


def _in_a_line(consequence: Consequence) -> str:
    if not consequence.items:
        return consequence.headline
    return f"{consequence.headline}: {', '.join(consequence.items)}"
