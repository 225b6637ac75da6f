"""The checkpoints of one project, as the rest of etabli uses them."""

import asyncio
import contextlib
import itertools
import os
import stat
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from etabli.core.base import EtabliError, count, few, short_path
from etabli.core.changes.change import FileChange
from etabli.core.checkpoints import endangered
from etabli.core.checkpoints.drafts import DraftAccess, OpenDraft
from etabli.core.checkpoints.journal import DRAFT, LANDED, UndoStep
from etabli.core.checkpoints.states import only_folders
from etabli.core.checkpoints.storage import Storage
from etabli.core.checkpoints.store import Change, Entry, Store, status_of
from etabli.core.checkpoints.watcher import Watch, Watcher
from etabli.core.disk import project_folder, replace_file
from etabli.core.lock import ProcessLock
lazy from etabli.core.checkpoints.commands import Commands
lazy from etabli.core.checkpoints.diffs import Diffs, GitMove, TurnSummary
lazy from etabli.core.checkpoints.history import History


class Checkpoints:
    """What the conversations of a project share. Nothing is opened until it is needed."""

    def __init__(self, root: Path, open_draft: OpenDraft) -> None:
        self.storage = Storage(root, open_draft)
        self.watcher = Watcher(self.storage)

    def recorder(self) -> Recorder:
        return Recorder(self)

    async def close(self) -> None:
        await self.watcher.close()
        if self.storage.is_open:
            await asyncio.to_thread(self.storage.close)


class Recorder:
    """One session's handle on the checkpoints. Methods block unless they are async or say otherwise."""

    def __init__(self, checkpoints: Checkpoints) -> None:
        self.root = checkpoints.storage.root
        self._storage = checkpoints.storage
        self._landing: UndoStep | None = None  # the last one, if it was the user's
        self._watcher = checkpoints.watcher
        self._turn = UndoStep("", "", "")
        self._conversations: set[str] = set()  # those whose unreviewed changes are listed
        self._resumed = False

    def warm(self) -> None:
        """Begin the first snapshot, for a command that is about to need it. Returns at once."""
        self._watcher.warm()

    def begin_turn(self, conversation_id: str, turn_id: str, prompt: str) -> None:
        """Returns at once."""
        self._turn = UndoStep(conversation_id, turn_id, prompt)
        self._conversations.add(conversation_id)

    def resume(self, conversation_id: str) -> None:
        """List again what this conversation left unreviewed. Returns at once."""
        self._conversations.add(conversation_id)
        self._resumed = True

    def follow(self, conversation_id: str, draft: DraftAccess) -> None:
        """This session works in that conversation's draft from now on. Returns at once."""
        self.unfollow()
        self._storage.drafts[conversation_id] = draft
        self._turn = UndoStep(conversation_id, "", "")

    def unfollow(self) -> None:
        self._storage.drafts.pop(self._turn.conversation, None)

    def record_drafted(self, changes: Sequence[tuple[Path, Change]], source: Store) -> None:
        """The agent has made these changes in the draft. Their content is in `source`."""
        named = self._taken(changes, source)
        parts = self._storage.open()
        with parts.journal.together():
            parts.journal.add(parts.journal.enter(self._turn), named, place=DRAFT)
        parts.prune()

    def record_landing(self, changes: Sequence[tuple[Path, Change]], source: Store, by_user: bool) -> None:
        """Call it just before the first write, and do not write if it raises."""
        try:
            named = self._taken(changes, source)
        except OSError as error:
            raise EtabliError(f"No checkpoint could be saved, so nothing landed: {error}") from error
        files = [(name, change) for name, change in named if not only_folders(change)]
        turn, self._landing = self._turn, None
        if by_user:
            turn = self._landing = UndoStep(
                turn.conversation, turn.name, f"the landing of {count(len(files), 'file')}", "landing"
            )
        journal = self._storage.open().journal
        with journal.together():
            row = journal.enter(turn)
            journal.add(row, named, place=LANDED)
            journal.add_unreviewed(row, [] if by_user else files)
        self._watcher.remember([name for name, _ in files])

    def _taken(self, changes: Sequence[tuple[Path, Change]], source: Store) -> list[tuple[str, Change]]:
        store = self._storage.open().store
        for _, change in changes:
            for entry in change:
                store.take(source, entry)
        return [(short_path(path, self.root), change) for path, change in changes]

    def record_edit(self, change: FileChange, reviewed: bool = False) -> None:
        """For an edit that bypasses the draft. Call it before the write, and do not write if it raises."""
        path = Path(os.path.realpath(change.path))
        name = short_path(path, self.root)
        try:
            storage = self._storage.open()
            status = status_of(path)
            model = Entry.unsaved(status) if status else Entry(stat.S_IFREG | 0o644)
            before, after = (
                None if data is None else replace(model, blob=storage.store.put(data), size=len(data))
                for data in (change.before, change.after)
            )
        except OSError as error:
            raise EtabliError(
                f"No checkpoint of {name} could be saved, so it was not changed: {error}"
            ) from error
        missing = itertools.takewhile(lambda folder: not folder.exists(), path.parents)
        folders = [
            (short_path(folder, self.root), Change(None, Entry(stat.S_IFDIR | 0o755))) for folder in missing
        ]
        names = {name, *self._other_names(status)}
        with storage.journal.together():
            turn = storage.journal.enter(self._turn)
            storage.journal.add(turn, [*folders, *((each, Change(before, after)) for each in names)])
            if not reviewed:
                storage.journal.add_unreviewed(turn, [(name, Change(before, after))])
        self._watcher.remember([name])
        storage.prune()

    def _other_names(self, status: os.stat_result | None) -> Iterator[str]:
        """An edit changes a file's hard links too, which undo may have to part from it."""
        if status and status.st_nlink > 1:
            for name in self._storage.open().journal.hard_linked():
                with contextlib.suppress(OSError):
                    if os.path.samestat(status, os.lstat(self.root / name)):
                        yield short_path(Path(os.path.normpath(self.root / name)), self.root)

    def around_command(
        self, label: str, also: Sequence[Path] = (), notify: Callable[[str], object] = lambda text: None
    ) -> contextlib.AbstractAsyncContextManager[Watch]:
        """Record what changes inside the block, with `also` saved first. A failure only warns."""
        return self._watcher.around(self._turn, label, also, notify)

    def around_landing(
        self, label: str, also: Sequence[Path], notify: Callable[[str], object]
    ) -> contextlib.AbstractAsyncContextManager[Watch]:
        """Like `around_command`, as part of the last landing, so that one undo takes back both."""
        return self._watcher.around(self._landing or self._turn, label, also, notify)

    def coverage(self, paths: Sequence[Path], open_ended: bool = False) -> tuple[str, tuple[str, ...]]:
        """A sentence on whether undo could take back the loss of these paths, and those it could not.

        An `open_ended` command may destroy others too.
        """
        try:
            survey = endangered.survey(paths, self._storage.open().store)
        except (OSError, EtabliError) as error:
            return f"Undo cannot take this back: {error}", ()
        if survey.left_out:
            names = tuple(short_path(Path(path), self.root) for path in survey.left_out)
            return f"Undo cannot bring back {few(names, 3)}: {survey.reason}.", names
        if paths and not open_ended:
            return "Undo can bring the files back: they are saved first.", ()
        if reason := self._watcher.no_snapshot:
            return f"Undo cannot take this back: {reason}.", ()
        spared = (
            "large ignored files or folders"
            if paths
            else "build folders, dependencies or large ignored files"
        )
        return f"Undo covers only the project's files and git's state, and not {spared}.", ()

    @cached_property
    def _diffs(self) -> Diffs:
        return Diffs(self._storage.open())

    def unreviewed(self) -> list[FileChange]:
        """What reached the project without a review."""
        return (
            self._diffs.unreviewed([*self._conversations]) if self._storage.is_open or self._resumed else []
        )

    def settle(self, path: Path, baseline: bytes | None, content: bytes | None, quote: bool = False) -> str:
        """The user kept an unreviewed change up to `baseline` and wants `content`.

        Returns a reminder for the model, with the reverted lines only with `quote`: they may be secret.
        """
        return self._diffs.settle(path, baseline, content, quote)

    def turns(self, conversation_id: str) -> list[TurnSummary]:
        """Those that changed something and were not undone, oldest first."""
        self._catch_up()
        return self._diffs.turns(conversation_id)

    def turn_changes(self, turn_id: int) -> list[FileChange]:
        """Each file as the conversation now sees it, against how it would be without that turn."""
        return self._diffs.of_turn(turn_id)

    def revert(self, turn_id: int, path: Path, content: bytes | None, quote: bool = False) -> str:
        """Give `content` to a file that `turn_changes` last listed. Returns a reminder, as `settle` does."""
        return self._diffs.revert(turn_id, path, content, quote)

    def revert_to(self, conversation_id: str, path: Path, content: bytes | None, mode: int) -> None:
        """Like `revert`, for a change in the project that no turn made. `mode` is as in `st_mode`."""
        self._diffs.revert_to(conversation_id, path, content, mode)

    def git_moves(self, conversation_id: str) -> list[GitMove]:
        """The files that git checked out, which `unreviewed` leaves out."""
        return self._diffs.git_moves(conversation_id) if self._storage.is_open or self._resumed else []

    def changes(self, conversation_id: str, last_turn_only: bool) -> list[FileChange]:
        turns = self.turns(conversation_id)
        return (
            self.turn_changes(turns[-1].id)
            if turns and last_turn_only
            else self._diffs.of_conversation(conversation_id)
        )

    def history(self) -> History:
        """The way to undo and redo."""
        self._catch_up()
        return History(self._storage.open())

    def _catch_up(self) -> None:
        """Complete the record of any killed or background command."""
        parts = self._storage.open()
        for (number,) in parts.journal.query("SELECT DISTINCT slot FROM running"):
            if slot := ProcessLock.first_free(parts.journal.folder, [number]):
                commands = Commands(self.root, parts.store, parts.journal, slot, threading.Event())
                with contextlib.closing(commands):
                    commands.finish_killed()
        self._watcher.catch_up()
        if self._turn.conversation in self._storage.drafts:
            with parts.view(self._turn.conversation):
                pass  # opening it takes in what its commands have written

    def leave_reminder(self, conversation_id: str, text: str) -> None:
        """For a conversation that another process holds, or that will be resumed."""
        path = self._reminder_file(conversation_id)
        replace_file(
            path, (self.take_reminders(conversation_id) + f"\n{text}").strip().encode(errors="replace")
        )

    def take_reminders(self, conversation_id: str) -> str:
        """What an undo from elsewhere did that the model has not heard of. Quick; call it each turn."""
        try:
            path = self._reminder_file(conversation_id)
            text = path.read_text("utf-8")
            path.unlink()
        except OSError:
            return ""
        return text

    def _reminder_file(self, conversation_id: str) -> Path:
        return project_folder(self.root, "checkpoints") / f"news-{conversation_id}"
