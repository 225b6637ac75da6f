"""Gathers CLAUDE.md, AGENTS.md, rules, commands, skills and agents, and gives each to the model once."""

import os
import re
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from etabli.core.base import EtabliError, short_path
from etabli.core.instructions.custom_commands import Custom, DefinitionFile, parse, sources_in
from etabli.core.instructions.documents import InstructionFolder
from etabli.core.instructions.listing import AGENTS_HEADING, SkillListing, listing
from etabli.core.instructions.path_patterns import path_matcher
from etabli.core.locations import customization_folders, markdown_files, personal_folders
from etabli.core.policy.front_matter import may_declare, split_front_matter, strings
from etabli.core.policy.policy import Policy
from etabli.core.policy.rulebook import Additions
from etabli.core.repository import top_folder
from etabli.core.settings import MANAGED_FILES

LOCAL_FILE = "CLAUDE.local.md"
CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", LOCAL_FILE)
IMPORT_HOPS = 4
MOST_FILES = 200
MOST_TEXT = 400_000  # characters
CODE = re.compile(r"^[ \t]*(```+|~~~+).*?(?:^[ \t]*\1|\Z)|(`{1,9})[^\n]{1,999}?\2", re.DOTALL | re.MULTILINE)
IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s\0])+)")
COMMENT = re.compile(r"^<!--(?:(?!<!--|-->).)*-->[ \t]*$\n?", re.DOTALL | re.MULTILINE)
CODE_OR_COMMENT = re.compile(f"{CODE.pattern}|(?P<comment>{COMMENT.pattern})", CODE.flags)
GUARD_FIELDS = ("hooks:", "disallowed-tools:", "disallowedTools:")
HEADING = "Follow these instructions from the user and the project. Where they differ, later ones win."


@dataclass(frozen=True)
class RuleFile:
    path: Path
    reader: InstructionFolder
    patterns: tuple[str, ...]  # the paths to which it is limited
    bases: list[Path]  # the folders that those may be relative to


class Instructions:
    def __init__(self, root: Path, policy: Policy, warn: Callable[[str], None] = lambda text: None) -> None:
        self._root = root
        self._warn = warn
        self._policy = policy
        self._settings = settings = policy.settings
        self._top = settings.folders[-1]
        self._personal = InstructionFolder(policy, None)
        self._project = InstructionFolder(policy, self._top)
        self._project_folders = customization_folders(settings.folders, settings.main_folders)
        # Read now, and once: trust covers what the user is shown, not what a later checkout brings.
        self._project_sources = [
            source
            for folder, owner in self._project_folders.items()
            for source in sources_in(
                folder, replace(self._reader_for(folder.parent), awaits_trust=True), owner
            )
        ]
        self._other_sources: dict[
            str, DefinitionFile
        ] = {}  # by name: of added folders and of visited subfolders
        for added in ((root / each.expanduser()).resolve() for each in policy.options.extra_folders):
            self._discover(added, InstructionFolder(policy, added))
        self._listing: SkillListing | None = None  # None for a subagent, which cannot load skills
        self.variables: Callable[[], dict[str, str]] = dict  # for a skill's ${CLAUDE_...}
        self.on_discovery: Callable[[], object] = lambda: None  # a subfolder has brought commands
        self.hooked: list[str] = []  # the commands and skills whose hooks are in force
        self.given: dict[Path, str] = {}  # the text of each file, by its real path
        self.left_out: dict[str, str] = {}  # why, by the name that led to the file
        self._full = False  # a file was left out for `MOST_FILES`, which is said once
        self._visited: set[Path] = set()
        self._scoped: list[tuple[Callable[[Path], bool], RuleFile]] | None = None

    def opening(self, listings: bool = True) -> str:
        """What applies everywhere, from the most general to the most particular."""
        self.forget()
        sections: list[str] = []
        for file in MANAGED_FILES:
            sections += self._file(file.with_name("CLAUDE.md"), self._personal)
        for folder in personal_folders():
            sections += self._folder(folder, self._personal)
        # The main checkout around a work tree holds another branch's version of the same files.
        main = self._settings.main_folders.get(self._top)
        for folder in reversed(self._top.parents):
            if not (main and folder.is_relative_to(main)):
                sections += self._folder(folder, InstructionFolder(self._policy, folder))
        for folder in reversed(self._settings.folders):
            sections += self._folder(folder, self._project)
            if main and not os.path.lexists(folder / LOCAL_FILE):
                sections += self._file(
                    self._settings.main_folders[folder] / LOCAL_FILE, self._reader_for(main)
                )
        for rule in self._rules():
            if not rule.patterns:
                sections += self._file(rule.path, rule.reader)
        if sections:
            sections.insert(0, HEADING)
        if listings:
            self._listing = SkillListing(self._settings.folders)
            sections += (self._listing.add(self.skills()), listing(AGENTS_HEADING, self.agents()))
        return "\n\n".join(filter(None, sections))

    def nested(self, path: Path) -> str:
        """What applies to this file and has not been given yet."""
        path = Path(os.path.realpath(path))
        if not path.is_relative_to(self._top):
            return ""
        sections = []
        known = len(self._other_sources)
        for folder in reversed(path.parents[: len(path.relative_to(self._top).parts)]):
            if folder not in self._visited and folder not in self._settings.folders:
                self._visited.add(folder)
                sections += self._folder(folder, self._project)
                self._discover(folder, self._project)
        if self._listing and len(self._other_sources) > known:
            sections.append(self._listing.add(self.skills()))
            self.on_discovery()
            for problem in self.problems():
                self._warn(problem)
        if self._listing:
            sections.append(self._listing.for_file(path))
        if self._scoped is None:
            self._scoped = [
                (path_matcher(rule.patterns, rule.bases), rule) for rule in self._rules() if rule.patterns
            ]
        for matches, rule in self._scoped:
            if matches(path):
                sections += self._file(rule.path, rule.reader)
        return "\n\n".join(filter(None, sections))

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

    def agents(self) -> dict[str, Custom]:
        """Unlike a skill, the project's beats the user's."""
        sources = [*self._personal_sources(), *self._trusted_sources()]
        agents = (parse(source) for source in sources if source.kind == "agent")
        return {agent.name: agent for agent in agents if agent.for_model}

    def problems(self) -> list[str]:
        """What is wrong with the rules and hooks that commands, skills and agents declare."""
        warned = len(self._settings.warnings)
        for source in self._sources():
            if not source.problem and may_declare(source.data, *GUARD_FIELDS):
                try:
                    parse(source).additions(self._settings)
                except EtabliError as error:
                    self._settings.warn(f"{error}. Until that is fixed, this {source.kind} cannot be used.")
        return list(self._settings.warnings[warned:])

    async def use(
        self, custom: Custom, arguments: str, run: Callable[[str], Awaitable[str]], by_user: bool
    ) -> str:
        """Put its guards in force and return its prompt. Only the user's choice lends its allow rules."""
        warned = len(self._settings.warnings)
        added = custom.additions(self._settings)
        for warning in self._settings.warnings[warned:]:
            self._warn(warning)
        rules = tuple(rule for rule in added.rules if by_user or rule.effect != "allow")
        self._policy.add(Additions(rules, added.hooks))
        if added.hooks and custom.name not in self.hooked:
            self.hooked.append(custom.name)
        if any(layer.read("disableSkillShellExecution", default=False) for layer in self._settings.layers):
            run = _not_run
        return await custom.expand(
            arguments, run, {"CLAUDE_PROJECT_DIR": str(self._root), **self.variables()}
        )

    def restore_hooks(self, names: list[str]) -> None:
        """For another conversation: put only the hooks of these commands and skills in force."""
        self._policy.remove_hooks()
        self.hooked = list(names)
        customs = self._customs() if names else {}
        for name in names:
            try:
                if name not in customs or customs[name].problem:
                    raise EtabliError("it is gone, or the project is not trusted")
                self._policy.add(Additions(hooks=customs[name].additions(self._settings).hooks))
            except EtabliError as error:
                self._warn(f"The hooks of /{name}, which this conversation used, are off: {error}.")

    def _customs(self) -> dict[str, Custom]:
        return {source.name: parse(source) for source in self._sources() if source.kind != "agent"}

    def _sources(self) -> list[DefinitionFile]:
        return [*self._other_sources.values(), *self._trusted_sources(), *self._personal_sources()]

    def _discover(self, folder: Path, reader: InstructionFolder) -> None:
        """Take the commands and skills of a subfolder or an added one. A name in use gets a prefix."""
        homes = (folder / name for name in (".etabli", ".claude") if os.path.isdir(folder / name))
        for home in homes:
            if home in (*self._project_folders, *personal_folders()):
                continue
            taken = {source.name: source.path for source in self._sources()}
            for source in sources_in(home, reader, folder):
                if source.kind != "agent" and source.path not in taken.values():
                    name = f"{folder.name}:{source.name}" if source.name in taken else source.name
                    self._other_sources |= {name: replace(source, name=name, is_outside_trust=True)}

    def _trusted_sources(self) -> list[DefinitionFile]:
        if self._policy.trust.granted:
            return self._project_sources
        waiting = "the project is not trusted; use /trust, or --trust"
        return [replace(source, problem=waiting) for source in self._project_sources]

    def _personal_sources(self) -> list[DefinitionFile]:
        return [
            source for folder in personal_folders() for source in sources_in(folder, self._personal, None)
        ]

    def _reader_for(self, folder: Path) -> InstructionFolder:
        """For one of the project's folders, or of its main checkout's."""
        is_own = folder.is_relative_to(self._top)
        return self._project if is_own else InstructionFolder(self._policy, top_folder(folder) or folder)

    def _rules(self) -> Iterator[RuleFile]:
        places = [(folder, self._personal, self._settings.folders) for folder in personal_folders()]
        places += (
            (each, self._reader_for(each.parent), [owner]) for each, owner in self._project_folders.items()
        )
        for folder, reader, bases in places:
            for path in markdown_files(folder / "rules"):
                try:
                    patterns = strings(split_front_matter(reader.read(path))[0].get("paths"))
                except EtabliError:
                    patterns = ()  # `_file` says why
                yield RuleFile(path, reader, patterns, bases)

    def _is_excluded(self, *spellings: Path) -> bool:
        lists = (layer.read("claudeMdExcludes", default=[]) for layer in self._settings.layers)
        is_managed = any(spellings[0].parent == file.parent for file in MANAGED_FILES)
        globs = (str(glob) for globs in lists for glob in globs)
        return not is_managed and any(fnmatchcase(str(path), glob) for glob in globs for path in spellings)

    def _folder(self, folder: Path, reader: InstructionFolder) -> list[str]:
        paths = [folder / name for name in CLAUDE_FILES if os.path.isfile(folder / name)]
        paths = [path for path in paths if reader is self._personal or path.parent not in personal_folders()]
        return [section for path in paths or [folder / "AGENTS.md"] for section in self._file(path, reader)]

    def _file(self, path: Path, reader: InstructionFolder, hops: int = 0) -> Iterator[str]:
        """A section for the file, then for each that it imports."""
        real = Path(os.path.realpath(path))
        name = short_path(path, self._root)
        if self._full or not os.path.isfile(real) or real in self.given or name in self.left_out:
            return
        if self._is_excluded(path, real):
            return
        try:
            body = self._body(path, reader)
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
                yield from self._file(real.parent / target, reader, hops + 1)

    def _body(self, path: Path, reader: InstructionFolder) -> str:
        """Without its comments, which are notes for people."""
        if len(self.given) >= MOST_FILES:
            self._full = True
            raise EtabliError(
                f"there would be more than {MOST_FILES} files, so it and all later ones are left out"
            )
        text = reader.read(path)
        body = CODE_OR_COMMENT.sub(lambda match: "" if match["comment"] else match[0], text).strip()
        if sum(map(len, self.given.values())) + len(body) > MOST_TEXT:
            raise EtabliError(f"the instructions would pass {MOST_TEXT:,} characters in all")
        return body


async def _not_run(command: str) -> str:
    return "[not run: disableSkillShellExecution is set]"
