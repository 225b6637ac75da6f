"""The base of the tools that edit one file."""

import asyncio
from functools import partial

from etabli.core.base import EtabliError, Json, count
from etabli.core.changes.hunks import tally
from etabli.core.intents import Intent
from etabli.core.protocol.events import FileEdited
from etabli.core.tools.base import Call, FileTool, Result
from etabli.core.workspace.editing import Edited, edit


class ChangingTool(FileTool):
    """Proposes new bytes for its file. The workspace writes them, to the draft or to the project."""

    edits = True
    rewrites = False  # replaces the whole file, so all of it must have been read

    def propose(self, arguments: Json, before: bytes | None) -> bytes:
        raise NotImplementedError

    async def intent(self, arguments: Json) -> Intent:
        return Intent(change=self.path(arguments))

    async def run(self, call: Call) -> Result:
        assert call.intent.change
        lands = call.decision.outcome == "allow"
        path = call.intent.change
        propose = partial(self.propose, call.arguments)
        record = self.context.checkpoints.record_edit if lands else None
        try:
            edited = await asyncio.to_thread(
                edit, self.workspace, path, propose, rewrites=self.rewrites, record=record
            )
        except OSError as error:
            raise EtabliError(f"{self.workspace.name(path)} was not written: {error.strerror}") from error
        self.context.client.show(FileEdited(call.id, edited.change))
        self.context.reminders.add(self.context.instructions.nested(call.intent.change))
        for listener in self.context.after_edit:
            await listener(edited.change)
        return self._result(edited, lands)

    def _result(self, edited: Edited, lands: bool) -> Result:
        name = self.workspace.name(edited.change.path)
        if edited.change.before == edited.change.after:
            return Result(f"{name} already has this content.", "no change")
        added, removed = tally(edited.runs)
        text = f"Edited {name} (+{added} -{removed})."
        if edited.change.before is None:
            text = f"Created {name} ({count(added, 'line')})."
        if lands and edited.place == "draft":
            text += " It waits in the draft, with your earlier changes to this file."
        elif edited.place == "scratch" and edited.change.before is None:
            text += (
                f" Only you see it there; the user finds it at {self.workspace.source(edited.change.path)}."
            )
        return Result(text, f"+{added:,} −{removed:,}")
