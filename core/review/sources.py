"""The draft, what has landed unreviewed, and an earlier turn, each as a review's source."""

import stat
from collections.abc import Sequence
from dataclasses import replace

from etabli.core.base import EtabliError, count, size
from etabli.core.changes.change import FileChange
from etabli.core.checkpoints import Recorder
from etabli.core.review.source import LARGEST_SHOWN, PathOutcome, ReviewChange, described, write_each
from etabli.core.workspace.changes import DraftChange, FileState
from etabli.core.workspace.workspace import Workspace
lazy from etabli.core.workspace import rejected
lazy from etabli.core.workspace.landing_plan import PartialChange


class DraftSource:
    landed = False

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._listed: dict[DraftChange, ReviewChange] = {}
        self.originals: dict[ReviewChange, DraftChange] = {}

    def changes(self) -> list[ReviewChange]:
        draft = self._workspace.draft
        changes = [] if draft.is_empty else draft.changes()
        self._listed = {change: self._listed.get(change) or self.shown(change) for change in changes}
        self.originals = {shown: change for change, shown in self._listed.items()}
        return list(self.originals)

    def apply(self, outcomes: Sequence[PathOutcome]) -> dict[ReviewChange, str]:
        """All of it lands, or none."""
        landing, dropped, parts = [], [], {}
        for outcome in outcomes:
            change = outcome.change
            if outcome.accepts_none and outcome.rejects_all:
                dropped.append(self.originals[change])
            elif change.hold != "denied" and not (outcome.accepts_none and outcome.rejects_none):
                landing.append(self.originals[change])
                if not (outcome.accepts_all and outcome.rejects_none):
                    parts[change.path] = PartialChange(outcome.accepted, outcome.remaining, *outcome.modes)
        try:
            batch = rejected.next_batch(self._workspace.draft)  # one `U` brings back parts and files
            if landing:
                self._workspace.land(landing, parts)
            if dropped:
                self._workspace.drop(dropped, batch)
        except (EtabliError, OSError) as error:
            return {outcome.change: str(error) for outcome in outcomes}
        return {}

    def shown(self, change: DraftChange) -> ReviewChange:
        if change.files:
            return self._output(change)
        sides = change.before, change.after
        modes = change.before.mode if change.before else 0, change.after.mode if change.after else 0
        if any(side and side.size > LARGEST_SHOWN for side in sides):
            about = f"too large to show, {' → '.join(size(side.size) for side in sides if side)}"
            old, new = map(_version, sides)
            shown = ReviewChange(change.path, old, new, whole=about, modes=modes)
        else:
            old, new = (side.read() if side else None for side in sides)
            shown = described(change.path, old, new, modes)
        return replace(shown, hold=change.hold, overlaps=change.overlaps)

    def _output(self, change: DraftChange) -> ReviewChange:
        names = tuple(self._workspace.name(file.path) for file in change.files)
        total = size(sum(file.after.size for file in change.files if file.after))
        about = f"{count(len(names), 'file')}, {total}" + (
            ", replacing yours" if change.hold == "ignored" else ""
        )
        version = b"\0".join(_version(file.after) or b"" for file in change.files)
        return ReviewChange(change.path, None, version, whole=about, hold=change.hold, contains=names)


def _version(state: FileState | None) -> bytes | None:
    return f"{stat.filemode(state.mode)} {state.size} {state.entry.blob}".encode() if state else None


class LandedSource:
    """What went straight to the project: in acceptEdits, under an allow rule or by an approved command."""

    landed = True

    def __init__(self, checkpoints: Recorder) -> None:
        self._checkpoints = checkpoints

    def changes(self) -> list[ReviewChange]:
        return [_recorded(change) for change in self._checkpoints.unreviewed()]

    def apply(self, outcomes: Sequence[PathOutcome]) -> dict[ReviewChange, str]:
        return write_each(
            outcomes, lambda it: self._checkpoints.settle(it.change.path, it.accepted, it.remaining)
        )


class TurnSource:
    """What one turn changed, wherever that is now."""

    landed = True

    def __init__(self, checkpoints: Recorder, turn: int) -> None:
        self._checkpoints = checkpoints
        self._turn = turn

    def changes(self) -> list[ReviewChange]:
        return [_recorded(change) for change in self._checkpoints.turn_changes(self._turn)]

    def apply(self, outcomes: Sequence[PathOutcome]) -> dict[ReviewChange, str]:
        reverts = [each for each in outcomes if not each.rejects_none]
        return write_each(
            reverts, lambda it: self._checkpoints.revert(self._turn, it.change.path, it.remaining)
        )


def _recorded(change: FileChange) -> ReviewChange:
    whole = ""
    if change.is_description:
        sides = (side.decode(errors="replace").strip() for side in (change.before, change.after) if side)
        whole = f"{change.note}: {' → '.join(sides)}"
    return ReviewChange(change.path, change.before, change.after, "" if whole else change.note, whole=whole)
