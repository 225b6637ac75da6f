"""Puts a git work tree into a planned state. The only place where etabli writes to a repository."""

import contextlib
import os
import stat
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.checkpoints.git_plan import GitStep
from etabli.core.checkpoints.git_state import SYMBOLIC, WorkTree, differing
from etabli.core.disk import replace_file

_REASON = ("-m", "etabli: undo or redo")


def require_unchanged(step: GitStep) -> None:
    if (lock := step.tree.own / "index.lock").exists():
        raise EtabliError(f"git is at work, or has left {lock} behind. Nothing was changed.")
    if step.tree.differs(step.now, step.tree.read()):
        raise EtabliError("git's state changed while the preview was open. Nothing was changed.")


def restore(step: GitStep) -> None:
    """All but the dropping of stash entries. If it is cut short, planning again finds the rest."""
    tree, now, target = step.tree, step.now, step.target
    if now.index != target.index:
        _write_locked(tree, tree.own / "index", target.index)
        if target.index and target.index_time:
            os.utime(tree.own / "index", ns=(target.index_time, target.index_time))
    if now.config != target.config:
        _write_locked(tree, tree.shared / "config", target.config)
    _set_stash(tree, now.stash, _with_dropped(step))
    _set_refs(tree, now.refs, target.refs)
    for name in differing(now.files, target.files):
        path = tree.own / name
        if name in target.files:
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, tree.store.get(target.files[name]), None)
        else:
            path.unlink(missing_ok=True)
            with contextlib.suppress(OSError):  # even an empty `rebase-merge` means a rebase to git
                os.removedirs(path.parent)


def drops_stash(step: GitStep) -> bool:
    return _with_dropped(step) != step.target.stash


def drop_stash(step: GitStep) -> None:
    """Call it only once the stashed work is back in the files."""
    _set_stash(step.tree, _with_dropped(step), step.target.stash)


def _with_dropped(step: GitStep) -> list[str]:
    return [entry for entry in step.now.stash if entry not in step.target.stash] + step.target.stash


def _set_stash(tree: WorkTree, now: list[str], target: list[str]) -> None:
    """The stash is a reflog, which grows only at the top. Entries are added before any is removed."""
    kept = 0  # how many of the oldest entries stay in place
    stale = []
    for position, entry in reversed([*enumerate(now)]):
        if kept < len(target) and entry == target[-1 - kept]:
            kept += 1
        else:
            stale.append(position)
    top = now[0].split()[0] if now else ""
    added = 0
    for entry in reversed(target[: len(target) - kept]):
        commit, _, message = entry.partition(" ")
        if commit == top:  # git logs no move to the same commit
            stale = stale[:-1]
            continue
        tree.git("update-ref", "--create-reflog", "-m", message or "stash", "refs/stash", commit)
        top = commit
        added += 1
    for position in stale:
        tree.git("stash", "drop", "--quiet", f"stash@{{{position + added}}}")


def _set_refs(tree: WorkTree, now: dict[str, str], target: dict[str, str]) -> None:
    """Each ref moves only from the value that was previewed. HEAD never points to a deleted branch."""
    moved = differing(now, target)
    written = [name for name in moved if name in target and name != "HEAD"]
    deleted = [name for name in moved if name not in target]
    in_the_way = [
        name
        for name in deleted
        if any(f"{a}/".startswith(f"{b}/") for other in written for a, b in ((name, other), (other, name)))
    ]
    head = ["HEAD"] if "HEAD" in moved else []
    for names in (in_the_way, written, head, [name for name in deleted if name not in in_the_way]):
        feed = []
        for name in names:
            value, old = target.get(name, ""), now.get(name, "")
            expected = "" if not old or old.startswith(SYMBOLIC) else f" {old}"
            if value.startswith(SYMBOLIC):
                tree.git("symbolic-ref", *_REASON, name, value.removeprefix(SYMBOLIC))
            elif not value:
                feed.append(f"delete {name}{expected}\n")
            else:
                feed.append(f"{'update' if old else 'create'} {name} {value}{expected}\n")
        if feed:
            tree.git("update-ref", *_REASON, "--no-deref", "--stdin", feed="".join(feed))


def _write_locked(tree: WorkTree, path: Path, blob: str) -> None:
    """Under git's own lock, which is a file beside it."""
    path = path.resolve()
    data = tree.store.get(blob) if blob else None
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
    lock = path.with_name(f"{path.name}.lock")
    lock.touch(exist_ok=False)
    try:
        if data is None:
            path.unlink(missing_ok=True)
        else:
            replace_file(path, data, mode)
    finally:
        lock.unlink()
