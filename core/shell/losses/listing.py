"""Small helpers shared by the files and the history that a command would destroy."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path

from etabli.core.repository import GitError, git, records, top_folder

SHOWN = 8


def first_few(items: Iterable[str], total: int) -> tuple[str, ...]:
    shown = tuple(islice(items, SHOWN + 1))
    return shown if total <= SHOWN + 1 else (*shown[:SHOWN], f"and {total - SHOWN:,} more")


def commit_named(folder: Path, name: str) -> str:
    """Its hash, or "" if there is no such commit."""
    try:
        return git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")
    except GitError:
        return ""


def uncommitted(folder: Path, pathspecs: Sequence[str], *, staged: bool) -> list[Path]:
    """Tracked files whose content is not in the index, or with `staged`, not in HEAD."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=all")
    top = top_folder(folder) or folder
    return [
        top / record[3:]
        for record in records(git(folder, "status", *options, "--", *pathspecs))
        if record[1] not in " D" or (staged and record[0] not in " D")
    ]
