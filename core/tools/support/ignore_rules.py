"""ripgrep's ignore rules, for files that ripgrep cannot judge because they or the rules are in the draft."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from etabli.core import repository
from etabli.core.base import EtabliError
from etabli.core.tools.support.patterns import GlobPattern

IGNORE_FILES = (".rgignore", ".ignore", ".gitignore")  # in order of precedence


class IgnoreRule(NamedTuple):
    pattern: GlobPattern
    ignores: bool  # False for a rule that starts with `!`
    only_folders: bool


class IgnoreRules:
    """For names relative to `folder`. As in ripgrep, the folder itself is never ignored."""

    def __init__(self, folder: Path, source: Callable[[Path], Path | None]) -> None:
        self._folder = folder
        self._source = source
        self._in_repository = repository.top_folder(folder) is not None
        self._read = functools.cache(self._read_rules)
        self._rules_in = functools.cache(self._collect)
        self._folders = {"": False}

    def ignores(self, name: str) -> bool:
        return self._ignores_folder(name.rpartition("/")[0]) or self._matches(name, is_folder=False)

    def ignores_either(self, name: str) -> bool:
        """For a name that may be a file's or a folder's."""
        return self._ignores_folder(name) or self.ignores(name)

    def _ignores_folder(self, name: str) -> bool:
        if name not in self._folders:
            above = self._ignores_folder(name.rpartition("/")[0])
            self._folders[name] = above or self._matches(name, is_folder=True)
        return self._folders[name]

    def _matches(self, name: str, is_folder: bool) -> bool:
        parent, _, last = name.rpartition("/")
        for prefix, rules in self._rules_in(parent):
            path = prefix + last
            for rule in rules:
                if (is_folder or not rule.only_folders) and rule.pattern.matches(path):
                    return rule.ignores
        return False

    def _collect(self, name: str) -> list[tuple[str, list[IgnoreRule]]]:
        """The rules for a folder's entries, strongest first, each with that folder's path from its base."""
        folder = self._folder / name
        found = ((base, self._read(file)) for base, file in self._rule_files(folder))
        return [
            ("".join(f"{part}/" for part in folder.parts[len(base.parts) :]), rules)
            for base, rules in found
            if rules
        ]

    def _rule_files(self, folder: Path) -> Iterator[tuple[Path, Path]]:
        above = [folder, *folder.parents]
        top = repository.top_folder(folder)
        within = above[: above.index(top) + 1] if top and self._in_repository else above
        for name in IGNORE_FILES:
            for base in within if name == ".gitignore" else above:
                yield base, base / name
        if top:
            yield top, repository.git_folders(top)[1] / "info/exclude"
        yield self._folder, _global_excludes(os.environ.get("HOME"), os.environ.get("XDG_CONFIG_HOME"))

    def _read_rules(self, file: Path) -> list[IgnoreRule]:
        return _parse(_content(self._source(file)))


def only_adds_rules(file: Path, source: Path | None) -> bool:
    """Whether the draft's version of an ignore file ignores at least what the disk's does."""
    old = _content(file).splitlines()
    new = _content(source).splitlines()
    known = set(old)
    return [line for line in new if line in known or line.startswith(b"!")] == old


def _content(file: Path | None) -> bytes:
    try:
        return file.read_bytes() if file and os.path.isfile(file) else b""
    except OSError:
        return b""


@functools.lru_cache(maxsize=256)
def _parse(content: bytes) -> list[IgnoreRule]:
    """The last line comes first, since it wins."""
    rules = []
    for line in reversed(content.decode("utf-8-sig", "surrogateescape").split("\n")):
        line = re.sub(r"(?<!\\)\s+$", "", line)
        if (glob := line.removeprefix("!").removesuffix("/")) and not line.startswith("#"):
            with contextlib.suppress(EtabliError):
                rules.append(IgnoreRule(GlobPattern(glob), line[0] != "!", line.endswith("/")))
    return rules


@functools.cache
def _global_excludes(home: str | None, config_home: str | None) -> Path:
    try:
        return Path(repository.git(Path(os.sep), "config", "--path", "core.excludesFile"))
    except repository.GitError:
        return Path(config_home or f"{home}/.config", "git/ignore")
