"""Works out what taking turns back, or making them again, would do to the files and to git."""

import contextlib
import errno
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.checkpoints import states
from etabli.core.checkpoints.drafts import DraftView
from etabli.core.checkpoints.git_plan import plan_git
from etabli.core.checkpoints.git_state import WorkTree
from etabli.core.checkpoints.journal import DIRECT, DRAFT, LANDED, GitChange, Journal
from etabli.core.checkpoints.moves import spare_backups
from etabli.core.checkpoints.plan import Plan, Step
from etabli.core.checkpoints.storage import Parts
from etabli.core.checkpoints.store import LARGEST_FILE, UNSEEN, Change, Entry, lasting_stamp, status_of
from etabli.core.checkpoints.wording import IGNORED, PUSHED, by_reason, failure

IN_PROJECT = (DIRECT, LANDED)
AS_SEEN = (DIRECT, DRAFT)
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)

ByTurn = dict[int, list[Change]]


@dataclass
class Recorded:
    changes: dict[str, ByTurn] = field(default_factory=dict)  # by path
    doubts: dict[str, str] = field(default_factory=dict)  # the paths whose changes may be the user's, and why
    set_aside: dict[str, str] = field(default_factory=dict)  # the same, where only certain changes are listed

    @classmethod
    def of(cls, journal: Journal, turns: list[int], places: Sequence[int], undone: bool = False) -> Recorded:
        found = cls()
        for turn in turns:
            for path, changes in journal.changes(turn, undone, places).items():
                found.changes.setdefault(path, {})[turn] = changes
        certain = set(found.changes)
        for turn in [] if undone else turns:
            for path, (reason, changes) in journal.doubts(turn).items():
                if path in certain:  # which is taken back without asking, so the rest cannot go with it
                    found.set_aside[path] = reason
                else:
                    found.changes.setdefault(path, {})[turn] = changes
                    found.doubts[path] = reason
        return found


def make_plan(parts: Parts, turns: list[int], undoing: bool) -> Plan:
    """`turns` are of one conversation, in the order in which they are to be replayed."""
    return _Planner(parts, Plan(undoing, turns)).run()


class _Planner:
    def __init__(self, parts: Parts, plan: Plan) -> None:
        self._parts = parts
        self._root = parts.root
        self._store = parts.store
        self._journal = parts.journal
        self._plan = plan
        self._interrupted = self._journal.restoring(plan.turns[0]) if plan.turns else {}
        self._largest = max(LARGEST_FILE, self._store.room())

    def run(self) -> Plan:
        plan = self._plan
        self._describe_turns()
        undone = not plan.undoing
        recorded = Recorded.of(self._journal, plan.turns, IN_PROJECT, undone)
        plan.notes += by_reason("Only part of the change is taken back in", recorded.set_aside)
        drafted = {name for turn in plan.turns for name in self._journal.drafted(turn, undone)}
        seen = Recorded.of(self._journal, plan.turns, AS_SEEN, undone).changes if drafted else {}
        with self._parts.view(plan.conversation) if drafted else contextlib.nullcontext() as view:
            for name in sorted({*recorded.changes, *drafted}):
                try:
                    steps = self._steps(
                        name,
                        recorded.changes.get(name),
                        seen.get(name, {}),
                        view if name in drafted else None,
                    )
                except (OSError, EtabliError) as error:
                    if isinstance(error, OSError) and error.errno in NO_ROOM:
                        raise EtabliError(
                            f"The disk that holds {self._journal.folder} is full. Nothing was changed."
                        ) from error
                    plan.lost[name] = failure(error)
                    continue
                if name in recorded.doubts:
                    steps[0].conflict = recorded.doubts[name]
                plan.steps += steps
        self._plan_git()
        if plan.undoing:
            spare_backups(self._root, plan)
        return plan

    def _describe_turns(self) -> None:
        plan = self._plan
        names = set()
        for turn in plan.turns:
            sql = "SELECT conversation, name, prompt, time, kind FROM turns WHERE id = ?"
            [(plan.conversation, name, prompt, plan.time, kind)] = self._journal.query(sql, turn)
            if kind:
                plan.review_steps.append(prompt)
            elif name not in names:  # a landing in its middle splits a turn
                plan.prompts.append(prompt)
                names.add(name)
            notes = self._journal.query("SELECT text FROM notes WHERE turn = ?", turn) if plan.undoing else []
            plan.notes += [text for (text,) in notes if text not in plan.notes]
            for label, background in self._journal.query(
                "SELECT label, background FROM running WHERE turn = ?", turn
            ):
                if not background:
                    raise EtabliError("That turn is still running a command. Let it end first.")
                plan.notes.append(f"{label} still runs in the background, and may change more.")

    def _plan_git(self) -> None:
        plan = self._plan
        by_tree: dict[str, list[GitChange]] = {}
        for turn in plan.turns:
            for change in self._journal.git_changes(turn)[:: -1 if plan.undoing else 1]:
                by_tree.setdefault(change.work_tree, []).append(change)
        sql = "SELECT 1 FROM notes WHERE turn >= ? AND text = ?"
        pushed = bool(by_tree and self._journal.query(sql, min(plan.turns), PUSHED))
        for place, changes in by_tree.items():
            top = Path(os.path.normpath(self._root / place))
            label = "" if self._root.is_relative_to(top) else f"{place}: "
            try:
                step = plan_git(WorkTree(top, self._store), changes, plan.undoing, label, pushed)
            except (OSError, EtabliError) as error:
                plan.notes.append(
                    f"{label}Cannot restore git's state: {failure(error).removeprefix('git: ')}."
                )
                continue
            plan.git.append(step)
        held = {name for step in plan.git for name in step.held_files}
        for file in plan.steps:
            if file.name in held and not file.conflict:
                file.conflict = "git checked it out, and HEAD stays"

    def _steps(
        self, name: str, in_project: ByTurn | None, as_seen: ByTurn, view: DraftView | None
    ) -> list[Step]:
        path = self._root / name
        if in_project is None:
            assert view
            now = view.capture(path)
            return [self._replay(Step(name, now, now, in_draft=True), as_seen)]
        status = status_of(path)
        stamp = status and lasting_stamp(status)
        now = start = self._store.capture(path, self._largest)
        step = Step(name, now, now, stamp=stamp or 0)
        if (begun := self._interrupted.get(name)) and now != begun.before and now in (begun.after, None):
            step.target = start = begun.before
            step.resumed = True
        unsaved = status and Entry.unsaved(status)
        self._replay(step, in_project, unsaved)
        if view is None:
            return [step]
        seen = view.capture(path) if view.covers(path) else now
        follows_project = seen in (now, unsaved)
        drafted = Step(
            name, now if follows_project else seen, start if follows_project else seen, in_draft=True
        )
        self._replay(drafted, as_seen, unsaved)
        step.returns = self._plan.undoing and drafted.target != step.target
        return [step, drafted]

    def _replay(self, step: Step, by_turn: ByTurn, unsaved: Entry | None = None) -> Step:
        """Move `step.target` through the turns. `unsaved` is how the file was recorded if it had no copy."""
        direction = states.backward if self._plan.undoing else states.joined
        for turn, recorded in by_turn.items():
            start = step.target
            changes = direction(recorded)
            if changes and unsaved and start == step.now and changes[0].before == unsaved:
                changes[0] = Change(start, changes[0].after)
            try:
                step.target = states.replay(self._store, start, changes)
                if changes and not states.same_content(step.target, changes[-1].after):
                    step.merged = True
            except states.MergeConflict:
                step.conflict = "changed since, in the same place"
                step.target = changes[-1].after
            step.hops[turn] = Change(start, step.target)
        if step.target != step.now:
            self._check_restorable(step)
        return step

    def _check_restorable(self, step: Step) -> None:
        if step.target and not step.target.saved:
            raise EtabliError(IGNORED if step.target == UNSEEN else "no copy was kept")
        self._store.check(step.target)  # a missing copy must show in the preview, not halfway through
        if step.now and not step.now.saved:
            step.conflict = "too large or unreadable, so this could not be reversed"
