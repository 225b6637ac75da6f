"""What an undo or redo would do, and what it did, in words for the user and for the model."""

from __future__ import annotations

from dataclasses import dataclass, field

from core.base import count
from core.changes.checkpoints.states import only_folders
from core.changes.checkpoints.store import Change, Entry
from core.changes.checkpoints.wording import few


@dataclass
class Step:
    name: str  # relative, if inside the project
    now: Entry | None
    target: Entry | None
    hops: dict[int, Change] = field(default_factory=dict)  # the part of the way that each turn accounts for
    merged: bool = False
    conflict: str = ""  # why reaching the target would lose something

    @property
    def is_folder(self) -> bool:
        return only_folders(Change(self.now, self.target))

    @property
    def verb(self) -> str:
        return "delete" if self.target is None else "create" if self.now is None else "restore"

    @property
    def remark(self) -> str:
        return f"conflict: {self.conflict}" if self.conflict else "later work is kept" * self.merged


@dataclass
class Plan:
    undoing: bool
    turns: list[int]
    conversation: str = ""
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
        return (
            f"{self.verb} “{words[:59]}{'…' * (len(words) > 59)}”" if words else f"{self.verb} the last turn"
        )

    @property
    def moving(self) -> list[Step]:
        return [step for step in self.steps if step.now != step.target]

    @property
    def files(self) -> list[Step]:
        return [step for step in self.moving if not step.is_folder]

    @property
    def conflicts(self) -> list[Step]:
        return [step for step in self.moving if step.conflict]

    def listing(self, most: int = 40) -> list[str]:
        """A line for each path, conflicts first."""
        steps = sorted(self.moving, key=lambda step: not step.conflict)
        lines = [
            f"{step.verb:8}{step.name}{'/' * step.is_folder}" + (f"  ({step.remark})" if step.remark else "")
            for step in steps[:most]
        ]
        return lines + [f"and {len(steps) - most:,} more"] * (len(steps) > most)

    def warnings(self) -> list[str]:
        return [*self.notes, *_by_reason("Cannot restore", self.lost)]


@dataclass
class Outcome:
    plan: Plan
    left: dict[str, str]  # paths that were left as they are, and why
    done: list[Step] = field(default_factory=list)

    def report(self) -> list[str]:
        files = sum(not step.is_folder for step in self.done)
        amount = count(files, "file") if files else count(len(self.done), "folder")
        headline = f"{'Undid' if self.plan.undoing else 'Redid'} the changes to {amount}."
        return [headline if self.done else "No file was changed.", *_by_reason("Left alone", self.left)]

    def news(self) -> str:
        """For the model, or "" if no file changed."""
        if not self.done:
            return ""
        changes = few([f"{step.name} ({step.verb}d)" for step in self.done], 40)
        deed = "undid" if self.plan.undoing else "restored, after an undo,"
        turns = few([repr(prompt[:80]) for prompt in self.plan.prompts])
        kept = (
            f" Not changed: {few([*self.left, *self.plan.lost], 20)}." if self.left or self.plan.lost else ""
        )
        advice = "Read a file again before editing it."
        return f"The user {deed} the file changes made for {turns}: {changes}.{kept} {advice}"


def _by_reason(opening: str, paths: dict[str, str]) -> list[str]:
    grouped: dict[str, list[str]] = {}
    for path, reason in paths.items():
        grouped.setdefault(reason, []).append(path)
    return [f"{opening} {few(names)}: {reason}." for reason, names in grouped.items()]
