"""One conversation's changes that have not landed. Every method may block on the disk."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
lazy import hashlib

from etabli.core import repository
from etabli.core.base import EtabliError, short_path
from etabli.core.checkpoints.store import Change, Entry, dump, status_of
from etabli.core.disk import Stamp, file_stamp, project_folder
from etabli.core.lock import open_locked
from etabli.core.shell.sandbox.layer import Layer
from etabli.core.shell.sandbox.mount import Mount
from etabli.core.workspace.absorb import CommandWindow, absorb
from etabli.core.workspace.baseline import Baseline
from etabli.core.workspace.changes import DraftChange, Guard, file_change, output_changes
from etabli.core.workspace.ignored import DraftIgnoreRules
from etabli.core.workspace.manifest import DraftFile, Origin, stamp
from etabli.core.workspace.scan import Scan, drop_stale_output, output_files, prune
from etabli.core.workspace.state import DraftState
from etabli.core.workspace.tree import folders_above, remove

Changes = list[tuple[Path, Change]]  # their content is in `Draft.store`


class DraftBusy(EtabliError):
    """Another process holds the draft."""


class Draft(DraftState):
    """Until `acquire`, it only reads, and merges in memory: it can be shown while another process has it."""

    def __init__(self, root: Path, conversation_id: str, guard: Guard = lambda path: "") -> None:
        super().__init__(root, project_folder(root, "drafts") / conversation_id)
        self.id = conversation_id
        self.guard = guard
        self.lock = threading.RLock()
        self.extra_folders: Sequence[Path] = ()
        self.denied_tools: Sequence[str] = ()  # this run's --disallowedTools
        self.removed_repositories: list[Path] = []  # that commands created; yet to be reported
        self.on_change: Callable[[Changes], None] = lambda changes: None  # by the agent
        self.on_land: Callable[[Changes, bool], None] = lambda changes, by_user: None  # before any write
        self._descriptor: int | None = None
        self._released_at: Stamp | None = None  # of the manifest, when `release` unlocked the draft
        self._baseline: Baseline | None = None
        self._running = 0  # commands
        self._absorbed: dict[Path, None] = {}  # an ordered set: what `end_command` will return
        self._origin: Origin = "unasked"
        self._ignored: dict[Path, bool] = {}  # git's answers, kept between scans

    @property
    def folders(self) -> list[Path]:
        """Those that commands see with the draft laid over them, the root first."""
        extra = {*self.extra_folders, *map(Path, self.manifest.facts.get("folders", ()))}
        tops = {
            each for each in extra if extra.isdisjoint(each.parents) and not each.is_relative_to(self.root)
        }
        return [self.root, *sorted(tops)]

    @property
    def denials(self) -> tuple[str, ...]:
        """The --disallowedTools of the runs whose commands wrote what it holds."""
        earlier = () if self.is_empty else self.manifest.facts.get("denied", ())
        return tuple(dict.fromkeys((*earlier, *self.denied_tools)))

    @property
    def layers(self) -> list[Layer]:
        folders = enumerate(self.folders)
        return [
            Layer(folder, self.tree.upper(folder), self.folder / f"work{number}")
            for number, folder in folders
        ]

    @property
    def mount(self) -> Mount:
        with self.lock:
            if not self._mount or [layer.lower for layer in self._mount.layers] != self.folders:
                self.acquire()
                for folder in self.folders:
                    self.tree.open_folder(folder)
                self._mount = Mount(self.layers)
            return self._mount

    @property
    def was_interrupted(self) -> bool:
        """Whether a command began whose changes have not all been recorded."""
        return bool(self.manifest.facts.get("since"))

    @property
    def is_empty(self) -> bool:
        if self._changed_elsewhere:
            return False
        return not (self.files or self.manifest.facts.get("outputs") or self.was_interrupted)

    @property
    def waiting(self) -> bool:
        """Whether there is something to stop the user for. Ignored output alone is not."""
        return any(file.changed and self.guard(path) != "denied" for path, file in list(self.files.items()))

    @property
    def other_branch(self) -> str:
        """The branch that the draft was made on, if the project is now on another."""
        made_on = self.manifest.facts.get("branch", "") if self.waiting else ""
        return made_on if made_on != repository.current_branch(self.root) else ""

    def digest(self) -> str:
        """Equal for drafts whose changed files hold the same bytes."""
        files = sorted((path, dump(file.entry)) for path, file in list(self.files.items()) if file.changed)
        return hashlib.sha256(ascii(files).encode()).hexdigest()[:16]

    def acquire(self) -> None:
        """Take the draft for this process, and finish what a killed one left."""
        with self.lock:
            if self._descriptor is not None:
                return
            self.folder.mkdir(0o700, exist_ok=True)
            try:
                self._descriptor = open_locked(self.folder / "lock")
            except BlockingIOError:
                raise DraftBusy(
                    "That draft is open in another etabli. Use it there, or close that one."
                ) from None
            self._released_at = None
            self.manifest.read_only = False
            self.manifest.load()
            self.save({path: file for path, file in self.files.items() if not file.written}, rewrite=True)
            if self.was_interrupted:
                self._absorb()

    def release(self) -> None:
        """Let go of a draft in which nothing waits, so that `etabli undo` can return a landing to it."""
        with self.lock:
            if self._descriptor is not None and not (self.waiting or self._running or self.is_mounted):
                self._released_at = file_stamp(self.manifest.file)
                self.close()

    @property
    def _changed_elsewhere(self) -> bool:
        return self._released_at is not None and self._released_at != file_stamp(self.manifest.file)

    def close(self) -> None:
        with self.lock:
            if self._baseline:
                self._baseline.cancel()
            if self._descriptor is not None:
                os.close(self._descriptor)
                self._descriptor = None
                self.manifest.read_only = True

    def changes(self, with_output: bool = True) -> list[DraftChange]:
        """Sorted by path, ignored output last. A folder is listed only if no file implies it."""
        with self.lock:
            self.refresh()
            changed = {path: file for path, file in self.files.items() if file.changed}
            implied = folders_above(changed)
            listed = [
                file_change(path, file, self.tree, self.store, self.guard)
                for path, file in sorted(changed.items(), key=lambda item: str(item[0]))
                if not (path in implied and _only_adds_or_removes_folder(file))
            ]
            approved = self.manifest.facts.get("approved", ())
            for top in sorted(self.outputs) if with_output else ():
                is_approved = short_path(top, self.root) in approved
                listed += output_changes(
                    top, self.tree, self.store, self.guard, self.files.__contains__, is_approved
                )
            return listed

    def refresh(self, paths: Iterable[Path] | None = None) -> None:
        """Merge in what the user has saved: to these paths, or to any."""
        with self.lock:
            if self._changed_elsewhere:
                self.acquire()
            if self._running:
                self._absorb()
            updates: dict[Path, DraftFile | None] = {}
            for path in list(self.files) if paths is None else paths:
                if file := self.files.get(path):
                    now = stamp(status_of(path))
                    if not now or now != file.project_stamp:
                        updates |= self.merge_user_save(path, replace(file, project_stamp=now))
            self.save(updates)
            if paths is None and not self.manifest.read_only:
                dropped = [drop_stale_output(self.tree, top, self.files) for top in self.outputs]
                if any(dropped):
                    self.refresh_mount()

    def begin_command(self, origin: Origin = "unasked") -> None:
        """Call it before anything may write to the mount. `end_command` must follow, even if it raised."""
        with self.lock:
            try:
                self.acquire()
                self.refresh()
            finally:
                self._running += 1
            is_alone = self._running == 1  # otherwise there is no telling which command wrote a file
            self._origin = origin if is_alone or origin == self._origin else "unasked"
            since = time.time_ns()
            folders = list(map(str, self.folders[1:]))
            self.manifest.update({}, since=since, folders=folders, denied=list(self.denials))
            if self._baseline:
                self._baseline.cancel()
            self._baseline = Baseline(self.tree, self.folders, since)

    def end_command(self) -> list[Path]:
        """Returns the paths that have changed since a command last ended."""
        with self.lock:
            self._running -= 1
            self._absorb()
            if not self._running:
                self._origin = "unasked"
            paths, self._absorbed = [*self._absorbed], {}
            return paths

    def revert_denied(self, paths: Iterable[Path]) -> list[Path]:
        """They could never land, and later commands must not run on them as if they would."""
        with self.lock:
            denied = [path for path in paths if path in self.files and self.guard(path) == "denied"]
            self.put({path: self.files[path].project for path in denied}, rebase=True)
            return denied

    def _absorb(self, is_rescan: bool = False) -> None:
        """Record what commands have put in the upper tree."""
        since = self.manifest.facts.get("since")
        if not since or self.manifest.read_only:
            return
        if self._baseline and not self._running:
            self._baseline.cancel()
        window = CommandWindow(since, self._origin, self._baseline, self._running > 0)
        scan = Scan(self.tree, self.folders, self.files, self._ignore_rules(), self.guard, since)
        written = absorb(self, window, scan)
        self.removed_repositories += self.tidy()
        if not is_rescan and any(path.name == ".gitignore" for path in written):
            self.rescan()
        if changes := [(path, change) for path, change in written.items() if change.before != change.after]:
            self.on_change(changes)
            self._absorbed |= dict.fromkeys(path for path, _ in changes)

    def _ignore_rules(self) -> DraftIgnoreRules:
        return DraftIgnoreRules(self.tree, self.folders, self._ignored)

    def rescan(self) -> None:
        """Sort out again what is ignored output, as when the draft's own rules have changed."""
        with self.lock:
            created_by_commands = [
                path
                for path, file in self.files.items()
                if file.origin != "edit" and not (file.project or file.ignored)
            ]
            now_ignored = self._ignore_rules().among(created_by_commands)
            since = self.manifest.facts.get("since") or time.time_ns()
            self.manifest.update(dict.fromkeys(now_ignored), since=since)  # the scan finds them as output
            self._absorb(is_rescan=True)

    def put(
        self,
        entries: Mapping[Path, Entry | None],
        rebase: bool = False,
        bases: Mapping[Path, Entry | None] | None = None,
    ) -> None:
        """Make the conversation see exactly these. With `rebase`, each starts from the project as it is."""
        with self.lock:
            self.acquire()
            updates: dict[Path, DraftFile | None] = {}
            for path, entry in entries.items():
                file = self.files.get(path)
                if file is None or rebase:
                    project = bases[path] if bases and path in bases else self.store.capture(path)
                    file = DraftFile(project, project, entry, "edit")
                updates[path] = replace(file, entry=entry, origin="edit")
            self.manifest.update({}, folders=list(map(str, self.folders[1:])))
            self.save(updates, rewrite=True)

    def tidy(self) -> list[Path]:
        """Forget what no longer differs from the project, unless a command may have it open. See `prune`."""
        if self._running or self.is_mounted:
            return []
        outputs = {top for top in self.outputs if next(output_files(self.tree, top), None)}
        for top in {*self.outputs} - outputs:
            if top not in self.files and not status_of(top):
                remove(self.tree.upper_name(top))
        self.manifest.update({}, outputs=self.names(outputs))
        if not outputs:  # a build may need the newer time of an unchanged copy
            self.save({path: None for path, file in self.files.items() if not file.changed})
        skipped, tracked = {*map(str, outputs)}, {*map(str, self.files)}
        return [Path(path) for top in self.folders for path in prune(self.tree, top, skipped, tracked)]


def _only_adds_or_removes_folder(file: DraftFile) -> bool:
    entries = [entry for entry in (file.project, file.entry) if entry]
    return len(entries) == 1 and entries[0].is_folder
