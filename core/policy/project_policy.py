"""What the conversations of one project share: the rules and hooks of its settings, and its trust."""

from collections.abc import Iterable
from pathlib import Path

from etabli.core.base import EtabliError, Mode
from etabli.core.disk import file_stamp
from etabli.core.json_file import read_json
from etabli.core.policy.dead_guards import rule_problem, unread_guards
from etabli.core.policy.declared import Declared, read_declared
from etabli.core.policy.rulebook import Additions, Rulebook, typed_rules
from etabli.core.policy.trust import Item, Trust
from etabli.core.settings import Options, Settings, SettingsFile
from etabli.core.shell.sandbox import Sandbox

TRUST_LAPSED = "The project's hooks, allow rules or env have changed. What is new stays off until /trust."


class ProjectPolicy:
    def __init__(self, settings: Settings, options: Options) -> None:
        self._settings = settings
        self._options = options
        self.declared = self._read_settings()
        self._stamps = self._current_stamps()
        self.trust_lapsed = False  # during this run, as opposed to being withheld from the start
        self.warnings: list[str] = []  # about settings that changed during this run
        self.trust = Trust(settings, self.declared, self._rebuild)
        settings.is_trusted = lambda kind, text: self.trust.covers(Item(kind, text))
        self.book = self.rulebook(Additions())
        self.sandbox = Sandbox(self.book.places)
        self._launch_mode: Mode | None = None  # set once an edit has changed `defaultMode`
        if options.trust:
            self.trust.grant(lasting=False)
        for warning in unread_guards(settings):
            settings.warn(warning)
        for rule in typed_rules("deny", options.disallowed_tools, options.root):
            if problem := rule_problem(rule):
                settings.warn(f"--disallowedTools: {problem}")

    @property
    def default_mode(self) -> Mode:
        return self._launch_mode or self.book.default_mode or "default"

    def rulebook(self, added: Additions) -> Rulebook:
        return Rulebook(self._options, self.declared, self.trust.covers, added)

    def refresh(self) -> None:
        if (stamps := self._current_stamps()) != self._stamps:
            self._stamps = stamps
            try:
                self._reload()
            except EtabliError as error:
                self.warnings.append(f"{error}. Until that is fixed, the earlier rules and hooks hold.")

    def save_rules(
        self, path: Path, effect: str, add: Iterable[str] = (), remove: Iterable[str] = ()
    ) -> None:
        current = SettingsFile(
            path, "local", ours=True, data=read_json(path)
        )  # it may have been edited meanwhile
        kept = [text for text in current.read("permissions", effect, default=[]) if text not in remove]
        rules = kept + [text for text in add if text not in kept]
        self._settings.save(path, "permissions", current.read("permissions", default={}) | {effect: rules})
        self._reload()

    def _reload(self) -> None:
        mode = self.default_mode
        pending = self.trust.pending()
        warned = len(self._settings.warnings)
        earlier = self._settings.layers
        try:
            self._settings.reload()
            self.declared = self._read_settings()
        except EtabliError:
            self._settings.layers = earlier
            raise
        self.trust.reconsider(self.declared)
        self._rebuild()
        if self.default_mode != mode:  # `defaultMode` is only where a run starts
            self._launch_mode = mode
        self.warnings += self._settings.warnings[warned:]
        if not set(self.trust.pending()) <= set(pending):
            self.trust_lapsed = self.trust.was_granted
            self.warnings.append(TRUST_LAPSED)

    def _current_stamps(self) -> dict[Path, tuple[int, ...]]:
        scripts = (script for source in self.declared for hook in source.hooks for script in hook.scripts)
        return {
            path: file_stamp(path) for path in (*(layer.path for layer in self._settings.layers), *scripts)
        }

    def _read_settings(self) -> list[Declared]:
        return [read_declared(layer, self._settings) for layer in self._settings.layers if layer.data]

    def _rebuild(self) -> None:
        before = self.book.places
        self.book = self.rulebook(Additions())
        if not before.are_like(self.book.places):  # a new sandbox walks the tree again
            self.sandbox = Sandbox(self.book.places)
