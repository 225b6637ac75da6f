"""The command line's options and the layers of settings files."""

import json
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from etabli.core.base import EtabliError, Json, Mode
from etabli.core.disk import config_folder, replace_file
from etabli.core.json_file import Keys, line_of, parse_json
from etabli.core.json_file import read_json as read_json
from etabli.core.locations import claude_folder, main_checkout_folders, project_folders

Scope = Literal["managed", "flag", "local", "project", "user"]

MANAGED_FILES = (
    Path("/etc/etabli/managed-settings.json"),
    Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")
    / "managed-settings.json",
)
# The top-level keys of our own files. docs/settings.md describes each.
SHARED_KEYS = (
    *("$schema", "permissions", "hooks", "disableAllHooks", "env"),
    *("disableSkillShellExecution", "claudeMdExcludes"),
    *("model", "effort", "reviewEachReply", "languageServers", "deferral", "disabledMcpjsonServers", "pages"),
)
PERSONAL_KEYS = (
    *("provider", "baseUrl", "models", "serverCompaction", "mcpServers"),
    *("theme", "keys", "extendedKeys", "notifications"),
)
MANAGED_KEYS = ("allowManagedPermissionRulesOnly", "allowManagedHooksOnly")
# The variables that etabli itself reads to reach the model. A project's `env` never sets them for etabli.
_API_VARIABLE = re.compile(
    r"ANTHROPIC_(?!MODEL$)\w+|CLAUDE_CODE_USE_\w+|AWS_\w+|CLOUD_ML_REGION|GOOGLE_APPLICATION_CREDENTIALS"
    r"|(?i:(https?|all|no)_proxy)|SSL_CERT_(FILE|DIR)|MCP_(TOOL_)?TIMEOUT"
)
_KINDS = {dict: "an object", list: "a list", str: "text", bool: "true or false"}


@dataclass(frozen=True)
class Options:
    root: Path  # the project: the folder etabli was started in, links resolved
    model: str | None = None
    effort: str | None = None
    mode: Mode | None = None
    allowed_tools: tuple[str, ...] = ()  # as typed: each may hold several comma-separated rules
    disallowed_tools: tuple[str, ...] = ()
    extra_folders: tuple[Path, ...] = ()
    mcp_configs: tuple[Path | str, ...] = ()  # files, or JSON
    strict_mcp_config: bool = False  # no servers but those
    tools: tuple[str, ...] | None = None  # the only built-in tools to offer
    fallback_models: tuple[str, ...] = ()
    json_schema: Json | None = None  # of the answer
    system_prompt: str | None = None  # replaces etabli's own
    append_system_prompt: str = ""
    max_turns: int | None = None
    max_budget_usd: float | None = None
    resume: str | None = None  # a conversation's id
    fork: bool = False  # go on in a copy of that conversation
    new_id: str | None = None  # for the new conversation, or the copy
    persist: bool = True  # save the conversation
    review: str | None = None  # `etabli review`: a git revision, or "" for the draft
    trust: bool = False
    draft: bool = True  # False in print mode without --draft
    settings: str = ""  # --settings: a file's name, or JSON


@dataclass(frozen=True)
class SettingsFile:
    path: Path
    scope: Scope
    ours: bool  # False for Claude Code's files, of which only some keys count
    data: Json
    folder: Path | None = None  # for a project's file, where its relative rules start and its hooks run
    is_file: bool = True  # False for JSON on the command line and for front matter

    @property
    def from_project(self) -> bool:
        return self.scope in ("local", "project")

    @property
    def is_writable(self) -> bool:
        return self.ours and self.scope not in ("managed", "flag")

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
        return EtabliError(f"{self.position(keys)}: {problem}")

    def position(self, keys: Keys) -> str:
        return f"{self.path}, line {line_of(self.path, keys)}" if self.is_file else str(self.path)

    def variables(self) -> dict[str, str]:
        """Its `env`. Numbers and booleans are usual there, and stand for their JSON text."""
        variables = {}
        for name, value in self.read("env", default={}).items():
            text = value if isinstance(value, str) else json.dumps(value)
            if isinstance(value, dict | list) or not re.fullmatch(r"[^=\0]+", name) or "\0" in text:
                raise self.error(("env", name), f"env.{name} must be a variable with text as its value")
            if value is not None:
                variables[name] = text
        return variables

    def _expect(self, keys: Keys, value: object, kind: type) -> None:
        wanted = _KINDS.get(kind, "a number")
        if _KINDS.get(type(value), "a number") != wanted:
            name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
            raise self.error(keys, f"{name[1:]} must be {wanted}")


class Settings:
    """Every settings file that applies to a project, highest precedence first."""

    def __init__(self, root: Path, flag: str = "") -> None:
        self.root = root
        self.folders = project_folders(root)
        self.main_folders = main_checkout_folders(self.folders)
        self.user_file = config_folder() / "settings.json"
        self.local_file = root / ".etabli/settings.local.json"
        self.layers: list[SettingsFile] = []
        self.warnings: tuple[str, ...] = ()  # settings that were understood but are not obeyed
        # Whether the user accepted a project's setting, by its kind and text. The policy replaces this.
        self.is_trusted: Callable[[str, str], bool] = lambda kind, text: False
        self._flag = _flag_layer(flag) if flag else None
        self.reload()
        self._export_api_variables()

    def reload(self) -> None:
        managed = [
            SettingsFile(path, "managed", file == MANAGED_FILES[0], read_json(path))
            for file in MANAGED_FILES
            for path in (*sorted(file.with_suffix(".d").glob("[!.]*.json"), reverse=True), file)
        ]
        user = {self.user_file: True, claude_folder() / "settings.json": False}
        self.layers = [
            *managed,
            *([self._flag] if self._flag else []),
            *(layer for layer in self._project_layers() if layer.path not in user),
            *(SettingsFile(path, "user", ours, read_json(path)) for path, ours in user.items()),
        ]

    def _project_layers(self) -> Iterator[SettingsFile]:
        """Nearest folder first. Local files are untracked, so a linked work tree has its main checkout's."""
        for folder in self.folders:
            sources: list[tuple[Path | None, Scope, str]] = [
                (folder, "local", "settings.local.json"),
                (self.main_folders.get(folder), "local", "settings.local.json"),
                (folder, "project", "settings.json"),
            ]
            for parent, scope, name in sources:
                for path in (parent / ".etabli" / name, parent / ".claude" / name) if parent else ():
                    yield SettingsFile(path, scope, path.parent.name == ".etabli", read_json(path), folder)

    def _export_api_variables(self) -> None:
        """The SDK looks for them in the process's environment."""
        for layer in reversed(self._model_layers()):
            if not layer.from_project:
                variables = layer.variables().items()
                os.environ.update(item for item in variables if _API_VARIABLE.fullmatch(item[0]))

    def _model_layers(self) -> list[SettingsFile]:
        """Claude Code's server and model are not meant for a server that etabli's own settings choose."""
        has_own_server = self.personal("baseUrl") or self.personal("provider")
        return [layer for layer in self.layers if layer.ours or not has_own_server]

    def variables(self, layers: list[SettingsFile] | None = None) -> dict[str, str]:
        """What `env` sets for commands, hooks and MCP servers."""
        return {
            name: value
            for layer in reversed(layers or self.layers)
            for name, value in layer.variables().items()
            if not layer.from_project or self.is_trusted("variable", f"{name}={value}")
        }

    def model(self) -> str | None:
        """The model to use when no flag names one."""
        layers = self._model_layers()
        if name := self.variables(layers).get("ANTHROPIC_MODEL") or os.environ.get("ANTHROPIC_MODEL"):
            return name
        for layer in layers:
            name = str(layer.read("model", default=""))
            if name and (layer.ours or not layer.from_project or self.is_trusted("model", name)):
                return name
        return None

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings += (text,)

    def warn_of_unread_keys(self, layer: SettingsFile) -> None:
        """Claude Code's files hold much that is not for us. In our own, such a key is a mistake."""
        if layer.from_project and "ANTHROPIC_BASE_URL" in layer.variables():
            self.warn(
                f"{layer.path}: a project cannot set the API's address, so etabli's own requests ignore "
                f"ANTHROPIC_BASE_URL there; set it in your shell or in {self.user_file}"
            )
        if not layer.ours or layer.scope == "flag":  # scripts pass Claude Code's keys there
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
    def personal_layers(self) -> list[SettingsFile]:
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
            if path == self.local_file:
                _hide_from_git(path)
            is_shared = path != self.user_file and target.exists()  # the user's own file may hold tokens
            text = json.dumps(data, indent=2, ensure_ascii=False) + "\n"
            mode = stat.S_IMODE(target.stat().st_mode) if is_shared else 0o600
            replace_file(target, text.encode(errors="backslashreplace"), mode)
        except OSError as error:
            raise EtabliError(f"{path} cannot be written: {error.strerror}") from error
        self.reload()


def _first(layers: list[SettingsFile], key: str, default: Any) -> Any:
    found = (layer.read(key, default=default) for layer in layers if layer.ours and key in layer.data)
    return next(found, default)


def _flag_layer(flag: str) -> SettingsFile:
    is_inline = flag.lstrip().startswith("{")
    path = Path("--settings") if is_inline else Path(os.path.expanduser(flag)).absolute()
    try:
        text = flag if is_inline else path.read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise EtabliError(f"--settings: {error}") from error
    return SettingsFile(path, "flag", True, parse_json(text, path), is_file=not is_inline and path.is_file())


def _hide_from_git(path: Path) -> None:
    """With a .gitignore beside it, which also works in a repository that is made later."""
    ignore = path.with_name(".gitignore")
    is_file = ignore.is_file(follow_symlinks=False)
    lines = ignore.read_bytes().splitlines() if is_file else [b"/.gitignore"]
    if (line := os.fsencode(f"/{path.name}")) not in lines:
        replace_file(ignore, b"\n".join([*lines, line, b""]), None)
