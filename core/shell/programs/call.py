"""One simple command on its way through the tables, and what comes back."""

from dataclasses import dataclass, field
from pathlib import Path

from etabli.core.shell.parsing.words import UNKNOWN, Word
from etabli.core.shell.verdict import LEVELS, Level, Loss


@dataclass(frozen=True)
class Call:
    words: tuple[Word, ...]
    folder: Path
    root: Path
    stdin: Word = UNKNOWN


@dataclass(frozen=True)
class Nested:
    """Something that a command runs in its turn: another command, or a line of shell."""

    folder: Path
    words: tuple[Word, ...] = ()
    line: str = ""
    parameters: tuple[Word, ...] = ()  # the line's $0, $1...
    assignments: tuple[str, ...] = ()
    remote: bool = False  # on another machine or in a container
    trusted_steps: bool = False  # part of the project's own test script, whose routine steps need no asking


@dataclass
class Effect:
    level: Level
    reason: str
    routine: bool = False  # asks only because it builds something or is not understood
    reads: list[Path] = field(default_factory=list)
    writes: list[Path] = field(default_factory=list)
    redirects: list[Path] = field(default_factory=list)
    losses: list[Loss] = field(default_factory=list)
    searches: bool = False
    output: Word = UNKNOWN
    nested: list[Nested] = field(default_factory=list)
    wraps: bool = False  # does nothing but run what is nested, so it needs no part of its own

    def raise_to(self, level: Level, reason: str, *, routine: bool = False) -> None:
        higher = LEVELS.index(level) > LEVELS.index(self.level)
        if higher or (level == self.level and self.routine and not routine):
            self.level = level
            self.reason = reason
            self.routine = routine
