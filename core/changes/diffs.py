"""A file's change as clients show it. Plain data, made by `changes.compare`."""

from dataclasses import dataclass
from typing import Literal

from etabli.core.changes.hunks import Run

CONTEXT = 3  # as in git, runs whose context would touch form one hunk


@dataclass(frozen=True)
class Hunk:
    runs: tuple[Run, ...]  # none if the change has no lines to show
    keys: tuple[str, ...] = ()  # what a mark is stored under: one for each run, made from its content
    about: str = ""  # describes a change that has no lines
    amended: bool = False
    overlap: bool = False  # the user changed these lines too
    repeat: int = -1  # its place in `ReviewState.repeats`, if many files have the same edit

    @property
    def start(self) -> int:
        return self.runs[0].start if self.runs else 0

    @property
    def end(self) -> int:
        return self.runs[-1].end if self.runs else 0

    @property
    def added(self) -> int:
        return sum([len(run.lines) for run in self.runs])

    @property
    def removed(self) -> int:
        return sum([run.end - run.start for run in self.runs])


@dataclass(frozen=True)
class FileDiff:
    name: str  # relative inside the project, absolute outside
    old: tuple[bytes, ...]  # its lines before the change
    hunks: tuple[Hunk, ...]
    status: Literal["new", "deleted", "changed", "renamed"] = "changed"
    encodings: tuple[str, str] = ("utf-8", "utf-8")  # before and after
    guessed: bool = False  # nothing declares the encoding
    ending: str = "\n"  # the usual line ending
    note: str = ""  # what the lines do not show, such as a change of mode
    warning: str = ""
    editable: bool = False
    amended: bool = False  # by the user, in this review
    folded: str = ""  # why it starts folded: "lock file", "generated" or "ignored output"
    hold: str = ""  # as in the draft: why it lands only when marked by itself, or never
    landed: bool = False  # the project holds this change, so rejecting reverts it
    contains: tuple[str, ...] = ()  # the first files in a folder of ignored output

    @property
    def is_output(self) -> bool:
        """New ignored files, which wait for no decision."""
        return bool(self.contains)
