"""Everything that differs from HEAD, read from git's own patch so that its line-ending rules apply."""

import codecs
import os
from pathlib import Path

from unidiff.patch import PatchedFile, PatchSet

from etabli.core.base import EtabliError
from etabli.core.changes.change import FileChange
from etabli.core.repository import git, git_bytes, records, top_folder

MOST_FILES = 500
LARGEST_FILE = 4 << 20

# Every option that the user's configuration could otherwise change under the parser.
_DIFF = [
    *("--literal-pathspecs", "-c", f"core.bigFileThreshold={LARGEST_FILE}"),
    *("-c", "core.quotepath=true", "-c", "diff.suppressBlankEmpty=false"),
    *("diff", "--relative", "--ignore-submodules=dirty", "--submodule=short", "--no-color"),
    *("--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"),
]


def uncommitted(root: Path) -> list[FileChange]:
    """Staged, unstaged and untracked changes under `root`. Blocking."""
    if top_folder(root) is None:
        raise EtabliError("This folder is not in a git repository, so there is no HEAD to compare with.")
    head = git_bytes(root, "rev-parse", "--quiet", "--verify", "HEAD", fine=(0, 1)).decode().strip()
    base = head or git(root, "hash-object", "-t", "tree", os.devnull)
    # The patch holds whole files, so it is asked only for those that will be shown.
    # Unlike --name-only, --numstat leaves out a file that was merely touched.
    counted = records(git(root, *_DIFF, "--numstat", "-z", "--no-renames", base, "--"))
    names = [record.split("\t", 2)[2] for record in counted[:MOST_FILES]]
    patch = git_bytes(root, *_DIFF, "--unified=100000000", "--find-renames", base, "--", *names)
    # Latin-1 maps each byte to one character and back, whatever the files' own encodings.
    changes = [_from_patch(root, file) for file in PatchSet(patch.decode("latin-1"))[:MOST_FILES]]
    untracked = records(git(root, "ls-files", "-z", "--others", "--exclude-standard"))
    changes += (_untracked(root / name) for name in untracked[: MOST_FILES - len(changes)])
    return sorted(changes, key=lambda change: change.path)


def _from_patch(root: Path, file: PatchedFile) -> FileChange:
    sides: dict[str, list[str]] = {"-": [], "+": []}
    last: list[list[str]] = []
    for line in (line for hunk in file for line in hunk):
        if line.line_type == "\\":  # no newline at the end of the file
            for side in last:
                side[-1] = side[-1].removesuffix("\n")
        else:
            last = [side for sign, side in sides.items() if line.line_type in (sign, " ")]
            for side in last:
                side.append(line.value)
    before, after = ("".join(side).encode("latin-1") for side in sides.values())
    added, removed = file.source_file == "/dev/null", file.target_file == "/dev/null"
    notes = [f"renamed from {_name(file.source_file)}"] if file.is_rename else []
    if file.is_binary_file:
        notes.append("binary or large, content not shown")
    if not (added or removed) and file.source_mode != file.target_mode:
        notes.append(f"mode {str(file.source_mode)[-3:]} → {str(file.target_mode)[-3:]}")
    path = root / _name(file.source_file if removed else file.target_file)
    return FileChange(path, None if added else before, None if removed else after, "; ".join(notes))


def _name(written: str) -> str:
    """A path from a patch, which has a prefix and may be quoted as in C."""
    if written.startswith('"'):
        written = codecs.decode(written[1:-1], "unicode_escape")
    return os.fsdecode(written.encode("latin-1"))[2:]


def _untracked(path: Path) -> FileChange:
    try:
        if path.is_symlink():
            return FileChange(path, None, os.fsencode(os.readlink(path)), "untracked; symbolic link")
        if path.is_file() and path.stat().st_size <= LARGEST_FILE:
            return FileChange(path, None, path.read_bytes(), "untracked")
    except OSError:
        pass
    return FileChange(path, None, b"", "untracked; content not shown")
