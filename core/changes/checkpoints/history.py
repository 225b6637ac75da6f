"""Undo, redo and rewind: a plan to preview, then its application, which can itself be reversed."""

from __future__ import annotations

import errno
import os
import stat
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from core.base import EtabliError
from core.changes.change import FileChange
from core.changes.checkpoints import states
from core.changes.checkpoints.journal import Journal
from core.changes.checkpoints.plan import Outcome, Plan, Step
from core.changes.checkpoints.store import MOVED_IN, UNATTRIBUTED, UNSEEN, Change, Entry, Store, status_of
from core.changes.checkpoints.wording import IGNORED

_DID_SOMETHING = "(id IN (SELECT turn FROM changes) OR id IN (SELECT turn FROM notes))"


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

    def changes(self, conversation: str, last_turn_only: bool) -> dict[str, list[Change]]:
        """What the agent did to each path, oldest first."""
        turns = self._standing(conversation)
        found: dict[str, list[Change]] = {}
        for turn in turns[-1:] if last_turn_only else turns:
            for path, changes in self._journal.changes(turn).items():
                found.setdefault(path, []).extend(changes)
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
        wanted: dict[str, dict[int, list[Change]]] = {}
        for turn in turns:
            sql = "SELECT conversation, prompt, time FROM turns WHERE id = ?"
            [(plan.conversation, prompt, plan.time)] = self._journal.query(sql, turn)
            plan.prompts.append(prompt)
            notes = self._journal.query("SELECT text FROM notes WHERE turn = ?", turn) if undoing else []
            plan.notes += [text for (text,) in notes if text not in plan.notes]
            for path, changes in self._journal.changes(turn, undone=not undoing).items():
                wanted.setdefault(path, {})[turn] = (
                    states.backward(changes) if undoing else states.joined(changes)
                )
        if any(turn in turns for (turn,) in self._journal.query("SELECT turn FROM running")):
            raise EtabliError("That turn is still running a command. Let it end first.")
        for name in sorted(wanted):
            try:
                plan.steps.append(self._step(name, wanted[name]))
            except (OSError, EtabliError) as error:
                plan.lost[name] = _reason(error)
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
                late = any(change.before == UNATTRIBUTED for change in changes)
                step.conflict = (
                    "changed after etabli was stopped" if late else "changed since, in the same place"
                )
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
        outcome = Outcome(plan, left={step.name: step.conflict for step in plan.conflicts if not overwrite})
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
        if outcome.done or not outcome.left:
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
                hops = [(step.name, step.hops[turn]) for step in steps if turn in step.hops]
                paths = ((turn, os.fsencode(name)) for name, _ in hops)
                self._journal.many("DELETE FROM changes WHERE turn = ? AND path = ?", paths)
                forward = [(name, Change(*hop[::-1]) if plan.undoing else hop) for name, hop in hops]
                self._journal.add(turn, forward, undone=plan.undoing)
                self._journal.query(
                    "UPDATE turns SET undone = ? WHERE id = ?", mark if plan.undoing else None, turn
                )


def _reason(error: Exception) -> str:
    if not isinstance(error, OSError):
        return str(error)
    if error.errno == errno.ENOTEMPTY:
        return "the folder holds other files"
    return (error.strerror or str(error)).lower()
