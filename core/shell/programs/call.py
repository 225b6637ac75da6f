"""One simple command on its way through the tables, and what comes back."""

from dataclasses import dataclass, field
from pathlib import Path

from etabli.core.shell.parsing.words import UNKNOWN, Word
from etabli.core.shell.verdict import LEVELS, REACHES, Level, Loss, Reach


@dataclass(frozen=True)
class Invocation:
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
    reach: Reach = "local"  # what the name of its task says: `dev` serves, whatever its recipe looks like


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
    reach: Reach = "local"
    uses_files: bool = False  # beyond those in `reads` and `writes`
    reads_input: bool = False  # is given no file, so its folder is in `reads` only as the place where it runs
    history: bool = False  # `reads` names files as commits hold them
    saves_output: bool = False  # asks only because it sends output to a file
    runs_check: bool = False  # was a check before its output was redirected
    weight: int | None = None

    def raise_to(self, level: Level, reason: str, *, routine: bool = False, reach: Reach = "local") -> None:
        """By default the cause is one that the sandbox contains."""
        self.saves_output = False
        if REACHES.index(reach) > REACHES.index(self.reach):
            self.reach = reach
            self.reason = reason if level == self.level else self.reason
        higher = LEVELS.index(level) > LEVELS.index(self.level)
        if higher or (level == self.level and self.routine and not routine):
            self.level = level
            self.reason = reason
            self.routine = routine
