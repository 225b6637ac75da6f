"""The checkpoints of one project, as the rest of etabli uses them."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import os
import stat
import threading
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from core.base import EtabliError, short_path
from core.changes.change import FileChange
from core.changes.checkpoints import named, pruning
from core.changes.checkpoints.commands import HEARTBEAT_SECONDS, Commands, Running, Slot, why_no_snapshot
from core.changes.checkpoints.history import History
from core.changes.checkpoints.journal import Journal, Turn
from core.changes.checkpoints.states import only_folders
from core.changes.checkpoints.store import UNSEEN, Change, Entry, Store, status_of
from core.changes.checkpoints.unreviewed import MOST_FILES, Unreviewed, agents_part
from core.changes.checkpoints.wording import few
from core.disk import project_folder, replace_file

WARM_DELAY_SECONDS = 1.0  # without a call, so that the copying does not compete with searches
PATIENCE_SECONDS = 2.0
SLOW_START = "The command waits while files are saved for undo. A project is copied in full only once."


@dataclass
class Watch:
    """Filled in when the command has ended."""

    changed: tuple[Path, ...] = ()
    warnings: tuple[str, ...] = ()


class _Storage:
    def __init__(self, root: Path) -> None:
        folder = project_folder(root, "checkpoints")
        self.store = Store(folder)
        self.journal = Journal(folder)
        self.unreviewed = Unreviewed(root, self.store, self.journal)


class Checkpoints:
    """Nothing is opened until it is needed. Methods block unless they are async or say otherwise."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._turn = Turn("", "", "")
        self._conversations: set[str] = set()  # those whose unreviewed changes are listed
        self._resumed = False
        self._edited: set[str] = set()
        self._said: set[str] = set()
        self._opened: _Storage | None = None
        self._watcher: Commands | None = None
        self._warming: threading.Thread | None = None
        self._warm_at = 0.0
        self._opening = threading.Lock()
        self._opening_watcher = threading.Lock()
        self._restoring = threading.Lock()
        self._closing = threading.Event()

    @property
    def _storage(self) -> _Storage:
        with self._opening:
            self._opened = self._opened or _Storage(self.root)
            return self._opened

    @property
    def _commands(self) -> Commands:
        with self._opening_watcher:
            storage = self._storage
            self._watcher = self._watcher or Commands.open(
                self.root, storage.store, storage.journal, self._closing
            )
            return self._watcher

    def warm(self) -> None:
        """Take the first snapshot at the next pause, so that no command need wait for it. Returns at once."""
        self._warm_at = time.monotonic() + WARM_DELAY_SECONDS
        if self._warming is None:
            self._warming = threading.Thread(target=self._warm, name="first snapshot", daemon=True)
            self._warming.start()

    def _warm(self) -> None:
        while (delay := self._warm_at - time.monotonic()) > 0:
            if self._closing.wait(delay):
                return
        with contextlib.suppress(OSError, EtabliError):  # the first command meets it again, and says so
            self._commands.warm()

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
            storage = self._storage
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
        with storage.journal.together():
            turn = storage.journal.enter(self._turn)
            storage.journal.add(turn, [*folders, (name, Change(before, after))])
            if not reviewed:
                storage.unreviewed.add(turn, [(name, Change(before, after))])
        self._edited.add(name)
        self._prune()

    @contextlib.asynccontextmanager
    async def around_command(
        self, label: str, also: Sequence[Path] = (), tell_user: Callable[[str], object] = lambda text: None
    ) -> AsyncIterator[Watch]:
        """Record what changes inside the block, with `also` saved first. A failure only warns."""
        watch = Watch()
        starting = asyncio.ensure_future(asyncio.to_thread(self._begin, self._turn, label, also, watch))
        patience = asyncio.get_running_loop().call_later(PATIENCE_SECONDS, tell_user, SLOW_START)
        try:
            command = await asyncio.shield(starting)
        except asyncio.CancelledError:  # a first snapshot may take a while, and the user need not wait for it
            starting.add_done_callback(self._abandon)
            raise
        finally:
            patience.cancel()
        heartbeat = asyncio.ensure_future(self._beat())
        try:
            yield watch
        finally:
            try:
                if command:
                    await asyncio.shield(asyncio.to_thread(self._end, command, watch))
            finally:
                heartbeat.cancel()

    def _begin(self, turn: Turn, label: str, also: Sequence[Path], watch: Watch) -> Running | None:
        try:
            return self._commands.begin(turn, label, also, [*self._edited])
        except (OSError, EtabliError) as error:
            self._failed(turn, watch, f"No checkpoint was taken, so undo does not cover a command: {error}")
            return None

    def _abandon(self, starting: asyncio.Future[Running | None]) -> None:
        if not starting.cancelled() and (command := starting.result()):
            threading.Thread(target=self._commands.abandon, args=[command]).start()

    async def _beat(self) -> None:
        while self._watcher:
            os.utime(self._watcher.slot.descriptor)
            await asyncio.sleep(HEARTBEAT_SECONDS)

    def _end(self, command: Running, watch: Watch) -> None:
        try:
            self._commands.end(command)
            files = [(name, change) for name, change in command.changes if not only_folders(change)]
            with self._storage.journal.together():
                self._storage.unreviewed.add(command.turn, files)
        except (OSError, EtabliError) as error:
            self._failed(self._turn, watch, f"What a command changed could not be recorded: {error}")
            return
        watch.changed = tuple(
            self.root / name for name, change in dict(files).items() if change.before != UNSEEN
        )
        watch.warnings = tuple(text for text in command.warnings if text not in self._said)
        if self._commands.no_snapshot:  # a lasting limit, which every undo preview repeats
            self._said.update(command.warnings[:1])
        self._prune()

    def _failed(self, turn: Turn, watch: Watch, warning: str) -> None:
        watch.warnings = (warning,)
        self._note(turn, warning)

    def note_background(self, label: str) -> None:
        """Its later writes cannot be told from the user's, so the preview of an undo has to say so."""
        self._note(self._turn, f"Undo does not cover what {label[:60]!r} wrote while in the background.")

    def _note(self, turn: Turn, text: str) -> None:
        with contextlib.suppress(OSError, EtabliError), self._storage.journal.together():
            self._storage.journal.note(self._storage.journal.enter(turn), text)

    def _prune(self) -> None:
        with contextlib.suppress(OSError, EtabliError):
            pruning.prune_if_due(self._storage.store, self._storage.journal)

    def coverage(self, paths: Sequence[Path]) -> tuple[str, tuple[str, ...]]:
        """A sentence on whether undo could take back the loss of these paths, and those it could not."""
        try:
            left_out = named.survey(paths, self._storage.store).left_out
        except (OSError, EtabliError) as error:
            return f"Undo cannot take this back: {error}", ()
        if left_out:
            names = tuple(short_path(Path(path), self.root) for path in left_out)
            return f"Undo cannot bring back {few(names, 3)}: out of reach, or over {named.LIMITS}.", names
        if paths:
            return "Undo can take this back: the files are saved first.", ()
        if reason := self._watcher.no_snapshot if self._watcher else why_no_snapshot(self.root):
            return f"Undo cannot take this back: {reason}.", ()
        return "Undo covers only the project's files that git does not ignore.", ()

    def unreviewed(self) -> list[FileChange]:
        if not (self._opened or self._resumed):
            return []
        return self._storage.unreviewed.diffs([*self._conversations])

    def settle(self, path: Path, baseline: bytes | None, content: bytes | None, quote: bool = False) -> str:
        """The user kept a change up to `baseline` and wants `content`.

        Returns news for the model, which holds the reverted lines only with `quote`: they may be secret.
        """
        return self._storage.unreviewed.settle(path, baseline, content, quote)

    def changes(self, conversation_id: str, last_turn_only: bool) -> list[FileChange]:
        recorded = self.history().changes(conversation_id, last_turn_only)
        found = agents_part(self.root, self._storage.store, recorded)
        return [diff for *_, diff in itertools.islice(found, MOST_FILES)]

    def history(self) -> History:
        """The way to undo and redo, once the record of any killed command is complete."""
        store = self._storage.store
        journal = self._storage.journal
        for (number,) in journal.query("SELECT DISTINCT slot FROM running"):
            if slot := Slot.first_free(journal.folder, [number]):
                with contextlib.closing(Commands(self.root, store, journal, slot, self._closing)) as commands:
                    commands.finish_killed()
        return History(self.root, store, journal, self._restoring)

    def leave_news(self, conversation_id: str, text: str) -> None:
        """For a conversation that another process holds, or that will be resumed."""
        path = self._news_file(conversation_id)
        replace_file(path, (self.take_news(conversation_id) + f"\n{text}").strip().encode(errors="replace"))

    def take_news(self, conversation_id: str) -> str:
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

    async def close(self) -> None:
        if self._opened or self._warming:
            await asyncio.to_thread(self._close)

    def _close(self) -> None:
        self._closing.set()
        if self._warming:
            self._warming.join()
        watcher = self._watcher
        self._watcher = None
        if watcher:
            watcher.close()
        with self._restoring:
            if self._opened:
                self._opened.journal.close()
                self._opened = None
