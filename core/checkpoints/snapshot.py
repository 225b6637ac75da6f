"""The last known state of every path that is not ignored, and the scan that finds what has changed.

git's index cannot do this job: it loses modes, empty folders and nested repositories.
"""

import contextlib
import os
import stat
import threading
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import islice
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.checkpoints.databases import LOGS, main_file
from etabli.core.checkpoints.hints import Hints
from etabli.core.checkpoints.ignores import BY_PRODUCTS, LARGEST_PRECIOUS_FOLDER, Ignores, is_precious
from etabli.core.checkpoints.journal import Journal
from etabli.core.checkpoints.store import (
    UNSEEN,
    UNSURE,
    Change,
    Entry,
    Store,
    dump,
    lasting_stamp,
    parse,
    stamp,
    status_of,
)
from etabli.core.repository import rule_files, top_folder

MOST_PATHS = 150_000
MOST_BYTES = 512 << 20
LARGEST_FILE = 32 << 20
MOST_PRECIOUS = 1_000  # ignored files and folders that are copied all the same

Sized = tuple[int, str]  # a file's size and path: its whole status would take ten times the memory


class TooLarge(EtabliError):
    def __init__(self) -> None:
        super().__init__(f"the project has over {MOST_PATHS:,} files and folders that are not ignored")


class Snapshot:
    """Paths are relative to `root`, which is "" itself. An ignored path is known by name only, as UNSEEN."""

    def __init__(self, root: Path, store: Store, journal: Journal, slot: int, project: str = "") -> None:
        """What lies in the folder `project` is copied first."""
        self.root = root
        self._project = project and f"{project}/"
        self._store = store
        self._journal = journal
        self._slot = slot
        self._prefix = f"{root}/"
        # Entries are kept as text: as objects, each full garbage collection would hold up the screen.
        self._entries: dict[str, str] = {}
        self._stamps: dict[str, int] = {}  # of all but the UNSEEN
        self._children: defaultdict[str, dict[str, None]] = defaultdict(dict)  # a third the size of sets
        self._restless: set[str] = set()  # looked at in every scan, since no hint can be relied on for them
        self._ignored_stamps: dict[str, int] = {}  # of UNSEEN files, to name them if they are rewritten
        self.rewritten: list[str] = []  # those that the last scan found to be
        self._precious: set[str] = set()  # ignored files that are copied
        self._logs: dict[str, int] = {}  # SQLite's, which change a database without touching its file
        self.work_trees: set[str] = set()  # the folders that hold a `.git`
        self._unwritten: set[str] = set()
        self._bytes = 0
        self._hints = Hints(root)
        self._rules: list[int] | None = None
        self._rule_files = cache(rule_files)
        self._changes: dict[str, Change] = {}
        folders = []
        for path, known, text in journal.snapshot(slot):
            entry = parse(text)
            self._set(path, entry, known, quietly=True)
            self._unwritten.clear()
            if entry and entry.is_folder:
                self._hints.watch(path)
                folders.append(path)
        self._precious |= Ignores(root, journal.folder).among(filter(None, folders))
        self._first = not self._entries  # the first scan finds what was there all along, not changes

    def covers(self, path: str) -> bool:
        return (self._entry(path) or UNSEEN).saved

    def _entry(self, path: str) -> Entry | None:
        return parse(self._entries.get(path, ""))

    def close(self) -> None:
        self._hints.close()

    def scan(self, stop: threading.Event | None) -> dict[str, Change]:
        """Catch up with the disk. After an error the snapshot is unusable: load it afresh."""
        self._stop = stop
        self._changes = {}
        self._ignores = Ignores(self.root, self._journal.folder)
        if "" not in self._stamps:
            self._set("", Entry(stat.S_IFDIR))
        hinted = self._hints.take()
        everything = hinted is None or self._rules is None
        self._look_at(self._stamps if everything else self._restless.union(hinted or ()))
        if not everything and any(new and new.hard_linked for _, new in self._changes.values()):
            self._look_at(self._stamps)  # its other names have changed too, without a hint
        self._look_at_logs()
        self.rewritten = self._look_at_ignored(None if everything else hinted)
        changes = {path: each for path, each in self._changes.items() if path and each.before != each.after}
        # What the rules now let in or leave out was neither created nor deleted, so it is not reported.
        rules = self._stamp_rules()
        if any(path.endswith(".gitignore") for path in changes):
            self._apply_rules([*self._entries])
        elif rules != self._rules:
            self._apply_rules([path for path in self._entries if path not in self._stamps])
        self._look_at_ignored(set())  # those that the rules have just left out
        self._rules = rules
        self._changes = {}
        self._first = False
        return changes

    def write(self) -> None:
        """Put what the scans found in the journal."""
        paths = self._unwritten
        self._unwritten = set()
        gone = [(self._slot, os.fsencode(path)) for path in paths if path not in self._entries]
        self._journal.many("DELETE FROM snapshots WHERE slot = ? AND path = ?", gone)
        rows = (
            (self._slot, os.fsencode(path), self._stamps.get(path, UNSURE), self._entries[path])
            for path in sorted(paths)
            if path in self._entries
        )
        self._journal.many("INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?, ?)", rows)

    def _look_at(self, paths: Iterable[str]) -> None:
        stale = []
        for path in paths:
            if path in self._stamps:
                try:
                    if stamp(os.lstat(self._prefix + path)) != self._stamps[path]:
                        stale.append(path)
                except OSError:
                    stale.append(path)
        self._read(sorted(stale))

    def _look_at_logs(self) -> None:
        stale = set()
        for path, known in [*self._logs.items()]:
            status = status_of(self._prefix + path)
            if status is None or stamp(status) != known:
                stale.add(main_file(path))
            if status:
                self._logs[path] = lasting_stamp(status)
            else:
                del self._logs[path]
        self._read(sorted(stale))

    def _look_at_ignored(self, hinted: set[str] | None) -> list[str]:
        """The ignored files that were rewritten. What lies in an UNSEEN folder is never looked at."""
        rewritten = []
        for path, known in [*self._ignored_stamps.items()]:
            if hinted is not None and known != UNSURE and path not in hinted:
                continue
            del self._ignored_stamps[path]
            with contextlib.suppress(OSError):
                status = os.lstat(self._prefix + path)
                if stat.S_ISREG(status.st_mode):
                    self._ignored_stamps[path] = hash((status.st_mtime_ns, status.st_size))
                    if known not in (UNSURE, self._ignored_stamps[path]):
                        rewritten.append(path)
        return sorted(rewritten)

    def _read(self, paths: list[str], newly_admitted: bool = False) -> None:
        """Take in these paths, parents first, and all that is new below them. Copying comes last."""
        files: list[Sized] = []
        while paths:
            new: list[str] = []
            for path in paths:
                self._check_limits(len(files) + len(new))
                if newly_admitted or path in self._stamps:  # or it went with its folder
                    self._visit(path, files, new)
            ignored = self._ignores.among(new)
            ignored -= self._spare(ignored)
            for path in ignored:
                self._set(path, UNSEEN, quietly=True)
            paths = [path for path in new if path not in ignored]
            newly_admitted = True
        if files:
            self._copy(files)

    def _spare(self, ignored: set[str]) -> set[str]:
        """The few ignored files that are copied all the same, the shallowest first."""
        for path in sorted(ignored - self._precious, key=lambda path: (path.count("/"), path)):
            if len(self._precious) < MOST_PRECIOUS and is_precious(self._prefix + path):
                self._precious.add(path)
        return self._precious

    def _copy(self, files: list[Sized]) -> None:
        room = self._store.room()
        files.sort(key=lambda file: (not file[1].startswith(self._project), file))
        for _, path in files:
            self._check_limits(0)
            status = status_of(self._prefix + path)
            if status is None or stat.S_ISDIR(status.st_mode):  # since a moment ago; the next scan sees to it
                self._set(path, None)
                continue
            free = MOST_BYTES - self._bytes + _weight(self._entry(path))
            limit = min(LARGEST_FILE, free // 8, room)  # so that large files always leave room for small ones
            # One that the disk has no room for is tried again, and getting its copy then is no change.
            known = UNSURE if room < status.st_size <= LARGEST_FILE else lasting_stamp(status)
            entry = self._store.save(self._prefix + path, status, limit)
            self._set(path, entry, known, quietly=self._entry(path) == Entry.unsaved(status))
            room -= _weight(entry)

    def _visit(self, path: str, files: list[Sized], new: list[str]) -> None:
        try:
            status = status_of(self._prefix + path)
            if status and stat.S_ISDIR(status.st_mode):
                if path in self._precious and len(os.listdir(self._prefix + path)) > LARGEST_PRECIOUS_FOLDER:
                    self._leave_out(path)
                    return
                self._set(path, Entry.unsaved(status), lasting_stamp(status))
                new += self._list(path)
                return
        except OSError:
            if not path:
                raise
            # Closed to us. Its content is unknown from here on, which is not the same as deleted.
            self._leave_out(path)
            return
        self._forget_below(path)
        if status is None:
            self._set(path, None)
        elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
            files.append((status.st_size, path))
        else:
            self._set(path, UNSEEN, quietly=path not in self._stamps)

    def _leave_out(self, folder: str) -> None:
        self._forget_below(folder, quietly=True)
        self._set(folder, UNSEEN, quietly=True)

    def _list(self, folder: str) -> set[str]:
        """The new paths in a folder. Those that are gone are forgotten."""
        self._hints.watch(folder)
        start = folder and f"{folder}/"
        with os.scandir(self._prefix + folder) as listing:
            present = {start + item.name for item in islice(listing, MOST_PATHS + 1)}
        self._check_limits(len(present) - len(self._children[folder]))
        for path in self._children[folder].keys() - present:
            self._forget_below(path)
            self._set(path, None)
        return present.difference(self._children[folder])

    def _apply_rules(self, paths: list[str]) -> None:
        ignored = self._ignores.among(filter(None, paths))
        ignored -= self._spare(ignored & self._stamps.keys())
        for path in ignored:
            if path in self._stamps:
                self._forget_below(path)
                self._set(path, UNSEEN)
        admitted = [path for path in paths if path not in ignored and self._entry(path) == UNSEEN]
        self._read(admitted, newly_admitted=True)

    def _stamp_rules(self) -> list[int]:
        """Changes when a file may have been added by force, or the private ignore rules were edited."""
        top = top_folder(self.root)
        files = self._rule_files(top) if top else []
        return [stamp(status) for status in map(status_of, files) if status]

    def _forget_below(self, folder: str, quietly: bool = False) -> None:
        pending = [folder]
        while pending:
            for path in self._children.pop(pending.pop(), ()):
                self._set(path, None, quietly=quietly)
                pending.append(path)

    def _set(self, path: str, entry: Entry | None, known: int = UNSURE, quietly: bool = False) -> None:
        old = parse(self._entries.pop(path, ""))
        if not (quietly or self._first):
            self._changes[path] = Change(self._changes[path].before if path in self._changes else old, entry)
        self._bytes += _weight(entry) - _weight(old)
        self._unwritten.add(path)
        self._stamps.pop(path, None)
        self._restless.discard(path)
        self._ignored_stamps.pop(path, None)
        parent, _, name = path.rpartition("/")
        if name == ".git":
            (self.work_trees.add if entry else self.work_trees.discard)(parent)
        elif entry and name.endswith(LOGS):
            self._logs.setdefault(path, UNSURE)
        if entry is None:
            self._precious.discard(path)
            self._children.get(parent, {}).pop(path, None)
            return
        self._entries[path] = dump(entry)
        if path:
            self._children[parent][path] = None
        if entry.mode:
            self._stamps[path] = known
            if known == UNSURE or entry.hard_linked:
                self._restless.add(path)
        elif not path.endswith(BY_PRODUCTS):
            self._ignored_stamps[path] = UNSURE

    def _check_limits(self, coming: int) -> None:
        if self._stop and self._stop.is_set():
            raise EtabliError("etabli is closing")
        if len(self._entries) + coming > MOST_PATHS:
            raise TooLarge


def _weight(entry: Entry | None) -> int:
    return entry.size if entry and entry.saved else 0
