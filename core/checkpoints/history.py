"""Undo, redo and rewind: a plan to preview, then its application, which can itself be reversed."""

from collections import defaultdict
from collections.abc import Sequence

from etabli.core.base import EtabliError
from etabli.core.changes.change import FileChange
from etabli.core.checkpoints import restorer, states
from etabli.core.checkpoints.plan import Outcome, Plan
from etabli.core.checkpoints.planner import AS_SEEN, make_plan
from etabli.core.checkpoints.storage import Parts
from etabli.core.checkpoints.store import Change

_DID_SOMETHING = "({})".format(
    " OR ".join(
        f"EXISTS (SELECT 1 FROM {table} WHERE turn = turns.id)"
        for table in ("changes", "git_changes", "doubts", "notes")
    )
)


class History:
    """Every method blocks. A conversation of "" stands for the whole project."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._journal = parts.journal
        restorer.remove_leftovers(parts)

    def undo(self, conversation: str = "") -> Plan:
        """Take back the last step that changed something: a turn, a landing or a revert."""
        turns = self.standing(self._scope(conversation))[-1:]
        if not turns:
            raise EtabliError(f"Nothing to undo: no change is on record for {self._parts.root}.")
        return make_plan(self._parts, turns, undoing=True)

    def rewind(self, conversation: str, names: Sequence[str]) -> Plan:
        """Take back the first of the turns with these names, and all that the conversation did after it."""
        rows = self._journal.query(
            "SELECT id, name FROM turns WHERE conversation = ? ORDER BY id", conversation
        )
        first = next((turn for turn, name in rows if name in names), None)
        turns = [turn for turn in reversed(self.standing(conversation)) if first and turn >= first]
        return make_plan(self._parts, turns, undoing=True)

    def redo(self, conversation: str = "") -> Plan:
        """Reverse the last undo or rewind."""
        last = "SELECT max(undone) FROM turns WHERE ? IN ('', conversation)"
        rows = self._journal.query(
            f"SELECT id FROM turns WHERE undone = ({last}) ORDER BY id", self._scope(conversation)
        )
        if not rows:
            raise EtabliError("Nothing to redo.")
        return make_plan(self._parts, [turn for (turn,) in rows], undoing=False)

    def preview(self, plan: Plan, most: int = 200) -> list[FileChange]:
        """The diffs of the first files, conflicts first."""
        root, store = self._parts.root, self._parts.store
        steps = [step for step in plan.listed if not step.is_folder][:most]
        return [
            states.shown(store, root / step.name, Change(step.now, step.target), step.remark)
            for step in steps
        ]

    def apply(self, plan: Plan, overwrite: bool = False) -> Outcome:
        """Carry out a plan. Files in conflict are left alone, unless they are to be overwritten."""
        return restorer.apply(self._parts, plan, overwrite)

    def is_empty(self) -> bool:
        return not self._journal.query(f"SELECT 1 FROM turns WHERE {_DID_SOMETHING} LIMIT 1")

    def file_counts(self, conversation: str) -> dict[str, int]:
        """By a turn's name, how many files it changed that have not been taken back."""
        files: defaultdict[str, set[str]] = defaultdict(set)
        sql = "SELECT id, name FROM turns WHERE conversation = ? AND undone IS NULL AND kind = ''"
        for turn, name in self._journal.query(sql, conversation):
            changes = self._journal.changes(turn, False, AS_SEEN).items()
            files[name].update(
                path for path, each in changes if not all(map(states.only_folders, states.joined(each)))
            )
        return {name: len(paths) for name, paths in files.items()}

    def standing(self, conversation: str) -> list[int]:
        """The steps that did something and have not been taken back, oldest first."""
        sql = f"SELECT id FROM turns WHERE ? IN ('', conversation) AND undone IS NULL AND {_DID_SOMETHING}"
        return [turn for (turn,) in self._journal.query(f"{sql} ORDER BY id", conversation)]

    def _scope(self, conversation: str) -> str:
        """A conversation that has done nothing yet, as after a restart, reaches back into the project."""
        sql = f"SELECT 1 FROM turns WHERE conversation = ? AND {_DID_SOMETHING} LIMIT 1"
        return conversation if self._journal.query(sql, conversation) else ""
