"""Carries out a plan, and records what was done so that it can be reversed in turn."""

import contextlib
import stat
from collections.abc import Callable, Sequence
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.checkpoints import git_restore, states
from etabli.core.checkpoints.databases import has_log
from etabli.core.checkpoints.drafts import DraftView
from etabli.core.checkpoints.journal import DIRECT, DRAFT, LANDED, OVERWRITTEN, UNDONE
from etabli.core.checkpoints.plan import Outcome, Plan, Step
from etabli.core.checkpoints.planner import NO_ROOM
from etabli.core.checkpoints.storage import Parts
from etabli.core.checkpoints.store import Change, stamp, status_of
from etabli.core.checkpoints.wording import failure
from etabli.core.disk import TEMPORARY

CHANGED_MEANWHILE = "it changed while the preview was open"


def apply(parts: Parts, plan: Plan, overwrite: bool) -> Outcome:
    """Files in conflict are left alone, unless they are to be overwritten."""
    drafted = any(step.in_draft for step in plan.steps)
    with (
        parts.view(plan.conversation, writing=True) if drafted else contextlib.nullcontext() as view,
        parts.writing(),
    ):
        return _Restorer(parts, plan, view).run(overwrite)


def remove_leftovers(parts: Parts) -> None:
    """The temporary files of an undo that was killed, on a system where they cannot be kept out of sight."""
    if names := parts.journal.restoring():
        with parts.writing():
            for folder in {(parts.root / name).parent for name in names}:
                for path in folder.glob(TEMPORARY):
                    path.unlink(missing_ok=True)


class _Restorer:
    def __init__(self, parts: Parts, plan: Plan, view: DraftView | None) -> None:
        self._root = parts.root
        self._store = parts.store
        self._journal = parts.journal
        self._plan = plan
        self._view = view
        self._outcome = Outcome(plan, left={})
        self._out_of_room = False
        self._written = {
            step.name: step
            for step in plan.steps
            if not step.in_draft and (step.now != step.target or step.resumed)
        }

    def run(self, overwrite: bool) -> Outcome:
        plan, outcome = self._plan, self._outcome
        git = [step for step in plan.git if step.lines]
        self._require_current()
        for tree in git:
            git_restore.require_unchanged(tree)
        if not overwrite:
            outcome.left = {
                step.name: step.conflict for step in plan.moving if step.conflict and not step.resumed
            }
        self._for_each(plan.steps, self._require_unchanged)
        changed_meanwhile = CHANGED_MEANWHILE in outcome.left.values()
        for tree in git:
            git_restore.restore(tree)
        self._write_project([step for step in self._remaining() if not step.in_draft])
        self._write_draft()
        for tree in filter(git_restore.drops_stash, git):
            if outcome.left or plan.lost or not tree.whole:
                outcome.notes.append(
                    "The stash keeps its entries, since not all of their work is back in the files."
                )
            else:
                git_restore.drop_stash(tree)
        outcome.done = [step for step in plan.moving if step.name not in outcome.left]
        outcome.paths = tuple(self._root / step.name for step in outcome.done if not step.is_folder)
        if self._out_of_room:
            outcome.notes.append(
                f"The disk is full. Free some space, and {plan.verb.lower()} again to finish."
            )
        elif outcome.changed or not changed_meanwhile:  # or another try shows those files as conflicts
            self._record()
        return outcome

    def _require_current(self) -> None:
        sql = "SELECT undone IS NULL FROM turns WHERE id = ?"
        if any(self._journal.query(sql, turn) != [(self._plan.undoing,)] for turn in self._plan.turns):
            raise EtabliError("That was done elsewhere while the preview was open. Nothing was changed.")

    def _remaining(self) -> list[Step]:
        return [step for step in self._plan.steps if step.name not in self._outcome.left]

    def _for_each(self, steps: Sequence[Step], action: Callable[[Path, Step], object]) -> None:
        for step in steps:
            try:
                if step.name not in self._outcome.left:
                    action(self._root / step.name, step)
            except (OSError, EtabliError) as error:
                self._outcome.left[step.name] = failure(error)
                self._out_of_room |= isinstance(error, OSError) and error.errno in NO_ROOM

    def _require_unchanged(self, path: Path, step: Step) -> None:
        if step.in_draft:
            assert self._view
            if step.name in self._written and not self._view.covers(path):
                return  # the project's step has checked it
            now = self._view.capture(path)
            same = now == step.now or (now and step.now and not now.saved and now.size == step.now.size)
        elif step.now == step.target:
            return
        else:
            status = status_of(path)
            untouched = status and stamp(status) == step.stamp and not has_log(path)
            same = untouched or self._store.capture(path, step.now.size if step.now else 0) == step.now
        if not same:
            raise EtabliError(CHANGED_MEANWHILE)

    def _write_project(self, steps: list[Step]) -> None:
        moving = [step for step in steps if step.now != step.target]
        if self._plan.turns:
            with self._journal.together():
                begun = ((step.name, Change(step.now, step.target)) for step in moving if not step.resumed)
                self._journal.begin_restoring(self._plan.turns[0], begun)
        self._for_each(moving, _open_folder)
        self._for_each(moving[::-1], lambda path, step: states.make_way(path, step.now, step.target))
        # Where case is ignored, removing `README` has also removed the `readme` that it was renamed from.
        missing = [step for step in steps if step.now != step.target or not status_of(self._root / step.name)]
        self._for_each(missing, lambda path, step: states.place(self._store, path, step.target))
        for step in reversed(missing):
            states.close_folder(
                self._root / step.name, step.now if step.name in self._outcome.left else step.target
            )

    def _write_draft(self) -> None:
        entries, rebased = {}, {}
        for step in self._remaining():
            if step.in_draft and ((written := self._written.get(step.name)) or step.now != step.target):
                entries[path := self._root / step.name] = step.target
                if written:
                    rebased[path] = written.target
        if entries and self._view:
            self._view.put(entries, rebased)

    def _record(self) -> None:
        """Put what was really done in each turn's place, so that even an overwrite can be reversed."""
        plan = self._plan
        steps = self._remaining()
        drafted = {step.name for step in steps if step.in_draft}
        overwritten = {step.name for step in steps if step.conflict}
        with self._journal.together():
            mark = self._journal.query("SELECT coalesce(max(undone), 0) + 1 FROM turns")[0][0]
            for turn in plan.turns:
                hops: dict[int, list[tuple[str, Change]]] = {DIRECT: [], DRAFT: [], LANDED: []}
                for step in steps:
                    if turn in step.hops:
                        place = DRAFT if step.in_draft else LANDED if step.name in drafted else DIRECT
                        hops[place].append((step.name, step.hops[turn]))
                if plan.undoing:
                    self._record_undo(turn, hops, overwritten)
                else:
                    self._record_redo(turn, hops)
                self._journal.query(
                    "UPDATE turns SET undone = ? WHERE id = ?", mark if plan.undoing else None, turn
                )
                self._journal.query("DELETE FROM restoring WHERE turn = ?", turn)

    def _record_undo(
        self, turn: int, hops: dict[int, list[tuple[str, Change]]], overwritten: set[str]
    ) -> None:
        """An overwritten file keeps its first record, or a redo would make the user's work the agent's."""
        self._journal.forget(turn, _names(hops) - overwritten, undone=False)
        for place, changes in hops.items():
            forward = [(name, Change(after, before)) for name, (before, after) in changes]
            self._journal.add(turn, (each for each in forward if each[0] not in overwritten), UNDONE, place)
            self._journal.add(turn, (each for each in forward if each[0] in overwritten), OVERWRITTEN, place)

    def _record_redo(self, turn: int, hops: dict[int, list[tuple[str, Change]]]) -> None:
        overwritten = self._journal.overwritten(turn)
        self._journal.forget(turn, _names(hops), undone=True)
        for place, changes in hops.items():
            self._journal.add(turn, (each for each in changes if each[0] not in overwritten), place=place)
            self._journal.add(None, (each for each in changes if each[0] in overwritten), place=place)


def _names(hops: dict[int, list[tuple[str, Change]]]) -> set[str]:
    return {name for changes in hops.values() for name, _ in changes}


def _open_folder(path: Path, step: Step) -> None:
    """So that its files can be changed."""
    if step.now and step.now.is_folder and step.now.mode & stat.S_IRWXU != stat.S_IRWXU:
        path.chmod(stat.S_IMODE(step.now.mode) | stat.S_IRWXU)
