"""The drafts that a project has on disk."""

import contextlib
import fcntl
from collections.abc import Container
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.disk import project_folder
from etabli.core.workspace.draft import Draft


def saved_drafts(root: Path, skip: Container[str] = ()) -> list[Draft]:
    """Those with changes waiting, newest first. They are only read; a damaged one is left out."""
    found = []
    for manifest in project_folder(root, "drafts").glob("*/draft.jsonl"):
        if manifest.parent.name not in skip:
            with contextlib.suppress(EtabliError, OSError):
                draft = Draft(root, manifest.parent.name)
                draft.refresh()
                if draft.waiting:
                    found.append((manifest.stat().st_mtime, draft))
    return [draft for _, draft in sorted(found, key=lambda each: each[0], reverse=True)]


def is_in_use(draft: Draft) -> bool:
    """Whether anything holds the draft's lock now."""
    try:
        with (draft.folder / "lock").open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
