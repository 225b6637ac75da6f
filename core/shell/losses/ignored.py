"""The ignored files worth saving when there is no telling which of them a command will destroy."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from etabli.core.repository import git, records

MOST_FILES = 5_000
MOST_BYTES = 64 << 20
_MOST_ENTRIES = 500
# Installed or cached: large, and made again by one command.
_REPLACEABLE = {"node_modules", ".venv", "venv", "__pycache__", ".tox", ".nox", ".gradle", ".terraform"}


def worth_saving(root: Path) -> list[Path]:
    """Ignored files and whole ignored folders, the smallest first, as far as the limits allow."""
    names = records(git(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"))
    paths = [root / name for name in names if not _is_replaceable(Path(name))]
    paths.sort(key=lambda path: len(path.parts))
    sizes = {path: list(islice(_sizes(path), MOST_FILES + 1)) for path in paths[:_MOST_ENTRIES]}
    chosen = []
    files = 0
    weight = 0
    for path in sorted(sizes, key=lambda path: sum(sizes[path])):
        if files + len(sizes[path]) <= MOST_FILES and weight + sum(sizes[path]) <= MOST_BYTES:
            chosen.append(path)
            files = files + len(sizes[path])
            weight = weight + sum(sizes[path])
    return chosen


def _is_replaceable(path: Path) -> bool:
    return any(name in _REPLACEABLE or name.endswith("_cache") for name in path.parts)


def _sizes(path: Path | os.DirEntry[str]) -> Iterator[int]:
    try:
        yield os.lstat(path).st_size
        if path.is_dir() and not path.is_symlink():
            for entry in list(os.scandir(path)):
                yield from _sizes(entry)
    except OSError:
        return  # it went away meanwhile, or cannot be read
