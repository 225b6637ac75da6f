"""The reasons for and against letting a call run unasked."""

from dataclasses import dataclass, field

from etabli.core.policy.decision import ConfinementLevel
from etabli.core.policy.places import Place, Places
from etabli.core.policy.rules import Rule


@dataclass(frozen=True)
class AskReason:
    """A reason to ask."""

    reason: str
    by: str
    rule: str = ""  # the allow rule that would settle it
    firm: bool = False  # a hook's allow does not settle it
    harmless: bool = False  # changes nothing, so plan mode may ask about it
    weight: int = 2  # of several, the approval names the heaviest
    trust: bool = False  # trusting the project would settle it


@dataclass
class Findings:
    asks: list[AskReason] = field(default_factory=list)
    allowed_by: Rule | None = None
    confinement: ConfinementLevel | None = None
    changes_scratch: bool = False
    runs_unreviewed: bool = False  # unconfined, on changes that wait in the draft


def reason_to_ask(place: Place, places: Places) -> AskReason | None:
    """Outside, secret and protected places ask, whatever else is allowed."""
    if reason := places.guard(place):
        return AskReason(reason, "mode", places.narrowest_rule(place), firm=True, harmless=not place.writing)
    return None
