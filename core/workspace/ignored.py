"""Which paths of a draft git ignores, and which of those are mere build output."""

import contextlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

lazy from pathspec import GitIgnoreSpec

from etabli.core.base import EtabliError, short_path
from etabli.core.changes.text import load
from etabli.core.checkpoints.ignores import BY_PRODUCTS, Ignores, is_build_folder
from etabli.core.checkpoints.store import status_of
from etabli.core.workspace.tree import UpperTree, is_folder


def is_by_product(path: Path, root: Path) -> bool:
    """For an ignored path: whether tools rewrite it all the time, so that a change is no reason to stop."""
    name = short_path(path, root)
    inside = [path.name] if os.path.isabs(name) else name.split("/")
    return path.name.endswith(BY_PRODUCTS) or any(map(is_build_folder, inside))


class DraftIgnoreRules:
    """The project's rules, and for new paths the draft's too: its rules cannot hide a change to a file."""

    def __init__(self, tree: UpperTree, folders: Sequence[Path], known: dict[Path, bool]) -> None:
        self._tree = tree
        self._git = {folder: Ignores(folder, tree.folder) for folder in folders}
        self._known = known  # git's answers about folders, which cost a process each
        self._specs: dict[Path, GitIgnoreSpec | None] = {}

    def among(self, paths: Iterable[Path]) -> set[Path]:
        asked: dict[Path, dict[str, Path]] = {}
        ignored = set()
        for path in paths:
            if not (folder := next((each for each in self._git if str(path).startswith(f"{each}/")), None)):
                continue
            new = status_of(path) is None
            slash = "/" if new and is_folder(self._tree.status(path)) else ""
            if self._known.get(path) or (new and self._by_draft(path, folder, slash)):
                ignored.add(path)
            elif path not in self._known:
                asked.setdefault(folder, {})[short_path(path, folder) + slash] = path
        for folder, names in asked.items():
            with contextlib.suppress(EtabliError):  # unignored is the safe side: all of it is reviewed
                found = self._git[folder].among(names)
                ignored.update(names[name] for name in found)
                self._known |= {path: name in found for name, path in names.items() if os.path.isdir(path)}
        return ignored

    def _by_draft(self, path: Path, top: Path, slash: str) -> bool:
        if (
            slash and (own := self._spec(path)) and own.match_file(".gitignore")
        ):  # as caches ignore themselves
            return True
        for folder in path.parents:
            spec = self._spec(folder)
            if spec and (verdict := spec.check_file(short_path(path, folder) + slash).include) is not None:
                return verdict
            if folder == top:
                break
        return False

    def _spec(self, folder: Path) -> GitIgnoreSpec | None:
        if folder not in self._specs:
            self._specs[folder] = None
            file = self._tree.upper(folder) / ".gitignore"
            with contextlib.suppress(EtabliError, OSError, ValueError):
                if not file.is_symlink() and (data := load(file)):
                    self._specs[folder] = GitIgnoreSpec.from_lines(os.fsdecode(data).splitlines())
        return self._specs[folder]
