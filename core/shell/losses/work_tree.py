"""The files that a reset, or a forced checkout, switch or restore, would write over."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from etabli.core.repository import git, records, top_folder
from etabli.core.shell.losses.listing import commit_named, uncommitted
from etabli.core.shell.verdict import Loss


class Discarded(NamedTuple):
    edited: list[Path]  # tracked, with uncommitted changes
    untracked: list[Path]  # in the way of what the other commit holds


def discarded(loss: Loss) -> Discarded:
    flags = set(loss.flags)
    operands = list(loss.operands)
    if "--keep" in flags or (loss.kind == "restore" and not operands):
        return Discarded([], [])  # git refuses rather than discard anything
    if loss.kind == "restore":
        staged = bool(flags & {"-S", "--staged"})
        sources = (flag.partition("=")[2] for flag in loss.flags if flag.startswith(("-s=", "--source=")))
        source = next(sources, "HEAD" if staged else "")
        pathspecs = operands
    elif loss.kind == "checkout" and operands and not commit_named(loss.folder, operands[0]):
        source = ""  # the index
        pathspecs = operands
        staged = False
    else:
        source = operands[0] if operands else "HEAD"
        staged = True
        pathspecs = operands[1:] if loss.kind == "checkout" else []
    spares_untracked = loss.kind == "switch" and not flags & {"-f", "--force"}
    commit = commit_named(loss.folder, source) if source and not spares_untracked else ""
    return Discarded(
        uncommitted(loss.folder, pathspecs, staged=staged),
        obstacles(loss.folder, absent_from_index(loss.folder, commit, pathspecs)) if commit else [],
    )


def absent_from_index(folder: Path, commit: str, pathspecs: Sequence[str] = ()) -> list[str]:
    """The files of a commit that are not tracked now, named from the top of the work tree."""
    query = ("diff-index", "--cached", "-z", "--name-only", "--no-renames", "--diff-filter=D")
    return records(git(folder, *query, commit, "--", *pathspecs))


def obstacles(folder: Path, names: Iterable[str]) -> list[Path]:
    """What is on disk, and not in the index, where git would write these files or their folders."""
    top = top_folder(folder) or folder
    found: list[Path] = []
    for path in (top / name for name in names):
        if path.is_dir() and not path.is_symlink():
            if not os.path.lexists(path / ".git"):  # git leaves a submodule's files alone
                found += (Path(inside, name) for inside, _, files in os.walk(path) for name in files)
        else:
            obstacle = next(place for place in (path, *path.parents) if os.path.lexists(place))
            if obstacle == path or not obstacle.is_dir():
                found.append(obstacle)
    tracked = set(records(git(top, "ls-files", "-z"))) if found else set()
    return [path for path in dict.fromkeys(found) if str(path.relative_to(top)) not in tracked]
