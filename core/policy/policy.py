"""Who may do what: the mode, the rules in force and the project's trust, behind one object."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from etabli.core.base import EtabliError, Json, Mode
from etabli.core.intents import Intent
from etabli.core.policy.check import PermissionCheck
from etabli.core.policy.decision import Decision
from etabli.core.policy.declared import Hook
from etabli.core.policy.placement import Situation, can_mount, is_in_git_folder
from etabli.core.policy.places import Place
from etabli.core.policy.project_policy import ProjectPolicy
from etabli.core.policy.rulebook import Additions, Rulebook
from etabli.core.policy.rules import Rule
from etabli.core.policy.secret_sources import SecretSources
from etabli.core.policy.trust import rule_item
from etabli.core.secrets.redactor import Redactor
from etabli.core.settings import Options, Settings
from etabli.core.shell.running.process import environment
from etabli.core.shell.sandbox import Sandbox, works


class Policy:
    """One conversation's view of a project's rules and trust, with its own mode and its skills' additions."""

    def __init__(self, settings: Settings, options: Options, project: ProjectPolicy | None = None) -> None:
        self.settings = settings
        self.options = options
        self.can_mount: Callable[[], bool] = lambda: can_mount(*self.book.places.folders)
        self.rules_file = settings.local_file
        self.exported: dict[str, str | None] = {}  # by CLAUDE_ENV_FILE; None is a variable that it unsets
        self._project = project or ProjectPolicy(settings, options)
        self.trust = self._project.trust
        self.secret_sources = sources = SecretSources(self)
        self.redactor = Redactor(sources.variables, sources.files, sources.configs)
        self._added = Additions()
        self._base = self._book = self._project.book  # `_book` is `_base` with `_added`
        self._own_sandbox: tuple[Rulebook, Sandbox] | None = None
        self._chosen_mode: Mode | None = None
        self._warned = len(self._project.warnings)
        if options.mode:
            self.mode = options.mode

    def fork(self, options: Options | None = None) -> Policy:
        """For another conversation in this project. Settings, saved rules and trust stay shared."""
        return Policy(self.settings, options or self.options, self._project)

    def for_subagent(self, added: Additions) -> Policy:
        """This conversation's policy as it is now, with an agent's own guards."""
        policy = self.fork()
        policy.mode, policy.exported = self.mode, self.exported
        policy.secret_sources, policy.redactor = self.secret_sources, self.redactor
        policy.add(self._added)
        policy.add(added)
        return policy

    @property
    def book(self) -> Rulebook:
        if self._base is not self._project.book:
            self._set_additions(self._added)
        return self._book

    @property
    def sandbox(self) -> Sandbox:
        """A new one walks the tree again, so the project's is used unless a skill changes what is hidden."""
        book = self.book
        if book is self._base or book.places.are_like(self._base.places):
            return self._project.sandbox
        if not self._own_sandbox or not self._own_sandbox[0].places.are_like(book.places):
            self._own_sandbox = book, Sandbox(book.places)
        return self._own_sandbox[1]

    @property
    def mode(self) -> Mode:
        return self._chosen_mode or self._project.default_mode

    @mode.setter
    def mode(self, mode: Mode) -> None:
        if mode == "bypassPermissions":
            for layer in self.settings.layers:
                if layer.read("permissions", "disableBypassPermissionsMode", default="") == "disable":
                    raise EtabliError(f"bypassPermissions is disabled by {layer.path}")
        self._chosen_mode = mode

    @property
    def sandbox_works(self) -> bool:
        return works()

    @property
    def lapsed_hooks(self) -> list[Hook]:
        """Hooks that are off only because they changed during this run."""
        return self.book.untrusted_hooks if self._project.trust_lapsed else []

    def refresh(self) -> None:
        """Read the settings again if they, or a hook's script, have changed."""
        self._project.refresh()

    def take_warnings(self) -> tuple[str, ...]:
        """What the user has yet to be told about settings that changed during this run."""
        warnings = tuple(self._project.warnings[self._warned :])
        self._warned += len(warnings)
        return warnings

    def environment(self) -> dict[str, str]:
        """The variables of this conversation's commands and hooks."""
        variables = {**environment(self.settings), **self.exported}
        return {name: value for name, value in variables.items() if value is not None}

    def decide(
        self,
        tool: str,
        arguments: Json,
        intent: Intent,
        hook: Literal["allow", "ask"] | None = None,
        *,
        waiting: bool = False,
    ) -> Decision:
        """`waiting` says that the conversation's draft holds changes that have not been reviewed."""
        check = PermissionCheck(self.book, tool, arguments, intent)
        return check.decide(self._situation(waiting), hook, self.sandbox)

    def _situation(self, waiting: bool = False) -> Situation:
        drafts = self.options.draft
        return Situation(self.mode, self.trust, self.can_mount, drafts, waiting and drafts)

    def is_scratch(self, path: Path) -> bool:
        """Whether the path stands for a file in the conversation's scratch folder."""
        return self._situation().is_scratch(os.path.realpath(path), self.book.places)

    def hold(self, path: Path) -> Literal["denied", "guarded", ""]:
        """Whether a change to this path never lands, or lands only when it is marked by itself."""
        check = PermissionCheck(self.book, "Edit", {"file_path": str(path)}, Intent(change=path))
        [place] = check.places
        places = self.book.places
        if is_in_git_folder(place, places) or any(map(check.is_caught_by, self.book.of("deny"))):
            return "denied"
        asks = any(map(check.is_caught_by, self.book.of("ask")))
        return "guarded" if asks or (places.guard(place) and not places.rule_for(place, "Edit")) else ""

    def catches(self, rule: Rule, tool: str, arguments: Json, intent: Intent) -> bool:
        """Whether a rule that is not in force, such as a hook's `if`, matches a call."""
        return PermissionCheck(self.book, tool, arguments, intent).is_caught_by(rule)

    def hides(self, tool: str) -> bool:
        return self.book.bare("deny", tool) is not None

    def may_read(self, path: Path) -> bool:
        """Whether content may reach the model without a question: not a secret's, nor a denied path's."""
        spellings = Place.of(path, writing=False).spellings
        if self.mode == "bypassPermissions":
            return not any(map(self.book.places.deny_reading, spellings))
        return not any(map(self.book.places.hide, spellings))

    def is_secret(self, path: Path) -> bool:
        """Whatever the rules and the mode say."""
        return any(map(self.book.places.is_secret, Place.of(path, writing=False).spellings))

    def add(self, added: Additions) -> None:
        """A skill's or agent's rules hold until `end_turn`, and its hooks until they are removed."""
        rules = (rule for rule in added.rules if rule not in self._added.rules)
        hooks = (hook for hook in added.hooks if hook not in self._added.hooks)
        self._set_additions(Additions((*self._added.rules, *rules), (*self._added.hooks, *hooks)))

    def end_turn(self) -> None:
        self._set_additions(replace(self._added, rules=()))

    def remove_hooks(self, only: Hook | None = None) -> None:
        kept = tuple(hook for hook in self._added.hooks if only and hook is not only)
        self._set_additions(replace(self._added, hooks=kept))

    def remember(self, decision: Decision) -> None:
        """Carry out "always"."""
        if decision.offers_trust:
            self.trust.grant()
        elif decision.rules:
            self.trust.accept(map(rule_item, decision.rules))
            self._project.save_rules(self.rules_file, "allow", add=decision.rules)

    def distrust(self) -> None:
        self._project.trust_lapsed = False
        self.trust.revoke()

    def forget(self, rule: Rule) -> None:
        """Remove a rule from the file of ours that holds it."""
        if not rule.layer:
            raise EtabliError(f"{rule.text} comes from the command line and ends with this run")
        if not rule.layer.is_writable:
            raise EtabliError(
                f"{rule.text} is in {rule.layer.path}, which etabli never writes: edit it there"
            )
        self._project.save_rules(rule.layer.path, rule.effect, remove=(rule.text,))

    def rules(self) -> list[tuple[Rule, bool]]:
        """Every rule, and whether it is in force."""
        declared = (rule for source in self._project.declared for rule in source.rules)
        dormant = [rule for rule in declared if rule not in self.book.rules]
        return [(rule, True) for rule in self.book.rules] + [(rule, False) for rule in dormant]

    def _set_additions(self, added: Additions) -> None:
        self._added = added
        self._base = self._project.book
        self._book = self._project.rulebook(added) if added.rules or added.hooks else self._base
