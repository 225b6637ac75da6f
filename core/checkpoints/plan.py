"""What an undo or redo would do, and what it did, in words for the user and for the model."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path

from etabli.core.base import clip, count
from etabli.core.checkpoints.states import only_folders
from etabli.core.checkpoints.store import Change, Entry
from etabli.core.checkpoints.wording import by_reason, few


@dataclass
class Step:
    name: str  # relative, if inside the project
    now: Entry | None
    target: Entry | None
    hops: dict[int, Change] = field(default_factory=dict)  # the part of the way that each turn accounts for
    merged: bool = False
    conflict: str = ""  # why reaching the target would lose something
    doubted: bool = False  # the conflict is a precaution, so leaving it must not bar the way further back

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
        return "later work is kept" if self.merged else ""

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
    steps: list[Step] = field(default_factory=list)
    lost: dict[str, str] = field(default_factory=dict)  # paths that cannot be restored, and why
    notes: list[str] = field(default_factory=list)

    @property
    def verb(self) -> str:
        return "Undo" if self.undoing else "Redo"

    @property
    def title(self) -> str:
        if len(self.prompts) != 1:
            return f"{self.verb} {count(len(self.prompts), 'turn')}"
        words = " ".join(self.prompts[0].split())
        return f"{self.verb} “{clip(words, 60)}”" if words else f"{self.verb} the last turn"

    @property
    def origin(self) -> str:
        """For a turn that the user may not have in mind."""
        return f"This turn began on {datetime.fromtimestamp(self.time):%Y-%m-%d at %H:%M}"

    @cached_property
    def moving(self) -> list[Step]:
        return [step for step in self.steps if step.now != step.target]

    @property
    def is_empty(self) -> bool:
        """There is nothing to preview."""
        return not (self.moving or self.warnings())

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

    def listing(self, most: int = 40) -> list[str]:
        lines = [step.line for step in self.listed[:most]]
        more = len(self.listed) - most
        return [*lines, f"and {more:,} more"] if more > 0 else lines

    def warnings(self) -> list[str]:
        return [*self.notes, *by_reason("Cannot restore", self.lost)]


@dataclass
class Outcome:
    plan: Plan
    left: dict[str, str]  # paths that were left as they are, and why
    done: list[Step] = field(default_factory=list)
    paths: tuple[Path, ...] = ()  # of the files that changed

    @property
    def changed(self) -> bool:
        return bool(self.done)

    def report(self) -> list[str]:
        files = sum(not step.is_folder for step in self.done)
        amount = count(files, "file") if files else count(len(self.done), "folder")
        headline = f"{'Undid' if self.plan.undoing else 'Redid'} the changes to {amount}."
        implied = _folders_above(self.left)
        left = {name: reason for name, reason in self.left.items() if name not in implied}
        return [headline if self.done else "No file was changed.", *by_reason("Left alone", left)]

    def news(self) -> str:
        """For the model, or "" if no file changed."""
        if not self.done:
            return ""
        steps = [step for step in self.done if not step.is_folder] or self.done
        changes = few([f"{step.name} ({step.verb}d)" for step in steps], 40)
        deed = "undid" if self.plan.undoing else "restored, after an undo,"
        turns = few([repr(prompt[:80]) for prompt in self.plan.prompts])
        unchanged = [*self.left, *self.plan.lost]
        kept = f" Not changed: {few(unchanged, 20)}." if unchanged else ""
        advice = "Read a file again before editing it."
        return f"The user {deed} the file changes made for {turns}: {changes}.{kept} {advice}"


def _folders_above(names: Iterable[str]) -> set[str]:
    return {name.rpartition("/")[0] for name in names}
