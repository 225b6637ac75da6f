"""The files as a conversation's commands see them, for the shell judge and the policy."""

import os
from pathlib import Path

from etabli.core.shell.view import DISK, FileView
from etabli.core.workspace.workspace import Workspace


class DraftView(FileView):
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._folders: dict[str, Path] = {}  # resolved once, since a wildcard names many files in each

    def realpath(self, path: Path | str) -> str:
        """The project's links count even where the draft replaced them: the command may run on either."""
        return os.path.realpath(self._resolve(path) if self.is_link(path) else self._locate(path))

    def source(self, path: Path | str) -> str:
        return str(self._workspace.find(self._locate(path)))

    def names(self, folder: Path | str) -> list[str]:
        real = self._resolve(folder)
        drafted = set(DISK.names(self._workspace.draft.tree.upper(real)))
        names = drafted.union(DISK.names(self._workspace.find(real)))
        return [name for name in names if name not in drafted or self.lexists(real / name)]

    def is_drafted(self, path: Path | str) -> bool:
        return self.source(path).startswith(f"{self._workspace.draft.tree.folder}/")

    def _locate(self, path: Path | str) -> Path:
        folder, name = os.path.split(path)
        if name in ("", ".", ".."):
            return self._resolve(path)
        if folder not in self._folders:
            self._folders[folder] = self._resolve(folder)
        return self._folders[folder] / name

    def _resolve(self, path: Path | str) -> Path:
        try:
            return self._workspace.resolve(Path(path))
        except OSError:  # a loop of links, on which the command will fail too
            return Path(path)
