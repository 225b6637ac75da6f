"""Count the files that would go, and tell apart those that git could bring back."""

import heapq
import os
import stat
import subprocess
import time
from collections import deque
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from etabli.core.base import count, short_path, size
from etabli.core.repository import git, records
from etabli.core.shell.losses.listing import SHOWN, first_few
from etabli.core.shell.losses.standing import NOTES, Standing, standings_in_git
from etabli.core.shell.verdict import Consequence, Loss
from etabli.core.shell.view import current_view

MAX_FILES = 20_000
MAX_SEARCH_SECONDS = 2.0


@dataclass
class Doomed:
    """Files and folders about to go."""

    paths: list[Path] = field(default_factory=list)
    complete: bool = True  # False when looking for them was cut short
    spares_repositories: bool = False  # git clean leaves a nested repository alone


def removed(loss: Loss) -> Doomed:
    paths = list(filter(current_view().lexists, loss.paths))
    return Doomed([path for path in paths if "--files-only" not in loss.flags or not _is_folder(path)])


def overwritten(loss: Loss) -> Doomed:
    """A folder copied onto another replaces only the files that both have."""
    doomed = Doomed()
    for path in loss.paths:
        if path.is_file():
            doomed.paths.append(Path(os.path.realpath(path)))
        elif path.is_dir() and loss.operands:
            sizes, doomed.complete = _sizes(Doomed([Path(loss.operands[0])]))
            landings = (path / os.path.relpath(name, loss.operands[0]) for name in sizes)
            doomed.paths += [landing for landing in landings if landing.is_file()]
    return doomed


def found(loss: Loss) -> Doomed:
    """Ask find what matches. The search was rebuilt from its tests alone, so it can only print."""
    try:
        search = ["find", *loss.operands]
        done = subprocess.run(
            search, cwd=loss.folder, stdin=subprocess.DEVNULL, capture_output=True, timeout=MAX_SEARCH_SECONDS
        )
        output = done.stdout
        complete = True
    except subprocess.TimeoutExpired as cut:
        output = cut.stdout or b""
        complete = False
    names = records(os.fsdecode(output))
    paths = [Path(os.path.normpath(os.path.join(loss.folder, name))) for name in names[:MAX_FILES]]
    if loss.kind == "find":
        paths = [path for path in paths if not _is_folder(path)]
    return Doomed(paths, complete and len(names) <= MAX_FILES)


def cleaned(loss: Loss) -> Doomed:
    flags = loss.flags
    folders_too = "-d" in flags or bool(loss.operands)
    query = ["ls-files", "-z", "--others"]
    if "-x" not in flags:
        query.append("--exclude-standard")
    if "-X" in flags:
        query.append("--ignored")
    excluded = [flag.partition("=")[2] for flag in flags if flag.startswith(("-e=", "--exclude="))]
    query += [f"--exclude={pattern}" for pattern in excluded]
    # Whole folders are named where nothing in them is spared, which keeps the list short.
    spares_some = not ("-x" in flags or "-X" in flags) or bool(excluded)
    if not (folders_too and spares_some):
        query.append("--directory")
    names = records(git(loss.folder, *query, "--", *loss.operands))
    paths = [loss.folder / name for name in names if folders_too or not name.endswith("/")]
    forced_twice = sum(flag in ("-f", "--force") for flag in flags) > 1
    return Doomed([Path(os.path.normpath(path)) for path in paths], spares_repositories=not forced_twice)


def removed_by_git(loss: Loss) -> Doomed:
    names = records(git(loss.folder, "ls-files", "-z", "--", *loss.operands)) if loss.operands else []
    return Doomed([Path(os.path.normpath(loss.folder / name)) for name in names])


def describe(verb: str, doomed: Doomed, root: Path) -> Consequence | None:
    sizes, complete = _sizes(doomed)
    if not sizes:
        return None if complete else Consequence(f"{verb} files; there are too many to search beforehand")
    standings = standings_in_git(doomed.paths)
    if not complete:  # the count gave up, perhaps before it came to the files that matter most
        sizes |= _sizes(Doomed(_unsaved_work(standings, doomed.paths)))[0]
    standings |= dict.fromkeys(filter(current_view().is_drafted, sizes), Standing.DRAFTED)
    rank = {name: standings.get(name, Standing.UNKNOWN) for name in sizes}
    names = heapq.nsmallest(
        SHOWN + 1, sizes, key=lambda name: (rank[name], "/.git/" in name, name.count("/"), name)
    )
    lost = sum(standing is not Standing.KEPT for standing in rank.values())

    items = (f"{short_path(Path(name), root)} ({size(sizes[name])}, {NOTES[rank[name]]})" for name in names)
    amount = f"{'' if complete else 'at least '}{count(len(sizes), 'file')} ({size(sum(sizes.values()))})"
    notes = [f"{verb} {amount}", _fate(lost, len(sizes), complete)]
    holds_repository = any(path.name == ".git" or os.path.isdir(f"{path}/.git") for path in doomed.paths)
    if holds_repository and not doomed.spares_repositories:
        notes.append("a repository's whole history goes with them")
    inside_git = any("/.git/" in str(path) for path in doomed.paths)  # no checkpoint reaches there
    return Consequence("; ".join(notes), first_few(items, len(sizes)), beyond_undo=inside_git)


def _fate(lost: int, total: int, complete: bool) -> str:
    if lost == total:
        return f"git could not bring {'it' if total == 1 else 'any of them'} back"
    if lost:
        return f"git could not bring back {lost:,} of them"
    if not complete:
        return "git has those"
    return f"git could bring {'it' if total == 1 else 'them all'} back"


def _unsaved_work(standings: dict[str, Standing], doomed: list[Path]) -> list[Path]:
    tops = set(doomed)
    unsaved = (Path(name) for name, standing in standings.items() if standing < Standing.UNKNOWN)
    return [path for path in islice(unsaved, MAX_FILES // 10) if not tops.isdisjoint(path.parents)]


def _sizes(doomed: Doomed) -> tuple[dict[str, int], bool]:
    """The size of each file, the shallowest first and following no link, and whether that is all of them."""
    sizes: dict[str, int] = {}
    pending, view = deque(map(str, doomed.paths)), current_view()
    deadline = time.monotonic() + MAX_SEARCH_SECONDS
    while pending and len(sizes) < MAX_FILES and time.monotonic() < deadline:
        name = pending.popleft()
        try:
            status = os.lstat(view.source(name))
            if not stat.S_ISDIR(status.st_mode):
                sizes[name] = status.st_size
            elif not (doomed.spares_repositories and os.path.lexists(f"{name}/.git")):
                pending += (f"{name.rstrip('/')}/{child}" for child in view.names(name))
        except OSError:
            continue
    return sizes, doomed.complete and not pending


def _is_folder(path: Path) -> bool:
    return Path(current_view().source(path)).is_dir(follow_symlinks=False)
