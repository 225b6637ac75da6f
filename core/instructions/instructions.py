"""Gathers CLAUDE.md, AGENTS.md, rules, commands and skills, and gives each to the model once."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

lazy from pathspec import GitIgnoreSpec

from etabli.core.base import EtabliError, short_path
from etabli.core.instructions.custom_commands import Custom, parse, sources_in
from etabli.core.instructions.documents import (
    InstructionFolder,
    markdown_files,
    personal_folders,
    split_front_matter,
    strings,
)
lazy from etabli.core.policy.policy import Policy

CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
IMPORT_HOPS = 4
MOST_FILES = 200
# In characters.
MOST_TEXT = 400_000
SKILLS_BUDGET = 16_000
LEAST_DESCRIPTION = 80
CODE = re.compile(r"^[ \t]*(```+|~~~+).*?(?:^[ \t]*\1|\Z)|(`{1,9})[^\n]{1,999}?\2", re.DOTALL | re.MULTILINE)
IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s\0])+)")
COMMENT = re.compile(r"^<!--(?:(?!<!--|-->).)*-->[ \t]*$\n?", re.DOTALL | re.MULTILINE)
CODE_OR_COMMENT = re.compile(f"{CODE.pattern}|(?P<comment>{COMMENT.pattern})", CODE.flags)
BRACES = re.compile(r"\{([^{}]*)\}")
HEADING = "Follow these instructions from the user and the project. Where they differ, later ones win."


class Instructions:
    def __init__(self, root: Path, policy: Policy, warn: Callable[[str], None] = lambda text: None) -> None:
        self._root = root
        self._warn = warn
        self._policy = policy
        self._personal = InstructionFolder(policy, None)
        self._project = InstructionFolder(policy, root)
        # Read now, and once: trust covers what the user is shown, not what a later checkout brings.
        self._project_sources = sources_in((root / ".claude", root / ".etabli"), self._project)
        self.given: dict[Path, str] = {}  # the text of each file, by its real path
        self.left_out: dict[str, str] = {}  # why, by the name that led to the file
        self._full = False  # a file was left out for `MOST_FILES`, which is said once
        self._visited: set[Path] = set()
        self._scoped: list[tuple[Callable[[str], bool], Path, InstructionFolder]] | None = None

    def opening(self) -> str:
        """What applies everywhere, from the most general to the most particular."""
        self.forget()
        sections = []
        for folder in personal_folders():
            sections += self._folder(folder, self._personal)
        for folder in (*reversed(self._root.parents), self._root):
            sections += self._folder(folder, InstructionFolder(self._policy, folder))
        for path, shelf, patterns in self._rules():
            if not patterns:
                sections += self._file(path, shelf)
        if sections:
            sections.insert(0, HEADING)
        if skills := self.skills():
            sections.append(_skill_listing(skills))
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
        self.given = {}
        self.left_out = {}
        self._full = False
        self._visited = set()
        self._scoped = None

    def commands(self) -> dict[str, Custom]:
        return {name: custom for name, custom in self._customs().items() if custom.for_user}

    def skills(self) -> dict[str, Custom]:
        """Those that the model may load by itself."""
        return {name: custom for name, custom in self._customs().items() if custom.for_model}

    def _customs(self) -> dict[str, Custom]:
        sources = self._project_sources
        if not self._policy.trust.granted:
            waiting = "the project is not trusted; use /trust, or --trust"
            sources = {name: replace(source, problem=waiting) for name, source in sources.items()}
        sources = sources | sources_in(personal_folders(), self._personal)
        return {name: parse(source) for name, source in sources.items()}

    def _rules(self) -> Iterator[tuple[Path, InstructionFolder, tuple[str, ...]]]:
        """Each rule file, and the paths to which it is limited."""
        places = [(folder, self._personal) for folder in personal_folders()]
        for folder, shelf in [*places, (self._root / ".claude", self._project)]:
            for path in markdown_files(folder / "rules"):
                try:
                    patterns = strings(split_front_matter(shelf.read(path))[0].get("paths"))
                except EtabliError:
                    patterns = ()  # `_file` says why
                yield path, shelf, patterns

    def _folder(self, folder: Path, shelf: InstructionFolder) -> list[str]:
        paths = [folder / name for name in CLAUDE_FILES if os.path.isfile(folder / name)]
        paths = [path for path in paths if shelf is self._personal or path.parent not in personal_folders()]
        return [section for path in paths or [folder / "AGENTS.md"] for section in self._file(path, shelf)]

    def _file(self, path: Path, shelf: InstructionFolder, hops: int = 0) -> Iterator[str]:
        """A section for the file, then for each that it imports."""
        real = Path(os.path.realpath(path))
        name = short_path(path, self._root)
        if self._full or not os.path.isfile(real) or real in self.given or name in self.left_out:
            return
        try:
            body = self._body(path, shelf)
        except EtabliError as error:
            self.left_out[name] = problem = f"{name} was not included: {error}."
            self._warn(problem)
            yield problem
            return
        self.given[real] = body
        if body:
            yield f'<instructions from="{name}">\n{body}\n</instructions>'
        if hops < IMPORT_HOPS:
            for target in dict.fromkeys(IMPORT.findall(CODE.sub(" ", body))):
                target = os.path.expanduser(target.replace("\\ ", " ").rstrip(".,;:!?)"))
                yield from self._file(real.parent / target, shelf, hops + 1)

    def _body(self, path: Path, shelf: InstructionFolder) -> str:
        """Without its comments, which are notes for people."""
        if len(self.given) >= MOST_FILES:
            self._full = True
            raise EtabliError(
                f"there would be more than {MOST_FILES} files, so it and all later ones are left out"
            )
        text = shelf.read(path)
        body = CODE_OR_COMMENT.sub(lambda match: "" if match["comment"] else match[0], text).strip()
        if sum(map(len, self.given.values())) + len(body) > MOST_TEXT:
            raise EtabliError(f"the instructions would pass {MOST_TEXT:,} characters in all")
        return body


def _skill_listing(skills: dict[str, Custom]) -> str:
    room = max(SKILLS_BUDGET // len(skills), LEAST_DESCRIPTION)
    lines = [f"- {name}: {skill.description[:room]}" for name, skill in skills.items()]
    return "\n".join(["When one of these skills fits the task, load it with the Skill tool:", *lines])


def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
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
