"""What speaks for and against letting a call run unasked."""

from dataclasses import dataclass, field
from typing import Literal

from etabli.core.policy.places import Place, Places
from etabli.core.policy.rules import Rule


@dataclass(frozen=True)
class Doubt:
    """A reason to ask."""

    reason: str
    by: str
    rule: str = ""  # the allow rule that would settle it
    firm: bool = False  # a hook's allow does not settle it
    harmless: bool = False  # changes nothing, so plan mode may ask about it
    routine: bool = False  # any other doubt says more about the call
    trust: bool = False  # trusting the project would settle it


@dataclass
class Findings:
    doubts: list[Doubt] = field(default_factory=list)
    allowed_by: Rule | None = None
    confinement: Literal["read", "check"] | None = None


def doubt_about(place: Place, places: Places) -> Doubt | None:
    """Outside, secret and protected places ask, whatever else is allowed."""
    if reason := places.guard(place):
        return Doubt(reason, "mode", places.narrowest_rule(place), firm=True, harmless=not place.writing)
    return None
