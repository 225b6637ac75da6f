"""The command line's options and the layers of settings files."""

import json
import re
import stat
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from etabli.core.base import EtabliError, Json, Mode, size
from etabli.core.disk import config_folder, replace_file

Scope = Literal["managed", "local", "project", "user"]
Keys = tuple[str | int, ...]  # the way to a value in a JSON document

MAX_BYTES = 4 << 20
MANAGED_FILES = (
    Path("/etc/etabli/managed-settings.json"),
    Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")
    / "managed-settings.json",
)
# The top-level keys of our own files. docs/settings.md describes each.
SHARED_KEYS = (
    *("$schema", "permissions", "hooks", "disableAllHooks"),
    *("model", "effort", "deferral", "disabledMcpjsonServers", "pages"),
)
PERSONAL_KEYS = (
    *("provider", "baseUrl", "models", "serverCompaction", "mcpServers"),
    *("theme", "keys", "extendedKeys", "notifications"),
)
MANAGED_KEYS = ("allowManagedPermissionRulesOnly", "allowManagedHooksOnly")
_KINDS = {dict: "an object", list: "a list", str: "text", bool: "true or false"}
_STRING = r'"(?:[^"\\]|\\.)*"'
_TOKEN = re.compile(rf"(?P<key>{_STRING})\s*:|{_STRING}|[][{{}}]|[\w.+-]+")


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

    @property
    def from_project(self) -> bool:
        return self.scope in ("local", "project")

    @property
    def is_writable(self) -> bool:
        return self.ours and self.scope != "managed"

    def read(self, *keys: str | int, default: Any) -> Any:
        """The value at `keys`, which must be of the same kind as `default`, unless that is None."""
        value: Any = self.data
        for depth, key in enumerate(keys):
            self._expect(keys[:depth], value, list if isinstance(key, int) else dict)
            value = value[key] if isinstance(key, int) else value.get(key)
            if value is None:
                return default
        if default is not None:
            self._expect(keys, value, type(default))
        return value

    def error(self, keys: Keys, problem: str) -> EtabliError:
        return EtabliError(f"{self.path}, line {_line_of(_read_text(self.path), keys)}: {problem}")

    def _expect(self, keys: Keys, value: object, kind: type) -> None:
        wanted = _KINDS.get(kind, "a number")
        if _KINDS.get(type(value), "a number") != wanted:
            name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
            raise self.error(keys, f"{name[1:]} must be {wanted}")


class Settings:
    """Every settings file that applies to a project, highest precedence first."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.user_file = config_folder() / "settings.json"
        self.local_file = root / ".etabli/settings.local.json"
        self.layers: list[Layer] = []
        self.warnings: tuple[str, ...] = ()  # settings that were understood but are not obeyed
        self.reload()

    def reload(self) -> None:
        sources: dict[Path, tuple[Scope, bool]] = {
            MANAGED_FILES[0]: ("managed", True),
            MANAGED_FILES[1]: ("managed", False),
            self.local_file: ("local", True),
            self.root / ".claude/settings.local.json": ("local", False),
            self.root / ".etabli/settings.json": ("project", True),
            self.root / ".claude/settings.json": ("project", False),
            self.user_file: ("user", True),
            Path.home() / ".claude/settings.json": ("user", False),
        }
        self.layers = [Layer(path, scope, ours, read_json(path)) for path, (scope, ours) in sources.items()]

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings += (text,)

    def warn_of_unread_keys(self, layer: Layer) -> None:
        """Claude Code's files hold much that is not for us. In our own, such a key is a mistake."""
        if not layer.ours:
            return
        known = SHARED_KEYS + (MANAGED_KEYS if layer.scope == "managed" else ())
        for key in layer.data:
            if key not in (*known, *PERSONAL_KEYS):
                self.warn(f'{layer.path}: "{key}" is not a setting of etabli, and is ignored')
            elif key in PERSONAL_KEYS and layer.from_project:
                self.warn(f'{layer.path}: a project cannot set "{key}"; it counts only in {self.user_file}')

    def get(self, key: str, default: Any = None) -> Any:
        """A setting that a project may choose too."""
        return _first(self.layers, key, default)

    def personal(self, key: str, default: Any = None) -> Any:
        """A setting that a project cannot give, such as an address or a token."""
        return _first(self.personal_layers, key, default)

    @property
    def personal_layers(self) -> list[Layer]:
        """Our own files that no project can write, highest precedence first."""
        return [layer for layer in self.layers if layer.ours and not layer.from_project]

    def save(self, path: Path, key: str, value: Any) -> None:
        """Set one top-level key in one of our own files; None removes it."""
        target = path.resolve()
        if path != self.user_file and path.is_relative_to(self.root) and not target.is_relative_to(self.root):
            raise EtabliError(f"{path} leads out of the project, to {target}, so it was not written")
        data = {name: item for name, item in (read_json(path) | {key: value}).items() if item is not None}
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            is_shared = path != self.user_file and target.exists()  # the user's own file may hold tokens
            text = json.dumps(data, indent=2, ensure_ascii=False) + "\n"
            mode = stat.S_IMODE(target.stat().st_mode) if is_shared else 0o600
            replace_file(target, text.encode(errors="backslashreplace"), mode)
        except OSError as error:
            raise EtabliError(f"{path} cannot be written: {error.strerror}") from error
        self.reload()


def _first(layers: list[Layer], key: str, default: Any) -> Any:
    found = (layer.read(key, default=default) for layer in layers if layer.ours and key in layer.data)
    return next(found, default)


def read_json(path: Path) -> Json:
    """A JSON object from a file, empty if there is no such file."""
    text = _read_text(path)

    def without_repeats(pairs: list[tuple[str, Any]]) -> Json:
        """JSON keeps the last of two equal keys, which would silently drop a list of deny rules."""
        data: Json = {}
        for key, value in pairs:
            if key in data:
                raise json.JSONDecodeError(f'"{key}" is given twice', text, _repeated_key(text))
            data[key] = value
        return data

    try:
        data = json.loads(text.rstrip() or "{}", object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise EtabliError(f"{path}, line {error.lineno}: {error.msg}{_hint(text, error.pos)}") from error
    except (ValueError, RecursionError) as error:
        raise EtabliError(f"{path} cannot be read: {error}") from error
    if not isinstance(data, dict):
        raise EtabliError(f"{path}, line 1: expected a JSON object")
    return data


def _hint(text: str, offset: int) -> str:
    if text.startswith(("//", "/*", "#"), offset):
        return " (JSON has no comments)"
    ends_list = text.startswith(("]", "}"), offset) and text[:offset].rstrip().endswith(",")
    return " (JSON allows no comma after the last item)" if ends_list else ""


def _read_text(path: Path) -> str:
    try:
        if not path.exists():
            return ""
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise EtabliError(f"{path} cannot be read: it is not a regular file of at most {size(MAX_BYTES)}")
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise EtabliError(f"{path}, line {line}: this is not UTF-8; save the file as UTF-8") from error
    except OSError as error:
        raise EtabliError(f"{path} cannot be read: {error.strerror}") from error


def _places(text: str) -> Iterator[tuple[Keys, int]]:
    """The way to each value of a JSON text, and the offset at which it starts."""
    keys: list[str | int] = []  # -1 stands for a list's start, or for an object's key still to come
    brackets: list[str] = []
    for token in _TOKEN.finditer(text):
        if token[0] in "]}":
            del keys[-1], brackets[-1]
        elif token["key"]:
            keys[-1] = json.loads(token["key"])
        else:
            if brackets[-1:] == ["["]:
                keys[-1] = int(keys[-1]) + 1
            yield tuple(keys), token.start()
            if token[0] in "[{":
                keys.append(-1)
                brackets.append(token[0])


def _line_of(text: str, keys: Keys) -> int:
    offset = next((offset for place, offset in _places(text) if place == keys), 0)
    return text.count("\n", 0, offset) + 1


def _repeated_key(text: str) -> int:
    first: dict[Keys, int] = {}
    return next(offset for place, offset in _places(text) if first.setdefault(place, offset) != offset)
