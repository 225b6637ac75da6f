"""The decision on one call: deny rules first, then the mode, then what needs the user's word."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from core.base import Json, Mode
from core.intents import Action, Command, Intent
from core.policy import commands
from core.policy.decision import Decision, Outcome
from core.policy.places import Place
from core.policy.rulebook import Rulebook
from core.policy.rules import READERS, WRITERS, Rule, escape_command
from core.policy.trust import Trust
from core.shell.judge import judge
from core.shell.sandbox import Sandbox, works
from core.shell.verdict import LEVELS, Level, Part


@dataclass(frozen=True)
class Doubt:
    """A reason to ask."""

    reason: str
    by: str
    rule: str = ""  # the allow rule that would settle it
    firm: bool = False  # a hook's allow does not settle it
    harmless: bool = False  # changes nothing, so plan mode may ask about it
    trust: bool = False  # trusting the project would settle it


class Hearing:
    """Gathers the doubts about one call. Used once."""

    def __init__(self, book: Rulebook, tool: str, arguments: Json, intent: Intent) -> None:
        self.book, self.tool, self.arguments, self.intent = book, tool, arguments, intent
        self.places = [Place.of(path, writing=False) for path in intent.reads]
        self.places += [Place.of(intent.change, writing=True)] if intent.change else []
        command = intent.command
        self.verdict = judge(command.text, command.cwd, book.places.root) if command else None
        parts = self.verdict.parts if self.verdict else ()
        self.parts = [(part, commands.places_of(part, command)) for part in parts if command]
        self.doubts: list[Doubt] = []
        self.allowed_by: Rule | None = None
        self.confinement: Literal["read", "check"] | None = None

    def first_match(self, rules: list[Rule]) -> Rule | None:
        """The first of these deny or ask rules that catches the call or any part of it."""
        subject = self.intent.action.subject if self.intent.action else ""
        family = "Edit" if self.intent.change else "Read" if self.tool in READERS else self.tool
        places = self.places + [place for _, named in self.parts for place in named]
        line = self.intent.command.text if self.intent.command else ""
        for rule in rules:
            if rule.matches_call(self.tool, self.arguments, subject) or (
                not rule.pattern and rule.tool == family
            ):
                return rule
            if rule.pattern and rule.tool == "Bash" and line:
                if rule.matches_command(line.strip()) or any(
                    commands.catches(rule, p, line) for p, _ in self.parts
                ):
                    return rule
            elif any(place.is_caught_by(rule, self.tool) for place in places):
                return rule
        return None

    def decide(self, mode: Mode, hook: str | None, trust: Trust, sandbox: Sandbox) -> Decision:
        if rule := self.first_match(self.book.of("deny")):
            return self._decision("deny", f"The rule {rule.text} denies this.", "rule")
        if mode != "bypassPermissions":
            self._examine(mode, trust, sandbox)
        if mode == "plan" and (self.intent.change or not all(doubt.harmless for doubt in self.doubts)):
            return self._decision(
                "deny", "Plan mode changes nothing: finish the plan and present it first.", "mode"
            )
        waived = hook == "allow" and bool(self.doubts)
        doubts = [doubt for doubt in self.doubts if doubt.firm or not waived]
        if rule := self.first_match(self.book.of("ask")):
            doubts.append(Doubt(f"The rule {rule.text} asks first.", "rule"))
        if hook == "ask":
            doubts.append(Doubt("A hook asks first.", "hook"))
        if doubts:
            return self._ask(mode, doubts)
        if mode == "bypassPermissions":
            return self._decision("allow", "Permissions are bypassed.", "mode")
        if self.intent.change and not self.allowed_by:
            return self._change(mode, hook)
        if waived:
            return self._decision("allow", "A hook allows this.", "hook")
        if self.allowed_by and not self.confinement:
            return self._decision("allow", f"The rule {self.allowed_by.text} allows this.", "rule")
        if self.verdict and self.verdict.parts:
            return self._decision("allow", self.verdict.worst[0].reason, "verdict")
        return self._decision("allow", "It changes nothing.", "mode")

    def _decision(self, outcome: Outcome, reason: str, by: str) -> Decision:
        return Decision(outcome, reason, by, self.verdict, self.confinement if outcome == "allow" else None)

    def _change(self, mode: Mode, hook: str | None) -> Decision:
        if hook == "allow":
            return self._decision("allow", "A hook allows this.", "hook")
        if mode == "acceptEdits":
            return self._decision("allow", "Edits land in this mode.", "mode")
        if mode == "dontAsk":
            return self._decision("deny", "No rule allows this edit, and dontAsk mode never asks.", "mode")
        return self._decision("review", "Changes are reviewed before they land.", "mode")

    def _ask(self, mode: Mode, doubts: list[Doubt]) -> Decision:
        gravest = max(doubts, key=lambda doubt: (doubt.firm, doubt.by == "verdict", not doubt.trust))
        if mode == "dontAsk":
            return self._decision(
                "deny", f"{gravest.reason} No rule allows it, and dontAsk mode never asks.", "mode"
            )
        if all(doubt.trust for doubt in doubts):
            return Decision("ask", gravest.reason, gravest.by, self.verdict, offers_trust=True)
        rules = tuple(dict.fromkeys(doubt.rule for doubt in doubts))
        destructive = self.verdict is not None and self.verdict.level == "destructive"
        return Decision(
            "ask",
            gravest.reason,
            gravest.by,
            self.verdict,
            rules=rules if all(rules) and not destructive else (),
        )

    def _examine(self, mode: Mode, trust: Trust, sandbox: Sandbox) -> None:
        for place in self.places:
            if rule := self.book.places.rule_for(place, self.tool):
                self.allowed_by = rule if place.writing or not self.intent.change else self.allowed_by
            elif not self._doubt_guarded(place) and place.writing:
                self.allowed_by = self.book.bare("allow", *WRITERS)
        if self.intent.action:
            self._examine_action(self.intent.action, mode)
        if self.intent.command:
            self._examine_command(self.intent.command, mode, trust, sandbox)

    def _doubt_guarded(self, place: Place, *, harmless: bool = True) -> bool:
        if reason := self.book.places.guard(place):
            rule = self.book.places.narrowest_rule(place)
            self.doubts.append(
                Doubt(reason, "mode", rule, firm=True, harmless=harmless and not place.writing)
            )
        return bool(reason)

    def _examine_action(self, action: Action, mode: Mode) -> None:
        rules = (
            rule
            for rule in self.book.of("allow")
            if not action.explicit or (rule.pattern and "*" not in rule.pattern)
        )
        self.allowed_by = next(
            (r for r in rules if r.matches_call(self.tool, self.arguments, action.subject)), None
        )
        if not self.allowed_by or (mode == "plan" and not action.read_only):
            rule = f"{self.tool}({escape_command(action.subject)})" if action.subject else self.tool
            self.doubts.append(
                Doubt(action.reason, "mode", rule * action.rememberable, action.explicit, action.read_only)
            )

    def _examine_command(self, command: Command, mode: Mode, trust: Trust, sandbox: Sandbox) -> None:
        unruled: list[Level] = []  # the levels of the parts that run on their verdict alone
        ruled: list[Level] = []
        for part, places in self.parts:
            level = part.level_if_readable or part.level
            rule = (
                self._rule_for_part(part, command, mode)
                if mode != "plan" or level in ("read", "check")
                else None
            )
            widened = self._examine_places(part, places, command, rule, mode)
            (ruled if rule or widened else unruled).append("ask" if widened else level)
            self.allowed_by = self.allowed_by or rule or widened
            if not rule:
                self._doubt_part(part, level, command, trust)

        # A rule lifts the sandbox only if it covers the gravest parts: `Bash(echo *)` does not free `pytest; echo`.
        gravest = max(unruled + ruled, key=LEVELS.index, default="read")
        searches = [
            part for part, _ in self.parts if part.searches or (not part.literal and part.level == "read")
        ]
        if (
            gravest in ("read", "check")
            and (gravest in unruled or searches)
            and not command.unconfined
            and works()
        ):
            self.confinement = "read" if gravest == "read" else "check"
        elif searches and (reachable := self._reachable_secret(searches, command, sandbox)):
            reason = f"Outside the sandbox this could print {reachable}; the Grep tool leaves secrets out."
            self.doubts.append(Doubt(reason, "verdict", firm=True, harmless=True))

    def _rule_for_part(self, part: Part, command: Command, mode: Mode) -> Rule | None:
        for rule in self.book.for_commands("allow"):
            if commands.spelling_allowed(rule, part, command.text):
                return rule
        return self.book.bare("allow", self.tool) if part.level != "destructive" else None

    def _doubt_part(self, part: Part, level: Level, command: Command, trust: Trust) -> None:
        rule = commands.narrowest_rule(part, command.text) if level != "read" or command.unconfined else ""
        if level in ("ask", "destructive"):
            self.doubts.append(Doubt(part.reason, "verdict", rule, firm=level == "destructive"))
        elif command.unconfined and works():
            self.doubts.append(Doubt("The model asks to run this outside the sandbox.", "mode", rule))
        elif level == "check" and not trust.granted:
            reason = "This runs the project's own code, and the project is not trusted yet."
            self.doubts.append(Doubt(reason, "verdict", rule, harmless=True, trust=not trust.pending()))

    def _examine_places(
        self, part: Part, places: list[Place], command: Command, rule: Rule | None, mode: Mode
    ) -> Rule | None:
        """Doubt what a part must not touch unasked. Returns a rule that let it past a guard, if one did."""
        widened = None
        for place in places:
            by_path = self.book.places.rule_for(place, self.tool)
            naming = rule if rule and commands.names_place(rule, place, command.cwd) else None
            if by_path or naming:
                widened = widened or (self.book.places.guard(place) and (by_path or naming)) or None
            elif (
                not self._doubt_guarded(place)
                and rule
                and rule.pattern
                and self._is_unallowed_redirect(part, place, mode)
            ):
                reason = f"It writes to {os.path.relpath(place.given, self.book.places.root)}, which no rule allows."
                self.doubts.append(
                    Doubt(
                        reason,
                        "verdict",
                        self.book.places.narrowest_rule(place),
                        firm=part.level == "destructive",
                    )
                )
        return widened

    def _is_unallowed_redirect(self, part: Part, place: Place, mode: Mode) -> bool:
        """A rule for a program says nothing of where its output goes: that is an edit."""
        redirected = any(os.path.normpath(path) == place.given for path in getattr(part, "redirects", ()))
        return redirected and mode != "acceptEdits" and not self.book.bare("allow", *WRITERS, self.tool)

    def _reachable_secret(self, parts: list[Part], command: Command, sandbox: Sandbox) -> str:
        searched = [
            Path(os.path.realpath(path))
            for part in parts
            for path in (part.literal and part.reads) or [command.cwd]
        ]
        hidden = sandbox.hidden()
        if hidden is None:
            return "a secret"
        found = next((path for path in hidden if any(map(path.is_relative_to, searched))), None)
        return os.path.relpath(found, self.book.places.root) if found else ""
