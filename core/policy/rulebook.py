"""The rules, folders and hooks in force: those of the settings and flags, less what is not trusted."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from etabli.core.base import EtabliError, Mode
from etabli.core.policy.declared import Declared, Hook
from etabli.core.policy.places import Places
from etabli.core.policy.rules import EFFECTS, Effect, Rule, split_rules
from etabli.core.policy.trust import Item, folder_item, hook_item, mode_item, rule_item
from etabli.core.settings import Options, SettingsFile


@dataclass(frozen=True)
class Additions:
    """What the commands, skills and agents in use add for one conversation."""

    rules: tuple[Rule, ...] = ()
    hooks: tuple[Hook, ...] = ()


class Rulebook:
    """Never altered: the policy makes a new one when settings, trust or lent rules change."""

    def __init__(
        self, options: Options, declared: list[Declared], is_trusted: Callable[[Item], bool], added: Additions
    ) -> None:
        root = options.root
        managed = [source.layer.data for source in declared if source.layer.scope == "managed"]
        only_managed_rules = any(data.get("allowManagedPermissionRulesOnly") for data in managed)
        only_managed_hooks = any(data.get("allowManagedHooksOnly") for data in managed)

        self._is_trusted = is_trusted
        self.rules = typed_rules("deny", options.disallowed_tools, root)
        if not only_managed_rules:
            self.rules += typed_rules("allow", options.allowed_tools, root)
        self.rules += (rule for rule in added.rules if rule.effect != "allow" or not only_managed_rules)
        self.hooks: list[Hook] = []
        self.untrusted_hooks: list[Hook] = []
        self.default_mode: Mode | None = None
        folders = [_existing(root / folder.expanduser()) for folder in options.extra_folders]

        for source in declared:
            is_managed = source.layer.scope == "managed"
            self._take_rules(source, may_allow=is_managed or not only_managed_rules)
            self._take_mode(source)
            folders += [folder for folder in source.folders if self._counts(source, folder_item(folder))]
            if (is_managed or not only_managed_hooks) and not _hooks_disabled(source.layer, declared):
                self._take_hooks(source)
        if not only_managed_hooks:
            self.hooks += (hook for hook in added.hooks if not _hooks_disabled(hook.layer, declared))

        scripts = {Path(os.path.realpath(script)) for hook in self.hooks for script in hook.scripts}
        self.places = Places(root, folders, self.rules, scripts)
        self._by_effect = {
            effect: [rule for rule in self.rules if rule.effect == effect] for effect in EFFECTS
        }
        self._for_commands = {
            effect: [rule for rule in rules if rule.tool == "Bash" and rule.pattern]
            for effect, rules in self._by_effect.items()
        }

    def of(self, effect: Effect) -> list[Rule]:
        return self._by_effect[effect]

    def for_commands(self, effect: Effect) -> list[Rule]:
        return self._for_commands[effect]

    def bare(self, effect: Effect, *tools: str) -> Rule | None:
        """A rule that names one of these tools and nothing more."""
        return next(
            (rule for rule in self.of(effect) if not rule.pattern and any(map(rule.is_for, tools))), None
        )

    def _counts(self, source: Declared, item: Item) -> bool:
        return not source.layer.from_project or self._is_trusted(item)

    def _take_rules(self, source: Declared, *, may_allow: bool) -> None:
        for rule in source.rules:
            if rule.effect != "allow" or (may_allow and self._counts(source, rule_item(rule.text))):
                self.rules.append(rule)

    def _take_mode(self, source: Declared) -> None:
        """The first one counts. Only a mode that loosens needs trust."""
        if source.mode != "acceptEdits" or self._counts(source, mode_item(source.mode)):
            self.default_mode = self.default_mode or source.mode

    def _take_hooks(self, source: Declared) -> None:
        for hook in source.hooks:
            if self._counts(source, hook_item(hook)):
                self.hooks.append(hook)
            else:
                self.untrusted_hooks.append(hook)


def typed_rules(effect: Effect, flags: Iterable[str], root: Path) -> list[Rule]:
    return [Rule.parse(effect, text, root) for flag in flags for text in split_rules(flag)]


def _existing(folder: Path) -> Path:
    if not folder.is_dir():
        raise EtabliError(f"--add-dir: {folder} is not a folder")
    return folder.resolve()


def _hooks_disabled(source: SettingsFile, declared: list[Declared]) -> bool:
    """`disableAllHooks` reaches downward only: a project cannot switch off the user's guards."""
    rank = {"project": 0, "local": 0, "user": 1, "flag": 1, "managed": 2}
    above = (other.layer for other in declared if rank[other.layer.scope] >= rank[source.scope])
    return any(layer.read("disableAllHooks", default=False) for layer in above)
