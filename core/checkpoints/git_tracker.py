"""Finds what a command did to git's state. While nothing changes, it starts no process."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from etabli.core.base import EtabliError, short_path
from etabli.core.checkpoints.git_state import GitState, WorkTree, differing
from etabli.core.checkpoints.git_trace import may_have_written, pushed_from
from etabli.core.checkpoints.journal import GitChange
from etabli.core.checkpoints.moves import born_before
from etabli.core.checkpoints.store import UNSURE, Store, lasting_stamp, status_of
from etabli.core.repository import records

MOST_MOVES = 1_000  # of HEAD, in one command


@dataclass
class GitReading:
    name: str  # of the state, in the store
    blobs: set[str]
    paths: list[Path]
    stamps: list[int | None]


class GitTracker:
    """Work trees are named by their path from the project. States are named as blobs in the store."""

    def __init__(self, root: Path, store: Store) -> None:
        self._root = root
        self._store = store
        self._readings: dict[Path, GitReading] = {}

    def read(self, tops: Iterable[Path]) -> dict[str, str]:
        """The state of each work tree, or "" if git cannot read it, in which case no command could either."""
        states = {}
        for top in tops:
            try:
                name = self._read(top)
            except OSError, EtabliError:
                name = ""
            states[os.path.relpath(top, self._root)] = name
        return states

    def _read(self, top: Path) -> str:
        last = self._readings.get(top)
        unchanged = last and UNSURE not in last.stamps and _stamps(last.paths) == last.stamps
        if last and unchanged and all(map(self._store.keep, last.blobs)):
            return last.name
        tree = WorkTree(top, self._store)
        paths = [top / ".git", *tree.all_paths()]
        stamps = _stamps(paths)
        state = tree.read()
        name = state.save(self._store)
        self._readings[top] = GitReading(name, {name, *state.blobs}, paths, stamps)
        return name

    def changes(
        self, earlier: dict[str, str], later: dict[str, str], began: float, trace: Path
    ) -> list[GitChange]:
        """What differs, in the repositories where the command ran git."""
        found = []
        repositories = set()
        for place, name in later.items():
            if not name or earlier.get(place) in (name, ""):
                continue
            tree = self._tree(place)
            if not may_have_written(trace, tree.shared):
                continue
            after = GitState.load(self._store, name)
            if place in earlier:
                before = GitState.load(self._store, earlier[place])
            elif (tree.top / ".git").is_dir() and born_before(tree.own, began) is False:
                # Made by `init` or `clone`. A new submodule's git folder stays whole, for a redo to use.
                before = GitState({"HEAD": after.refs["HEAD"]}, config=after.config)
            else:
                continue
            before = _own_part(tree, before, after, tree.shared in repositories)
            repositories.add(tree.shared)
            if tree.differs(before, after):
                files = [
                    short_path(tree.top / path, self._root) for path in _checked_out(tree, before, after)
                ]
                found.append(GitChange(place, before.save(self._store), name, files))
        return found

    def pushed(self, places: Iterable[str], trace: Path) -> bool:
        """Whether the command ran `git push` in one of these work trees."""
        repositories = pushed_from(trace)
        return bool(repositories) and any(self._tree(place).shared in repositories for place in places)

    def moved_since(self, change: GitChange, moment: float) -> bool:
        statuses = map(status_of, self._tree(change.work_tree).ref_paths())
        return any(status and status.st_ctime > moment for status in statuses)

    def _tree(self, place: str) -> WorkTree:
        return WorkTree(Path(os.path.normpath(self._root / place)), self._store)


def _stamps(paths: list[Path]) -> list[int | None]:
    return [status and lasting_stamp(status) for status in map(status_of, paths)]


def _own_part(tree: WorkTree, before: GitState, after: GitState, shared_is_recorded: bool) -> GitState:
    """`before`, as if what happened in the repository's other work trees had happened already."""
    moved = [name for name in differing(before.local_refs, after.local_refs) if name.startswith("refs/")]
    if shared_is_recorded:
        before = replace(before, stash=after.stash, config=after.config)
        foreign = set(moved) - {before.branch, after.branch}
    else:
        foreign = tree.checked_out_elsewhere().keys() & before.refs.keys() & set(moved) if moved else set()
    kept = {name: value for name, value in before.refs.items() if name not in foreign}
    return replace(before, refs=kept | {name: after.refs[name] for name in foreign & after.refs.keys()})


def _checked_out(tree: WorkTree, before: GitState, after: GitState) -> set[str]:
    """The files that git itself wrote on the way to another commit, as `checkout` and `pull` do."""
    if not (before.commit and after.commit) or before.commit == after.commit:
        return set()
    if not tree.resolve([before.commit]):  # pruned by the same command
        return set()
    names = ("-r", "-z", "--name-only", "--no-renames")
    moves = takewhile(before.last_move.__ne__, tree.reflog("HEAD", most=MOST_MOVES))
    commits = [
        commit
        for commit, _, message in (f"{move} ".split(" ", 2) for move in moves)
        if message.startswith("commit")
    ]
    paths = set(records(tree.git("diff-tree", *names, before.commit, after.commit)))
    if commits:
        feed = "".join(f"{commit}\n" for commit in commits)
        paths -= set(records(tree.git("diff-tree", *names, "--no-commit-id", "--stdin", feed=feed)))
    if paths:
        paths -= set(records(tree.git("diff", *names, "--ignore-submodules", "HEAD", "--")))
    return paths
