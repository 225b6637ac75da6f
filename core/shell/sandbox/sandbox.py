"""What a `read` or a `check` may see and write."""

import asyncio
import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Literal, Protocol

from etabli.core.base import EtabliError, short_path
from etabli.core.disk import config_folder, data_folder
from etabli.core.repository import git, records, top_folder
from etabli.core.shell.losses.listing import first_few, uncommitted
from etabli.core.shell.packages import package_folders
from etabli.core.shell.sandbox.caches import open_caches
from etabli.core.shell.sandbox.confinement import Confinement
from etabli.core.shell.sandbox.guard import PROTECTED_NAMES, guarding
from etabli.core.shell.sandbox.index import MAX_FOLDERS, Index
from etabli.core.shell.sandbox.systems import ON_MAC, Layout, existing, wrapper
from etabli.core.shell.secrets import HOME_CREDENTIALS, has_secret_name
from etabli.core.shell.verdict import Verdict

MAX_MASKS = 1_000

# Beside the credential stores, what else in the home folder holds passwords, tokens or cookies.
_PRIVATE_IN_HOME = """
    .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .gradle/gradle.properties
    .config/git/credentials .config/anthropic .config/rclone .config/op .config/hub .config/glab-cli
    .terraform.d .cache/huggingface/token .local/share/uv/credentials .config/pypoetry/auth.toml
    .claude .claude.json .codex .bash_history .zsh_history .psql_history .mysql_history .python_history
    .local/share/fish/fish_history .mozilla .config/google-chrome .config/chromium .Xauthority
    Library/Keychains Library/Cookies
""".split()  # noqa: SIM905
# People deny reading these to save the model's context. No test runs without them.
_BUILD_FILE = re.compile(
    r"node_modules|\.?venv|vendor|target|build|dist|__pycache__|go\.sum|.*(\.lock|-lock\.(json|yaml))"
)
# These succeed in the sandbox but describe it, not the machine, so their silence would mislead.
_OBSERVERS = re.compile("ps|pgrep|pidof|pstree|top|lsof|fuser|ss|netstat|ip|ifconfig|mount|who")
_OWN_VIEW = (
    "This ran in a sandbox, which shows none of the machine's processes, ports or mounts. "
    "To see those, retry with dangerouslyDisableSandbox, which asks the user."
)


class Bounds(Protocol):
    """What the policy knows about places."""

    root: Path
    folders: list[Path]  # the root first
    hook_scripts: set[Path]

    def hide(self, path: str) -> bool: ...
    def deny_reading(self, path: str) -> bool: ...
    def denied_elsewhere(self) -> list[Path]: ...


class Sandbox:
    def __init__(self, bounds: Bounds) -> None:
        self._bounds = bounds
        self._root = bounds.root
        self._index = Index(map(str, bounds.folders), self._is_notable)

    def hidden(self) -> list[Path] | None:
        """The project's secret and denied paths; None if it is too large to tell. The first call blocks."""
        notable = self._index.paths()
        return None if notable is None else existing(path for path in notable if self._bounds.hide(path))

    async def confine(self, level: Literal["read", "check"], verdict: Verdict, cwd: Path) -> Confinement:
        confinement = Confinement(level, {"TMPDIR": "/tmp", "GIT_OPTIONAL_LOCKS": "0"})
        layout = await asyncio.to_thread(self._lay_out, confinement, verdict, cwd)
        if ON_MAC:  # which cannot give a command a /tmp of its own
            temporary = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            confinement.variables["TMPDIR"] = confinement.cleanup.enter_context(temporary)
            layout.writable.append(Path(temporary.name).resolve())
        elif any(part.words and _OBSERVERS.fullmatch(part.words[0]) for part in verdict.parts):
            confinement.remarks.append(_OWN_VIEW)
        if level == "check" and ON_MAC:  # which can forbid a path that does not exist yet
            layout.read_only += (self._root / name for name in PROTECTED_NAMES)
        elif level == "check":
            layout.read_only += confinement.cleanup.enter_context(guarding(self._root, confinement.remarks))
        confinement.wrapper = wrapper(layout)
        return confinement

    def _is_notable(self, entry: os.DirEntry[str]) -> bool:
        """Called for every entry of the tree, so the cheap tests come first."""
        if entry.name == ".git" or not (entry.is_file() or entry.is_dir() or entry.is_symlink()):
            return True
        test = self._bounds.hide if has_secret_name(entry.name) else self._bounds.deny_reading
        return test(entry.path)

    def _lay_out(self, confinement: Confinement, verdict: Verdict, cwd: Path) -> Layout:
        hidden = self._masks(confinement, verdict) + self._hidden_elsewhere()
        notable = [Path(path) for path in self._index.paths() or ()]
        # Should they be in temporary space: the project's neighbours, its repository and its tools.
        needed = [self._root.parent, top_folder(self._root) or self._root]
        needed += (*_git_folder(self._root), *_tools(self._root))
        sockets = [path for path in notable if path.is_socket()]
        layout = Layout(cwd, existing(needed), hidden=hidden + sockets)
        if confinement.level == "check":
            layout.loopback = True
            self._open_project(layout, [path for path in notable if path.name == ".git"])
            confinement.variables |= open_caches(self._root, layout)
        else:
            layout.read_only = existing(self._bounds.folders)
        return layout

    def _masks(self, confinement: Confinement, verdict: Verdict) -> list[Path]:
        hidden = self.hidden()
        searches = any(part.searches for part in verdict.parts)
        if hidden is None or len(hidden) > MAX_MASKS:
            if not searches:
                return []
            raise EtabliError(
                f"The sandbox cannot mask this project's secrets: it has over {MAX_FOLDERS:,} folders or "
                f"{MAX_MASKS:,} such files. Use Grep, or retry with dangerouslyDisableSandbox, which asks."
            )
        if confinement.level == "check" and not searches:  # tests load `.env` and their own keys
            return [path for path in hidden if self._is_denied_to_checks(path)]
        if searches:
            confinement.unsearched = self._in_brief(hidden)
        # git reports a masked file as changed. What is as git holds it, git can print anyway.
        gits = [part.words for part in verdict.parts if part.words[:1] == ("git",)]
        greps = ["grep" in words for words in gits]
        unchanged = set() if all(greps) else self._unchanged_in_git(hidden)
        searches = searches or any(greps)
        shown = {path for path in unchanged if not searches and not self._bounds.deny_reading(str(path))}
        if names := self._in_brief(unchanged - shown):
            confinement.remarks.append(f"The sandbox masks {names}, which git may wrongly report as changed.")
        return [path for path in hidden if path not in shown]

    def _in_brief(self, paths: Collection[Path]) -> str:
        return ", ".join(first_few(sorted(short_path(path, self._root) for path in paths), len(paths)))

    def _is_denied_to_checks(self, path: Path) -> bool:
        names = Path(short_path(path, self._root)).parts
        return self._bounds.deny_reading(str(path)) and not any(map(_BUILD_FILE.fullmatch, names))

    def _unchanged_in_git(self, paths: list[Path]) -> set[Path]:
        top = top_folder(self._root)
        names = [f":(literal){path}" for path in paths if path.is_relative_to(self._root)]
        if not top or not names:
            return set()
        try:
            tracked = git(top, "ls-files", "-z", "--", *names)
            changed = uncommitted(top, names, staged=True) if tracked else []
        except EtabliError:
            return set()
        return {top / name for name in records(tracked)} - set(changed)

    def _hidden_elsewhere(self) -> list[Path]:
        home = Path.home()
        private = [f"{home}/{name}" for name in (*HOME_CREDENTIALS, *_PRIVATE_IN_HOME)]
        with contextlib.suppress(OSError), os.scandir(home) as entries:
            private += (entry.path for entry in entries if has_secret_name(entry.name) and entry.is_file())
        paths = existing([*private, config_folder(), data_folder(), *self._bounds.denied_elsewhere()])
        return [path for path in paths if not self._root.is_relative_to(path)]

    def _open_project(self, layout: Layout, repositories: list[Path]) -> None:
        layout.writable = existing(self._bounds.folders)
        protected = [folder / name for folder in layout.writable for name in PROTECTED_NAMES]
        if any(map(Path.home().resolve().is_relative_to, layout.writable)):
            protected += Path.home().glob(".*")  # such as .bashrc
        paths = existing([*protected, *repositories, *self._bounds.hook_scripts, *_git_folder(self._root)])
        layout.read_only = [path for path in paths if any(map(path.is_relative_to, layout.writable))]


def _tools(root: Path) -> list[Path]:
    """The project's packages, and the folders of the interpreters that they and the PATH link to."""
    packages = package_folders(root)
    links = [*(folder / "bin/python" for folder in packages), shutil.which("python")]
    return packages + [Path(link).resolve().parent for link in links if link]


def _git_folder(root: Path) -> list[Path]:
    """Where a worktree or a submodule keeps its git data."""
    top = top_folder(root)
    if not top or not (top / ".git").is_file():
        return []
    own = top / os.fsdecode((top / ".git").read_bytes().removeprefix(b"gitdir:").strip())
    return [own.parent.parent if own.parent.name == "worktrees" else own]
