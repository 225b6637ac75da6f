"""What an undo or redo would do, and what it did, in words for the user and for the model."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path

from etabli.core.base import clip, count, few
from etabli.core.checkpoints.git_plan import GitStep
from etabli.core.checkpoints.states import only_folders
from etabli.core.checkpoints.store import UNSURE, Change, Entry
from etabli.core.checkpoints.wording import by_reason


@dataclass
class Step:
    """One path, in the project or as the conversation sees it. A landed path has a step for each."""

    name: str  # relative, if inside the project
    now: Entry | None
    target: Entry | None
    in_draft: bool = False
    hops: dict[int, Change] = field(default_factory=dict)  # the part of the way that each turn accounts for
    stamp: int = UNSURE  # of the file from which `now` was read
    merged: bool = False
    returns: bool = False  # what leaves the project is in the draft again
    resumed: bool = False  # an attempt that was cut short has already replaced the file
    conflict: str = ""  # why reaching the target would lose something

    @property
    def is_folder(self) -> bool:
        return only_folders(Change(self.now, self.target))

    @property
    def verb(self) -> str:
        if self.target is None:
            return "delete"
        return "create" if self.now is None else "restore"

    @property
    def remark(self) -> str:
        if self.conflict:
            return f"conflict: {self.conflict}"
        remarks = {
            "in the draft": self.in_draft,
            "back into the draft": self.returns,
            "later work is kept": self.merged,
        }
        return "; ".join(remark for remark, holds in remarks.items() if holds)

    @property
    def line(self) -> str:
        """A conflict does not open with its verb, since it is left alone unless the user insists."""
        name = f"{self.name}/" if self.is_folder else self.name
        if self.conflict:
            return f"conflict {name}  ({self.conflict})"
        return f"{self.verb:9}{name}" + (f"  ({self.remark})" if self.remark else "")


@dataclass
class Plan:
    undoing: bool
    turns: list[int]
    conversation: str = ""
    time: float = 0.0  # when the turn began; the last one's, if there are several
    prompts: list[str] = field(default_factory=list)
    review_steps: list[str] = field(default_factory=list)  # such as "the landing of 3 files"
    steps: list[Step] = field(default_factory=list)
    git: list[GitStep] = field(default_factory=list)
    lost: dict[str, str] = field(default_factory=dict)  # paths that cannot be restored, and why
    notes: list[str] = field(default_factory=list)

    @property
    def verb(self) -> str:
        return "Undo" if self.undoing else "Redo"

    @property
    def title(self) -> str:
        if self.review_steps and not self.prompts:
            return f"{self.verb} {few(self.review_steps, 2)}"
        if len(self.prompts) != 1:
            return f"{self.verb} {count(len(self.prompts), 'turn')}"
        words = " ".join(self.prompts[0].split())
        return f"{self.verb} “{clip(words, 60)}”" if words else f"{self.verb} the last turn"

    @property
    def origin(self) -> str:
        """For a turn that the user may not have in mind."""
        subject = "This turn began" if self.prompts else "This was"
        return f"{subject} on {datetime.fromtimestamp(self.time):%Y-%m-%d at %H:%M}"

    @cached_property
    def moving(self) -> list[Step]:
        """One step for each path that would change: one in conflict, or else the project's."""
        found: dict[str, Step] = {}
        for step in self.steps:
            if step.now != step.target and (step.name not in found or step.conflict):
                found[step.name] = step
        return [*found.values()]

    @property
    def git_lines(self) -> list[str]:
        return [line for step in self.git for line in step.lines]

    @property
    def is_empty(self) -> bool:
        """There is nothing to preview."""
        return not (self.moving or self.git_lines or self.warnings())

    @cached_property
    def conflicts(self) -> list[Step]:
        return [step for step in self.listed if step.conflict]

    @cached_property
    def listed(self) -> list[Step]:
        """Conflicts first. A folder that comes or goes with its files is left out."""
        implied = _folders_above(step.name for step in self.moving)
        return [
            step
            for step in sorted(self.moving, key=lambda step: not step.conflict)
            if not (step.is_folder and step.verb != "restore" and step.name in implied)
        ]

    def git_listing(self, most: int) -> list[str]:
        return [*(f"{'git':9}{line}" for line in self.git_lines[:most]), *_more(len(self.git_lines) - most)]

    def listing(self, most: int = 40) -> list[str]:
        """Up to `most` lines about files, then as many about git."""
        files = [step.line for step in self.listed[:most]]
        return [*files, *_more(len(self.listed) - most), *self.git_listing(most)]

    def warnings(self) -> list[str]:
        git = (note for step in self.git for note in step.notes)
        return [*git, *self.notes, *by_reason("Cannot restore", self.lost)]


@dataclass
class Outcome:
    plan: Plan
    left: dict[str, str]  # paths that were left as they are, and why
    done: list[Step] = field(default_factory=list)
    paths: tuple[Path, ...] = ()  # of the files that changed
    notes: list[str] = field(default_factory=list)

    @property
    def changed(self) -> bool:
        return bool(self.done or self.plan.git_lines)

    def report(self) -> list[str]:
        files = sum(not step.is_folder for step in self.done)
        amounts = [count(files, "file") if files else count(len(self.done), "folder")] if self.done else []
        amounts += ["git's state"] if self.plan.git_lines else []
        headline = f"{'Undid' if self.plan.undoing else 'Redid'} the changes to {' and '.join(amounts)}."
        if any(step.returns for step in self.done):
            headline += " What had landed is in the draft again."
        implied = _folders_above(self.left)
        left = {name: reason for name, reason in self.left.items() if name not in implied}
        return [
            headline if self.changed else "No file was changed.",
            *by_reason("Left alone", left),
            *self.notes,
        ]

    def reminder(self) -> str:
        """For the model, or "" if nothing changed."""
        if not self.changed:
            return ""
        plan = self.plan
        steps = [step for step in self.done if not step.is_folder] or self.done
        changes = [
            f"{step.name} ({'back in the draft' if step.returns else step.verb + 'd'})" for step in steps
        ]
        action = "undid" if plan.undoing else "restored, after an undo,"
        turns = few([repr(prompt[:80]) for prompt in plan.prompts])
        subject = f"the changes made for {turns}" if turns else few(plan.review_steps)
        git = f" In git: {few(plan.git_lines, 10)}." if plan.git_lines else ""
        unchanged = [*self.left, *plan.lost]
        kept = f" Not changed: {few(unchanged, 20)}." if unchanged else ""
        advice = "Read a file again before editing it."
        return f"The user {action} {subject}: {few(changes, 40) or 'no file'}.{git}{kept} {advice}"


def _more(number: int) -> list[str]:
    return [f"and {number:,} more"] if number > 0 else []


def _folders_above(names: Iterable[str]) -> set[str]:
    return {name.rpartition("/")[0] for name in names}
