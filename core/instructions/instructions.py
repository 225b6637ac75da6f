"""Gathers CLAUDE.md, AGENTS.md, rules, commands and skills, and gives each to the model once."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from core.base import EtabliError, short_path
from core.instructions.customs import Custom, customs_in
from core.instructions.documents import Shelf, markdown_files, personal_folders, split_front_matter, strings

if TYPE_CHECKING:
    from core.policy.policy import Policy

CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
IMPORT_HOPS = 4
MOST_FILES, MOST_TEXT = 200, 400_000
CODE = re.compile(r"^[ \t]*(```+|~~~+).*?(?:^[ \t]*\1|\Z)|(`{1,9})[^\n]{1,999}?\2", re.DOTALL | re.MULTILINE)
IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s\0])+)")
BRACES = re.compile(r"\{([^{}]*)\}")
HEADING = "Follow these instructions from the user and the project. Where they differ, later ones win."


class Instructions:
    def __init__(self, root: Path, policy: Policy) -> None:
        self._root = root
        self._policy = policy
        self._personal = Shelf(policy, None)
        self._project = Shelf(policy, root)
        self._given: dict[str, int] = {}  # the length of each file, by its real path
        self._visited: set[Path] = set()
        self._scoped: list[tuple[Callable[[str], bool], Path, Shelf]] | None = None

    def opening(self) -> str:
        """What applies everywhere, from the most general to the most particular."""
        self.forget()
        sections = []
        for folder in personal_folders():
            sections += self._folder(folder, self._personal)
        for folder in (*reversed(self._root.parents), self._root):
            sections += self._folder(folder, Shelf(self._policy, folder))
        for path, shelf, patterns in self._rules():
            if not patterns:
                sections += self._file(path, shelf)
        if sections:
            sections.insert(0, HEADING)
        if skills := [f"- {name}: {skill.description}" for name, skill in self.skills().items()]:
            sections.append(
                "\n".join(["When one of these skills fits the task, load it with the Skill tool:", *skills])
            )
        return "\n\n".join(sections)

    def nested(self, path: Path) -> str:
        """What applies to this file and has not been given yet."""
        path = Path(os.path.realpath(path))
        if not path.is_relative_to(self._root):
            return ""
        relative = path.relative_to(self._root)
        sections = []
        for folder in reversed(relative.parents[:-1]):
            if folder not in self._visited:
                self._visited.add(folder)
                sections += self._folder(self._root / folder, self._project)
        if self._scoped is None:
            self._scoped = [
                (_matcher(patterns), rule, shelf) for rule, shelf, patterns in self._rules() if patterns
            ]
        for matches, rule, shelf in self._scoped:
            if matches(str(relative)):
                sections += self._file(rule, shelf)
        return "\n\n".join(sections)

    def forget(self) -> None:
        """The model no longer has what it was given."""
        self._given, self._visited, self._scoped = {}, set(), None

    def commands(self) -> dict[str, Custom]:
        return {name: custom for name, custom in self._customs().items() if custom.for_user}

    def skills(self) -> dict[str, Custom]:
        """Those that the model may load by itself."""
        return {name: custom for name, custom in self._customs().items() if custom.for_model}

    def _customs(self) -> dict[str, Custom]:
        project = self._project_customs
        personal = {
            name: custom
            for folder in personal_folders()
            for name, custom in customs_in(folder, self._personal)
        }
        return (project if self._policy.trust.granted else {}) | personal

    @cached_property
    def _project_customs(self) -> dict[str, Custom]:
        """Read once: trust covers what the user was shown, not what a later checkout brings."""
        folders = (self._root / ".claude", self._root / ".etabli")
        return {name: custom for folder in folders for name, custom in customs_in(folder, self._project)}

    def _rules(self) -> Iterator[tuple[Path, Shelf, tuple[str, ...]]]:
        """Each rule file, and the paths to which it is limited."""
        places = [(folder, self._personal) for folder in personal_folders()]
        for folder, shelf in [*places, (self._root / ".claude", self._project)]:
            for path in markdown_files(folder / "rules")[:MOST_FILES]:
                try:
                    patterns = strings(split_front_matter(shelf.read(path))[0].get("paths"))
                except EtabliError:
                    patterns = ()  # `_file` says why
                yield path, shelf, patterns

    def _folder(self, folder: Path, shelf: Shelf) -> list[str]:
        paths = [folder / name for name in CLAUDE_FILES if os.path.isfile(folder / name)]
        paths = [path for path in paths if shelf is self._personal or path.parent not in personal_folders()]
        return [section for path in paths or [folder / "AGENTS.md"] for section in self._file(path, shelf)]

    def _file(self, path: Path, shelf: Shelf, hops: int = 0) -> Iterator[str]:
        """A section for the file, then for each that it imports."""
        if (
            not os.path.isfile(path)
            or len(self._given) >= MOST_FILES
            or (real := os.path.realpath(path)) in self._given
        ):
            return
        name = short_path(path, self._root)
        try:
            body = split_front_matter(shelf.read(path))[1].strip()
            if sum(self._given.values()) + len(body) > MOST_TEXT:
                raise EtabliError(f"the instructions would pass {MOST_TEXT:,} characters in all")
        except EtabliError as error:
            yield f"{name} was not included: {error}."
            return
        self._given[real] = len(body)
        if body:
            yield f'<instructions from="{name}">\n{body}\n</instructions>'
        if hops < IMPORT_HOPS:
            for target in dict.fromkeys(IMPORT.findall(CODE.sub(" ", body))):
                target = os.path.expanduser(target.replace("\\ ", " ").rstrip(".,;:!?)"))
                yield from self._file(Path(real).parent / target, shelf, hops + 1)


def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    globs = [
        glob.strip() for pattern in patterns for each in _without_braces(pattern) for glob in each.split(",")
    ]
    try:
        return GitIgnoreSpec.from_lines(globs).match_file
    except ValueError:  # a rule whose paths cannot be understood is better given than lost
        return lambda path: True


def _without_braces(pattern: str, depth: int = 3) -> list[str]:
    """`*.{c,h}` is `*.c` and `*.h`."""
    if not depth or not (match := BRACES.search(pattern)):
        return [pattern]
    choices = (pattern[: match.start()] + choice + pattern[match.end() :] for choice in match[1].split(","))
    return [glob for choice in choices for glob in _without_braces(choice, depth - 1)]
