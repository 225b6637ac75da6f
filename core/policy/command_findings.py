"""Whether each part of a command line may run unasked, and whether the whole is then confined."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from etabli.core.base import short_path
from etabli.core.intents import Command
from etabli.core.policy import command_rules
from etabli.core.policy.decision import ConfinementLevel
from etabli.core.policy.findings import AskReason, Findings, reason_to_ask
from etabli.core.policy.placement import Placement, Situation
from etabli.core.policy.places import Place
from etabli.core.policy.rulebook import Rulebook
from etabli.core.policy.rules import WRITERS, Rule
from etabli.core.shell.sandbox import Sandbox, works
from etabli.core.shell.verdict import LEVELS, Level, Part

UNTRUSTED = "This runs the project's own code, and the project is not trusted yet."
TRUST_WOULD_ALLOW = "After /trust, such work runs in the draft without asking."
LEAVES_SANDBOX = "The model asks to run this outside the sandbox."


@dataclass
class CommandExaminer:
    command: Command
    book: Rulebook
    situation: Situation
    placement: Placement
    sandbox: Sandbox
    hook_allows: bool
    findings: Findings = field(default_factory=Findings)

    def examine(self) -> Findings:
        parts = self.placement.parts
        if self.situation.mode == "bypassPermissions":
            return self._examine_bypassed([part for part, _ in parts])
        levels: list[Level] = ["read"]
        on_verdict: set[Level] = set()  # the levels of the parts that no rule allows
        opens_guarded = any(self._opens_guarded(part, places) for part, places in parts)
        confinable = self.placement.is_local and not opens_guarded and not self.command.unconfined
        for part, places in parts:
            level = _level(part)
            levels.append(level)
            is_local_work = level == "ask" and confinable and self.situation.allows_work
            runs_unasked = is_local_work and self.situation.trusted
            rule = self._rule_for(part)
            if runs_unasked and any(self._is_unallowed_redirect(place, part) for place in places):
                rule = None  # so the file goes into the draft, like an edit
            self.findings.allowed_by = self.findings.allowed_by or rule
            for place in places:
                self._examine_place(place, part, rule)
            if not rule:
                on_verdict.add(level)
            if not rule and not runs_unasked:
                self._doubt_part(part, level, is_local_work=is_local_work)

        # Rules lift the sandbox only if they cover the gravest parts: `Bash(echo *)` frees no `pytest; echo`.
        gravest = max(levels, key=LEVELS.index)
        searching = [part for part, _ in parts if part.searches]
        if gravest in ("read", "check"):
            wants_sandbox = gravest in on_verdict or bool(searching)
        else:
            wants_sandbox = "ask" in on_verdict and not self.hook_allows and self.situation.allows_work
        if confinable and (wants_sandbox or self._would_run_unreviewed()) and works():
            self.findings.confinement = _confinement([part for part, _ in parts])
        elif searching and (secret := self._within_reach(searching)):
            self._doubt_search(secret)
        self.findings.runs_unreviewed = not self.findings.confinement and self._would_run_unreviewed()
        return self.findings

    def _would_run_unreviewed(self) -> bool:
        """Neither a rule nor a hook lets a command loose on the draft, whose ignored output is code too."""
        return self.placement.location(confined=False, asked=False) == "draft"

    def _examine_bypassed(self, parts: list[Part]) -> Findings:
        """Deny rules still bind, and a search would print a denied file without ever naming it."""
        places = self.book.places
        searching = [part for part in parts if part.searches]
        if searching and places.unreadable and (denied := self._within_reach(searching, denied_only=True)):
            if all(part.level == "read" for part in parts) and works() and not self.command.unconfined:
                self.findings.confinement = "read"
            else:
                self._doubt_search(denied)
        return self.findings

    def _doubt_search(self, hidden: str) -> None:
        reason = f"Outside the sandbox this could print {hidden}; the Grep tool leaves such files out."
        self.findings.asks.append(AskReason(reason, "verdict", firm=True, harmless=True))

    def _rule_for(self, part: Part) -> Rule | None:
        level = _level(part)
        if self.situation.mode == "plan" and (level in ("ask", "destructive") or self.command.unconfined):
            return None
        rules = self.book.for_commands("allow")
        spelled = next((rule for rule in rules if command_rules.allows(rule, part, self.command)), None)
        return spelled or (self.book.bare("allow", "Bash") if level != "destructive" else None)

    def _doubt_part(self, part: Part, level: Level, *, is_local_work: bool) -> None:
        if level == "ask" or level == "destructive":
            firm = level == "destructive"
            weight = 0 if part.routine and part.reach == "local" else part.weight + 1
            reason = f"{part.reason} {TRUST_WOULD_ALLOW}" if is_local_work else part.reason
            ask = AskReason(reason, "verdict", self._proposal(part), firm=firm, weight=weight)
        elif self.command.unconfined and works():
            ask = AskReason(LEAVES_SANDBOX, "mode", self._proposal(part))
        elif level == "check" and not self.situation.trusted:
            # Trust is offered here only when it would enable nothing that the user has not seen.
            offered = not (self.situation.trust and self.situation.trust.pending())
            reason = UNTRUSTED if offered else f"{UNTRUSTED} /trust shows what trusting it would enable."
            ask = AskReason(reason, "verdict", self._proposal(part), harmless=True, trust=offered)
        else:
            return
        self.findings.asks.append(ask)

    def _proposal(self, part: Part) -> str:
        # A rule for `echo` would not settle `echo > file`, and one for the file would allow too much.
        return "" if part.redirects else command_rules.narrowest_rule(part, self.command.text)

    def _opens_guarded(self, part: Part, places: list[Place]) -> bool:
        """Whether a rule lets the part at a place that the sandbox might hide."""
        rule = self._rule_for(part)
        return any(self._naming_rule(place, rule) and self._reason_to_ask(place) for place in places)

    def _naming_rule(self, place: Place, rule: Rule | None) -> Rule | None:
        places = self.book.places
        if naming := places.rule_for(place, "Bash"):
            return naming
        return rule if rule and command_rules.names_place(rule, place, self.command.cwd, places) else None

    def _reason_to_ask(self, place: Place) -> AskReason | None:
        return None if self.placement.in_scratch(place) else reason_to_ask(place, self.book.places)

    def _examine_place(self, place: Place, part: Part, rule: Rule | None) -> None:
        """Ask about a place that must not be touched unasked."""
        places = self.book.places
        ask = self._reason_to_ask(place)
        if naming := self._naming_rule(place, rule):
            self.findings.allowed_by = self.findings.allowed_by or (naming if ask else None)
        elif ask:
            self.findings.asks.append(ask)
        elif rule and self._is_unallowed_redirect(place, part):
            reason = f"It writes to {short_path(Path(place.given), places.root)}, which no rule allows."
            firm = part.level == "destructive"
            self.findings.asks.append(AskReason(reason, "verdict", places.narrowest_rule(place), firm=firm))

    def _is_unallowed_redirect(self, place: Place, part: Part) -> bool:
        """A rule for a program says nothing of where its output goes: that is an edit."""
        if not place.writing or place.given not in map(os.path.normpath, part.redirects):
            return False
        if self.situation.mode == "acceptEdits" or self.book.bare("allow", "Bash", *WRITERS):
            return False
        return not (self.placement.in_scratch(place) or self._naming_rule(place, self._rule_for(part)))

    def _within_reach(self, parts: list[Part], *, denied_only: bool = False) -> str:
        """The name of a hidden file that these searches could print."""
        named: list[Path] = []
        for part in parts:
            named += part.reads if part.literal and part.reads else [self.command.cwd]
        searched = [Path(os.path.realpath(path)) for path in named]
        hidden = self.sandbox.hidden()
        if hidden is None:
            return "a secret"
        places = self.book.places
        for path in hidden:
            if any(map(path.is_relative_to, searched)) and (
                not denied_only or places.deny_reading(str(path))
            ):
                return short_path(path, places.root)
        return ""


def _level(part: Part) -> Level:
    """Leaving aside where it reads, which is judged place by place."""
    return part.level_if_readable or part.level


def _confinement(parts: list[Part]) -> ConfinementLevel:
    """Only checks see the project's secrets. `pytest > log` is still one."""
    changing = [part for part in parts if _level(part) in ("ask", "destructive")]
    if any(part.runs_check for part in parts) and all(part.saves_output for part in changing):
        return "check"
    return "work" if changing else "read"
