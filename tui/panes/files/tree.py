"""A tree of paths, and the rows that its open folders make. A folder's path ends in a slash."""

import bisect
from collections.abc import Iterable


def parent_of(path: str) -> str:
    return path[: path.rfind("/", 0, -1) + 1]


class FileTree:
    def __init__(self, paths: Iterable[str] = (), *, open_at_first: bool) -> None:
        self._open_at_first = open_at_first
        self._toggled: set[str] = set()
        self._folders: dict[str, list[str]] = {"": []}
        self._files: dict[str, list[str]] = {"": []}
        self._places: dict[str, tuple[int, str]] = {}  # of the folders that are rows: depth and label
        for path in paths:
            self.add(path)

    def add(self, path: str) -> None:
        folder = parent_of(path)
        self._add_folder(folder)
        files = self._files[folder]
        at = bisect.bisect_left(files, path)
        if files[at : at + 1] != [path]:
            files.insert(at, path)

    def _add_folder(self, folder: str) -> None:
        if folder not in self._folders:
            self._folders[folder] = []
            self._files[folder] = []
            self._add_folder(parent_of(folder))
            bisect.insort(self._folders[parent_of(folder)], folder)

    def is_open(self, folder: str) -> bool:
        return self._open_at_first != (folder in self._toggled)

    def toggle(self, folder: str) -> None:
        self._toggled ^= {folder}

    def reveal(self, path: str) -> None:
        while path := parent_of(path):
            if not self.is_open(path):
                self.toggle(path)

    def rows(self) -> list[str]:
        """Folders before files. A folder that holds nothing but one folder shares its row."""
        rows: list[str] = []
        self._places = {"": (-1, "")}

        def fill(above: str, depth: int) -> None:
            for folder in self._folders[above]:
                while len(self._folders[folder]) == 1 and not self._files[folder]:
                    folder = self._folders[folder][0]
                rows.append(folder)
                self._places[folder] = depth, folder[len(above) : -1]
                if self.is_open(folder):
                    fill(folder, depth + 1)
            rows.extend(self._files[above])

        fill("", 0)
        return rows

    def place(self, row: str) -> tuple[int, str]:
        """A row's depth and label."""
        folder = parent_of(row)
        return self._places.get(row) or (self._places[folder][0] + 1, row[len(folder) :])

    def row_above(self, row: str) -> str:
        """The row of the folder that holds this one, or ""."""
        row = parent_of(row)
        while row not in self._places:
            row = parent_of(row)
        return row
