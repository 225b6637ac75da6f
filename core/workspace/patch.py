"""A draft's changes as a patch that `git apply` takes: renames, modes, links and binary files included."""

import os
import stat
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.checkpoints.store import Store
from etabli.core.repository import create_bare, git, git_bytes
from etabli.core.workspace.changes import DraftChange, FileState


def patch(changes: Sequence[DraftChange], top: Path) -> bytes:
    """git itself writes it, from two trees in a scratch repository. Paths are named from `top`."""
    files = [file for change in changes for file in change.files or [change] if file.path.is_relative_to(top)]
    with tempfile.TemporaryDirectory(prefix="etabli-patch-") as name:
        folder = Path(name)
        create_bare(folder)
        before = _tree(folder, ((file.path.relative_to(top), file.before) for file in files))
        after = _tree(folder, ((file.path.relative_to(top), file.after) for file in files))
        options = ("--patch", "--binary", "--find-renames", "--no-ext-diff", "--no-textconv")
        return git_bytes(
            folder, "--git-dir=.", "-c", "core.quotepath=true", "diff-tree", *options, before, after
        )


def _tree(folder: Path, files: Iterable[tuple[Path, FileState | None]]) -> str:
    store = Store(folder)
    rows = []
    for path, state in files:
        if not state or state.entry.is_folder:
            continue
        if state.entry.saved:
            blob = store.put(state.read())
        elif (entry := store.save(state.source, os.lstat(state.source), sys.maxsize)).saved:
            blob = entry.blob
        else:
            raise EtabliError(f"{path} cannot be read.")
        mode = "120000" if stat.S_ISLNK(state.mode) else "100755" if state.mode & stat.S_IXUSR else "100644"
        rows.append(os.fsencode(f"{mode} {blob}\t{path}\0"))
    (folder / "index").unlink(missing_ok=True)
    git_bytes(folder, "--git-dir=.", "update-index", "-z", "--index-info", feed=b"".join(rows))
    return git(folder, "--git-dir=.", "write-tree")
