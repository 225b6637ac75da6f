"""ripgrep's ignore rules, for files that ripgrep cannot judge because they or the rules are in the draft."""

import contextlib
import functools
import os
import re
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from etabli.core import repository
from etabli.core.base import EtabliError
from etabli.core.tools.support.patterns import GlobPattern

IGNORE_FILES = (".rgignore", ".ignore", ".gitignore")  # in order of precedence
_REPOSITORY_RANKS = (2, 3)  # .gitignore and info/exclude, which do not reach into a repository below
MOST_FOLDERS = 200  # that are looked through for repositories


class IgnoreRule(NamedTuple):
    pattern: GlobPattern
    ignores: bool  # False for a rule that starts with `!`
    only_folders: bool


class IgnoreFile(NamedTuple):
    rank: int  # the lowest wins: the place of its name in IGNORE_FILES, then git's two exclude files
    prefix: str  # the path from the folder that its rules are relative to, down to the folder in question
    rules: list[IgnoreRule]


class IgnoreRules:
    """For names relative to `folder`. As in ripgrep, the folder itself is never ignored.

    `drafted` holds the ignore files that the draft changes: the source of each, or None if deleted.
    """

    def __init__(self, folder: Path, drafted: Mapping[Path, Path | None]) -> None:
        # Paths are strings here: with a thousand changed files, Path objects took most of a search's time.
        self._start = os.path.join(folder, "")
        self._drafted = {str(path): source for path, source in drafted.items()}
        self._files_in = functools.cache(self._collect)
        self._folders = {"": False}

    def ignores(self, name: str) -> bool:
        return self._ignores_folder(name.rpartition("/")[0]) or self._matches(name, is_folder=False)

    def ignores_either(self, name: str) -> bool:
        """For a name that may be a file's or a folder's."""
        return self._ignores_folder(name) or self.ignores(name)

    def repositories(self) -> list[str]:
        """The outermost ones below a folder that is in none, the nearest first."""
        found = []
        waiting = deque([""])
        for _ in range(MOST_FOLDERS):
            if not waiting:
                break
            parent = waiting.popleft()
            with contextlib.suppress(OSError), os.scandir(self._start + parent) as entries:
                for name in (parent + each.name for each in entries if each.is_dir(follow_symlinks=False)):
                    if self._ignores_folder(name):
                        continue
                    if os.path.exists(f"{self._start}{name}/.git"):
                        found.append(name)
                    else:
                        waiting.append(f"{name}/")
        return found

    def _ignores_folder(self, name: str) -> bool:
        if name not in self._folders:
            above = self._ignores_folder(name.rpartition("/")[0])
            self._folders[name] = above or self._matches(name, is_folder=True)
        return self._folders[name]

    def _matches(self, name: str, is_folder: bool) -> bool:
        parent, _, last = name.rpartition("/")
        for rank, prefix, rules in self._files_in(f"{self._start}{parent}".rstrip("/")):
            if is_folder and rank in _REPOSITORY_RANKS and _is_outermost_repository(self._start + name):
                continue
            path = prefix + last
            for rule in rules:
                if (is_folder or not rule.only_folders) and rule.pattern.matches(path):
                    return rule.ignores
        return False

    def _collect(self, folder: str) -> list[IgnoreFile]:
        """The files that rule a folder's entries, strongest first. The file system's root is ""."""
        parent, _, name = folder.rpartition("/")
        above = (
            [each._replace(prefix=f"{each.prefix}{name}/") for each in self._files_in(parent)]
            if folder
            else []
        )
        own: list[str | Path] = [f"{folder}/{name}" for name in IGNORE_FILES]
        if os.path.exists(f"{folder}/.git"):
            own.append(repository.git_folders(Path(folder or "/"))[1] / "info/exclude")
            above = [each for each in above if each.rank not in _REPOSITORY_RANKS]
        files = [IgnoreFile(rank, "", self._rules(str(file))) for rank, file in enumerate(own)]
        if f"{folder}/" == self._start:
            excludes = _global_excludes(os.environ.get("HOME"), os.environ.get("XDG_CONFIG_HOME"))
            files.append(IgnoreFile(max(_REPOSITORY_RANKS) + 1, "", self._rules(str(excludes))))
        return sorted((file for file in (*files, *above) if file.rules), key=lambda file: file.rank)

    def _rules(self, file: str) -> list[IgnoreRule]:
        return _parse(_content(self._drafted.get(file, file)))


def _is_outermost_repository(folder: str) -> bool:
    return os.path.exists(f"{folder}/.git") and not repository.top_folder(Path(folder).parent)


def only_adds_rules(file: Path, source: Path | None) -> bool:
    """Whether the draft's version of an ignore file ignores at least what the disk's does."""
    old = _content(file).splitlines()
    new = _content(source).splitlines()
    known = set(old)
    return [line for line in new if line in known or line.startswith(b"!")] == old


def _content(file: str | Path | None) -> bytes:
    try:
        return Path(file).read_bytes() if file and os.path.isfile(file) else b""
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
