"""Where the values to redact come from, and which of them a call was approved to show."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Protocol

from etabli.core.disk import data_folder
from etabli.core.intents import Intent
from etabli.core.policy.decision import Decision
from etabli.core.policy.rulebook import Rulebook
from etabli.core.repository import git_folders
from etabli.core.secrets.redactor import read_secret_file
from etabli.core.settings import Settings
from etabli.core.shell.sandbox import Sandbox
from etabli.core.shell.secrets import has_secret_name

_IN_HOME = """
    .aws/credentials .docker/config.json .config/gh/hosts.yml .kube/config .cargo/credentials.toml
    .config/git/credentials .terraform.d/credentials.tfrc.json .gem/credentials .cache/huggingface/token
""".split()  # noqa: SIM905
_CONFIGS = (".mcp.json", ".yarnrc.yml", "auth.json", ".claude/settings.local.json")
_MOST_FILES_IN_FOLDER = 100
_MOST_FOLDERS = 100
_NOT_ENTERED = re.compile(r"\.git|\.?venv|node_modules|__pycache__|\.\w+_cache")


class PolicyView(Protocol):
    """What is needed of the policy, which imports this module."""

    settings: Settings
    exported: dict[str, str | None]

    @property
    def book(self) -> Rulebook: ...
    @property
    def sandbox(self) -> Sandbox: ...
    def is_secret(self, path: Path) -> bool: ...
    def environment(self) -> dict[str, str]: ...


class SecretSources:
    def __init__(self, policy: PolicyView) -> None:
        self._policy = policy
        # Set from the first command on, whose sandbox walks the whole project anyway.
        self.is_thorough = False
        self.were_listed = False

    def variables(self) -> Iterator[tuple[str, str]]:
        yield from self._inherited
        yield from self._policy.settings.variables().items()
        yield from ((name, value) for name, value in self._policy.exported.items() if value)

    def files(self) -> Iterator[Path]:
        """The secret files that no rule lets the model read."""
        self.were_listed = True
        yield from self._outside
        places = self._policy.book.places
        hidden = self._policy.sandbox.hidden() if self.is_thorough else None
        for path in (*self._near_top, *self._named_in(places.root)) if hidden is None else hidden:
            if not places.unreadable or places.is_secret(str(path)):
                if path.is_dir():
                    yield from sorted(path.glob("*"))[:_MOST_FILES_IN_FOLDER]
                else:
                    yield path

    def configs(self) -> list[Path]:
        """Files that may be read unasked, and where people keep a token or a password all the same."""
        return self._configs

    @cached_property
    def _configs(self) -> list[Path]:
        folders = self._policy.settings.folders
        named = (folder / name for folder in folders for name in _CONFIGS)
        of_git = [Path.home() / ".gitconfig", Path.home() / ".config/git/config"]
        with contextlib.suppress(OSError):
            of_git.append(git_folders(folders[-1])[1] / "config")
        return [*of_git, *named]

    @cached_property
    def _inherited(self) -> list[tuple[str, str]]:
        return list(os.environ.items())

    @cached_property
    def _near_top(self) -> list[Path]:
        """Breadth first and bounded, so that a first Read does not wait for a walk of a large project."""
        places = self._policy.book.places
        found = []
        folders = [str(folder) for folder in places.folders]
        for folder in itertools.islice(folders, _MOST_FOLDERS):  # the list grows meanwhile
            with contextlib.suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    if has_secret_name(entry.name) and places.hide(entry.path):
                        found.append(Path(entry.path))
                    elif entry.is_dir(follow_symlinks=False) and not _NOT_ENTERED.fullmatch(entry.name):
                        folders.append(entry.path)
        return found

    @cached_property
    def _outside(self) -> list[Path]:
        """Those that programs load unasked: the user's, and those above the project in its repository."""
        home = Path.home()
        settings = self._policy.settings
        named = (path for folder in (home, *settings.folders[1:]) for path in self._named_in(folder))
        stores = [data_folder() / "credentials.json", *(home / name for name in _IN_HOME)]
        return [*named, *filter(os.path.isfile, stores)]

    def _named_in(self, folder: Path) -> Iterator[Path]:
        with contextlib.suppress(OSError):
            paths = (folder / name for name in os.listdir(folder) if has_secret_name(name))
            yield from (path for path in paths if self._policy.book.places.hide(str(path)))


def approved_content(policy: PolicyView, intent: Intent, decision: Decision) -> str:
    """The secret files and variables that an allowed call names in order to print them.

    Such a call always asks, so the user, a rule that names the secret or bypassPermissions has agreed.
    A program that merely uses a secret, such as `source .env`, is not approved to show it.
    """
    paths = list(intent.reads)
    names: list[str] = []
    for part in decision.verdict.parts if decision.verdict and intent.command else ():
        if part.level_if_readable == "read":
            paths += part.reads
        if intent.command and decision.by == "user" and part.words[:1] in (("echo",), ("printenv",)):
            names += re.findall(r"\w+", intent.command.text[slice(*part.span)])
    texts = [read_secret_file(path) for path in paths if policy.is_secret(path)]
    variables = policy.environment() if names else {}
    return "\n".join([*texts, *(variables.get(name, "") for name in names)])
