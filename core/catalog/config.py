"""Which MCP servers are configured, and where."""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from core.base import EtabliError, Json
from core.settings import Settings, read_json

PROJECT_FILE = ".mcp.json"
VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
FIELDS = {"type": str, "command": str, "url": str, "args": list, "env": dict, "headers": dict, "oauth": dict}
JSON_NAMES = {str: "a string", list: "a list", dict: "an object"}


@dataclass(frozen=True)
class ServerConfig:
    name: str
    source: Path
    entry: Json  # as written: it is shown to the user, so its variables stay unexpanded

    @property
    def transport(self) -> str:
        kind = str(self.entry.get("type", "http" if "url" in self.entry else "stdio"))
        return "http" if kind == "streamable-http" else kind

    @property
    def target(self) -> str:
        """The address or the command line."""
        if self.transport != "stdio":
            return str(self.entry.get("url", ""))
        arguments = self.entry.get("args")
        words = [self.entry.get("command", ""), *(arguments if isinstance(arguments, list) else ())]
        return shlex.join(map(str, words))

    def checked(self) -> Json:
        """The entry with its variables expanded, or an error that names what is wrong with it."""
        for field, kind in FIELDS.items():
            if field in self.entry and not isinstance(self.entry[field], kind):
                raise EtabliError(f'"{field}" in {self.source} must be {JSON_NAMES[kind]}')
        if self.transport not in ("stdio", "http", "sse"):
            raise EtabliError(f'type "{self.transport}" in {self.source} is not stdio, http or sse')
        needed = "command" if self.transport == "stdio" else "url"
        if not self.entry.get(needed):
            raise EtabliError(f'"{needed}" is missing in {self.source}')
        return {field: _expand(value) for field, value in self.entry.items()}

    def unset_variables(self) -> list[str]:
        return sorted({name for name, _ in VARIABLE.findall(str(_expand(self.entry)))})


def configured(
    settings: Settings, files: tuple[Path, ...], project: list[ServerConfig]
) -> dict[str, ServerConfig]:
    """The servers that count. For one name, `--mcp-config` beats the project, which beats the user."""
    for path in files:
        if not path.exists():
            raise EtabliError(f"--mcp-config: {path} does not exist")
    given = [config for path in files for config in servers_in(path)]
    return {config.name: config for config in (*servers_in(settings.user_file), *project, *given)}


def project_servers(root: Path) -> list[ServerConfig]:
    """These count only once the project is trusted."""
    return servers_in(root / PROJECT_FILE)


def servers_in(path: Path) -> list[ServerConfig]:
    entries = read_json(path).get("mcpServers", {})
    if not isinstance(entries, dict) or not all(isinstance(entry, dict) for entry in entries.values()):
        raise EtabliError(f'{path}: "mcpServers" must be an object with an object for each server')
    return [ServerConfig(name, path, entry) for name, entry in entries.items() if not entry.get("disabled")]


def _expand(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _expand(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_expand(item) for item in value]
    return VARIABLE.sub(_variable, value) if isinstance(value, str) else value


def _variable(match: re.Match[str]) -> str:
    name, default = match.groups()
    return os.environ.get(name, match[0]) if default is None else os.environ.get(name) or default
