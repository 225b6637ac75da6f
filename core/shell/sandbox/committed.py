"""Keeps a script from reading committed secrets through git.

A packed object cannot be masked. So a repository that holds a secret is shown with a substitute for its
object folder: every commit and tag, the files of HEAD and of the index, and placeholders for the secrets.
"""

import contextlib
import os
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
lazy import hashlib

from etabli.core.disk import project_folder, replace_file
from etabli.core.repository import GitError, git, git_bytes, git_folders, records, top_folder
from etabli.core.shell.sandbox.bubblewrap import MASK

_SUBMODULE = "160000"
_COMMITS_AND_TAGS = ("rev-list", "--all", "--objects", "--no-object-names", "--filter=tree:0")


class CommittedSecrets:
    def __init__(self, root: Path, hides: Callable[[str, str], bool]) -> None:
        self._root = root
        self._hides = hides
        self._lock = threading.Lock()
        self._known: dict[Path, tuple[object, Path | None]] = {}  # by work tree: its state and substitute

    def substitutes(self, hidden: Iterable[Path]) -> dict[Path, Path]:
        """For each object folder that holds a version of a `hidden` path, what to show in its place."""
        by_top: dict[Path, list[Path]] = {}
        for path in hidden:
            if top := top_folder(path.parent):
                by_top.setdefault(top, []).append(path)
        with self._lock:
            found = {
                git_folders(top)[1] / "objects": self._substitute(top, paths) for top, paths in by_top.items()
            }
        return {folder: shown for folder, shown in found.items() if shown and folder.is_dir()}

    def _substitute(self, top: Path, paths: list[Path]) -> Path | None:
        index = git_folders(top)[0] / "index"
        try:
            refs = git(top, "rev-parse", "--revs-only", "--all", "HEAD")
            state = refs, index.exists() and index.stat().st_ctime_ns, sorted(paths)
            if top not in self._known or self._known[top][0] != state:
                self._known[top] = state, self._copy(top) if _holds_any(top, paths) else None
        except GitError:  # what it holds is unknown
            return project_folder(self._root, "sandbox", "objects", "none")
        return self._known[top][1]

    def _is_secret(self, top: Path, name: str) -> bool:
        """Also below a secret folder, such as `.ssh`."""
        return any(self._hides(f"{top}/{name}", part) for part in name.split("/") if part)

    def _copy(self, top: Path) -> Path:
        """Packs only what the substitute lacks, so that a new commit adds little to it."""
        files = list(_files(top))
        secret = {name for _, name in files if self._is_secret(top, name)}
        # Another set of secrets gets another folder, since this one may hold what is now to be hidden.
        key = hashlib.sha256(os.fsencode("\0".join([str(top), *sorted(secret)]))).hexdigest()[:16]
        folder = project_folder(self._root, "sandbox", "objects", key, "pack").parent
        wanted = {object_id for object_id, name in files if name not in secret}
        for object_id in {object_id for object_id, _ in files} - wanted:  # or `git diff` would fail
            if not (loose := folder / object_id[:2] / object_id[2:]).exists():
                loose.parent.mkdir(exist_ok=True)
                replace_file(loose, zlib.compress(b"blob %d\0%s" % (len(MASK), MASK)))
        wanted.update(git(top, *_COMMITS_AND_TAGS).split())
        listing = folder / "packed"
        packed = set(listing.read_text().split() if listing.exists() else ())
        if new := wanted - packed:
            feed = "".join(f"{object_id}\n" for object_id in new).encode()
            git_bytes(top, "pack-objects", "--quiet", "--window=0", str(folder / "pack/pack"), feed=feed)
            replace_file(listing, "\n".join(packed | new).encode())
        return folder


def _holds_any(top: Path, paths: list[Path]) -> bool:
    names = ("--", *(f":(literal){path}" for path in paths))
    in_history = ("rev-list", "--all", "--full-history", "--max-count=1", *names)
    return bool(git(top, "ls-files", *names) or git(top, *in_history))


def _files(top: Path) -> Iterator[tuple[str, str]]:
    """The id and name of each entry of the index and of HEAD. Trees have no name here."""
    rows = records(git(top, "ls-files", "-z", "--stage"))
    with contextlib.suppress(GitError):  # the branch has no commit yet
        rows += records(git(top, "ls-tree", "-z", "-r", "-t", "HEAD"))
        yield git(top, "rev-parse", "HEAD^{tree}"), ""
    for row in rows:
        facts, _, name = row.partition("\t")
        mode, *rest = facts.split()
        if mode != _SUBMODULE:
            yield max(rest, key=len), "" if "tree" in rest else name
