"""The checkpoints of one project, as the rest of etabli uses them."""

import asyncio
import contextlib
import itertools
import os
import stat
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from etabli.core.base import EtabliError, short_path
from etabli.core.changes.change import FileChange
from etabli.core.checkpoints import endangered as named
from etabli.core.checkpoints.commands import Commands
from etabli.core.checkpoints.history import History
from etabli.core.checkpoints.journal import Turn
from etabli.core.checkpoints.storage import Storage
from etabli.core.checkpoints.store import Change, Entry, status_of
from etabli.core.checkpoints.unreviewed import MOST_FILES, agents_part
from etabli.core.checkpoints.watcher import Watch, Watcher
from etabli.core.checkpoints.wording import few
from etabli.core.disk import project_folder, replace_file
from etabli.core.lock import ProcessLock


class Checkpoints:
    """What the conversations of a project share. Nothing is opened until it is needed."""

    def __init__(self, root: Path) -> None:
        self.storage = Storage(root)
        self.watcher = Watcher(self.storage)
        self.restoring = threading.Lock()

    def recorder(self) -> Recorder:
        return Recorder(self)

    async def close(self) -> None:
        await self.watcher.close()
        if self.storage.is_open:
            await asyncio.to_thread(self._close)

    def _close(self) -> None:
        with self.restoring:
            self.storage.close()


class Recorder:
    """One session's handle on the checkpoints. Methods block unless they are async or say otherwise."""

    def __init__(self, checkpoints: Checkpoints) -> None:
        self.root = checkpoints.storage.root
        self._storage = checkpoints.storage
        self._watcher = checkpoints.watcher
        self._restoring = checkpoints.restoring
        self._turn = Turn("", "", "")
        self._conversations: set[str] = set()  # those whose unreviewed changes are listed
        self._resumed = False

    def warm(self) -> None:
        """Take the first snapshot at the next pause, so that no command need wait for it. Returns at once."""
        self._watcher.warm()

    def begin_turn(self, conversation_id: str, turn_id: str, prompt: str) -> None:
        """Returns at once."""
        self._turn = Turn(conversation_id, turn_id, prompt)
        self._conversations.add(conversation_id)

    def resume(self, conversation_id: str) -> None:
        """List again what this conversation left unreviewed. Returns at once."""
        self._conversations.add(conversation_id)
        self._resumed = True

    def record_edit(self, change: FileChange, reviewed: bool) -> None:
        """Call it just before the write, and do not write if it raises."""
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
                storage.unreviewed.add(turn, [(name, Change(before, after))])
        self._watcher.edited.add(name)
        storage.prune()

    def _other_names(self, status: os.stat_result | None) -> Iterator[str]:
        """An edit changes a file's hard links too, which undo may have to part from it."""
        if status and status.st_nlink > 1:
            for name in self._storage.open().journal.hard_linked():
                with contextlib.suppress(OSError):
                    if os.path.samestat(status, os.lstat(self.root / name)):
                        yield name

    def around_command(
        self, label: str, also: Sequence[Path] = (), tell_user: Callable[[str], object] = lambda text: None
    ) -> contextlib.AbstractAsyncContextManager[Watch]:
        """Record what changes inside the block, with `also` saved first. A failure only warns."""
        return self._watcher.around(self._turn, label, also, tell_user)

    def coverage(self, paths: Sequence[Path], open_ended: bool = False) -> tuple[str, tuple[str, ...]]:
        """A sentence on whether undo could take back the loss of these paths, and those it could not.

        An `open_ended` command may destroy others too.
        """
        try:
            left_out = named.survey(paths, self._storage.open().store).left_out
        except (OSError, EtabliError) as error:
            return f"Undo cannot take this back: {error}", ()
        if left_out:
            names = tuple(short_path(Path(path), self.root) for path in left_out)
            return f"Undo cannot bring back {few(names, 3)}: out of reach, or over {named.LIMITS}.", names
        if paths and not open_ended:
            return "Undo can bring the files back: they are saved first.", ()
        if reason := self._watcher.no_snapshot:
            return f"Undo cannot take this back: {reason}.", ()
        spared = "large ignored files or folders" if paths else "ignored folders, databases or large files"
        return f"Undo covers only the project's files, and not {spared}.", ()

    def unreviewed(self) -> list[FileChange]:
        if not (self._storage.is_open or self._resumed):
            return []
        return self._storage.open().unreviewed.diffs([*self._conversations])

    def settle(self, path: Path, baseline: bytes | None, content: bytes | None, quote: bool = False) -> str:
        """The user kept a change up to `baseline` and wants `content`.

        Returns news for the model, which holds the reverted lines only with `quote`: they may be secret.
        """
        return self._storage.open().unreviewed.settle(path, baseline, content, quote)

    def changes(self, conversation_id: str, last_turn_only: bool) -> list[FileChange]:
        recorded = self.history().changes(conversation_id, last_turn_only)
        changes = {name: [*itertools.chain(*turns.values())] for name, turns in recorded.changes.items()}
        found = itertools.islice(agents_part(self.root, self._storage.open().store, changes), MOST_FILES)
        return [replace(diff, note=recorded.doubts.get(name, diff.note)) for name, _, diff in found]

    def history(self) -> History:
        """The way to undo and redo, once the record of any killed or background command is complete."""
        parts = self._storage.open()
        for (number,) in parts.journal.query("SELECT DISTINCT slot FROM running"):
            if slot := ProcessLock.first_free(parts.journal.folder, [number]):
                commands = Commands(self.root, parts.store, parts.journal, slot, threading.Event())
                with contextlib.closing(commands):
                    commands.finish_killed()
        self._watcher.catch_up()
        return History(self.root, parts.store, parts.journal, self._restoring)

    def leave_reminder(self, conversation_id: str, text: str) -> None:
        """For a conversation that another process holds, or that will be resumed."""
        path = self._news_file(conversation_id)
        replace_file(
            path, (self.take_reminders(conversation_id) + f"\n{text}").strip().encode(errors="replace")
        )

    def take_reminders(self, conversation_id: str) -> str:
        """What an undo from elsewhere did that the model has not heard of. Quick; call it each turn."""
        try:
            path = self._news_file(conversation_id)
            text = path.read_text("utf-8")
            path.unlink()
        except OSError:
            return ""
        return text

    def _news_file(self, conversation_id: str) -> Path:
        return project_folder(self.root, "checkpoints") / f"news-{conversation_id}"
