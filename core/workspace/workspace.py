"""The files as one conversation sees them. Tools reach files only through this."""

import copy
import errno
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from etabli.core.base import EtabliError, short_path
from etabli.core.changes.reads import ReadTracker
from etabli.core.changes.text import load
from etabli.core.checkpoints import Recorder
from etabli.core.checkpoints.store import status_of
from etabli.core.disk import project_folder
from etabli.core.workspace import undo
from etabli.core.workspace.changes import DraftChange, Guard
from etabli.core.workspace.draft import Draft
from etabli.core.workspace.scan import output_files
from etabli.core.workspace.tree import is_folder
lazy from etabli.core.workspace import landing, rejected
lazy from etabli.core.workspace.landing_plan import Contents

MOST_LINKS = 40
_TEMPORARY = Path(os.path.realpath("/tmp"))


class Workspace:
    def __init__(
        self,
        root: Path,
        guard: Guard = lambda path: "",
        is_scratch: Callable[[Path], bool] = lambda path: False,
        checkpoints: Recorder | None = None,
    ) -> None:
        """Without `checkpoints`, nothing that it does can be undone."""
        self.root = root
        self.reads = ReadTracker(self.resolve, self.load)
        self.draft = Draft(root, "unnamed", guard)
        self.on_landed: Callable[[list[Path]], None] = lambda paths: None
        self._is_scratch = is_scratch
        self.is_bypassed: Callable[[], bool] = lambda: False  # then the draft is neither seen nor written
        self._checkpoints = checkpoints

    def open(self, conversation_id: str) -> None:
        """Go on with that conversation's draft. The one before stays saved."""
        self._finish_landings()
        draft = Draft(self.root, conversation_id, self.draft.guard)
        if self._checkpoints:
            undo.record(draft, self._checkpoints)
        if not draft.is_empty:
            draft.acquire()
        self.draft.close()
        self.draft = draft

    def reacquire(self) -> None:
        """After `draft.close`, during which another process may have changed the draft."""
        self._finish_landings()
        self.draft.acquire()
        self.draft.refresh_mount()

    def close(self) -> None:
        if self._checkpoints:
            self._checkpoints.unfollow()
        self.draft.close()

    def for_subagent(self) -> Self:
        """The same files. What a subagent reads does not count as read by its parent."""
        twin = copy.copy(self)
        twin.reads = ReadTracker(self.resolve, self.load)
        return twin

    @property
    def scratch(self) -> Path:
        """The folder that stands for /tmp in this conversation."""
        folder = self.draft.folder / "tmp"
        return folder if os.path.isdir(folder) else project_folder(self.root, "drafts", self.draft.id, "tmp")

    def in_scratch(self, path: Path) -> bool:
        name = f"{path}/"
        return (
            name.startswith(f"{_TEMPORARY}/")
            and not name.startswith(f"{self.root}/")
            and self._is_scratch(path)
        )

    def locate(self, path: str) -> Path:
        """The absolute form of a path from the model. Links that only the draft has are followed.

        The policy follows the project's links by itself, but cannot see those.
        """
        if "\0" in path:
            raise EtabliError("A path cannot hold a NUL character.")
        given = self.root / os.path.expanduser(path)
        real, as_on_disk = self._follow_links(given)
        return given if as_on_disk else real

    def name(self, path: Path) -> str:
        return short_path(path, self.root)

    def resolve(self, path: Path) -> Path:
        """Like `realpath`, for what this conversation sees."""
        return self._follow_links(path)[0]

    def _follow_links(self, path: Path) -> tuple[Path, bool]:
        """Where `path` leads, and whether it leads there in the real project too."""
        name = os.path.realpath(path)
        on_disk = path if name == str(path) else Path(name)
        if not (self.in_scratch(path) or self.in_scratch(on_disk)):
            if self.draft.is_empty:
                return on_disk, True
            if on_disk is path and (found := self.draft.tree.find(path)) and not os.path.islink(found):
                return path, True
        real = Path("/")
        parts = [*reversed(path.parts[1:])]
        links = 0
        while parts:
            part = parts.pop()
            real = real.parent if part == ".." else real / part
            if os.path.islink(source := self.find(real)):
                if (links := links + 1) > MOST_LINKS:
                    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), str(path))
                target = real.parent / os.readlink(source)
                real = Path("/")
                parts += reversed(target.parts[1:])
        return real, real == on_disk

    def source(self, path: Path) -> Path:
        """Where on disk to find what this conversation sees at `path`. It may not exist."""
        real, as_on_disk = self._follow_links(path)
        source = self.find(real)
        return path if as_on_disk and source is real else source

    def load(self, path: Path) -> bytes | None:
        """All of a file, or None if there is none."""
        return load(self.source(path))

    def changed_below(self, folder: Path, ignored: bool = False) -> dict[Path, Path | None]:
        """The files below `folder` that differ from the disk's: the source of each, or None if deleted.

        Ignored build output, which can be very large, is left out unless `ignored`.
        """
        draft = self.draft
        if self.is_bypassed():
            return {}
        with draft.lock:
            changed = {
                path: draft.tree.upper(path) if file.entry and not file.entry.is_folder else None
                for path, file in draft.files.items()
                if path.is_relative_to(folder)
                and any(each and not each.is_folder for each in (file.entry, file.project))
            }
            for top in draft.outputs if ignored else ():
                if top.is_relative_to(folder) or folder.is_relative_to(top):
                    paths = output_files(draft.tree, max(top, folder))
                    changed |= {
                        path: draft.tree.find(path) for path in paths if not is_folder(status_of(path))
                    }
        return changed

    def land(
        self, changes: Sequence[DraftChange], contents: Contents | None = None, by_user: bool = True
    ) -> list[Path]:
        """Write these to the project: whole, or as `contents` says. Raises `Outdated` if one is old."""
        landed = landing.land(self.draft, changes, contents or {}, by_user)
        self.on_landed(landed)
        if by_user:
            self.draft.release()
        return landed

    def drop(self, changes: Sequence[DraftChange], batch: int = 0) -> None:
        """Take these out of the draft. `bring_back` returns them, with the rest of that `batch`."""
        rejected.drop(self.draft, changes, batch)
        self.draft.release()

    def bring_back(self) -> list[Path]:
        return rejected.bring_back(self.draft)

    def _finish_landings(self) -> None:
        if any(project_folder(self.root, "landings").iterdir()):
            landing.finish_interrupted(self.root)

    def find(self, path: Path) -> Path:
        """Like `source`, for a path with no link among its folders. One at `path` is not followed."""
        if self.in_scratch(path):
            return self.draft.folder / "tmp" / path.relative_to(_TEMPORARY)
        if self.draft.is_empty or self.is_bypassed():
            return path
        return self.draft.tree.find(path) or self.draft.folder / "deleted" / path.name
