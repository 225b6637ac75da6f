"""Whether git could bring a file back."""

import os
from collections.abc import Iterable
from enum import IntEnum
from functools import cache
from pathlib import Path

from etabli.core.repository import GitError, git, records, top_folder
from etabli.core.shell.losses.listing import uncommitted

_MAX_PATHSPECS = 200


class Standing(IntEnum):
    """The likeliest to be missed comes first."""

    DRAFTED = 0
    EDITED = 1
    UNTRACKED = 2
    UNKNOWN = 3  # ignored, or in no repository that survives
    KEPT = 4


NOTES = {
    Standing.DRAFTED: "written in the draft",
    Standing.EDITED: "uncommitted changes",
    Standing.UNTRACKED: "untracked",
    Standing.UNKNOWN: "not in git",
    Standing.KEPT: "in git",
}
# The tags of `git ls-files -v`. Any other marks a conflict, or changes that git has been told to overlook.
_BY_TAG = {"H": Standing.KEPT, "?": Standing.UNTRACKED}


def standings_in_git(paths: Iterable[Path]) -> dict[str, Standing]:
    """For the files that git sees under these paths, and perhaps for their neighbours."""
    top_of = cache(lambda folder: top_folder(Path(folder)))
    by_top: dict[Path, list[str]] = {}
    for path in map(str, paths):
        if top := top_of(os.path.dirname(path)):
            by_top.setdefault(top, []).append(path)
    standings: dict[str, Standing] = {}
    for top, inside in by_top.items():
        if str(top / ".git") not in inside:
            standings |= _in_repository(top, inside)
    return standings


def _in_repository(top: Path, paths: list[str]) -> dict[str, Standing]:
    wide = paths if len(paths) <= _MAX_PATHSPECS else [os.path.commonpath(paths)]
    pathspecs = [f":(literal){path}" for path in wide]
    try:
        listed = git(top, "ls-files", "-zv", "--cached", "--others", "--exclude-standard", "--", *pathspecs)
        standings = {f"{top}/{row[2:]}": _BY_TAG.get(row[0], Standing.EDITED) for row in records(listed)}
        changed = uncommitted(top, pathspecs, staged=False) if Standing.KEPT in standings.values() else []
    except GitError:
        return {}
    return standings | dict.fromkeys(map(str, changed), Standing.EDITED)
