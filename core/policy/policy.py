"""Who may do what: the mode, the rules in force and the project's trust, behind one object."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Literal

from etabli.core.base import EtabliError, Json, Mode
from etabli.core.intents import Intent
from etabli.core.policy.check import PermissionCheck
from etabli.core.policy.decision import Decision
from etabli.core.policy.declared import Declared, Hook, read_declared
from etabli.core.policy.placement import Situation, can_mount, is_in_git_folder, is_scratch
from etabli.core.policy.places import Place
from etabli.core.policy.rulebook import Rulebook
from etabli.core.policy.rules import Rule
from etabli.core.policy.trust import Trust, rule_item
from etabli.core.settings import Layer, Options, Settings, read_json
from etabli.core.shell.sandbox import Sandbox, works

TRUST_LAPSED = "The project's hooks or allow rules have changed. What is new stays off until /trust."


class Policy:
    def __init__(self, settings: Settings, options: Options) -> None:
        self._settings = settings
        self.options = options
        self._lent: tuple[str, ...] = ()
        self._chosen_mode: Mode | None = None
        self._declared = self._read_settings()
        self._stamps = self._current_stamps()
        self._trust_lapsed = False  # during this run, as opposed to being withheld from the start
        self._warnings: list[str] = []
        self.can_mount: Callable[[], bool] = partial(can_mount, options.root)
        self.rules_file = settings.local_file
        self.trust = Trust(options.root, self._declared, self._rebuild)
        self.book = Rulebook(options, self._declared, self.trust, ())
        self.sandbox = Sandbox(self.book.places)
        if options.trust:
            self.trust.grant(lasting=False)
        if options.mode:
            self.mode = options.mode

    @property
    def mode(self) -> Mode:
        return self._chosen_mode or self.book.default_mode or "default"

    @mode.setter
    def mode(self, mode: Mode) -> None:
        if mode == "bypassPermissions":
            for layer in self._settings.layers:
                if layer.read("permissions", "disableBypassPermissionsMode", default="") == "disable":
                    raise EtabliError(f"bypassPermissions is disabled by {layer.path}")
        self._chosen_mode = mode

    @property
    def sandbox_works(self) -> bool:
        return works()

    @property
    def lapsed_hooks(self) -> list[Hook]:
        """Hooks that are off only because they changed during this run."""
        return self.book.untrusted_hooks if self._trust_lapsed else []

    def refresh(self) -> None:
        """Read the settings again if they, or a hook's script, have changed."""
        if (stamps := self._current_stamps()) != self._stamps:
            self._stamps = stamps
            try:
                self._reload()
            except EtabliError as error:
                self._warnings.append(f"{error}. Until that is mended, the earlier rules and hooks hold.")

    def take_warnings(self) -> tuple[str, ...]:
        """What the user has yet to be told about settings that changed during this run."""
        warnings = tuple(self._warnings)
        self._warnings = []
        return warnings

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
        drafts = True
        return Situation(self.mode, self.trust, self.can_mount, drafts, waiting and drafts)

    def is_scratch(self, path: Path) -> bool:
        """Whether the path stands for a file in the conversation's scratch folder."""
        return is_scratch(os.path.realpath(path), self.book.places) and self._situation().allows_work

    def hold(self, path: Path) -> Literal["denied", "guarded", ""]:
        """Whether a change to this path never lands, or lands only when it is marked by itself."""
        check = PermissionCheck(self.book, "Edit", {"file_path": str(path)}, Intent(change=path))
        place = Place.of(path, writing=True)
        places = self.book.places
        if is_in_git_folder(place, places) or any(map(check.is_caught_by, self.book.of("deny"))):
            return "denied"
        asks = any(map(check.is_caught_by, self.book.of("ask")))
        return "guarded" if asks or (places.guard(place) and not places.rule_for(place, "Edit")) else ""

    def catches(self, rule: Rule, tool: str, arguments: Json, intent: Intent) -> bool:
        """Whether a rule that is not in force, such as a hook's `if`, matches a call."""
        return PermissionCheck(self.book, tool, arguments, intent).is_caught_by(rule)

    @property
    def runs_commands_unasked(self) -> bool:
        """Whether any command that is more than a read might."""
        allowed = self.book.for_commands("allow") or self.book.bare("allow", "Bash")
        return self.mode == "bypassPermissions" or self.trust.granted or bool(allowed)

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

    def lend(self, rules: Iterable[str]) -> None:
        """Allow these until the next call replaces them."""
        if (lent := tuple(rules)) != self._lent:
            self.book = Rulebook(self.options, self._declared, self.trust, lent)
            self._lent = lent

    def remember(self, decision: Decision) -> None:
        """Carry out "always"."""
        if decision.offers_trust:
            self.trust.grant()
        elif decision.rules:
            self.trust.accept(map(rule_item, decision.rules))
            self._save_rules(self.rules_file, "allow", add=decision.rules)

    def distrust(self) -> None:
        self._trust_lapsed = False
        self.trust.revoke()

    def forget(self, rule: Rule) -> None:
        """Remove a rule from the file of ours that holds it."""
        if not rule.layer:
            raise EtabliError(f"{rule.text} comes from the command line and ends with this run")
        if not rule.layer.is_writable:
            raise EtabliError(
                f"{rule.text} is in {rule.layer.path}, which etabli never writes: edit it there"
            )
        self._save_rules(rule.layer.path, rule.effect, remove=(rule.text,))

    def rules(self) -> list[tuple[Rule, bool]]:
        """Every rule, and whether it is in force."""
        dormant = [rule for source in self._declared for rule in source.rules if rule not in self.book.rules]
        return [(rule, True) for rule in self.book.rules] + [(rule, False) for rule in dormant]

    def _save_rules(
        self, path: Path, effect: str, add: Iterable[str] = (), remove: Iterable[str] = ()
    ) -> None:
        current = Layer(path, "local", ours=True, data=read_json(path))  # it may have been edited meanwhile
        kept = [text for text in current.read("permissions", effect, default=[]) if text not in remove]
        rules = kept + [text for text in add if text not in kept]
        self._settings.save(path, "permissions", current.read("permissions", default={}) | {effect: rules})
        self._reload()

    def _reload(self) -> None:
        mode = self.mode
        pending = self.trust.pending()
        warned = len(self._settings.warnings)
        self._settings.reload()
        self._declared = self._read_settings()
        self.trust.reconsider(self._declared)
        self._rebuild()
        if self.mode != mode:  # `defaultMode` is only where a run starts
            self._chosen_mode = mode
        self._warnings += self._settings.warnings[warned:]
        if not set(self.trust.pending()) <= set(pending):
            self._trust_lapsed = self.trust.was_granted
            self._warnings.append(TRUST_LAPSED)

    def _current_stamps(self) -> dict[Path, tuple[int, ...]]:
        scripts = (script for source in self._declared for hook in source.hooks for script in hook.scripts)
        return {path: _stamp(path) for path in (*(layer.path for layer in self._settings.layers), *scripts)}

    def _read_settings(self) -> list[Declared]:
        return [read_declared(layer, self._settings) for layer in self._settings.layers if layer.data]

    def _rebuild(self) -> None:
        before = self.book.places
        self.book = Rulebook(self.options, self._declared, self.trust, self._lent)
        if not before.are_like(self.book.places):  # a new sandbox walks the tree again
            self.sandbox = Sandbox(self.book.places)


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_ctime_ns
