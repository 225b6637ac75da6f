"""Keeps the checkpoints within their age and size."""

import contextlib
import json
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.checkpoints.endangered import EndangeredPaths
from etabli.core.checkpoints.git_state import GitState
from etabli.core.checkpoints.journal import Journal
from etabli.core.checkpoints.store import Store, parse
from etabli.core.lock import ProcessLock

DAY = 24 * 3600
MOST_DAYS = 30
MOST_BYTES = 1 << 30  # of earlier versions, beside the snapshot of the present
GROWTH_BETWEEN = 64 << 20  # bytes stored between two prunings
DISK_BLOCK = 4096  # the least room that an object takes
GRACE_SECONDS = 120  # another process may have saved an object that it is about to record
_VERSIONS = "SELECT before, after FROM ({})".format(
    " UNION ALL ".join(
        f"SELECT turn, before, after FROM {table}" for table in ("changes", "doubts", "restoring")
    )
)


def prune_if_due(store: Store, journal: Journal) -> None:
    marker = journal.folder / "setup"
    if store.written > GROWTH_BETWEEN or time.time() - marker.stat().st_mtime > DAY:
        marker.touch()
        store.written = 0
        prune(store, journal)
        _remove_abandoned(journal.folder)
        _clear_scratch(store)


def prune(store: Store, journal: Journal) -> None:
    """Forget the oldest turns, never the last one, and remove the objects that nothing refers to."""
    objects = dict(store.listing())
    with journal.together():
        _drop_spare_snapshots(journal)
        needed = _blobs(journal.query("SELECT entry FROM snapshots"))
        for saved, git in journal.query("SELECT named, git FROM running"):
            needed |= _git_blobs(store, json.loads(git).values())
            needed.update(entry.blob for entry in EndangeredPaths.parse(saved).entries.values())
        used = 0
        for turn, began in journal.query("SELECT id, time FROM turns ORDER BY id DESC"):
            more = _versions(store, journal, "turn = ?", turn) - needed
            weight = sum(max(objects[name].st_size, DISK_BLOCK) for name in more if name in objects)
            if (used and used + weight > MOST_BYTES) or time.time() - began > MOST_DAYS * DAY:
                journal.query(
                    "DELETE FROM turns WHERE id <= ? AND id NOT IN (SELECT turn FROM running)", turn
                )
                needed |= _versions(store, journal, "turn <= ?", turn)
                break
            used += weight
            needed |= more
        needed |= _blobs(journal.query("SELECT before, after FROM unreviewed"))
    for name in objects.keys() - needed:
        store.remove(name, unused_since=time.time() - GRACE_SECONDS)


def _drop_spare_snapshots(journal: Journal) -> None:
    """Those of processes that ran beside the first, and have ended."""
    sql = "SELECT DISTINCT slot FROM snapshots WHERE slot > 0 EXCEPT SELECT slot FROM running"
    for (number,) in journal.query(sql):
        if slot := ProcessLock.first_free(journal.folder, [number]):
            journal.query("DELETE FROM snapshots WHERE slot = ?", number)
            slot.close()


def _versions(store: Store, journal: Journal, condition: str, turn: int) -> set[str]:
    states = journal.query(f"SELECT before, after FROM git_changes WHERE {condition}", turn)
    files = journal.query(f"{_VERSIONS} WHERE {condition}", turn)
    return _blobs(files) | _git_blobs(store, {name for row in states for name in row})


def _git_blobs(store: Store, states: Iterable[str]) -> set[str]:
    found = set()
    for name in states:
        with contextlib.suppress(EtabliError):  # missing, which the preview says
            found |= {name, *GitState.load(store, name).blobs}
    return found


def _blobs(rows: Iterable[Iterable[str]]) -> set[str]:
    return {entry.blob for row in rows for entry in map(parse, row) if entry}


def _clear_scratch(store: Store) -> None:
    """What killed processes left there."""
    for path in store.scratch().iterdir():
        if time.time() - path.lstat().st_mtime > DAY:
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def _remove_abandoned(own: Path) -> None:
    """The checkpoints of other projects that nobody has used for as long as a turn is kept."""
    for folder in own.parent.parent.glob(f"*/{own.name}"):
        last_used = max((item.lstat().st_mtime for item in folder.iterdir()), default=time.time())
        if (
            folder != own
            and time.time() - last_used > MOST_DAYS * DAY
            and (slot := ProcessLock.first_free(folder, [0]))
        ):
            shutil.rmtree(folder, ignore_errors=True)
            slot.close()
