"""The policy's answer about one call."""

from dataclasses import dataclass
from typing import Literal

from etabli.core.shell.verdict import Verdict

Outcome = Literal["allow", "review", "ask", "deny"]  # "review": a change that is shown as a diff first

ConfinementLevel = Literal["read", "check", "work"]
Location = Literal["draft", "project"]


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    reason: str  # one plain sentence
    by: str  # who decided: "mode", "rule", "verdict", "hook", "user"
    verdict: Verdict | None = None  # for a command
    confinement: ConfinementLevel | None = None  # the sandbox it runs in, when nobody was asked
    rules: tuple[str, ...] = ()  # what "always" would save; empty when it is not offered
    offers_trust: bool = False  # asked only because the project is not trusted yet
    runs_in: Location = "project"  # for a command
    needs_project: bool = False  # changes that wait in the draft must be reviewed before it runs
