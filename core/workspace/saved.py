"""The drafts that a project has on disk."""

import contextlib
import fcntl
import time
from collections.abc import Container
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.disk import project_folder
from etabli.core.workspace.draft import Draft
from etabli.core.workspace.tree import remove

KEPT_DAYS = 30
_DAY = 24 * 3600


def all_drafts(root: Path, skip: Container[str] = ()) -> list[Draft]:
    """Newest first. They are only read; a damaged one is left out."""
    found = []
    for manifest in project_folder(root, "drafts").glob("*/draft.jsonl"):
        if manifest.parent.name not in skip:
            with contextlib.suppress(EtabliError, OSError):
                draft = Draft(root, manifest.parent.name)
                if draft.was_interrupted and not is_in_use(draft):
                    with contextlib.closing(draft):
                        draft.acquire()  # takes in what the killed command wrote
                draft.refresh()
                found.append((manifest.stat().st_mtime, draft))
    return [draft for _, draft in sorted(found, key=lambda each: each[0], reverse=True)]


def saved_drafts(root: Path, skip: Container[str] = ()) -> list[Draft]:
    """Those with changes waiting."""
    return [draft for draft in all_drafts(root, skip) if draft.waiting]


def prune_drafts(root: Path) -> None:
    """Delete the old ones that have nothing left to land. Looks once a day."""
    folder = project_folder(root, "drafts")
    looked = folder / "pruned"
    if looked.exists() and time.time() - looked.stat().st_mtime < _DAY:
        return
    looked.touch()
    for each in folder.iterdir():
        with contextlib.suppress(EtabliError, OSError):
            changed = max(path.lstat().st_mtime for path in (each, *each.iterdir()))
            if time.time() - changed > KEPT_DAYS * _DAY:
                with contextlib.closing(Draft(root, each.name)) as draft:
                    draft.acquire()
                    draft.refresh()
                    if not draft.waiting:
                        remove(each)


def is_in_use(draft: Draft) -> bool:
    """Whether anything holds the draft's lock now."""
    try:
        with (draft.folder / "lock").open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
