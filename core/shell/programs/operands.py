"""Which files a command's arguments make it read, write and destroy."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from etabli.core.repository import top_folder
from etabli.core.shell.parsing.words import Origin, Word
from etabli.core.shell.programs import paths
from etabli.core.shell.programs.arguments import listed, split
from etabli.core.shell.programs.call import Effect
from etabli.core.shell.programs.lookup import Match
from etabli.core.shell.tables.names import NOT_ONLY_CHECKING, ONLINE_FLAGS
from etabli.core.shell.tables.rule import Role
from etabli.core.shell.verdict import Loss, LossKind, Reach
from etabli.core.shell.view import current_view

_AT_A_REVISION = re.compile(r"(?::\d|[\w.@^~{}/-]*):([^/(!^].*)")  # but not a pathspec such as `:!docs`


class Files:
    """Records in an effect what is done to the files that words name."""

    def __init__(self, effect: Effect, name: str, folder: Path) -> None:
        self.effect = effect
        self.name = name
        self.folder = folder

    def read(self, word: Word, *, content: bool = True) -> None:
        stays_put = ".." not in word.text.split("/") and word.text[:1] != "/"
        if word.origin is Origin.PROGRAM and stays_put and not content:
            return  # that a program is installed, and how, is a fact about the system
        self.effect.uses_files |= not word.literal
        if word.origin is Origin.LISTED and stays_put:
            self.effect.searches |= content
            if paths.looks_secret(Path(word.text)):
                self.effect.reads.append(self.folder / word.text)
        elif (named := self._named(word)) is None:
            reason = f"`{self.name}` reads {word.text}, which cannot be known beforehand."
            self.effect.raise_to("ask", reason, routine=True)
        else:
            for path in named:
                if not content and paths.looks_secret(path):
                    path = path.parent  # that a secret exists is no secret
                if not paths.is_free(path):
                    self.effect.reads.append(path)

    def maybe_read(self, word: Word) -> None:
        if word.literal and len(word.text) < 1024 and "\n" not in word.text:
            named = self._named(replace(word, text=word.text.removeprefix("@"))) or []
            existing = filter(current_view().lexists, named)
            self.effect.reads += [path for path in existing if not paths.is_free(path)]
            self.effect.uses_files |= word.text.startswith("@")  # the file may exist only in a draft

    def write(self, word: Word, loses: LossKind | None = None) -> None:
        named = self._named(word)
        self.effect.uses_files |= named is None
        if named is not None:
            named = [path for path in named if not paths.STREAM.fullmatch(str(path))]
            self.effect.writes += named
        if loses == "remove" and word.found:
            self.effect.losses.append(word.found)
        elif loses and named != []:
            self.effect.losses.append(Loss(loses if named else "unknown", self.folder, tuple(named or ())))

    def _named(self, word: Word) -> list[Path] | None:
        names = paths.expand(word, self.folder) if word.literal else None
        if names is None or (word.glob and any(name.startswith("-") for name in names)):
            return None  # a file called `-delete` would be taken for a flag
        return [paths.locate(name, self.folder) for name in names if name]


def more_than_checking(words: Sequence[Word]) -> str:
    """A flag such as `--fix`, wherever it stands: after `--` it goes to the tool behind this one."""
    switched_on = [word for word in words if word.text != "--" and not word.text.endswith("=false")]
    return split(switched_on, {}).match(NOT_ONLY_CHECKING)


def reach_of_flags(words: Sequence[Word]) -> Reach:
    """A check that is given `--fix` is local work, and one that is given `--upload` is not."""
    return (
        "unconfined"
        if split([word for word in words if word.text != "--"], {}).match(ONLINE_FLAGS)
        else "local"
    )


def record(match: Match, effect: Effect) -> None:
    files = Files(effect, match.name, match.folder)
    traits = match.traits
    arguments = match.arguments
    unasked = effect.level in ("read", "check")
    role: Role = traits.get("operands", "files" if unasked else "maybe")
    operands = [word for word in arguments.operands if word.text != "-"]
    # The words that name no file, but whose expansion could.
    plain = [word for word in match.words if word.text.startswith("-") and _is_whole_flag(word, match)]
    plain += _record_values(match, files, role, unasked)
    if traits.get("analysis") == "sed" and arguments.match("-i"):
        operands = [word for word in operands if word.text]  # BSD's `-i ''` is not the script
    if role == "pattern" and not arguments.match("-e -f --regexp --file --expression --from-file"):
        plain = plain + operands[:1]
        operands = operands[1:]
    if role == "text":
        plain += operands
    elif role in ("copied", "moved"):
        _transfer(match, files, operands, moves=role == "moved")
    else:
        for word in operands:
            _apply(role, word, files)
    if role != "text" and not operands:
        effect.reads.append(match.folder)
        walks = "*" if role in ("names", "objects") else traits.get("walks", "")
        effect.reads_input = walks != "*" and not arguments.match(walks)

    for word in plain:
        _record_plain(word, match, files, role)
    if searches := traits.get("searches"):
        effect.searches |= searches == "*" or bool(arguments.match(searches, abbreviated=True))


def _record_values(match: Match, files: Files, role: Role, unasked: bool) -> list[Word]:
    """Record the values of options. Returns those that name no file, but may split into more words."""
    traits = match.traits
    splitting = []
    for option, value in match.arguments.values:
        if option in listed(traits.get("inputs", "")):
            files.read(value)
        elif option in listed(traits.get("looks", "")):
            files.read(value, content=False)
        elif option in listed(traits.get("outputs", "")):
            files.write(value, "overwrite")
        elif option in listed(f"{traits.get('values', '')} {traits.get('folder', '')}"):
            if value.splits:
                splitting.append(value)
        elif role != "text":
            read = files.read if unasked else files.maybe_read
            read(value)
    return splitting


def _record_plain(word: Word, match: Match, files: Files, role: Role) -> None:
    could_be_flag = word.splits or word.text.startswith(("$", "`", "-", "…"))
    if word.origin is Origin.UNKNOWN and could_be_flag and (match.flags_matter or role != "text"):
        reason = f"`{match.name}` is given {word.text}, which cannot be known beforehand."
        files.effect.raise_to("ask", reason, routine=True)
    elif word.glob:
        files.read(word, content=role != "text")  # its matches become further operands


def _is_whole_flag(word: Word, match: Match) -> bool:
    """True of `-$x`, and not of `--name=$x`, where only a value is unknown."""
    return not word.literal and word.text in match.arguments.options and "=" not in word.text


def _apply(role: Role, word: Word, files: Files) -> None:
    if role == "maybe":
        files.maybe_read(word)
    elif role == "written":
        files.write(word)
    elif role == "overwritten":
        files.write(word, "overwrite")
    elif role == "removed":
        files.write(word, "remove")
    elif role == "objects" and (stored := _AT_A_REVISION.fullmatch(word.text)) and word.literal:
        start = files.folder if stored[1].startswith(("./", "../")) else top_folder(files.folder)
        files.read(word)  # a file may have such a name too
        files.read(Word(str((start or files.folder) / stored[1])))
    else:
        files.read(word, content=role != "names")


def _transfer(match: Match, files: Files, operands: list[Word], *, moves: bool) -> None:
    """cp, mv and their like: work out which existing files the sources would land on."""
    arguments = match.arguments
    targets = arguments.values_of("-t --target-directory")
    sources, targets = (operands, targets) if targets else (operands[:-1], operands[-1:])
    loses: LossKind | None = None if arguments.match("-n --no-clobber --ignore-existing") else "overwrite"
    for source in sources:
        files.read(source)
        if moves:
            files.write(source)
    for target in targets:
        folder = paths.locate(target.text, match.folder)
        into = target.literal and os.path.isdir(folder) and not arguments.match("-T --no-target-directory")
        for source in sources:
            names = paths.expand(source, match.folder) if source.literal and target.literal else None
            if names is None:
                files.write(source if into else target, loses)
            for name in names or ():
                landing = folder / os.path.basename(name.rstrip("/")) if into else folder
                files.effect.writes.append(landing)
                if loses and os.path.lexists(landing):
                    origin = str(paths.locate(name, match.folder))
                    files.effect.losses.append(Loss(loses, match.folder, (landing,), operands=(origin,)))
