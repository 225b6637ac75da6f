"""A draft's files on disk, in the form of overlayfs's upper layer, read and written without a mount."""

import contextlib
import itertools
import os
import stat
import sys
from collections.abc import Iterable
from pathlib import Path
lazy import shutil

from etabli.core.checkpoints.store import Entry, Store, status_of

_OPAQUE = "user.overlay.opaque"  # on a folder that hides the project's folder of that name


class UpperTree:
    """Paths are the project's, absolute, with no link among their folders."""

    def __init__(self, root: Path, folder: Path) -> None:
        self.folder = folder
        self._inside = os.path.join(root, "")
        self._project = f"{folder}/project"

    def upper(self, path: Path) -> Path:
        """Where the draft keeps its own version."""
        return Path(self.upper_name(path))

    def upper_name(self, path: Path | str) -> str:
        """Relative to the root, which can be renamed. As text, since pathlib is slow for large drafts."""
        name = os.fspath(path)
        if f"{name}/".startswith(self._inside):
            return f"{self._project}{name[len(self._inside) - 1 :]}"
        return f"{self.folder}/outside{name}"

    def status(self, path: Path) -> os.stat_result | None:
        """That of the draft's own version."""
        return status_of(self.upper_name(path))

    def find(self, path: Path) -> Path | None:
        """What is seen at `path`: the draft's file, the project's (it may not exist), or None if deleted."""
        hidden = False
        chain = self._chain(path)
        for lower in chain:
            upper = self.upper_name(lower)
            if (status := status_of(upper)) is None:
                return None if hidden else path
            if not stat.S_ISDIR(status.st_mode):
                return Path(upper) if lower == chain[-1] and not is_whiteout(status) else None
            hidden = hidden or not is_folder(status_of(lower)) or is_opaque(upper)
        return self.upper(path) if hidden else path

    def write(self, path: Path, entry: Entry | None, store: Store, live: Path | None = None) -> None:
        """Make `entry` what is seen at `path`. None deletes. `live` is that path in a live mount."""
        upper = self.upper(path)
        if live:
            if not (entry and entry.is_folder and is_folder(status_of(live))):
                remove(live)
            if entry:
                live.parent.mkdir(parents=True, exist_ok=True)
                _create(live, entry, store)
        elif entry and entry.is_folder:
            self.open_folder(path)
            upper.chmod(stat.S_IMODE(entry.mode))
        elif entry:
            self.open_folder(path.parent)
            staged = self.folder / "staged"
            staged.unlink(missing_ok=True)
            _create(staged, entry, store)
            if is_folder(status_of(upper)):
                remove(upper)
            staged.replace(upper)
        elif (seen := self.find(path)) and status_of(seen):
            self.open_folder(path.parent)
            remove(upper)
            if status_of(path):
                _make_whiteout(upper)

    def clear(self, path: Path) -> None:
        """Let the project's version be seen again. What the draft holds below a folder stays."""
        lower = status_of(path)
        upper = self.upper_name(path)
        if status_of(upper) is None and self.find(path) == path:
            return
        if lower and is_folder(lower):
            self.open_folder(path)
            os.chmod(upper, stat.S_IMODE(lower.st_mode))
        elif lower:
            self.open_folder(os.path.dirname(path))
            remove(upper)
        elif is_folder(status_of(upper)):
            with contextlib.suppress(OSError):  # not empty
                os.rmdir(upper)
        elif self.find(path.parent):
            remove(upper)

    def open_folder(self, folder: Path | str) -> None:
        """Make it and those above it plain folders of the draft, with nothing more becoming visible."""
        for lower in self._chain(folder):
            upper = self.upper_name(lower)
            status = status_of(upper)
            if is_folder(status):
                if is_opaque(upper):
                    self._hide_children(lower)
                    os.removexattr(upper, _OPAQUE)
                continue
            if status:
                os.unlink(upper)
            os.makedirs(upper)
            if (below := status_of(lower)) and is_folder(below):
                os.chmod(upper, stat.S_IMODE(below.st_mode) | stat.S_IRWXU)  # a mount shows the upper mode
                if status:
                    self._hide_children(lower)

    def _hide_children(self, folder: str) -> None:
        """One by one, so that what the user adds to the folder later is still seen."""
        for name in names_in(folder) if is_folder(status_of(folder)) else ():
            upper = self.upper_name(os.path.join(folder, name))
            if (status := status_of(upper)) is None:
                _make_whiteout(upper)
            elif is_folder(status):
                os.setxattr(upper, _OPAQUE, b"y")

    def _chain(self, path: Path | str) -> list[str]:
        """From the top of the tree that holds `path`, down to it."""
        name = os.fspath(path)
        top = self._inside if f"{name}/".startswith(self._inside) else "/"
        parts = name[len(top) :].split("/") if name[len(top) :] else []
        return [*itertools.accumulate(parts, os.path.join, initial=top.rstrip("/") or "/")]


def _create(path: Path, entry: Entry, store: Store) -> None:
    if entry.kind == stat.S_IFLNK:
        path.symlink_to(os.fsdecode(store.get(entry.blob)))
        return
    if entry.is_folder:
        path.mkdir(exist_ok=True)
    else:
        with path.open("wb") as file:
            file.writelines(store.pieces(entry.blob))
    path.chmod(stat.S_IMODE(entry.mode))


def is_folder(status: os.stat_result | None) -> bool:
    return status is not None and stat.S_ISDIR(status.st_mode)


def is_whiteout(status: os.stat_result) -> bool:
    return stat.S_ISCHR(status.st_mode) if sys.platform == "linux" else stat.S_ISFIFO(status.st_mode)


def is_opaque(upper: Path | str) -> bool:
    if sys.platform != "linux":
        return False
    try:
        return os.getxattr(upper, _OPAQUE) == b"y"
    except OSError:
        return False


def _make_whiteout(upper: Path | str) -> None:
    """Only Linux lets anyone make this device, and only there is the draft mounted."""
    if sys.platform == "linux":
        os.mknod(upper, stat.S_IFCHR, 0)
    else:
        os.mkfifo(upper)


def folders_above(paths: Iterable[Path]) -> set[Path]:
    found: set[str] = set()
    for path in paths:
        name = os.fspath(path)
        while (name := os.path.dirname(name)) not in found:
            found.add(name)
    return set(map(Path, found))


def names_in(folder: Path | str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def remove(path: Path | str) -> None:
    """A file or a whole folder of the draft's own, read-only folders included."""
    if not is_folder(status_of(path)):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(path)
        return
    os.chmod(path, 0o700)
    for folder, names, _ in os.walk(path):
        for name in names:
            if not os.path.islink(inner := os.path.join(folder, name)):
                os.chmod(inner, 0o700)
    shutil.rmtree(path)
