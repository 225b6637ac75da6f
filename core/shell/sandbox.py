"""Confinement for the commands that run on their verdict alone: what `read` and `check` may see and write."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

import platformdirs

from core.base import EtabliError
from core.disk import config_folder, data_folder, project_folder
from core.shell.process import system_program
from core.shell.sandbox_index import MAX_FOLDERS, Index
from core.shell.sandbox_systems import Layout, bubblewrap, seatbelt
from core.shell.secrets import HOME_CREDENTIALS, has_secret_name, is_secret_variable
from core.shell.verdict import Verdict

PROTECTED_NAMES = frozenset({".git", ".etabli", ".claude", ".mcp.json"})
MAX_MASKS = 1_000

_MAC = sys.platform == "darwin"
# Beside the credential stores, what else in the home folder holds passwords, tokens or cookies.
_PRIVATE_IN_HOME = """
    .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .gradle/gradle.properties
    .config/git/credentials .config/anthropic .config/rclone .config/op .config/hub .config/glab-cli .terraform.d
    .cache/huggingface/token .local/share/uv/credentials .config/pypoetry/auth.toml .claude .claude.json .codex
    .bash_history .zsh_history .psql_history .mysql_history .python_history .local/share/fish/fish_history
    .mozilla .config/google-chrome .config/chromium .Xauthority Library/Keychains Library/Cookies
""".split()  # noqa: SIM905
_CACHES_IN_HOME = (".cache", ".npm", ".cargo/registry", ".cargo/git", "go/pkg", ".m2/repository", ".gradle")
# Their files are often hard links into a cache that other projects share, and no review shows them.
_INSTALLED_PACKAGES = (".venv", "venv", "node_modules")
_PRIVATE_CACHES = ("GOCACHE", "PYTHONPYCACHEPREFIX", "npm_config_cache")
_SIGNS_OF_CONFINEMENT = re.compile(
    r"read-only file system|operation not permitted|resource busy|EROFS|EPERM|bwrap:|hidden by etabli"
    r"|network is unreachable|ENETUNREACH|name resolution|resolve host|dns error|EAI_AGAIN|ENOTFOUND|dial tcp"
    r"|connection refused|ECONNREFUSED|(failed to|could ?n.t|cannot) connect|name or service not known"
    r"|\.sock\b|cross-device",
    re.IGNORECASE,
)


class Bounds(Protocol):
    """What the policy knows about places."""

    root: Path
    folders: list[Path]  # the root first

    def hide(self, path: str) -> bool: ...
    def deny_reading(self, path: str) -> bool: ...
    def denied_elsewhere(self) -> list[Path]: ...


def works() -> bool:
    return not advice()


def advice() -> str:
    """Why there is no sandbox and how to get one; empty when there is one."""
    return _probe(os.environ.get("PATH"))


@functools.cache
def _probe(_search_path: str | None) -> str:
    if not _program():
        if _MAC:
            return "sandbox-exec was not found on the PATH."
        return "Install bubblewrap: `apt install bubblewrap`, `dnf install bubblewrap` or `pacman -S bubblewrap`."
    if problem := _try(Layout(Path("/"))):
        return f"The sandbox does not start ({problem})." + (not _MAC) * (
            " It needs user namespaces: on Ubuntu 24.04 and later, give /usr/bin/bwrap an AppArmor profile with"
            " `userns,`; in a container, allow them when you start it."
        )
    return ""


def _program() -> str | None:
    return system_program("sandbox-exec" if _MAC else "bwrap")


def _wrapper(layout: Layout) -> list[str]:
    return (seatbelt if _MAC else bubblewrap)(_program() or "", layout)


def _try(layout: Layout) -> str:
    """Whether a system allows a layout is only known by running it. Returns the complaint, if any."""
    try:
        done = subprocess.run(
            [*_wrapper(layout), "/bin/sh", "-c", ":"], capture_output=True, input=b"", timeout=5
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (
        (done.stderr.decode(errors="replace").strip() or f"exit code {done.returncode}")
        if done.returncode
        else ""
    )


@functools.cache
def _can_discard_writes(folder: Path) -> bool:
    """Overlays need bubblewrap 0.11, and do not work on every file system."""
    return not _MAC and not _try(Layout(Path("/"), discarded=[folder]))


@dataclass
class Confinement:
    """The sandbox of one command."""

    level: Literal["read", "check"]
    wrapper: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    cleanup: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    remarks: list[str] = field(default_factory=list)

    def environment(self, env: dict[str, str]) -> dict[str, str]:
        kept = {
            name: value
            for name, value in env.items()
            if self.level == "check" or not is_secret_variable(name)
        }
        return kept | self.variables

    def release(self) -> str:
        """Tidy up after the command. Returns what the model should know."""
        self.cleanup.close()
        return "".join(f"\n{remark}" for remark in self.remarks)

    def explain(self, output: str) -> str:
        """For a command that failed: a note, if its output suggests that confinement was the cause."""
        if not _SIGNS_OF_CONFINEMENT.search(output):
            return ""
        writes = "no writes" if self.level == "read" else "writes only in the project (not .git) and /tmp"
        return (
            f"This ran in a sandbox: no network or host services, no credentials, {writes}. If that is why it "
            "failed, retry with dangerouslyDisableSandbox, which asks the user."
        )


class Sandbox:
    def __init__(self, bounds: Bounds) -> None:
        self._bounds, self._root = bounds, bounds.root
        self._index = Index(map(str, bounds.folders), self._is_notable)
        self._checks_running = 0
        self._placeholders: list[Path] = []

    def hidden(self) -> list[Path] | None:
        """The project's secret and denied paths; None if they are too many to know. The first call blocks."""
        paths = self._index.paths()
        return None if paths is None else _existing(Path(path) for path in paths if self._bounds.hide(path))

    async def confine(self, level: Literal["read", "check"], verdict: Verdict, cwd: Path) -> Confinement:
        layout, variables = await asyncio.to_thread(self._lay_out, level, verdict, cwd)
        confinement = Confinement(level, variables=variables)
        if _MAC:
            temporary = confinement.cleanup.enter_context(
                tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            )
            layout.writable.append(Path(temporary).resolve())
            variables["TMPDIR"] = temporary
        if level == "check":
            self._protect_absent_names(layout, confinement)
        confinement.wrapper = _wrapper(layout)
        return confinement

    def _is_notable(self, entry: os.DirEntry[str]) -> bool:
        if entry.name in PROTECTED_NAMES:
            return entry.name == ".git" or not entry.is_dir()
        return (has_secret_name(entry.name) and self._bounds.hide(entry.path)) or self._bounds.deny_reading(
            entry.path
        )

    def _lay_out(self, level: str, verdict: Verdict, cwd: Path) -> tuple[Layout, dict[str, str]]:
        hidden = self.hidden()
        searches = any(part.searches or (not part.literal and part.level == "read") for part in verdict.parts)
        if hidden is None or len(hidden) > MAX_MASKS:
            if searches:
                raise EtabliError(
                    f"The sandbox cannot mask this project's secrets: it has over {MAX_FOLDERS:,} folders or "
                    f"{MAX_MASKS:,} such files. Use Grep, or retry with dangerouslyDisableSandbox, which asks."
                )
            hidden = []
        if not searches and level == "check":  # tests load `.env` and their own keys
            hidden = [path for path in hidden if self._bounds.deny_reading(str(path))]
        elif not searches and hidden and any(part.words[:1] == ("git",) for part in verdict.parts):
            hidden = self._untracked_or_denied(hidden)

        needed = [*self._bounds.folders, *_repository_folders(self._root), self._root / ".venv/bin/python"]
        layout = Layout(cwd, needed=_existing(needed), hidden=hidden + self._hidden_elsewhere())
        variables = {"TMPDIR": "/tmp", "GIT_OPTIONAL_LOCKS": "0"}
        if level == "check":
            variables |= self._open_for_checks(layout)
        return layout, variables

    def _hidden_elsewhere(self) -> list[Path]:
        home = Path.home()
        private = [home / name for name in (*HOME_CREDENTIALS, *_PRIVATE_IN_HOME)]
        with contextlib.suppress(OSError), os.scandir(home) as entries:
            private += (Path(entry) for entry in entries if has_secret_name(entry.name) and entry.is_file())
        paths = _existing([*private, config_folder(), data_folder(), *self._bounds.denied_elsewhere()])
        return [path for path in paths if not self._root.is_relative_to(path)]

    def _untracked_or_denied(self, hidden: list[Path]) -> list[Path]:
        """git would report a masked tracked file as changed, and can print it from history anyway."""
        from core.repository import git

        names = [str(path) for path in hidden if path.is_relative_to(self._root)]
        try:
            tracked = {
                self._root / name for name in git(self._root, "ls-files", "-z", "--", *names).split("\0")
            }
        except EtabliError:
            return hidden
        return [path for path in hidden if path not in tracked or self._bounds.deny_reading(str(path))]

    def _open_for_checks(self, layout: Layout) -> dict[str, str]:
        """Shared caches take only writes that vanish; what is worth keeping goes where only checks look."""
        home = Path.home().resolve()
        cache = platformdirs.user_cache_path("etabli") / "checks" / project_folder(self._root).name
        cache.mkdir(mode=0o700, parents=True, exist_ok=True)
        variables = {name: str(cache / name.lower()) for name in _PRIVATE_CACHES}
        shared = _existing([*(home / name for name in _CACHES_IN_HOME), *map(Path, _cache_variables())])
        installed = _existing(self._root / name for name in _INSTALLED_PACKAGES)
        layout.discarded = [
            path for path in shared + installed if path.is_dir() and _can_discard_writes(path)
        ]
        uv_cache = Path(os.environ.get("UV_CACHE_DIR") or platformdirs.user_cache_path("uv")).resolve()
        if not any(map(uv_cache.is_relative_to, layout.discarded)):
            variables["UV_CACHE_DIR"] = str(cache / "uv")  # uv cannot work with a read-only cache
        layout.writable = _existing([*self._bounds.folders, cache])

        protected = [
            Path(path) for path in self._index.paths() or () if os.path.basename(path) in PROTECTED_NAMES
        ]
        protected += (folder / name for folder in self._bounds.folders for name in PROTECTED_NAMES)
        if any(map(home.is_relative_to, layout.writable)):
            protected += (path for path in home.glob(".*") if path not in layout.discarded)
        inside = _existing([*protected, *_repository_folders(self._root)])
        layout.read_only = [path for path in inside if any(map(path.is_relative_to, layout.writable))]
        return variables

    def _protect_absent_names(self, layout: Layout, confinement: Confinement) -> None:
        """Only what exists can be mounted read-only. An empty settings folder is harmless, so one stands in
        while checks run; an empty `.git` or `.mcp.json` is not, so one that appears is taken away instead."""
        for name in (".etabli", ".claude"):
            with contextlib.suppress(OSError):
                (self._root / name).mkdir()
                self._placeholders.append(self._root / name)
        layout.read_only += self._placeholders
        before = {self._root / name: _identity(self._root / name) for name in PROTECTED_NAMES}
        self._checks_running += 1
        confinement.cleanup.callback(self._after_check, before, confinement.remarks)

    def _after_check(self, before: dict[Path, str | None], remarks: list[str]) -> None:
        self._checks_running -= 1
        for path, identity in before.items():
            if _identity(path) not in (identity, None):
                kept = tempfile.mkdtemp(dir=project_folder(self._root, "set-aside"))
                shutil.move(path, kept)
                remarks.append(f"A confined command may not create {path.name}; it was moved to {kept}.")
        while self._placeholders and not self._checks_running:
            with contextlib.suppress(OSError):  # it has been put to use
                self._placeholders.pop().rmdir()


def _identity(path: Path) -> str | None:
    return os.path.realpath(path) if os.path.lexists(path) else None


def _existing(paths: Iterable[Path]) -> list[Path]:
    return list(dict.fromkeys(path.resolve() for path in paths if os.path.exists(path)))


def _cache_variables() -> list[str]:
    return [
        os.environ[name] for name in ("XDG_CACHE_HOME", "UV_CACHE_DIR", "GOMODCACHE") if os.environ.get(name)
    ]


def _repository_folders(root: Path) -> list[Path]:
    """Where a worktree or a submodule keeps its git data."""
    pointer = root / ".git"
    if not pointer.is_file():
        return []
    return [root / os.fsdecode(pointer.read_bytes().removeprefix(b"gitdir:").strip())]
