"""The vocabulary of the tables."""

from dataclasses import dataclass
from typing import Literal, TypedDict, Unpack

from etabli.core.shell.verdict import Level, LossKind, Reach

Role = Literal[
    "text",  # not files at all
    "names",  # files whose names, sizes or dates it looks at
    "files",  # files that it reads
    "objects",  # the same, perhaps as a revision holds them: HEAD:src/a.py
    "pattern",  # a pattern or program, unless -e or -f gives one, then files that it reads
    "maybe",  # anything; those that exist count as read
    "written",
    "overwritten",
    "removed",
    "copied",  # sources, then a destination
    "moved",
]
Analysis = Literal[
    "awk", "checkout", "code", "command", "dd", "fd", "find", "jq", "line", "lookup", "manage", "package",
    "script", "sed", "shell", "sql", "sqlite", "task", "verbs", "xargs",
]  # fmt: skip
WRAPPING = {"command", "line", "lookup", "package", "script", "shell", "xargs"}  # their options come first
Output = Literal[
    "names",  # of project files, revisions or numbers
    "labelled",  # lines that start with one of those
    "input",  # some of the lines that it is fed
    "lines",  # the same, if its sed script only picks lines
    "field",  # a column of them
    "words",  # its own operands
    "programs",  # where on the PATH they are
    "folder",
    "root",
]


class Traits(TypedDict, total=False):
    """Lists are separated by spaces. Conditions hold flags, `--flag=value` or operands, and may use `*`."""

    when: str  # applies only with one of these
    also: str  # and one of these too
    unless: str  # and with none of these
    at_most: int  # and with no more operands than this
    operands: Role
    values: str  # options that take a value which is no file
    inputs: str  # options that take a file to read
    looks: str  # options that take a file to look at
    outputs: str  # options that take a file to overwrite
    folder: str  # options that take the folder to work in
    harmless: str  # the options that may come before a subcommand or wrapped command, or keep `prints` true
    searches: str  # flags that make it print the content of files it does not name; `*` for always
    prints: Output  # what comes out, where a later command may take that for file names
    loses: LossKind
    brings_commits: bool  # puts their files in the work tree, over any ignored ones
    analysis: Analysis  # the code that looks further into its arguments
    one_dash: bool  # `-count` is one option, not five
    skip: int  # operands before the wrapped command, script or task, which ends the options
    task: str  # the task that it stands for
    remote: bool  # the wrapped command sees other files than ours
    routine: bool  # an ordinary step of a test script, such as compiling
    reach: Reach  # what it needs when it asks; in `options`, what the program needs when no rule applies
    online: str  # flags with which local work needs the network
    walks: str  # flags with which it reads the folder it runs in, given no files; `*` for always
    history: bool  # reads commits and references, never the work tree
    saves_output: bool  # only copies its input to files
    weight: int  # how much it matters in an approval, from 0 to 3; 1 unless it is local work


@dataclass(frozen=True)
class ProgramRule:
    """What some commands do. The first rule that applies to the longest matching subcommand counts."""

    level: Level | None  # None: only says how the options are read
    commands: str  # separated by commas, with `|` between alternatives: "git stash drop|clear, git gc"
    does: str  # completes a sentence that starts with the command
    traits: Traits


def options(commands: str, **traits: Unpack[Traits]) -> ProgramRule:
    """How the options of these commands are read, whichever rule then applies."""
    return ProgramRule(None, commands, "", traits)


def read(commands: str, does: str = "only reads", **traits: Unpack[Traits]) -> ProgramRule:
    return ProgramRule("read", commands, does, traits)


def fact(commands: str, **traits: Unpack[Traits]) -> ProgramRule:
    """Reads no files that its operands name."""
    return ProgramRule("read", commands, "changes nothing", {"operands": "text", **traits})


def check(commands: str, does: str = "checks the project", **traits: Unpack[Traits]) -> ProgramRule:
    return ProgramRule("check", commands, does, traits)


def ask(commands: str, does: str, **traits: Unpack[Traits]) -> ProgramRule:
    """Needs the real project, unless `reach` says that less will do."""
    return ProgramRule("ask", commands, does, {"reach": "project", **traits})


def work(commands: str, does: str, **traits: Unpack[Traits]) -> ProgramRule:
    """Local work: it changes nothing but the project's files."""
    return ProgramRule("ask", commands, does, {"reach": "local", **traits})


def outside(commands: str, does: str, **traits: Unpack[Traits]) -> ProgramRule:
    """Uses the network or the system, and does not depend on the changes that wait in a draft."""
    return ProgramRule("ask", commands, does, {"reach": "outside", **traits})


def unconfined(commands: str, does: str, **traits: Unpack[Traits]) -> ProgramRule:
    """Works on the project's files, but is of no use in the sandbox."""
    return ProgramRule("ask", commands, does, {"reach": "unconfined", **traits})


def build(commands: str, does: str = "builds or runs code", **traits: Unpack[Traits]) -> ProgramRule:
    """Local work that counts as a check when it is a step of the project's own test script."""
    return ProgramRule("ask", commands, does, {"routine": True, "reach": "local", **traits})


def service(commands: str, does: str, **traits: Unpack[Traits]) -> ProgramRule:
    """A program with too many subcommands to list: `delete` is destructive, and `get` only looks."""
    return ProgramRule("ask", commands, does, {"analysis": "verbs", "reach": "project", **traits})


def destructive(commands: str, does: str, **traits: Unpack[Traits]) -> ProgramRule:
    return ProgramRule("destructive", commands, does, {"reach": "project", **traits})


def removal(commands: str, does: str, **traits: Unpack[Traits]) -> ProgramRule:
    """Destructive, but only to files, so a draft can hold the result."""
    return ProgramRule("destructive", commands, does, {"reach": "local", **traits})
