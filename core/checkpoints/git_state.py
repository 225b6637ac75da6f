"""The state of a git work tree: HEAD, refs, the index, the stash and any operation in progress.

Refs are read through git, so it makes no difference whether they are loose, packed or in a reftable.
"""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.checkpoints.store import LARGEST_FILE, Store, status_of
from etabli.core.repository import git, git_bytes, git_folders, records

SYMBOLIC = "ref: "
BRANCHES = "refs/heads/"
REMOTES = "refs/remotes/"
TAGS = "refs/tags/"
_OPERATION_REFS = ("CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_HEAD", "MERGE_AUTOSTASH")
_LEFTOVER_REFS = ("ORIG_HEAD", "AUTO_MERGE", "REBASE_HEAD", "BISECT_EXPECTED_REV")
_OPERATION_FOLDERS = ("rebase-merge", "rebase-apply", "sequencer")
_OPERATION_FILES = ("MERGE_HEAD", "BISECT_START", "BISECT_LOG", "BISECT_TERMS", "BISECT_NAMES")
# These outlast an operation or change during one, so they do not tell how far it has come.
_SIDE_FILES = ("MERGE_MSG", "MERGE_MODE", "MERGE_RR", "SQUASH_MSG", "BISECT_ANCESTORS_OK")
_SPARSE_FILES = ("config.worktree", "info/sparse-checkout")
_REFLOG = ("log", "--walk-reflogs", "--date=unix", "--format=%H %gd %gs")


@dataclass
class GitState:
    """`files`, `index` and `config` name blobs in the store, with "" for a file that is absent."""

    refs: dict[str, str]  # an object id, or SYMBOLIC and a name
    stash: list[str] = field(default_factory=list)  # "ID message", newest first
    files: dict[str, str] = field(default_factory=dict)  # by their name in the work tree's git folder
    index: str = ""
    index_time: int = 0  # git trusts the recorded status only of files that are older than its index
    config: str = ""
    last_move: str = ""  # the newest entry of HEAD's reflog

    @classmethod
    def load(cls, store: Store, name: str) -> GitState:
        return cls(**json.loads(store.get(name)))

    def save(self, store: Store) -> str:
        return store.put(json.dumps(vars(self)).encode())

    @property
    def blobs(self) -> set[str]:
        return {self.index, self.config, *self.files.values()} - {""}

    @property
    def branch(self) -> str:
        """The ref that a commit would move."""
        head = self.refs["HEAD"]
        return head.removeprefix(SYMBOLIC) if head.startswith(SYMBOLIC) else "HEAD"

    @property
    def commit(self) -> str:
        return self.refs.get(self.branch, "")

    @property
    def position(self) -> tuple[str, str]:
        return self.branch, self.commit

    @property
    def place(self) -> str:
        """As in `main at 1a2b3c4`."""
        return f"{self.branch.removeprefix(BRANCHES)} at {self.commit[:7] or 'no commit'}"

    @property
    def local_refs(self) -> dict[str, str]:
        """Without those that mirror a remote: putting them back would not change the remote."""
        mirrors = (REMOTES, "refs/prefetch/")
        return {name: value for name, value in self.refs.items() if not name.startswith(mirrors)}

    @property
    def remote_refs(self) -> dict[str, str]:
        found = self.refs.items()
        return {name: tip for name, tip in found if name.startswith(REMOTES) and not tip.startswith(SYMBOLIC)}

    @property
    def progress(self) -> dict[str, str]:
        """What tells how far an operation has come."""
        files = {name: blob for name, blob in self.files.items() if name not in _SIDE_FILES + _SPARSE_FILES}
        return files | {name: self.refs[name] for name in _OPERATION_REFS if name in self.refs}

    @property
    def operation(self) -> str:
        markers = {
            "rebase-apply/applying": "am",
            "rebase-": "rebase",
            "MERGE_HEAD": "merge",
            "REVERT_HEAD": "revert",
            "CHERRY_PICK_HEAD": "cherry-pick",
            "sequencer": "cherry-pick",
            "BISECT": "bisect",
        }
        names = self.progress
        return next((word for start, word in markers.items() if any(n.startswith(start) for n in names)), "")


def differing(one: dict[str, str], other: dict[str, str]) -> list[str]:
    return sorted({name for name, _ in one.items() ^ other.items()})


class WorkTree:
    """Every method blocks, and may raise GitError."""

    def __init__(self, top: Path, store: Store) -> None:
        self.top = top
        self.store = store
        self.own, self.shared = git_folders(top)

    def git(self, *arguments: str, feed: str = "", index: Path | None = None) -> str:
        # With the folder named, a broken repository is an error and is not taken for the one above it.
        where = (f"--git-dir={self.own}", f"--work-tree={self.top}")
        return os.fsdecode(git_bytes(self.top, *where, *arguments, feed=os.fsencode(feed), index=index))

    def read(self) -> GitState:
        refs = {}
        for line in self.git("for-each-ref", "--format=%(refname) %(objectname) %(symref)").split("\n")[:-1]:
            name, value, target = line.split(" ")
            refs[name] = SYMBOLIC + target if target else value
        refs |= self.resolve(["HEAD", *_OPERATION_REFS, *_LEFTOVER_REFS])
        state = GitState(
            refs, index=self._save(self.own / "index"), config=self._save(self.shared / "config")
        )
        if status := status_of(self.own / "index"):
            state.index_time = status.st_mtime_ns
        if "HEAD" in refs:
            state.last_move = "".join(self.reflog("HEAD", most=1))
        if branch := git(self.top, f"--git-dir={self.own}", "branch", "--show-current"):
            refs["HEAD"] = SYMBOLIC + BRANCHES + branch
        if "HEAD" not in refs:
            raise EtabliError(f"HEAD is broken in {self.top}")
        if refs.pop("refs/stash", ""):
            state.stash = self.git("log", "--walk-reflogs", "--format=%H %gs", "refs/stash").split("\n")[:-1]
        for path in self._operation_paths():
            if blob := self._save(path):
                state.files[str(path.relative_to(self.own))] = blob
        return state

    def resolve(self, names: list[str]) -> dict[str, str]:
        """The id of each of these that exists."""
        answers = self.git("cat-file", "--batch-check=%(objectname)", feed="".join(f"{n}\n" for n in names))
        pairs = zip(names, answers.split("\n"), strict=False)
        return {name: answer for name, answer in pairs if " " not in answer}

    def reflog(self, *refs: str, most: int) -> list[str]:
        """Entries as "ID ref@{time} message", newest first."""
        return self.git(*_REFLOG, f"--max-count={most}", *refs, "--").split("\n")[:-1]

    def checked_out_elsewhere(self) -> dict[str, str]:
        """By branch, the other work tree that is on it."""
        found = {}
        if (self.shared / "worktrees").exists():
            for entry in self.git("worktree", "list", "--porcelain").split("\n\n"):
                facts = dict(line.partition(" ")[::2] for line in entry.split("\n"))
                if "branch" in facts and git_folders(Path(facts["worktree"]))[0] != self.own:
                    found[facts["branch"]] = facts["worktree"]
        return found

    def staged(self, index: str) -> dict[str, str]:
        """By path, a line of "tag mode ID stage" for each of its entries in a saved index."""
        entries: dict[str, str] = {}
        with self.index_file(index) as path:
            for record in records(self.git("ls-files", "--stage", "-v", "-z", index=path)):
                facts, _, name = record.partition("\t")
                entries[name] = f"{entries.get(name, '')}{facts}\n"
        return entries

    @contextmanager
    def index_file(self, index: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.store.scratch()) as folder:
            path = Path(folder, "index")
            if index:
                path.write_bytes(self.store.get(index))
            yield path

    def differs(self, one: GitState, other: GitState) -> bool:
        """Whether a user would call them different. `git status` alone rewrites the index."""
        return (
            not set(differing(one.local_refs, other.local_refs)).issubset(_LEFTOVER_REFS)
            or (one.stash, one.files, one.config) != (other.stash, other.files, other.config)
            or (one.index != other.index and self.staged(one.index) != self.staged(other.index))
        )

    def ref_paths(self) -> list[Path]:
        """One of these changes whenever a ref does, since git moves a ref by renaming a file."""
        paths = [self.own / "HEAD", self.shared / "packed-refs", self.shared / "logs/refs/stash"]
        for folder in {self.own, self.shared}:
            paths += (folder / "reftable", *(path for path, _, _ in (folder / "refs").walk()))
        return paths

    def all_paths(self) -> list[Path]:
        return [
            self.own,
            self.own / "index",
            self.shared / "config",
            *self.ref_paths(),
            *self._operation_paths(),
        ]

    def _operation_paths(self) -> Iterator[Path]:
        for name in (*_OPERATION_FILES, *_SIDE_FILES, *_SPARSE_FILES):
            yield self.own / name
        for name in _OPERATION_FOLDERS:
            for folder, _, names in (self.own / name).walk():
                yield from (folder, *(folder / name for name in names))

    def _save(self, path: Path) -> str:
        status = status_of(path)
        entry = status and self.store.save(os.path.realpath(path), path.stat(), LARGEST_FILE)
        if entry and not entry.saved:
            raise EtabliError(f"{path} is too large or unreadable")
        return entry.blob if entry else ""
