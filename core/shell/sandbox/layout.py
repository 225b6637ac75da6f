"""What one confined command may see and write, whichever system enforces it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

TEMPORARY = Path("/tmp")
# What is written under these names can run commands or change permissions.
PROTECTED_NAMES = frozenset({".git", ".etabli", ".claude", ".mcp.json"})


@dataclass
class Layout:
    """Everything else is read-only. Paths have their links resolved; later fields override earlier ones."""

    cwd: Path
    scratch: Path | None = None  # takes the place of /tmp
    emptied: list[Path] = field(default_factory=list)  # take writes, which then vanish
    needed: list[Path] = field(default_factory=list)  # readable even if emptied; these may lead through links
    writable: list[Path] = field(default_factory=list)
    read_only: list[Path] = field(default_factory=list)
    replaced: dict[Path, Path] = field(default_factory=dict)  # a path, and what is shown there in any case
    hidden: dict[Path, bool] = field(default_factory=dict)  # and whether each is a folder
    refuses_home_writes: bool = False  # so that a write that would vanish fails instead
    own_network: bool = True  # False if the supervisor has already left the machine's
    any_owner: bool = False  # root keeps its right to change other users' files
    loopback: bool = False  # matters on macOS, where a command cannot have one of its own

    def hide(self, paths: Iterable[Path]) -> None:
        self.hidden |= {path: path.is_dir() for path in paths}


def existing(paths: Iterable[Path | str]) -> list[Path]:
    """Resolved. Devices are left out: a history file that is a link to /dev/null must not mask that."""
    found = (Path(path).resolve() for path in paths if os.path.exists(path))
    return list(dict.fromkeys(path for path in found if path.is_file() or path.is_dir()))


def is_within(path: Path, folders: Iterable[Path]) -> bool:
    """Many times faster than `Path.is_relative_to`."""
    return f"{path}/".startswith(tuple(f"{folder}/".replace("//", "/") for folder in folders))
