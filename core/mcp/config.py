"""Which MCP servers are configured, and where."""

import os
import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from etabli.core.base import EtabliError, Json
from etabli.core.disk import project_folder
from etabli.core.json_file import parse_json, read_json
from etabli.core.locations import project_folders
from etabli.core.settings import Settings

PROJECT_FILE = ".mcp.json"
VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
FIELDS: dict[str, type] = {
    **dict.fromkeys(("type", "command", "cwd", "url"), str),
    **dict.fromkeys(("env", "headers", "oauth"), dict),
    "args": list,
}
OAUTH_FIELDS: dict[str, type] = {
    **dict.fromkeys(("clientId", "clientSecret", "clientMetadataUrl", "issuer", "scopes", "grant"), str),
    **dict.fromkeys(("privateKeyFile", "signingAlgorithm"), str),
    "callbackPort": int,
    "allowIssuerMismatch": bool,
}
JSON_NAMES = {
    str: "a string",
    list: "a list",
    dict: "an object",
    int: "a whole number",
    bool: "true or false",
}


@dataclass(frozen=True)
class ServerConfig:
    name: str
    source: Path
    entry: Json  # as written: it is shown to the user, so its variables stay unexpanded
    variables: tuple[tuple[str, str], ...] = ()  # to expand, over those of the environment
    folder: Path | None = None  # for one in a `.mcp.json`: that file's, which may be above the project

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
        self._check_kinds(self.entry, FIELDS)
        self._check_kinds(self.entry.get("oauth", {}), OAUTH_FIELDS)
        if self.transport not in ("stdio", "http", "sse"):
            raise EtabliError(f'type "{self.transport}" in {self.source} is not stdio, http or sse')
        needed = "command" if self.transport == "stdio" else "url"
        if not self.entry.get(needed):
            raise EtabliError(f'"{needed}" is missing in {self.source}')
        entry: Json = self._expanded()
        if needed == "url" and not is_url(entry["url"]):
            raise EtabliError(f'"url" in {self.source} must begin with http:// or https://')
        return entry

    def unset_variables(self) -> list[str]:
        return sorted({name for name, _ in VARIABLE.findall(str(self._expanded()))})

    def _expanded(self) -> Any:
        return _expand(self.entry, {**os.environ, **dict(self.variables)})

    def _check_kinds(self, values: Json, kinds: dict[str, type]) -> None:
        for field, kind in kinds.items():
            if field in values and not isinstance(values[field], kind):
                raise EtabliError(f'"{field}" in {self.source} must be {JSON_NAMES[kind]}')


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def scope_files(settings: Settings) -> dict[str, Path]:
    """Where servers are kept: yours for this project, the project's own, and yours for every project."""
    return {
        "local": project_folder(settings.root) / "mcp-v1.json",
        "project": settings.root / PROJECT_FILE,
        "user": settings.user_file,
    }


def configured(
    settings: Settings, files: tuple[Path | str, ...], project: list[ServerConfig], strict: bool = False
) -> dict[str, ServerConfig]:
    """The servers that count. For one name, `--mcp-config` wins, then the narrowest scope."""
    for path in files:
        if isinstance(path, Path) and not path.exists():
            raise EtabliError(f"--mcp-config: {path} does not exist")
    declined = [
        name for layer in settings.layers for name in layer.read("disabledMcpjsonServers", default=[])
    ]
    scopes = scope_files(settings)
    candidates = [config for path in files for config in read_server_file(path)]
    if not strict:
        own = [config for config in project if config.name not in declined]
        candidates[:0] = [*_servers_in(scopes["user"]), *own, *_servers_in(scopes["local"])]
    chosen = {}
    for config in candidates:
        variables = settings.variables() | {"CLAUDE_PROJECT_DIR": str(config.folder or settings.root)}
        chosen[config.name] = replace(config, variables=tuple(variables.items()))
    return {name: config for name, config in chosen.items() if not config.entry.get("disabled")}


def project_servers(root: Path) -> list[ServerConfig]:
    """From the top of the repository down to `root`. These count only once the project is trusted."""
    return [
        replace(config, folder=folder)
        for folder in reversed(project_folders(root))
        for config in read_server_file(folder / PROJECT_FILE)
    ]


def entries_in(data: Json, source: Path) -> dict[str, Json]:
    entries = data.get("mcpServers", {})
    if not isinstance(entries, dict) or not all(isinstance(entry, dict) for entry in entries.values()):
        raise EtabliError(f'{source}: "mcpServers" must be an object with an object for each server')
    return entries


def _servers_in(path: Path) -> list[ServerConfig]:
    return [ServerConfig(name, path, entry) for name, entry in entries_in(read_json(path), path).items()]


def read_server_file(given: Path | str) -> list[ServerConfig]:
    """Text is JSON from the command line. Servers under another key are in another program's format."""
    path = given if isinstance(given, Path) else Path("--mcp-config")
    data = read_json(given) if isinstance(given, Path) else parse_json(given, path)
    if "mcpServers" not in data and any(isinstance(value, dict) for value in data.values()):
        raise EtabliError(f'{path}: the servers must be listed under "mcpServers"')
    return [ServerConfig(name, path, entry) for name, entry in entries_in(data, path).items()]


def _expand(value: Any, variables: dict[str, str]) -> Any:
    def lookup(match: re.Match[str]) -> str:
        name, default = match.groups()
        return variables.get(name, match[0]) if default is None else variables.get(name) or default

    if isinstance(value, dict):
        return {key: _expand(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [_expand(item, variables) for item in value]
    return VARIABLE.sub(lookup, value) if isinstance(value, str) else value
