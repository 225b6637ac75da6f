"""Whether each part of a command line may run unasked, and whether the whole is then confined."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from etabli.core.base import Mode, short_path
from etabli.core.intents import Command
from etabli.core.policy import command_rules
from etabli.core.policy.findings import Doubt, Findings, doubt_about
from etabli.core.policy.places import Place
from etabli.core.policy.rulebook import Rulebook
from etabli.core.policy.rules import WRITERS, Rule
from etabli.core.policy.trust import Trust
from etabli.core.shell.sandbox import Sandbox, works
from etabli.core.shell.verdict import LEVELS, Level, Part

UNTRUSTED = "This runs the project's own code, and the project is not trusted yet."
LEAVES_SANDBOX = "The model asks to run this outside the sandbox."


@dataclass
class CommandExaminer:
    command: Command
    book: Rulebook
    mode: Mode
    trust: Trust
    sandbox: Sandbox
    findings: Findings = field(default_factory=Findings)

    def examine(self, parts: list[tuple[Part, list[Place]]]) -> Findings:
        if self.mode == "bypassPermissions":
            return self._examine_bypassed([part for part, _ in parts])
        levels: list[Level] = ["read"]
        on_verdict: set[Level] = set()  # the levels of the parts that no rule allows
        for part, places in parts:
            level = part.level_if_readable or part.level
            rule = self._rule_for(part, level)
            opened = [self._examine_place(place, part, rule) for place in places]
            self.findings.allowed_by = self.findings.allowed_by or rule or next(filter(None, opened), None)
            levels.append("ask" if any(opened) else level)  # the sandbox might hide what the rule names
            if not rule:
                on_verdict.add(level)
                self._doubt_part(part, level)

        # Rules lift the sandbox only if they cover the gravest parts: `Bash(echo *)` frees no `pytest; echo`.
        gravest = max(levels, key=LEVELS.index)
        searching = [part for part, _ in parts if part.searches]
        wants_sandbox = (gravest in on_verdict or searching) and not self.command.unconfined
        if (gravest == "read" or gravest == "check") and wants_sandbox and works():
            self.findings.confinement = gravest
        elif searching and (secret := self._within_reach(searching)):
            self._doubt_search(secret)
        return self.findings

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
        self.findings.doubts.append(Doubt(reason, "verdict", firm=True, harmless=True))

    def _rule_for(self, part: Part, level: Level) -> Rule | None:
        if self.mode == "plan" and (level in ("ask", "destructive") or self.command.unconfined):
            return None
        rules = self.book.for_commands("allow")
        spelled = next((rule for rule in rules if command_rules.allows(rule, part, self.command)), None)
        return spelled or (self.book.bare("allow", "Bash") if level != "destructive" else None)

    def _doubt_part(self, part: Part, level: Level) -> None:
        if level == "ask" or level == "destructive":
            firm = level == "destructive"
            doubt = Doubt(part.reason, "verdict", self._proposal(part), firm=firm, routine=part.routine)
        elif self.command.unconfined and works():
            doubt = Doubt(LEAVES_SANDBOX, "mode", self._proposal(part))
        elif level == "check" and not self.trust.granted:
            # Trust is offered here only when it would enable nothing that the user has not seen.
            offered = not self.trust.pending()
            reason = UNTRUSTED if offered else f"{UNTRUSTED} /trust shows what trusting it would enable."
            doubt = Doubt(reason, "verdict", self._proposal(part), harmless=True, trust=offered)
        else:
            return
        self.findings.doubts.append(doubt)

    def _proposal(self, part: Part) -> str:
        # A rule for `echo` would not settle `echo > file`, and one for the file would allow too much.
        return "" if part.redirects else command_rules.narrowest_rule(part, self.command.text)

    def _examine_place(self, place: Place, part: Part, rule: Rule | None) -> Rule | None:
        """Doubt a place that must not be touched unasked. Returns the rule that opens a guarded one."""
        places = self.book.places
        naming = places.rule_for(place, "Bash")
        if not naming and rule and command_rules.names_place(rule, place, self.command.cwd, places):
            naming = rule
        doubt = doubt_about(place, places)
        if naming:
            return naming if doubt else None
        if not doubt and rule and self._is_unallowed_redirect(place, part):
            reason = f"It writes to {short_path(Path(place.given), places.root)}, which no rule allows."
            doubt = Doubt(reason, "verdict", places.narrowest_rule(place), firm=part.level == "destructive")
        if doubt:
            self.findings.doubts.append(doubt)
        return None

    def _is_unallowed_redirect(self, place: Place, part: Part) -> bool:
        """A rule for a program says nothing of where its output goes: that is an edit."""
        redirected = place.writing and place.given in map(os.path.normpath, part.redirects)
        return redirected and self.mode != "acceptEdits" and not self.book.bare("allow", "Bash", *WRITERS)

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
