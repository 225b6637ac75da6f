"""Paths that a command is known to endanger: saved whole, ignored or not, inside the project or not."""

import contextlib
import json
import os
import re
import stat
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from etabli.core.base import Json, short_path, size
from etabli.core.checkpoints import databases
from etabli.core.checkpoints.ignores import BY_PRODUCTS
from etabli.core.checkpoints.store import (
    LARGEST_FILE,
    UNSEEN,
    Change,
    Entry,
    Store,
    dump,
    is_direct,
    parse,
    status_of,
)

MOST_PATHS = 50_000
MOST_LOOKED_AT = 3 * MOST_PATHS  # those that turn out not to fit included
MOST_BYTES = 512 << 20
LIMITS = f"{size(LARGEST_FILE)} a file, {size(MOST_BYTES)} in all or {MOST_PATHS:,} files"
MOST_WORDS = 200
LARGEST_SPELLED = 8 << 20
_WORD = re.compile(r"[\w./@+-]+")
_GIT_DATA = re.compile(r"/\.git/(?!hooks(/|$)|info/(exclude|attributes)$)")  # those are the user's own files

Listing = dict[str, os.stat_result]


@dataclass
class Survey:
    """What fits in a checkpoint. All paths are absolute."""

    tops: list[str]
    listing: Listing
    left_out: list[str]
    reason: str = f"out of reach, or over {LIMITS}"  # for leaving them out


def survey(paths: Iterable[Path], store: Store) -> Survey:
    """Small paths go in first. One that does not fit is left out whole."""
    found = Survey([], {}, [])
    listings: dict[str, Listing] = {}
    looked_at = 0
    our_objects = store.objects.resolve()
    for top in _real(paths):
        if _GIT_DATA.search(top) or f"{our_objects}/".startswith(top.rstrip("/") + "/"):
            found.left_out.append(top)
        elif (listing := _walk(top, min(MOST_PATHS, MOST_LOOKED_AT - looked_at))) is None:
            found.left_out.append(top)
            looked_at += MOST_PATHS
        else:
            listings[top] = listing
            looked_at += len(listing)
    room = min(MOST_BYTES, store.room()) if listings else 0
    for top in sorted(listings, key=lambda top: _weight(listings[top])):
        new = {path: status for path, status in listings[top].items() if path not in found.listing}
        if _weight(new) > max(room, 0) or len(found.listing) + len(new) > MOST_PATHS:
            found.left_out.append(top)
            if _weight(new) <= MOST_BYTES:
                found.reason = store.why_unsaved(_weight(new) + _weight(found.listing), found.reason)
            continue
        room -= _weight(new)
        found.tops.append(top)
        found.listing |= new
        found.left_out += (path for path, status in new.items() if not _can_save(path, status))
    return found


@dataclass
class EndangeredPaths:
    """The state of those paths before the command."""

    tops: list[str]
    entries: dict[str, Entry]

    @classmethod
    def save(cls, found: Survey, store: Store) -> EndangeredPaths:
        entries = {path: store.save(path, status, LARGEST_FILE) for path, status in found.listing.items()}
        return cls(found.tops, {path: UNSEEN for path in found.left_out if os.path.lexists(path)} | entries)

    def dump(self) -> str:
        return json.dumps([self.tops, {path: dump(entry) for path, entry in self.entries.items()}])

    @classmethod
    def parse(cls, text: str) -> EndangeredPaths:
        tops, entries = json.loads(text)
        return cls(tops, {path: parse(entry) or UNSEEN for path, entry in entries.items()})

    def changes(self, root: Path, store: Store) -> dict[str, Change]:
        now: Listing = {}
        for top in filter(is_direct, self.tops):
            now |= _walk(top, MOST_PATHS) or {}
        room = min(MOST_BYTES, store.room()) if self.tops else 0
        changes = {}
        for path in sorted({*self.entries, *now}):
            before = self.entries.get(path)
            status = now.get(path) or (status_of(path) if is_direct(path) else None)
            if (before == UNSEEN and status) or _in_living_repository(path):
                continue
            after = status and store.save(path, status, min(LARGEST_FILE, room))
            if after != before:
                room -= after.size if after and after.saved else 0
                changes[short_path(Path(path), root)] = Change(before, after)
        return changes

    def follow(self, root: Path, recorded: dict[str, Change]) -> None:
        """Take in changes that are on record, so that they are not found again."""
        tops = set(self.tops)
        for name, (_, after) in recorded.items():
            path = root / name
            if after is None:
                self.entries.pop(str(path), None)
            elif not tops.isdisjoint(map(str, (path, *path.parents))):
                self.entries[str(path)] = after


def mentioned(arguments: Json, root: Path) -> list[Path]:
    """The files among the arguments of an MCP call, which says nothing else of what it will write."""
    values = (
        item for value in arguments.values() for item in (value if isinstance(value, list) else [value])
    )
    names = (os.path.expanduser(text) for text in values if isinstance(text, str) and "\0" not in text)
    return [root / name for name in names if os.path.isfile(os.path.join(root, name))]


def spelled_in(command: str, root: Path) -> list[str]:
    """The small files and databases that a command spells out, as in `perl -pi ... build/config`."""
    found = []
    for word in islice(dict.fromkeys(_WORD.findall(command)), MOST_WORDS):
        path = Path(os.path.normpath(root / word))
        if word.endswith(BY_PRODUCTS) or not (path.is_relative_to(root) or word.startswith("../")):
            continue
        with contextlib.suppress(OSError):
            status = path.lstat()
            largest = LARGEST_FILE if databases.is_database(path) else LARGEST_SPELLED
            is_small = stat.S_ISREG(status.st_mode) and status.st_size <= largest
            if is_small and path.name != ".git" and not _GIT_DATA.search(str(path)) and is_direct(path):
                found.append(short_path(path, root))
    return found


def _real(paths: Iterable[Path]) -> list[str]:
    """Each path with the links above it resolved, and what a write would change: a target, or a database."""
    real: dict[str, None] = {}
    for path in paths:
        real[os.path.normpath(os.path.join(os.path.realpath(path.parent), path.name))] = None
        if os.path.isfile(path):
            real[target := os.path.realpath(path)] = None
            if databases.is_sidecar(path.parent, target):
                real[databases.main_file(target)] = None
    return [path for path in real if not path.startswith(("/dev/", "/proc/", "/sys/"))]


def _in_living_repository(path: str) -> bool:
    """A repository's own data comes back only if all of it was removed."""
    inside = _GIT_DATA.search(path)
    return bool(inside and os.path.lexists(path[: inside.end() - 1]))


def _walk(top: str, most: int) -> Listing | None:
    """Everything at and below `top`, or None if that is too much or cannot all be listed."""
    listing: Listing = {}
    pending = [top]
    try:
        while pending and len(listing) + len(pending) <= most:
            if status := status_of(path := pending.pop()):
                listing[path] = status
                if stat.S_ISDIR(status.st_mode):
                    pending += (f"{path}/{name}" for name in os.listdir(path))
    except OSError:
        return None
    return None if pending else listing


def _can_save(path: str, status: os.stat_result) -> bool:
    if stat.S_ISREG(status.st_mode):
        return status.st_size <= LARGEST_FILE and os.access(path, os.R_OK)
    return stat.S_ISDIR(status.st_mode) or stat.S_ISLNK(status.st_mode)


def _weight(listing: Listing) -> int:
    return sum(status.st_size for status in listing.values() if status.st_size <= LARGEST_FILE)
