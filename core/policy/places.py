"""Where a path leads, and whether rules or its nature guard it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from etabli.core.base import short_path
from etabli.core.disk import config_folder, data_folder
from etabli.core.locations import SUBFOLDERS, claude_folder
from etabli.core.policy.rules import READERS, WRITERS, Rule, escape_path
from etabli.core.shell.programs.paths import looks_secret
from etabli.core.shell.sandbox.layout import PROTECTED_NAMES
from etabli.core.shell.secrets import is_secret
from etabli.core.shell.view import current_view

_DEVICES = ("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/zero", "/dev/urandom")


@dataclass(frozen=True)
class Place:
    """A path about to be read or written."""

    given: str  # absolute and normalised
    real: str  # with links resolved
    writing: bool
    guessed: bool = False  # merely a word given to an unknown program, which may only read it

    @classmethod
    def of(cls, path: Path, *, writing: bool, guessed: bool = False) -> Place:
        return cls(os.path.normpath(path), current_view().realpath(path), writing, guessed)

    @property
    def spellings(self) -> tuple[str, ...]:
        return (self.real,) if self.given == self.real else (self.given, self.real)

    def is_caught_by(self, rule: Rule, tool: str) -> bool:
        """A deny or ask rule needs only one spelling to match. What cannot be read cannot be written."""
        tools = ["Read"]
        if self.writing and not self.guessed:
            tools += WRITERS
        elif tool in READERS:
            tools.append(tool)
        return bool(rule.pattern) and rule.tool in tools and any(map(rule.matches_path, self.spellings))


class Places:
    def __init__(
        self, root: Path, extra_folders: list[Path], rules: list[Rule], hook_scripts: set[Path]
    ) -> None:
        self.root = root
        self.hook_scripts = hook_scripts
        self.folders = [root, *extra_folders]
        self.rules = [rule for rule in rules if rule.is_about_paths]
        self.unreadable = [
            rule for rule in self.rules if rule.effect != "allow" and rule.tool in ("Read", "Grep")
        ]
        self._prefixes = tuple(os.path.join(folder, "") for folder in self.folders)
        data, config = (os.path.join(os.path.realpath(path), "") for path in (data_folder(), config_folder()))
        stored = () if f"{root}/".startswith(data) else (data,)  # a project may itself lie there
        claude = os.path.join(os.path.realpath(claude_folder()), "")
        self._own = (config, *stored, *([] if f"{root}/".startswith(claude) else [claude]))
        self._own_secrets = (f"{config}settings.json/", *stored)
        # On macOS the config folder is the data folder too.
        self._own_instructions = re.compile(
            rf"{re.escape(config)}(({'|'.join(SUBFOLDERS)})/|(?!projects/|pages/).+\.md/$)"
        )

    def are_like(self, other: Places) -> bool:
        return (
            self.folders == other.folders
            and self.rules == other.rules
            and self.hook_scripts == other.hook_scripts
        )

    def contain(self, real: str) -> bool:
        return f"{real}/".startswith(self._prefixes)

    def is_secret(self, path: str) -> bool:
        if f"{path}/".startswith(self._own_secrets) and not self._own_instructions.match(f"{path}/"):
            return True
        # A folder named `.env` or `credentials` is a virtual environment or a package.
        return looks_secret(Path(path)) and (not os.path.isdir(path) or is_secret(Path(path, "x")))

    def is_protected(self, path: str) -> bool:
        """Whether what is written there may later run, or loosen the rules."""
        folder = next((prefix for prefix in self._prefixes if f"{path}/".startswith(prefix)), "")
        names = path[len(folder) :].lower().split("/")
        return (
            not PROTECTED_NAMES.isdisjoint(names)
            or f"{path}/".startswith(self._own)
            or Path(path) in self.hook_scripts
        )

    def hide(self, path: str) -> bool:
        """Whether the content at this resolved path is kept from searches and confined commands."""
        place = Place(path, path, writing=False)
        return self.deny_reading(path) or (self.is_secret(path) and not self.rule_for(place, "Grep"))

    def deny_reading(self, path: str) -> bool:
        return any(rule.matches_path(path) for rule in self.unreadable)

    def denied_elsewhere(self) -> list[Path]:
        """What deny rules evidently name outside the project."""
        named = (path for rule in self.unreadable for path in rule.evident_paths())
        return [path for path in named if not self.contain(str(path))]

    def rule_for(self, place: Place, tool: str) -> Rule | None:
        """An allow rule must match the link and its target, and spell a secret or a protected path."""
        tools = WRITERS if place.writing and not place.guessed else ("Read", "Edit", tool)
        for rule in self.rules:
            if rule.effect == "allow" and rule.tool in tools and self._allows(rule, place):
                return rule
        return None

    def _allows(self, rule: Rule, place: Place) -> bool:
        if not rule.matches_path(place.real):
            return False
        if not (self.contain(place.given) or rule.matches_path(place.given)):
            return False
        base, pattern = rule.anchor
        return self.is_spelled_by(str(base / pattern.strip("/")), place)

    def is_spelled_by(self, pattern: str, place: Place) -> bool:
        """`.env*` names a secret and `.git/**` a protected path; `src/**` merely happens to match some."""
        spelled = [os.path.normpath(pattern.replace("*", filler)) for filler in ("", "x")]
        guards = (self.is_secret, self.is_protected) if place.writing else (self.is_secret,)
        return all(any(map(guard, spelled)) for guard in guards if guard(place.real))

    def guard(self, place: Place) -> str:
        """Why this place always asks, or nothing."""
        if place.given in _DEVICES:
            return ""
        name = short_path(Path(place.given), self.root)
        if place.given != place.real:
            name += f" (a link to {short_path(Path(place.real), self.root)})"
        if any(map(self.is_secret, place.spellings)):
            return f"{name} may hold secrets."
        if not self.contain(place.real):
            return f"{name} is outside the project."
        if place.writing and Path(place.real) in self.hook_scripts:
            return "" if place.guessed else f"{name} is run by a hook, outside the sandbox."
        if place.writing and any(map(self.is_protected, place.spellings)):
            return f"{name} is protected: what is written there can run commands or change permissions."
        return ""

    def narrowest_rule(self, place: Place) -> str:
        """The allow rule for just this place; none for a protected one, or where a link blurs it."""
        if place.writing and self.is_protected(place.real):
            return ""
        path = Path(place.real if self.contain(place.given) else place.given)
        pattern = f"./{path.relative_to(self.root)}" if path.is_relative_to(self.root) else f"/{path}"
        pattern = escape_path(pattern).removesuffix("/")
        if path.is_dir():
            pattern += "/**"
        return f"{'Edit' if place.writing and not place.guessed else 'Read'}({pattern})"
