"""Changes already on disk, kept in step with the agent while the user goes through them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from etabli.core.base import EtabliError
from etabli.core.changes.change import FileChange
from etabli.core.changes.choices import Choices
from etabli.core.changes.filediff import FileDiff, Hunk
from etabli.tui.panes.diff.preloading import prepare

Settle = Callable[[Path, bytes | None, bytes | None], Awaitable[None]]
State = tuple[bytes | None, bytes | None]  # what the user has kept, and what should be on disk


class Ledger(NamedTuple):
    """Whoever keeps the list of unreviewed changes."""

    changes: Callable[[], list[FileChange]]  # blocks
    settle: Settle
    listed: Callable[[], None]  # called once a new list is in the pane


class Landed:
    """Call `load` and `write_choices` one at a time: a list made before a write would bring its hunk back."""

    def __init__(self) -> None:
        self.choices = Choices([])
        # Each file's hunks when its choices were last written, and the state that they gave.
        self._settled: dict[FileDiff, tuple[list[Hunk], State]] = {}

    async def load(self, changes: list[FileChange], keep_decided: bool) -> None:
        """Take a new list, keeping the choices and the cursor where the files are as they were."""
        known = {file.change.path: file for file in self.choices.files}

        def compare(change: FileChange) -> FileDiff:
            file = known.get(change.path)
            return file if file and self._state(file) == (change.before, change.after) else FileDiff(change)

        files = list(await asyncio.to_thread(lambda: prepare([compare(change) for change in changes])))
        if keep_decided:  # so that the choice which finished a file can still be taken back
            listed = {change.path for change in changes}
            files += [file for path, file in known.items() if path not in listed and file.decided]
        order = {path: number for number, path in enumerate(known)}
        files.sort(key=lambda file: order.get(file.change.path, len(order)))
        self.choices = self.choices.continued(files)
        self._settled = {file: self._settled.get(file) or (file.hunks, self._state(file)) for file in files}

    async def write_choices(self, settle: Settle) -> list[str]:
        """Write every choice made since the last time. One that fails is taken back; returns the reasons."""
        failed: dict[FileDiff, str] = {}
        while file := next((file for file in self._unsettled() if file not in failed), None):
            hunks = file.hunks
            state = (file.content(), file.content(with_undecided=True))
            try:
                if state != self._state(file):
                    await settle(file.change.path, *state)
                self._settled[file] = hunks, state
            except (EtabliError, OSError) as error:
                failed[file] = str(error)
        for file in failed:  # last, so that no frame is drawn before the caller knows
            file.hunks = self._settled[file][0]
        return list(failed.values())

    def _unsettled(self) -> Iterator[FileDiff]:
        return (file for file, (hunks, _) in self._settled.items() if hunks is not file.hunks)

    def _state(self, file: FileDiff) -> State:
        return self._settled[file][1] if file in self._settled else (file.change.before, file.change.after)
