"""Which paths a snapshot leaves out: those that git ignores, by the rules of their own repository."""

import os
import re
import stat
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from etabli.core.checkpoints.databases import SIDECARS, is_database
from etabli.core.disk import data_folder, replace_file
from etabli.core.repository import GitError, create_bare, git, git_bytes, records, top_folder

# Outside a repository, these count beside any .gitignore files.
_USUALLY_IGNORED = (
    "node_modules/ .venv/ venv/ __pycache__/ .tox/ .mypy_cache/ .ruff_cache/ .pytest_cache/ .hg/ .svn/ .jj/"
)
# Ignored files that tools rewrite all the time, and that nobody would miss.
BY_PRODUCTS = (
    *(".pyc", ".o", ".obj", ".d", ".class", ".map", ".aux", ".tsbuildinfo", "cache"),
    *(".log", ".coverage", "coverage.xml", "junit.xml", ".pid", ".tmp", ".swp", ".swo", "~", ".DS_Store"),
)
_BUILD_FOLDER = re.compile(
    r"node_modules|\.?venv|target|build|_build|dist|out|obj|coverage|htmlcov|__pycache__|.*[._-]cache"
    r"|.*\.egg-info|\.(tox|nox|gradle|next|nuxt|turbo|svelte-kit|hypothesis|nyc_output|dart_tool|build)"
)
_TOOL_FOLDER = re.compile(r"\..*|vendor|deps|Pods|bin|logs?|cache")
_TOOL_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg")
# A program may have one open, and putting back one file of it would corrupt it. SQLite's are understood.
_OTHER_DATABASES = (".db", ".duckdb", ".rdb", ".wal", ".mdb", ".ldb", ".sst", ".wt", ".ibd", *SIDECARS)
_DATABASE_MARKERS = ("PG_VERSION", "ibdata1", "WiredTiger", "CURRENT")
LARGEST_PRECIOUS = 8 << 20
LARGEST_PRECIOUS_FOLDER = 1_000  # entries


def is_build_folder(name: str) -> bool:
    return bool(_BUILD_FOLDER.fullmatch(name))


def is_precious(path: str) -> bool:
    """Whether something ignored may be the only copy of someone's settings or data, as `.env` is."""
    name = os.path.basename(path)
    try:
        status = os.lstat(path)
        if stat.S_ISDIR(status.st_mode):
            return not (is_build_folder(name) or _TOOL_FOLDER.fullmatch(name)) and _holds_plain_files(path)
    except OSError:
        return False
    if name.endswith(BY_PRODUCTS) or stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFLNK):
        return False
    return (status.st_size <= LARGEST_PRECIOUS and not name.endswith(_OTHER_DATABASES)) or is_database(path)


def _holds_plain_files(folder: str) -> bool:
    with os.scandir(folder) as listing:
        names = {item.name for item in islice(listing, LARGEST_PRECIOUS_FOLDER + 1)}
    return len(names) <= LARGEST_PRECIOUS_FOLDER and names.isdisjoint((*_TOOL_MARKERS, *_DATABASE_MARKERS))


def enclosing_work_tree(root: Path) -> Path | None:
    """A project that an outer repository ignores, as one of dotfiles does, is not part of it."""
    top = top_folder(root)
    return top if top == root or (top and not _check(root.parent, [root.name])) else None


class Ignores:
    """Answers for one scan. Paths are relative to the project."""

    def __init__(self, root: Path, folder: Path) -> None:
        self._root = root
        self._shadow = folder / "shadow.git"
        self._our_data = os.path.relpath(data_folder().resolve(), root)
        self._owners = {"": ""}  # folder -> the nested repository it lies in, or "" for the project
        self._tracked: dict[str, set[str]] = {}

    def among(self, paths: Iterable[str]) -> set[str]:
        ignored: set[str] = set()
        by_owner: dict[str, list[str]] = {}
        for path in paths:
            folder, _, name = path.rpartition("/")
            if name == ".git" or path == self._our_data:
                ignored.add(path)
            else:
                owner = self._owner(folder)
                by_owner.setdefault(owner, []).append(path[len(owner) :])
        for owner, names in by_owner.items():
            ignored.update(owner + name for name in self._ask(owner, names))
        return ignored

    def _owner(self, folder: str) -> str:
        if folder not in self._owners:
            nested = os.path.lexists(f"{self._root}/{folder}/.git")
            self._owners[folder] = f"{folder}/" if nested else self._owner(folder.rpartition("/")[0])
        return self._owners[folder]

    def _ask(self, owner: str, names: list[str]) -> set[str]:
        folder = self._root / owner
        try:
            if enclosing_work_tree(folder):
                ignored = _check(folder, names)
                return ignored and ignored - self._tracked_anyway(owner)
        except GitError:
            pass  # a broken repository, or somebody else's
        return _check(folder, names, f"--git-dir={self._shadow_repository()}", "--work-tree=.")

    def _tracked_anyway(self, owner: str) -> set[str]:
        """Files that were added in spite of the rules, and the folders that lead to them."""
        if owner not in self._tracked:
            files = git(self._root / owner, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
            paths = [Path(name) for name in records(files)]
            self._tracked[owner] = {str(each) for path in paths for each in (path, *path.parents)}
        return self._tracked[owner]

    def _shadow_repository(self) -> Path:
        rules = self._shadow / "info/exclude"
        if not rules.exists():
            create_bare(self._shadow)
            rules.parent.mkdir(0o700, exist_ok=True)
            replace_file(rules, _USUALLY_IGNORED.replace(" ", "\n").encode())
        return self._shadow


def _check(folder: Path, names: list[str], *options: str) -> set[str]:
    feed = os.fsencode("./" + "\0./".join(names) + "\0")  # ./ keeps `:name` from being magic
    output = git_bytes(
        folder, *options, "check-ignore", "--no-index", "--stdin", "-z", feed=feed, fine=(0, 1)
    )
    return {name[2:] for name in records(os.fsdecode(output))}
