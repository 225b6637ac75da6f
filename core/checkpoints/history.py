"""Undo, redo and rewind: a plan to preview, then its application, which can itself be reversed."""

import errno
import os
import stat
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.changes.change import FileChange
from etabli.core.checkpoints import states
from etabli.core.checkpoints.journal import OVERWRITTEN, UNDONE, Journal
from etabli.core.checkpoints.moves import spare_backups
from etabli.core.checkpoints.plan import Outcome, Plan, Step
from etabli.core.checkpoints.store import MOVED_IN, UNSEEN, Change, Entry, Store, status_of
from etabli.core.checkpoints.wording import IGNORED, by_reason

_DID_SOMETHING = "({})".format(
    " OR ".join(f"id IN (SELECT turn FROM {table})" for table in ("changes", "doubts", "notes"))
)
_RUNNING = "SELECT label, background FROM running WHERE turn = ?"


@dataclass
class Recorded:
    changes: dict[str, dict[int, list[Change]]] = field(default_factory=dict)  # by path, then by turn
    doubts: dict[str, str] = field(default_factory=dict)  # the paths whose changes may be the user's, and why
    set_aside: dict[str, str] = field(default_factory=dict)  # the same, where only certain changes are listed


class History:
    """Every method blocks. A conversation of "" stands for the whole project."""

    def __init__(self, root: Path, store: Store, journal: Journal, restoring: threading.Lock) -> None:
        self._root = root
        self._store = store
        self._journal = journal
        self._restoring = restoring  # held until what was done is on record, so that closing can wait for it

    def undo(self, conversation: str = "") -> Plan:
        """Take back the last turn that changed files."""
        turns = self._standing(self._scope(conversation))[-1:]
        if not turns:
            raise EtabliError(f"Nothing to undo: no change is on record for {self._root}.")
        return self._plan(turns, undoing=True)

    def rewind(self, conversation: str, names: Sequence[str]) -> Plan:
        """Take back the first of the turns with these names, and all that the conversation did after it."""
        rows = self._journal.query(
            "SELECT id, name FROM turns WHERE conversation = ? ORDER BY id", conversation
        )
        first = next((turn for turn, name in rows if name in names), None)
        turns = [turn for turn in reversed(self._standing(conversation)) if first and turn >= first]
        return self._plan(turns, undoing=True)

    def redo(self, conversation: str = "") -> Plan:
        """Reverse the last undo or rewind."""
        last = "SELECT max(undone) FROM turns WHERE ? IN ('', conversation)"
        rows = self._journal.query(
            f"SELECT id FROM turns WHERE undone = ({last}) ORDER BY id", self._scope(conversation)
        )
        if not rows:
            raise EtabliError("Nothing to redo.")
        return self._plan([turn for (turn,) in rows], undoing=False)

    def changes(self, conversation: str, last_turn_only: bool) -> Recorded:
        """What the agent did to each path, or may have done, oldest first."""
        turns = self._standing(conversation)
        return self._recorded(turns[-1:] if last_turn_only else turns)

    def _recorded(self, turns: list[int], undone: bool = False) -> Recorded:
        found = Recorded()
        for turn in turns:
            for path, changes in self._journal.changes(turn, undone).items():
                found.changes.setdefault(path, {})[turn] = changes
        certain = set(found.changes)
        for turn in [] if undone else turns:
            for path, (reason, changes) in self._journal.doubts(turn).items():
                if path in certain:  # which is taken back without asking, so the rest cannot go with it
                    found.set_aside[path] = reason
                else:
                    found.changes.setdefault(path, {})[turn] = changes
                    found.doubts[path] = reason
        return found

    def is_empty(self) -> bool:
        return not self._journal.query(f"SELECT 1 FROM turns WHERE {_DID_SOMETHING} LIMIT 1")

    def file_counts(self, conversation: str) -> dict[str, int]:
        """By a turn's name, how many files it changed that have not been taken back."""
        counts: Counter[str] = Counter()
        sql = "SELECT id, name FROM turns WHERE conversation = ? AND undone IS NULL"
        for turn, name in self._journal.query(sql, conversation):
            changes = self._journal.changes(turn).values()
            counts[name] += sum(not all(map(states.only_folders, states.joined(each))) for each in changes)
        return counts

    def _scope(self, conversation: str) -> str:
        """A conversation that has done nothing yet, as after a restart, reaches back into the project."""
        sql = f"SELECT 1 FROM turns WHERE conversation = ? AND {_DID_SOMETHING} LIMIT 1"
        return conversation if self._journal.query(sql, conversation) else ""

    def _standing(self, conversation: str) -> list[int]:
        """The turns that did something and have not been taken back, oldest first."""
        sql = f"SELECT id FROM turns WHERE ? IN ('', conversation) AND undone IS NULL AND {_DID_SOMETHING}"
        return [turn for (turn,) in self._journal.query(f"{sql} ORDER BY id", conversation)]

    def _plan(self, turns: list[int], undoing: bool) -> Plan:
        plan = Plan(undoing, turns)
        for turn in turns:
            sql = "SELECT conversation, prompt, time FROM turns WHERE id = ?"
            [(plan.conversation, prompt, plan.time)] = self._journal.query(sql, turn)
            plan.prompts.append(prompt)
            notes = self._journal.query("SELECT text FROM notes WHERE turn = ?", turn) if undoing else []
            plan.notes += [text for (text,) in notes if text not in plan.notes]
            for label, background in self._journal.query(_RUNNING, turn):
                if not background:
                    raise EtabliError("That turn is still running a command. Let it end first.")
                plan.notes.append(f"{label} still runs in the background, and may change more.")
        recorded = self._recorded(turns, undone=not undoing)
        plan.notes += by_reason("Only part of the change is taken back in", recorded.set_aside)
        direction = states.backward if undoing else states.joined
        for name, by_turn in sorted(recorded.changes.items()):
            try:
                step = self._step(name, {turn: direction(changes) for turn, changes in by_turn.items()})
            except (OSError, EtabliError) as error:
                plan.lost[name] = _reason(error)
                continue
            step.doubted = name in recorded.doubts
            step.conflict = recorded.doubts.get(name, step.conflict)
            plan.steps.append(step)
        if undoing:
            spare_backups(self._root, plan)
        return plan

    def _step(self, name: str, by_turn: dict[int, list[Change]]) -> Step:
        path = self._root / name
        now = self._store.capture(path)
        step = Step(name, now, now)
        status = status_of(path)
        for turn, changes in by_turn.items():
            start = step.target
            if changes and status and start == now and changes[0].before == Entry.unsaved(status):
                changes[0] = Change(now, changes[0].after)  # too large for the snapshot, but untouched since
            try:
                step.target = states.replay(self._store, start, changes)
                if changes and not states.same_content(step.target, changes[-1].after):
                    step.merged = True
            except states.Overlap:
                step.conflict = "changed since, in the same place"
                step.target = changes[-1].after
            if step.target == MOVED_IN:
                step.target = None
                step.conflict = "moved here from a place that undo does not cover"
            step.hops[turn] = Change(start, step.target)
        if step.target != now:
            self._check_restorable(step)
        return step

    def _check_restorable(self, step: Step) -> None:
        if step.target and not step.target.saved:
            raise EtabliError(IGNORED if step.target == UNSEEN else "no copy was kept")
        self._store.check(step.target)  # a missing copy must show in the preview, not halfway through
        if step.now and not step.now.saved:
            step.conflict = "too large or unreadable, so this could not be reversed"

    def preview(self, plan: Plan, most: int = 200) -> list[FileChange]:
        """The diffs of the first files, conflicts first."""
        steps = [step for step in plan.listed if not step.is_folder][:most]
        return [
            states.shown(self._store, self._root / step.name, Change(step.now, step.target), step.remark)
            for step in steps
        ]

    def apply(self, plan: Plan, overwrite: bool = False) -> Outcome:
        """Carry out a plan. Files in conflict are left alone, unless they are to be overwritten."""
        with self._restoring:
            return self._apply(plan, overwrite)

    def _apply(self, plan: Plan, overwrite: bool) -> Outcome:
        conflicts = {step.name: step.conflict for step in plan.moving if step.conflict}
        outcome = Outcome(plan, left={} if overwrite else conflicts)
        steps = [step for step in plan.steps if step.name not in outcome.left]
        moving = [step for step in plan.moving if step.name not in outcome.left]

        def for_each(chosen: Sequence[Step], action: Callable[[Path, Step], object]) -> None:
            for step in chosen:
                try:
                    if step.name not in outcome.left:
                        action(self._root / step.name, step)
                except (OSError, EtabliError) as error:
                    outcome.left[step.name] = _reason(error)

        for_each(moving, self._prepare)
        for_each(moving[::-1], lambda path, step: states.make_way(path, step.now, step.target))
        # Where case is ignored, removing `README` has also removed the `readme` that it was renamed from.
        missing = [
            step for step in steps if step.now != step.target or not os.path.lexists(self._root / step.name)
        ]
        for_each(missing, lambda path, step: states.place(self._store, path, step.target))
        for step in reversed(missing):
            states.close_folder(
                self._root / step.name, step.now if step.name in outcome.left else step.target
            )
        outcome.done = [step for step in moving if step.name not in outcome.left]
        outcome.paths = tuple(self._root / step.name for step in outcome.done if not step.is_folder)
        doubted = {step.name for step in plan.steps if step.doubted}
        if outcome.done or doubted.issuperset(outcome.left):
            self._turn_over(plan, [step for step in steps if step.name not in outcome.left])
        return outcome

    def _prepare(self, path: Path, step: Step) -> None:
        if self._store.capture(path) != step.now:
            raise EtabliError("it changed while the preview was open")
        self._store.check(step.target)
        if step.now and step.now.is_folder and step.now.mode & stat.S_IRWXU != stat.S_IRWXU:
            path.chmod(stat.S_IMODE(step.now.mode) | stat.S_IRWXU)  # so that its files can be changed

    def _turn_over(self, plan: Plan, steps: list[Step]) -> None:
        """Record what was really done in each turn's place, so that even an overwrite can be reversed."""
        with self._journal.together():
            mark = self._journal.query("SELECT coalesce(max(undone), 0) + 1 FROM turns")[0][0]
            for turn in plan.turns:
                record = self._record_undo if plan.undoing else self._record_redo
                record(turn, [step for step in steps if turn in step.hops])
                self._journal.query(
                    "UPDATE turns SET undone = ? WHERE id = ?", mark if plan.undoing else None, turn
                )

    def _record_undo(self, turn: int, steps: list[Step]) -> None:
        """A file in conflict keeps its first record too, or a redo would make the user's work the agent's."""
        clean = [step for step in steps if not step.conflict]
        overwritten = [step for step in steps if step.conflict and step.now != step.target]
        self._journal.forget(turn, (step.name for step in clean), undone=False)
        for chosen, mark in ((clean, UNDONE), (overwritten, OVERWRITTEN)):
            self._journal.add(turn, ((step.name, Change(*step.hops[turn][::-1])) for step in chosen), mark)

    def _record_redo(self, turn: int, steps: list[Step]) -> None:
        overwritten = self._journal.overwritten(turn)
        hops = {step.name: step.hops[turn] for step in steps}
        self._journal.forget(turn, hops, undone=True)
        self._journal.add(turn, (each for each in hops.items() if each[0] not in overwritten))
        self._journal.add(None, (each for each in hops.items() if each[0] in overwritten))


def _reason(error: Exception) -> str:
    if not isinstance(error, OSError):
        return str(error)
    if error.errno == errno.ENOTEMPTY:
        return "the folder holds other files"
    return (error.strerror or str(error)).lower()
