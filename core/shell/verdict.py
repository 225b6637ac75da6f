"""What is known about a command line before it runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Level = Literal["read", "check", "ask", "destructive"]
LEVELS: tuple[Level, ...] = ("read", "check", "ask", "destructive")

# What a command needs in order to work, which decides where it runs. The least comes first.
Reach = Literal[
    "local",  # only the project's files, so it can run confined in the draft
    "outside",  # the network or the system, but nothing of the project
    "repository",  # the real .git, but none of the project's files: `git fetch`
    "unconfined",  # the project's files and more than the sandbox gives: a dev server
    "project",  # the real project: its index, its installed packages, its database
]
REACHES: tuple[Reach, ...] = ("local", "outside", "repository", "unconfined", "project")

LossKind = Literal[
    "remove",  # files and folders
    "overwrite",
    "find",  # what a `find` expression matches
    "find-trees",  # the same, with everything below the folders that it matches
    "clean",  # this and the following are git's
    "reset",
    "checkout",
    "restore",
    "switch",
    "ignored",  # the ignored files that even a gentle merge or change of branch overwrites
    "git-rm",
    "stash",
    "stashes",
    "branch",
    "push",
    "unknown",  # files, but there is no telling which
    "elsewhere",  # something other than files here: a table, a bucket, a release
]


@dataclass(frozen=True)
class Loss:
    """What a command would destroy, in the terms needed to go and look."""

    kind: LossKind
    folder: Path  # where the command runs
    paths: tuple[Path, ...] = ()
    operands: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()  # one by one, as `-f` and `--source=HEAD`


@dataclass(frozen=True)
class Part:
    """One simple command, wherever it stands in the line: in a pipeline, a loop, a substitution."""

    level: Level
    reason: str  # one plain sentence
    span: tuple[int, int]  # character offsets in the whole line
    words: tuple[str, ...] = ()  # unquoted, without harmless wrappers and leading assignments
    assignments: tuple[str, ...] = ()  # the leading `NAME=value` words
    literal: bool = True  # False when a word depends on an expansion, so `words` is not what will run
    reads: tuple[Path, ...] = ()  # files and folders that it names as input
    writes: tuple[Path, ...] = ()  # redirection targets, and the operands of tools such as tee, cp and rm
    searches: bool = False  # prints the content of files that it does not name, as `grep -r` does
    spellings: tuple[tuple[str, ...], ...] = ()  # the wrappers and tasks that lead to it, outermost first
    level_if_readable: Level | None = None  # set when it asks only because of where its `reads` are
    losses: tuple[Loss, ...] = ()
    redirects: tuple[Path, ...] = ()  # those of `writes` that come from `>` and its kin
    routine: bool = False  # asks only because it builds something or is not understood
    reach: Reach = "local"
    uses_files: bool = False  # what it does may depend on the project's files
    folder: Path | None = None  # where it runs
    saves_output: bool = False  # asks only because it sends output to a file
    runs_check: bool = False  # is a check, but for where its output goes
    weight: int = 0  # of several parts that ask, the approval names the heaviest


@dataclass(frozen=True)
class Verdict:
    parts: tuple[Part, ...]

    @property
    def level(self) -> Level:
        return max((part.level for part in self.parts), key=LEVELS.index, default="read")

    @property
    def worst(self) -> tuple[Part, ...]:
        level = self.level
        return tuple(part for part in self.parts if part.level == level)


@dataclass(frozen=True)
class Consequence:
    headline: str  # "Deletes 14 files (2.1 MiB); git could not bring back 3 of them"
    items: tuple[str, ...] = ()  # the first few files or commits, the irrecoverable first
    beyond_undo: bool = False  # not a matter of the project's files or repository: a push, a table
