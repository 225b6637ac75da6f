"""What the work tree, or a branch that is not checked out, has changed since a merge base."""

import io
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from etabli.core.base import EtabliError, short_path, size
from etabli.core.checkpoints.store import status_of
from etabli.core.repository import GitError, git, git_bytes, records, top_folder
from etabli.core.review.source import LARGEST_SHOWN, PathOutcome, ReviewChange, described, write_each

_SUBMODULE = 0o160000


class _Blob(NamedTuple):
    mode: int
    id: str


class BranchSource:
    landed = True

    def __init__(self, root: Path, revision: str, write: Callable[[Path, bytes | None, int], None]) -> None:
        """`write` gives a path this content and mode, so that undo can take it back."""
        self._root = root
        self._write = write
        self._revision = revision
        self.other_branch = "" if _commit(root, tip := _ends(revision)[1]) == _commit(root, "HEAD") else tip
        self._blobs: dict[Path, _Blob] = {}

    def changes(self) -> list[ReviewChange]:
        root = self._root
        listing = (
            "diff",
            "--raw",
            "-z",
            "--no-abbrev",
            "--no-renames",
            "--relative",
            "--ignore-submodules=dirty",
        )
        tip = [_commit(root, self.other_branch)] if self.other_branch else []
        fields = records(git(root, *listing, merge_base(root, self._revision), *tip, "--"))
        new: dict[str, _Blob | None] = {}
        old: dict[str, _Blob | None] = {}
        submodules = []
        for facts, name in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_id, new_id, _ = facts[1:].split()
            if _SUBMODULE in (int(old_mode, 8), int(new_mode, 8)):
                submodules.append(
                    ReviewChange(root / name, old_id.encode(), new_id.encode(), whole="submodule")
                )
            else:
                old[name] = _Blob(int(old_mode, 8), old_id) if int(old_mode, 8) else None
                new[name] = _Blob(int(new_mode, 8), new_id) if int(new_mode, 8) else None
        if tip:
            return [*self._committed(old, new), *submodules]
        untracked = records(git(root, "ls-files", "-z", "--others", "--exclude-standard"))
        old |= {name: None for name in untracked if name not in old and not name.endswith("/")}
        blobs = {name: blob for name, blob in old.items() if blob}
        self._blobs = {root / name: blob for name, blob in blobs.items()}
        contents = dict(self._contents(blobs))
        found = (self._change(root / name, blob, contents.get(name)) for name, blob in old.items())
        return [*filter(None, found), *submodules]

    def apply(self, outcomes: Sequence[PathOutcome]) -> dict[ReviewChange, str]:
        """Only reverts are written. What is accepted stays marked, as read."""
        return write_each([each for each in outcomes if not each.rejects_none], self._revert)

    def _committed(self, *sides: dict[str, _Blob | None]) -> Iterator[ReviewChange]:
        contents = [_read(self._root, {name: it for name, it in side.items() if it}) for side in sides]
        for name in sides[0]:
            old, new = (side[name] for side in sides)
            before, after = (side.get(name) for side in contents)
            modes = old.mode if old else 0, new.mode if new else 0
            if (old and before is None) or (new and after is None):
                before, after = (blob and blob.id.encode() for blob in (old, new))
                yield ReviewChange(self._root / name, before, after, whole="too large to show", modes=modes)
            else:
                yield described(self._root / name, before, after, modes)

    def _revert(self, outcome: PathOutcome) -> None:
        change, content = outcome.change, outcome.remaining
        if self.other_branch:
            raise EtabliError(f"{self.other_branch} is not checked out, so nothing in it can be changed.")
        if change.whole == "submodule":
            name = short_path(change.path, self._root)
            raise EtabliError(f"{name} is a submodule, which only git can revert.")
        is_old = content == change.before
        if is_old and content is not None:
            content = self._checked_out(change.path)
        mode = outcome.modes[1] or change.modes[not is_old] or max(change.modes)
        if mode == change.modes[1] and (status := status_of(change.path)):
            mode = status.st_mode  # git records only whether a file is executable
        self._write(change.path, content, mode | (0o777 if stat.S_ISLNK(mode) else 0))

    def _contents(self, blobs: dict[str, _Blob]) -> Iterator[tuple[str, bytes]]:
        """As a checkout would write them. One that is too large to show is left out."""
        if not blobs:
            return
        root = self._root
        small = _read(root, blobs)
        names = b"".join(os.fsencode(name) + b"\0" for name in small)
        attributes = records(os.fsdecode(git_bytes(root, "check-attr", "-z", "--stdin", "--all", feed=names)))
        pairs = zip(attributes[::3], attributes[1::3], attributes[2::3], strict=True)
        converted = {
            name
            for name, key, value in pairs
            if key in ("filter", "working-tree-encoding") or value == "crlf"
        }
        always_crlf = git_bytes(root, "config", "core.autocrlf", fine=(0, 1)).strip() == b"true"
        for name, content in small.items():
            yield name, self._checked_out(root / name) if always_crlf or name in converted else content

    def _checked_out(self, path: Path) -> bytes:
        blob = self._blobs[path]
        how = ["blob"] if stat.S_ISLNK(blob.mode) else ["--filters", f"--path={path.relative_to(self._root)}"]
        return git_bytes(self._root, "cat-file", *how, blob.id)

    def _change(self, path: Path, blob: _Blob | None, before: bytes | None) -> ReviewChange | None:
        status = status_of(path)
        if status and not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
            status = None
        modes = (blob.mode if blob else 0, _git_mode(status.st_mode) if status else 0)
        if (blob and before is None) or (status and status.st_size > LARGEST_SHOWN):
            version = status and b"%d %d" % (status.st_size, status.st_mtime_ns)
            about = f"too large to show{f', {size(status.st_size)}' if status else ''}"
            return ReviewChange(path, blob and blob.id.encode(), version, whole=about, modes=modes)
        after = None
        if status:
            after = os.fsencode(path.readlink()) if stat.S_ISLNK(status.st_mode) else path.read_bytes()
        return None if (before, modes[0]) == (after, modes[1]) else described(path, before, after, modes)


def _read(root: Path, blobs: dict[str, _Blob]) -> dict[str, bytes]:
    """Those that are small enough to show."""
    ids = "".join(f"{blob.id}\n" for blob in blobs.values()).encode()
    sizes = git_bytes(root, "cat-file", "--batch-check=%(objectsize)", feed=ids).splitlines()
    pairs = zip(blobs, sizes, strict=True)
    small = [name for name, length in pairs if length.isdigit() and int(length) <= LARGEST_SHOWN]
    ids = "".join(f"{blobs[name].id}\n" for name in small).encode()
    stream = io.BytesIO(git_bytes(root, "cat-file", "--batch=%(objectsize)", feed=ids))
    return {name: stream.read(int(stream.readline()) + 1)[:-1] for name in small}


def merge_base(root: Path, revision: str) -> str:
    """Of a revision and HEAD, or of the two ends of a range such as `main...topic`."""
    base, tip = _ends(revision)
    commits = _commit(root, base), _commit(root, tip)
    if not (found := git_bytes(root, "merge-base", *commits, fine=(0, 1)).decode().strip()):
        raise EtabliError(f"{base} and {tip} have no commit in common.")
    return found


def commits_ahead(root: Path, revision: str) -> int:
    """How many it has that HEAD lacks. A range has none."""
    return (
        0 if ".." in revision else int(git(root, "rev-list", "--count", f"HEAD..{_commit(root, revision)}"))
    )


def _ends(revision: str) -> tuple[str, str]:
    base, tip, *_ = *re.split(r"\.\.\.?", revision, maxsplit=1), ""
    return base or "HEAD", tip or "HEAD"


def _commit(root: Path, revision: str) -> str:
    if top_folder(root) is None:
        raise EtabliError("This project has no such draft, and is in no git repository.")
    try:
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except GitError:
        raise EtabliError(f"{revision} is neither a draft of this project nor a git revision.") from None


def _git_mode(mode: int) -> int:
    return stat.S_IFLNK if stat.S_ISLNK(mode) else 0o100755 if mode & stat.S_IXUSR else 0o100644
