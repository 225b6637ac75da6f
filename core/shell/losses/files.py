"""Count the files that would go, and tell apart those that git could bring back."""

from __future__ import annotations

import os
import stat
import subprocess
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from core.base import count, short_path, size
from core.repository import GitError, git, top_folder
from core.shell.losses.listing import first_few, records, uncommitted
from core.shell.verdict import Consequence, Loss

MAX_FILES = 20_000
MAX_SEARCH_SECONDS = 2.0
_MAX_PATHSPECS = 200


@dataclass
class Doomed:
    """Files and folders about to go."""

    paths: list[Path] = field(default_factory=list)
    complete: bool = True  # False when looking for them was cut short
    spares_repositories: bool = False  # git clean leaves a nested repository alone


def removed(loss: Loss) -> Doomed:
    paths = [path for path in loss.paths if os.path.lexists(path)]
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
        output, complete = done.stdout, True
    except subprocess.TimeoutExpired as cut:
        output, complete = cut.stdout or b"", False
    names = records(os.fsdecode(output))
    paths = [Path(os.path.normpath(loss.folder / name)) for name in names[:MAX_FILES]]
    if loss.kind == "find":
        paths = [path for path in paths if not _is_folder(path)]
    return Doomed(paths, complete and len(names) <= MAX_FILES)


def cleaned(loss: Loss) -> Doomed:
    flags = loss.flags
    folders_too = "-d" in flags or bool(loss.operands)
    query = ["ls-files", "-z", "--others"]
    query += [] if "-x" in flags else ["--exclude-standard"]
    query += ["--ignored"] if "-X" in flags else []
    query += [f"--exclude={f.partition('=')[2]}" for f in flags if f.startswith(("-e=", "--exclude="))]
    # Whole folders are named where nothing in them is spared, which keeps the list short.
    spares_some = not ("-x" in flags or "-X" in flags) or any(
        f.startswith(("-e=", "--exclude=")) for f in flags
    )
    query += [] if folders_too and spares_some else ["--directory"]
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
    safe = _kept_by_git(doomed.paths)
    names = sorted(sizes, key=lambda name: (name in safe, name.count("/"), name))
    lost = sum(name not in safe for name in names)
    one = len(names) == 1
    if not lost:
        fate = f"git could bring {'it' if one else 'them all'} back" if complete else "git has those"
    elif lost == len(names):
        fate = f"git could not bring {'it' if one else 'any of them'} back"
    else:
        fate = f"git could not bring back {lost:,} of them"

    def item(name: str) -> str:
        note = "" if name in safe else ", not in git as it is now"
        return f"{short_path(Path(name), root)} ({size(sizes[name])}{note})"

    amount = f"{'' if complete else 'at least '}{count(len(names), 'file')} ({size(sum(sizes.values()))})"
    beyond = any(not p.is_relative_to(root) or ".git" in p.relative_to(root).parts for p in doomed.paths)
    return Consequence(f"{verb} {amount}; {fate}", first_few(map(item, names), len(names)), beyond)


def _sizes(doomed: Doomed) -> tuple[dict[str, int], bool]:
    """The size of each file, following no link, and whether that is all of them."""
    sizes: dict[str, int] = {}
    pending: list[Iterator[str]] = [map(str, doomed.paths)]
    deadline = time.monotonic() + MAX_SEARCH_SECONDS
    for _ in range(MAX_FILES * 2):
        while pending and (name := next(pending[-1], None)) is None:
            pending.pop()
        if not pending or name is None:
            return sizes, doomed.complete
        if len(sizes) == MAX_FILES or time.monotonic() > deadline:
            break
        try:
            status = os.lstat(name)
            if not stat.S_ISDIR(status.st_mode):
                sizes[name] = status.st_size
            elif not (doomed.spares_repositories and os.path.lexists(f"{name}/.git")):
                pending.append(iter([os.path.join(name, child) for child in os.listdir(name)]))
        except OSError:
            continue
    return sizes, False


def _kept_by_git(paths: Iterable[Path]) -> set[str]:
    """The files under these paths whose present content is in a repository that survives."""
    by_folder: dict[Path, list[Path]] = {}
    for path in paths:
        by_folder.setdefault(path.parent, []).append(path)
    by_top: dict[Path, list[Path]] = {}
    for folder, inside in by_folder.items():
        if top := top_folder(folder):
            by_top.setdefault(top, []).extend(inside)
    kept: set[str] = set()
    for top, inside in by_top.items():
        if top / ".git" in inside:
            continue
        wide = inside if len(inside) <= _MAX_PATHSPECS else [os.path.commonpath(inside)]
        pathspecs = [f":(literal){path}" for path in wide]
        try:
            # A lower-case tag, or S, marks a file whose changes git has been told to overlook.
            listed = records(git(top, "ls-files", "-z", "-v", "--", *pathspecs))
            tracked = {f"{top}/{record[2:]}" for record in listed if record[0] == "H"}
            changed = uncommitted(top, pathspecs, staged=False) if tracked else []
        except GitError:
            continue
        kept |= tracked - set(map(str, changed))
    return kept


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
