"""Changes already on disk, kept in step with the agent while the user goes through them."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from core.changes.change import FileChange
from core.changes.choices import Choices
from core.changes.filediff import FileDiff, Hunk
from tui.panes.diff.preloading import prepare

Settle = Callable[[Path, bytes | None, bytes | None], Awaitable[None]]
State = tuple[bytes | None, bytes | None]  # what the user has kept, and what should be on disk


class Landed:
    def __init__(self) -> None:
        self.title = ""
        self.settle: Settle | None = None
        self.choices = Choices([])
        # Each file's hunks when its choices were last written, and the state that they gave.
        self._settled: dict[FileDiff, tuple[list[Hunk], State]] = {}

    async def load(
        self, changes: list[FileChange], settle: Settle | None, title: str, keep_decided: bool
    ) -> bool:
        """Take a new list, keeping the choices and the cursor where the files are as they were.

        False if the user chose something meanwhile, which makes the list out of date.
        """
        same_list = (title, settle is None) == (self.title, self.settle is None)
        known = {file.change.path: file for file in self.choices.files} if same_list else {}

        def compare(change: FileChange) -> FileDiff:
            file = known.get(change.path)
            return file if file and self._state(file) == (change.before, change.after) else FileDiff(change)

        files = list(await asyncio.to_thread(lambda: prepare([compare(change) for change in changes])))
        if self._unsettled():
            return False
        if keep_decided:  # so that the choice which finished a file can still be taken back
            listed = {change.path for change in changes}
            files += [file for path, file in known.items() if path not in listed and file.decided]
        order = {path: number for number, path in enumerate(known)}
        files.sort(key=lambda file: order.get(file.change.path, len(order)))
        self.choices = self.choices.continued(files) if same_list else Choices(files)
        self.title = title
        self.settle = settle
        self._settled = {file: self._settled.get(file) or (file.hunks, self._state(file)) for file in files}
        return True

    async def write_choices(self) -> None:
        """Hand every choice made since the last time to `settle`."""
        while self.settle and (file := next(iter(self._unsettled()), None)):
            hunks = file.hunks
            state = (file.content(), file.content(with_undecided=True))
            try:
                if state != self._state(file):
                    await self.settle(file.change.path, *state)
            except BaseException:
                file.hunks = self._settled[file][0]
                raise
            self._settled[file] = hunks, state

    def _unsettled(self) -> list[FileDiff]:
        return [file for file, (hunks, _) in self._settled.items() if hunks is not file.hunks]

    def _state(self, file: FileDiff) -> State:
        return self._settled[file][1] if file in self._settled else (file.change.before, file.change.after)
