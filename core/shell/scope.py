"""What the shell knows at some point of a line: where it is, and what its variables hold."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from etabli.core.shell.parsing.words import LISTED, UNKNOWN, Origin, Word
from etabli.core.shell.programs import paths
from etabli.core.shell.programs.call import Effect, Invocation
from etabli.core.shell.tables import names

Folders = tuple[Path, ...]


@dataclass
class ShellState:
    folders: Folders  # more than one after a `cd` that may or may not have happened
    variables: dict[str, Word] = field(default_factory=dict)
    stranded: Folders = ()  # where it still is if the last `cd` failed
    previous: Folders = ()  # for `cd -` and popd
    lost: bool = False  # a `cd` led somewhere unknown

    def copy(self) -> ShellState:
        return ShellState(self.folders, dict(self.variables), (), self.previous, self.lost)

    def settle(self) -> None:
        """From here on, commands run whether or not the last one succeeded."""
        self.folders = _union(self.folders, self.stranded)
        self.stranded = ()

    @contextmanager
    def branch(self) -> Iterator[None]:
        """What happens inside may not happen at all."""
        before = self.copy()
        yield
        self.merge(before)

    def merge(self, before: ShellState) -> None:
        """Allow for things being still as they were."""
        self.folders = _union(self.folders, before.folders)
        for name, value in self.variables.items():
            earlier = before.variables.get(name, UNKNOWN)
            if earlier != value:
                numbers = all(
                    word.origin is Origin.LISTED or word.text.isdigit() for word in (earlier, value)
                )
                self.variables[name] = LISTED if numbers else UNKNOWN

    def follow(self, calls: list[Invocation], effect: Effect) -> None:
        """Take in what a builtin does to the shell. There is one call for each folder it may be in."""
        program, *words = calls[0].words
        operands = [word for word in words if not re.fullmatch(r"-[-\w]+", word.text)]
        if program.text in ("cd", "pushd", "popd"):
            self._move(program.text, operands)
            if program.text == "cd" and not operands:
                effect.reads.append(Path.home())
        elif program.text in ("read", "mapfile", "readarray", "unset", "getopts"):
            fed = calls[0].stdin
            listed = program.text == "read" and fed.origin is Origin.LISTED
            for word in operands:
                self.variables[word.text] = fed if listed else UNKNOWN
                if names.is_risky_assignment(f"{word.text}=?") or "[" in word.text:
                    effect.raise_to("ask", f"Setting {word.text} can change what programs do.")
        elif program.text in ("eval", "source", ".") and not effect.wraps and effect.level != "check":
            self.variables = dict.fromkeys(self.variables, UNKNOWN)

    def _move(self, program: str, operands: list[Word]) -> None:
        target = operands[0] if operands else Word(str(Path.home()))
        if program == "popd" or target.text == "-":
            self.lost |= not self.previous
            left = self.folders
            self.folders = self.previous or left
            self.previous = () if program == "popd" else left
            return
        if not target.literal:
            self.lost |= target.origin is not Origin.LISTED
            return
        reached = [
            Path(os.path.normpath(folder / name))
            for folder in self.folders
            for name in paths.expand(target, folder) or [target.text]
        ]
        if not all(map(os.path.isdir, reached)):
            self.stranded = _union(self.stranded, self.folders)
        self.previous = self.folders
        self.folders = tuple(dict.fromkeys(reached))


def _union(first: Folders, second: Folders) -> Folders:
    return tuple(dict.fromkeys(first + second))
