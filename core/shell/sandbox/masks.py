"""Which secret and denied files a confined command must not read."""

import contextlib
import os
import re
import sys
import threading
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Protocol

from etabli.core.base import EtabliError, short_path
from etabli.core.disk import config_folder, data_folder
from etabli.core.inotify import Inotify
from etabli.core.locations import claude_folder
from etabli.core.repository import git, records, top_folder
from etabli.core.shell.losses.listing import first_few, uncommitted
from etabli.core.shell.sandbox.bubblewrap import mask_file
from etabli.core.shell.sandbox.confinement import RETRY, Confinement
from etabli.core.shell.sandbox.index import MAX_FOLDERS, PathIndex, walk
from etabli.core.shell.sandbox.layout import existing, is_within
from etabli.core.shell.sandbox.mount import Mount
from etabli.core.shell.secrets import HOME_CREDENTIALS, has_secret_name
from etabli.core.shell.verdict import Part

MAX_MASKS = 1_000
_READ = 0x1  # IN_ACCESS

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


class Bounds(Protocol):
    """What the policy knows about places."""

    root: Path
    folders: list[Path]  # the root first
    hook_scripts: set[Path]

    @property
    def unreadable(self) -> Collection[object]: ...  # the rules behind `deny_reading`
    def hide(self, path: str) -> bool: ...
    def deny_reading(self, path: str) -> bool: ...
    def denied_elsewhere(self) -> list[Path]: ...


class Masks:
    def __init__(self, bounds: Bounds) -> None:
        self._bounds = bounds
        self._root = bounds.root
        self._index = PathIndex(map(str, bounds.folders), self._is_notable)
        self._others: dict[
            Path, PathIndex
        ] = {}  # of the repository around the project, and of linked packages
        self._inotify: Inotify | None = None
        self._reads = 0

    def in_project(self) -> list[Path] | None:
        """None if the project is too large to tell. The first call walks it."""
        return self._hidden_in(self._index)

    def warm(self, stop: threading.Event) -> None:
        self._index.warm(stop)

    def sockets_and_repositories(self) -> list[Path]:
        notable = map(Path, self._index.paths() or ())
        return [path for path in notable if path.name == ".git" or path.is_socket()]

    def for_command(
        self, confinement: Confinement, parts: Collection[Part], mount: Mount | None, others: list[Path]
    ) -> dict[Path, bool]:
        """The paths to mask, and whether each is a folder. `others` are trees in sight beside the project."""
        searches = any(part.searches for part in parts)
        sees_secrets = confinement.level == "check" and not searches  # tests load `.env` and their own keys
        if sees_secrets and not self._bounds.unreadable:
            return {}
        found = [self.in_project(), *map(self._hidden_beside, others)]
        hidden = list(dict.fromkeys(path for paths in found for path in paths or ()))
        drafted = self._hidden_in_draft(mount) if mount else []
        hidden += drafted
        if sees_secrets:
            hidden = list(filter(self._is_denied_to_checks, hidden))
        if None in found or len(hidden) > MAX_MASKS:
            if searches or confinement.level == "work":
                raise EtabliError(
                    f"The sandbox cannot mask this project's secrets: it has over {MAX_FOLDERS:,} folders or "
                    f"{MAX_MASKS:,} such files. Use the file tools, or {RETRY}."
                )
            hidden = hidden[:MAX_MASKS]
        if searches:
            confinement.unsearched = self._in_brief(hidden)
        if not sees_secrets:
            hidden = self._without_misleading_git(confinement, parts, hidden, drafted)
        if hidden and confinement.level == "work":
            confinement.masked_read = self._watch_for_reads(self._in_brief(hidden))
        sources = {path: _source(path, mount) for path in hidden}  # a mask would create a missing file
        return {
            path: source.is_dir() for path, source in sources.items() if source and not source.is_symlink()
        }

    def elsewhere(self) -> list[Path]:
        """Credentials in the home folder and in the folders above the project, and etabli's own files."""
        home = Path.home()
        private = [f"{home}/{name}" for name in (*HOME_CREDENTIALS, *_PRIVATE_IN_HOME)]
        private += _secret_files(home)
        own = (claude_folder(), config_folder(), data_folder())
        paths = existing([*private, *own, *self._bounds.denied_elsewhere()])
        return [path for path in paths if not is_within(self._root, [path])]

    def above_project(self) -> list[Path]:
        return existing(path for folder in self._root.parents for path in _secret_files(folder))

    def hides(self, path: str, name: str) -> bool:
        """Quick enough to ask of every file."""
        if has_secret_name(name):
            return self._bounds.hide(path)
        return bool(self._bounds.unreadable) and self._bounds.deny_reading(path)

    def _is_notable(self, entry: os.DirEntry[str]) -> bool:
        """Called for every entry of the tree, so the cheap tests come first."""
        if entry.name == ".git" or not (entry.is_file() or entry.is_dir() or entry.is_symlink()):
            return True
        return self.hides(entry.path, entry.name)

    def _hidden_in(self, index: PathIndex) -> list[Path] | None:
        notable = index.paths()
        return None if notable is None else existing(path for path in notable if self._bounds.hide(path))

    def _hidden_beside(self, folder: Path) -> list[Path] | None:
        if folder not in self._others:
            covered = set(map(str, self._bounds.folders))  # an index does not enter what it finds notable
            index = PathIndex([str(folder)], lambda entry: entry.path in covered or self._is_notable(entry))
            self._others[folder] = index
        return self._hidden_in(self._others[folder])

    def _hidden_in_draft(self, mount: Mount) -> list[Path]:
        """A check sees secrets, and may have copied or moved one."""
        hidden = []
        for layer in mount.layers:
            for entry in walk(layer.upper):
                path = f"{layer.lower}{entry.path.removeprefix(str(layer.upper))}"
                is_denied = bool(self._bounds.unreadable) and self._bounds.deny_reading(path)
                if is_denied or (has_secret_name(entry.name) and entry.is_file() and self._bounds.hide(path)):
                    hidden.append(Path(path))
        return hidden

    def _without_misleading_git(
        self, confinement: Confinement, parts: Collection[Part], hidden: list[Path], drafted: list[Path]
    ) -> list[Path]:
        """git reports a masked file as changed. What is as git holds it, git can print anyway."""
        gits = [part.words for part in parts if part.words[:1] == ("git",)]
        greps = ["grep" in words for words in gits]
        unchanged = set() if all(greps) else self._unchanged_in_git(hidden) - set(drafted)
        runs_more = any(
            part.searches or (part.level != "read" and part.words[:1] != ("git",)) for part in parts
        )
        shown = {path for path in unchanged if not self._bounds.deny_reading(str(path))}
        if runs_more or any(greps):
            shown = set()
        if names := self._in_brief(unchanged - shown):
            confinement.remarks.append(f"The sandbox masks {names}, which git may wrongly report as changed.")
        return [path for path in hidden if path not in shown]

    def _watch_for_reads(self, names: str) -> Callable[[], str]:
        """Every mask is the same file, so the kernel can say that one was read, though not which."""
        if sys.platform != "linux":
            return str
        inotify = self._inotify = self._inotify or Inotify()
        inotify.watch(str(mask_file()), _READ)

        def count() -> int:
            self._reads += len(list(inotify.take()))
            return self._reads

        before = count()
        return lambda: names if count() > before else ""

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


def _source(path: Path, mount: Mount | None) -> Path | None:
    layer = mount.layer_of(path) if mount else None
    return layer.source(path) if layer else path


def _secret_files(folder: Path) -> list[str]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return [entry.path for entry in entries if has_secret_name(entry.name) and entry.is_file()]
    return []
