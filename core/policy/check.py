"""The decision on one call: deny rules first, then the mode, then whatever needs the user's word."""

import os
from collections.abc import Iterable
from dataclasses import replace

from etabli.core.base import Json, Mode
from etabli.core.intents import Action, Intent
from etabli.core.policy import command_rules
from etabli.core.policy.command_findings import CommandExaminer
from etabli.core.policy.decision import Decision, Outcome
from etabli.core.policy.findings import AskReason, Findings, reason_to_ask
from etabli.core.policy.placement import Placement, Situation
from etabli.core.policy.places import Place
from etabli.core.policy.rulebook import Rulebook
from etabli.core.policy.rules import READERS, WRITERS, Rule, escape_command
from etabli.core.shell.judge import judge
from etabli.core.shell.sandbox import Sandbox

PLAN_MODE = "Plan mode changes nothing: finish the plan and present it first."
NEVER_ASKS = "No rule allows it, and dontAsk mode never asks."
UNREVIEWED = "This would run outside the sandbox, on changes that you have not reviewed."


class PermissionCheck:
    def __init__(self, book: Rulebook, tool: str, arguments: Json, intent: Intent) -> None:
        self.book = book
        self.tool = tool
        self.arguments = arguments
        self.intent = intent
        self.places = [Place.of(path, writing=False) for path in intent.reads]
        if intent.change:
            self.places.append(Place.of(intent.change, writing=True))
        command = intent.command
        self.verdict = judge(command.text, command.cwd, book.places.root) if command else None
        parts = self.verdict.parts if self.verdict else ()
        self.parts = [(part, command_rules.places_of(part, command)) for part in parts if command]

    def is_caught_by(self, rule: Rule) -> bool:
        """Whether a deny or ask rule matches the call, or any command or path in it."""
        subject = self.intent.action.subject if self.intent.action else ""
        covers_family = rule.tool == self._family and not rule.pattern
        if covers_family or rule.matches_call(self.tool, self.arguments, subject):
            return True
        if self.intent.command and rule.tool == "Bash":
            line = self.intent.command.text
            caught = (command_rules.catches(rule, part, line) for part, _ in self.parts)
            return rule.matches_command(line.strip()) or any(caught)
        places = self.places + [place for _, named in self.parts for place in named]
        return any(place.is_caught_by(rule, self.tool) for place in places) or self._removes_parent(rule)

    @property
    def _family(self) -> str:
        """A rule for Edit is one for Write too, and a rule for Read is one for Grep and Glob."""
        if self.intent.change:
            return "Edit"
        return "Read" if self.tool in READERS else self.tool

    def _removes_parent(self, rule: Rule) -> bool:
        """`rm -r src` does not name `src/generated`, but changes it all the same."""
        losses = (loss for part, _ in self.parts for loss in part.losses if loss.kind == "remove")
        removed = [os.path.normpath(path) for loss in losses for path in loss.paths]
        if not removed or not rule.is_about_paths or rule.tool not in WRITERS:
            return False
        guarded = (path for path in rule.evident_paths() if path.exists())
        return any(path.is_relative_to(folder) for path in guarded for folder in removed)

    def decide(self, situation: Situation, hook: str | None, sandbox: Sandbox) -> Decision:
        mode = situation.mode
        if rule := self._first_catch(self.book.of("deny")):
            return self._decision("deny", f"The rule {rule.text} denies this.", "rule")
        placement = Placement(self.parts, self.book.places, situation)
        findings = self._examine(placement, hook, sandbox)
        if mode == "plan" and (self.intent.change or not all(ask.harmless for ask in findings.asks)):
            return self._decision("deny", PLAN_MODE, "mode")

        asks = [AskReason("A hook asks first.", "hook")] if hook == "ask" else []
        if rule := self._first_catch(self.book.of("ask")):
            asks.append(AskReason(f"The rule {rule.text} asks first.", "rule"))
        asks += (ask for ask in findings.asks if ask.firm or hook != "allow")
        if findings.runs_unreviewed and not asks:
            asks.append(AskReason(UNREVIEWED, "mode"))
        if asks:
            decision = self._ask(asks, mode)
        else:
            decision = replace(self._without_doubt(findings, mode, hook), confinement=findings.confinement)
        return self._placed(decision, placement)

    def _placed(self, decision: Decision, placement: Placement) -> Decision:
        situation = placement.situation
        if decision.outcome == "deny" or situation.mode == "bypassPermissions":
            return decision
        if self.intent.command:
            runs_in = placement.location(confined=bool(decision.confinement), asked=decision.outcome == "ask")
            return replace(
                decision, runs_in=runs_in, needs_project=situation.drafts and placement.needs_project
            )
        action = self.intent.action
        return replace(decision, needs_project=situation.drafts and bool(action and action.needs_project))

    def _first_catch(self, rules: Iterable[Rule]) -> Rule | None:
        return next(filter(self.is_caught_by, rules), None)

    def _examine(self, placement: Placement, hook: str | None, sandbox: Sandbox) -> Findings:
        situation = placement.situation
        mode = situation.mode
        findings = Findings()
        if command := self.intent.command:
            findings = CommandExaminer(
                command, self.book, situation, placement, sandbox, hook == "allow"
            ).examine()
        if mode == "bypassPermissions":
            return findings
        for place in self.places:
            if situation.is_scratch(place.real, self.book.places):
                findings.changes_scratch = place.writing
                continue
            rule = self.book.places.rule_for(place, self.tool)
            if not rule and (ask := reason_to_ask(place, self.book.places)):
                findings.asks.append(ask)
            elif place.writing:  # the change comes last, so a rule for a read never stands for it
                findings.allowed_by = rule or self.book.bare("allow", *WRITERS)
            else:
                findings.allowed_by = rule
        if self.intent.action:
            self._examine_action(self.intent.action, mode, findings)
        return findings

    def _examine_action(self, action: Action, mode: Mode, findings: Findings) -> None:
        rules = self.book.of("allow") if mode != "plan" or action.read_only else []
        for rule in rules:
            spells_subject = rule.pattern and "*" not in rule.pattern
            if rule.matches_call(self.tool, {}, action.subject) and (spells_subject or not action.explicit):
                findings.allowed_by = rule
                return
        proposal = f"{self.tool}({escape_command(action.subject)})" if action.subject else self.tool
        proposal = proposal if action.rememberable else ""
        ask = AskReason(action.reason, "mode", proposal, firm=action.explicit, harmless=action.read_only)
        findings.asks.append(ask)

    def _ask(self, asks: list[AskReason], mode: Mode) -> Decision:
        gravest = max(asks, key=lambda ask: (ask.firm, not ask.trust, ask.weight))
        if mode == "dontAsk":
            return self._decision("deny", f"{gravest.reason} {NEVER_ASKS}", "mode")
        decision = self._decision("ask", gravest.reason, gravest.by)
        if all(ask.trust for ask in asks):
            return replace(decision, offers_trust=True)
        rules = tuple(dict.fromkeys(ask.rule for ask in asks))
        destructive = self.verdict and self.verdict.level == "destructive"
        return replace(decision, rules=rules) if all(rules) and not destructive else decision

    def _without_doubt(self, findings: Findings, mode: Mode, hook: str | None) -> Decision:
        if mode == "bypassPermissions":
            return self._decision("allow", "Permissions are bypassed.", "mode")
        if hook == "allow":
            return self._decision("allow", "A hook allows this.", "hook")
        if findings.allowed_by and not findings.confinement:
            return self._decision("allow", f"The rule {findings.allowed_by.text} allows this.", "rule")
        if self.verdict and self.verdict.parts:
            return self._decision("allow", self.verdict.worst[0].reason, "verdict")
        if not self.intent.change:
            return self._decision("allow", "This changes no file.", "mode")
        if findings.changes_scratch:
            return self._decision("allow", "New files in /tmp are the conversation's scratch space.", "mode")
        if mode == "acceptEdits":
            return self._decision("allow", "Edits land at once in this mode.", "mode")
        if mode == "dontAsk":
            return self._decision("deny", f"This edit needs a review. {NEVER_ASKS}", "mode")
        return self._decision("review", "Changes are reviewed before they land.", "mode")

    def _decision(self, outcome: Outcome, reason: str, by: str) -> Decision:
        return Decision(outcome, reason, by, self.verdict)
