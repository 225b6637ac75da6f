"""The command line's options and the layers of settings files."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from core.base import EtabliError, Json, Mode
from core.disk import config_folder, replace_file

Scope = Literal["managed", "local", "project", "user"]


@dataclass(frozen=True)
class Options:
    root: Path  # the project: the folder etabli was started in, links resolved
    model: str | None = None
    effort: str | None = None
    mode: Mode | None = None
    allowed_tools: tuple[str, ...] = ()  # as typed: each may hold several comma-separated rules
    disallowed_tools: tuple[str, ...] = ()
    extra_folders: tuple[Path, ...] = ()
    mcp_configs: tuple[Path, ...] = ()
    append_system_prompt: str = ""
    max_turns: int | None = None
    max_budget_usd: float | None = None
    resume: str | None = None  # a conversation's id
    trust: bool = False


@dataclass(frozen=True)
class Layer:
    path: Path
    scope: Scope
    ours: bool  # of Claude Code's files, only `permissions` and `hooks` count
    data: Json


class Settings:
    """Every settings file that applies to a project, highest precedence first."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.user_file = config_folder() / "settings.json"
        self.local_file = root / ".etabli/settings.local.json"
        self.layers: list[Layer] = []
        self.reload()

    def reload(self) -> None:
        sources: list[tuple[Path, Scope, bool]] = [
            (self.local_file, "local", True),
            (self.root / ".claude/settings.local.json", "local", False),
            (self.root / ".etabli/settings.json", "project", True),
            (self.root / ".claude/settings.json", "project", False),
            (self.user_file, "user", True),
            (Path.home() / ".claude/settings.json", "user", False),
        ]
        self.layers = [Layer(path, scope, ours, read_json(path)) for path, scope, ours in sources]

    def get(self, key: str, default: Any = None) -> Any:
        """A setting that a project may choose too."""
        return next((layer.data[key] for layer in self.layers if layer.ours and key in layer.data), default)

    def personal(self, key: str, default: Any = None) -> Any:
        """A setting that only the user's own file can give, such as an address or a token."""
        return next(layer for layer in self.layers if layer.path == self.user_file).data.get(key, default)

    def save(self, path: Path, key: str, value: Any) -> None:
        """Set one top-level key in one of our own files; None removes it."""
        data = {name: item for name, item in (read_json(path) | {key: value}).items() if item is not None}
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path.resolve(), json.dumps(data, indent=2).encode() + b"\n")
        self.reload()


def read_json(path: Path) -> Json:
    """A JSON object from a file, empty if there is no such file."""
    try:
        data = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except json.JSONDecodeError as error:
        raise EtabliError(f"{path}, line {error.lineno}: {error.msg}") from error
    except (OSError, ValueError) as error:
        raise EtabliError(f"{path} cannot be read: {error}") from error
    if not isinstance(data, dict):
        raise EtabliError(f"{path}, line 1: expected a JSON object")
    return data
