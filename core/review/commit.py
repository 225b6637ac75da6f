"""Commits what reviews accepted, and nothing else that the work tree or the index holds."""

import contextlib
import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from etabli.core.base import EtabliError, count
from etabli.core.repository import GitError, git, git_bytes, git_folders, records, top_folder
from etabli.core.review.source import Conflict, replayed

SHOWN_OUTPUT = 4_000  # characters from the end of what a hook printed
IN_PROGRESS = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}


class Accepted(NamedTuple):
    """One file's part of an applied review."""

    path: Path
    before: bytes | None
    after: bytes | None
    mode_changed: bool = False
    whole: bool = False  # the bytes only identify the sides, so the file is taken as it is now
    head: str = ""  # the commit at the time


class IndexEntry(NamedTuple):
    mode: int
    content: bytes  # as in the work tree


def commit(root: Path, accepted: Sequence[Accepted], message: str) -> str:
    """Blocks while the user's hooks run. Returns a line about the new commit."""
    top = top_folder(root)
    if top is None:
        raise EtabliError("This folder is not in a git repository.")
    if not message.strip():
        raise EtabliError("A commit needs a message.")
    for marker, operation in IN_PROGRESS.items():
        if (git_folders(top)[0] / marker).exists():
            raise EtabliError(f"A {operation} is in progress. Finish it first.")
    by_name: dict[str, list[Accepted]] = {}
    for each in still_to_commit(root, accepted):
        by_name.setdefault(str(each.path.relative_to(top)), []).append(each)
    with tempfile.TemporaryDirectory(prefix="etabli-commit-") as folder:
        # As `git commit --only` does, hooks and the commit get an index that holds HEAD and these changes.
        index = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        with contextlib.suppress(FileNotFoundError):  # its times spare git reading every file
            shutil.copy2(git_folders(top)[0] / "index", index["GIT_INDEX_FILE"])
        _run_git(top, "read-tree", *(("--reset", "HEAD") if head_commit(top) else ("--empty",)), env=index)
        at_head = _listed(top, by_name, index)
        staged = _listed(top, by_name, {})
        committed = _with_changes(top, at_head, by_name, "changes of yours that are not committed")
        if not committed:
            raise EtabliError("What was accepted is committed already, or was taken back.")
        own = {name: by_name[name] for name in committed if staged.get(name) != at_head.get(name)}
        # Where the user has staged other changes to the same file, those stay staged on top of the commit.
        restaged = _with_changes(top, staged, own, "what you have staged")
        _update_index(top, committed, index)
        _run_git(top, "commit", "--quiet", "--file=-", feed=message.encode(errors="replace"), env=index)
    if plain := [name for name in committed if name not in own]:
        names = b"\0".join(map(os.fsencode, plain))
        _run_git(
            top,
            "--literal-pathspecs",
            "reset",
            "--quiet",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
            feed=names,
        )
    _update_index(top, restaged, {})
    return f"Committed {count(len(committed), 'file')} as {git(top, 'log', '-1', '--format=%h: %s')}"


def _run_git(top: Path, *arguments: str, feed: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    """With the user's hooks, filters and signing, which `repository.git` turns off."""
    done = subprocess.run(
        ["git", *arguments],
        cwd=top,
        env={**os.environ, **(env or {})},
        input=feed,
        capture_output=True,
        start_new_session=True,  # a hook must not draw on the terminal
    )
    if done.returncode:
        output = (done.stdout + done.stderr).decode(errors="replace").strip()[-SHOWN_OUTPUT:]
        raise EtabliError(f"git {arguments[0]} ended with status {done.returncode}.\n{output}".strip())
    return done.stdout


def head_commit(root: Path) -> str:
    """Empty before the first commit."""
    return git_bytes(root, "rev-parse", "--quiet", "--verify", "HEAD", fine=(0, 1)).decode().strip()


def still_to_commit(root: Path, accepted: Iterable[Accepted]) -> list[Accepted]:
    """Less what git ignores, what the user has committed themselves, and what was undone."""
    top = top_folder(root) or root
    committed_since = cache(partial(_committed_since, top))
    found: dict[str, list[Accepted]] = {}
    for each in accepted:
        if each.path.is_relative_to(top):
            name = str(each.path.relative_to(top))
            if name not in committed_since(each.head) or _is_new_to_head(top, name, each):
                found.setdefault(name, []).append(each)
    names = b"".join(os.fsencode(name) + b"\0" for name in found)
    ignored = records(os.fsdecode(git_bytes(top, "check-ignore", "-z", "--stdin", feed=names, fine=(0, 1))))
    return [each for name in sorted(found.keys() - ignored) for each in _standing(found[name])]


def _committed_since(top: Path, commit: str) -> set[str]:
    """The files that differ between that commit and HEAD."""
    try:
        if commit:
            return set(records(git(top, "diff-tree", "-r", "-z", "--name-only", commit, "HEAD")))
        return set(records(git(top, "ls-tree", "-r", "-z", "--name-only", "HEAD")))
    except GitError:  # there is no commit yet, or that one is gone
        return set()


def _is_new_to_head(top: Path, name: str, change: Accepted) -> bool:
    """Not if HEAD has the change, or has since changed its lines."""
    content = None
    with contextlib.suppress(EtabliError):
        content = _run_git(top, "cat-file", "--filters", f"HEAD:{name}")
    try:
        return replayed(change.before, change.after, content) != content
    except Conflict:
        return False


def _standing(changes: list[Accepted]) -> list[Accepted]:
    now = _on_disk(changes[0].path)
    content = now and now.content
    standing = []
    for change in reversed(changes):
        try:
            without = replayed(change.after, change.before, content)
        except Conflict:  # the user has worked on its lines since, which is theirs to commit
            without = change.before
        if change.whole or (change.mode_changed and change.before == change.after) or without != content:
            standing.append(change)
            content = content if change.whole else without
    return standing[::-1]


def _on_disk(path: Path) -> IndexEntry | None:
    if path.is_symlink():
        return IndexEntry(stat.S_IFLNK, os.fsencode(path.readlink()))
    if not path.is_file():
        return None
    return IndexEntry(0o100755 if path.stat().st_mode & stat.S_IXUSR else 0o100644, path.read_bytes())


def _listed(top: Path, names: Iterable[str], index: Mapping[str, str]) -> dict[str, tuple[int, str]]:
    """The mode and object id that an index has for each of these files."""
    wanted = set(names)
    found = {}
    for record in records(os.fsdecode(_run_git(top, "ls-files", "--stage", "-z", env=index))):
        facts, name = record.split("\t", 1)
        if name in wanted:
            found[name] = int(facts.split()[0], 8), facts.split()[1]
    return found


def _with_changes(
    top: Path, base: Mapping[str, tuple[int, str]], changes: Mapping[str, list[Accepted]], obstacle: str
) -> dict[str, IndexEntry | None]:
    """The entries that differ from `base` once the changes are made to it. None is a deletion."""
    changed: dict[str, IndexEntry | None] = {}
    for name, own in changes.items():
        entry = first = None
        if name in base:
            content = _run_git(top, "cat-file", "--filters", f"--path={name}", base[name][1])
            entry = first = IndexEntry(base[name][0], content)
        now = _on_disk(top / name)
        for change in own:
            if change.whole:
                entry = now
                continue
            try:
                result = replayed(change.before, change.after, entry and entry.content)
            except Conflict:
                raise EtabliError(
                    f"What you accepted in {name} builds on {obstacle}. Commit that first."
                ) from None
            mode = (
                now.mode if now and (change.mode_changed or not entry) else entry.mode if entry else 0o100644
            )
            entry = None if result is None else IndexEntry(mode, result)
        if entry != first:
            changed[name] = entry
    return changed


def _update_index(top: Path, entries: Mapping[str, IndexEntry | None], index: Mapping[str, str]) -> None:
    removals = [name for name, entry in entries.items() if entry is None]
    lines = []
    for name, entry in entries.items():
        if entry:
            path = "--no-filters" if entry.mode == stat.S_IFLNK else f"--path={name}"
            blob = _run_git(top, "hash-object", "-w", "--stdin", path, feed=entry.content).strip()
            lines.append(b"%o %s\t%s\0" % (entry.mode, blob, os.fsencode(name)))
    if removals:
        names = b"".join(os.fsencode(name) + b"\0" for name in removals)
        _run_git(top, "update-index", "--force-remove", "-z", "--stdin", feed=names, env=index)
    if lines:
        _run_git(top, "update-index", "-z", "--index-info", feed=b"".join(lines), env=index)
