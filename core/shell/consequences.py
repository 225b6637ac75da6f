"""What a command would destroy, worked out without running it."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from etabli.core.repository import GitError
from etabli.core.shell.losses import files, history, ignored, incoming, work_tree
from etabli.core.shell.losses.files import Doomed
from etabli.core.shell.verdict import Consequence, Loss, LossKind, Part, Verdict
from etabli.core.shell.view import DISK, current_view

_FILES: dict[LossKind, Callable[[Loss], Doomed]] = {
    "remove": files.removed,
    "overwrite": files.overwritten,
    "find": files.found,
    "find-trees": files.found,
    "clean": files.cleaned,
    "ignored": incoming.ignored_in_the_way,
    "git-rm": files.removed_by_git,
}
_HISTORY: dict[LossKind, Callable[[Loss, Path], Iterator[Consequence]]] = {
    "reset": history.changes,
    "checkout": history.changes,
    "switch": history.changes,
    "restore": history.changes,
    "stash": history.stashes,
    "stashes": history.stashes,
    "branch": history.branches,
    "push": history.pushed,
}
_UNTOLD = ("unknown", "elsewhere")
_ADD_NO_CONTENT = ("mkdir", "touch", "chmod")


def consequences(verdict: Verdict, root: Path) -> Iterator[Consequence]:
    """Each is worked out when asked for, from things as they stand before the line runs. Blocks."""
    for loss in _losses(verdict):
        try:
            yield from _describe(loss, root)
        except (GitError, OSError) as error:
            cause = str(error).removeprefix("git: ").removeprefix("fatal: ").partition("\n")[0]
            beyond_undo = loss.kind == "push" or (loss.kind in _HISTORY and history.is_elsewhere(loss, root))
            yield Consequence(f"What would be lost cannot be known: {cause}", beyond_undo=beyond_undo)
    if incoming.is_unforeseeable(verdict):
        yield Consequence(incoming.UNFORESEEABLE)
    if earlier := _changes_things_first(verdict):
        name = " ".join(earlier.words[:2])[:40]
        yield Consequence(f"`{name}` runs first, and may change what is lost")


def endangered(verdict: Verdict, root: Path) -> list[Path]:
    """The files and folders about to be removed or overwritten, ignored ones too. Blocks."""
    paths: list[Path] = []
    for loss in _losses(verdict):
        try:
            if loss.kind in _FILES:
                paths += _FILES[loss.kind](loss).paths
            elif loss.kind == "unknown":
                paths += loss.paths
            elif _HISTORY.get(loss.kind) is history.changes:
                edited, untracked = work_tree.discarded(loss)
                paths += edited + untracked
        except GitError, OSError:
            continue  # the command will fail in the same way
    if is_open_ended(verdict):
        with contextlib.suppress(GitError):  # outside a repository
            paths += ignored.worth_saving(root)
    paths += [path for part in verdict.parts for path in part.writes if os.path.isfile(path)]  # sed -i
    return list(dict.fromkeys(paths))


def is_open_ended(verdict: Verdict) -> bool:
    """Whether it may destroy files beyond those that can be listed beforehand."""
    destructive = (part for part in verdict.parts if part.level == "destructive")
    unknown = any(loss.kind == "unknown" for part in destructive for loss in part.losses)
    return unknown or incoming.is_unforeseeable(verdict) or _changes_things_first(verdict) is not None


def _changes_things_first(verdict: Verdict) -> Part | None:
    """After `git stash`, `git stash drop` loses what is in no stash yet."""
    foretold = (
        part.span[0]
        for part in verdict.parts
        if part.level == "destructive" and any(loss.kind not in _UNTOLD for loss in part.losses)
    )
    last = max(foretold, default=0)
    changing = (part for part in verdict.parts[::-1] if part.level == "ask" and not part.level_if_readable)
    earlier = (part for part in changing if part.words and part.span[1] <= last)
    return next((part for part in earlier if part.words[0] not in _ADD_NO_CONTENT), None)


def _describe(loss: Loss, root: Path) -> Iterator[Consequence]:
    if loss.kind in _HISTORY:
        yield from _HISTORY[loss.kind](loss, root)
    elif loss.kind in ("overwrite", "ignored"):
        if described := files.describe("Overwrites", _FILES[loss.kind](loss), root):
            yield described
    elif loss.kind in _FILES:
        described = files.describe("Deletes", _FILES[loss.kind](loss), root)
        yield described or Consequence("As things stand, there are no such files to delete")
        if loss.kind != "remove" and current_view() is not DISK:
            yield Consequence("Files that only the draft has may go too")
    elif loss.kind == "unknown":
        yield Consequence("Which files this would destroy cannot be known beforehand")
    else:
        headline = "Its effect cannot be known beforehand, and may reach beyond the project's files"
        yield Consequence(headline, beyond_undo=True)


def _losses(verdict: Verdict) -> list[Loss]:
    """Each loss once, with the files of `rm a b; rm c` counted together."""
    merged: dict[object, list[Loss]] = {}
    for loss in (loss for part in verdict.parts for loss in part.losses):
        if loss.kind == "overwrite" and os.path.isfile(loss.paths[0]):
            loss = Loss(loss.kind, loss.folder, loss.paths)
        alike = loss.kind in ("remove", "overwrite", *_UNTOLD) and not loss.operands
        merged.setdefault((loss.kind, loss.flags) if alike else loss, []).append(loss)
    return [
        replace(group[0], paths=tuple(path for loss in group for path in loss.paths))
        for group in merged.values()
    ]
