"""`etabli mcp`: add, list and remove MCP servers, and sign in to them."""

import argparse
import asyncio
import json
import re
from pathlib import Path

from etabli.core.base import EtabliError, Json, short_path
from etabli.core.changes.text import load
from etabli.core.mcp.config import ServerConfig, configured, entries_in, is_url, project_servers, scope_files
from etabli.core.mcp.servers import McpServers, check
from etabli.core.pages.browser import open_in_browser
from etabli.core.policy.policy import Policy
from etabli.core.settings import Options, Settings, read_json
from etabli.tui.display.text import one_line
lazy from etabli.core.mcp.oauth import authenticator

REACH = {
    "user": "for all your projects",
    "local": "for you alone, in this project",
    "project": "for all who trust this project; write a secret there as ${NAME}",
}


def main(argv: list[str]) -> int:
    arguments = _parse(argv[1:] or ["list"])
    settings = Settings(Path.cwd().resolve())
    match arguments.action:
        case "add":
            _add(settings, arguments.scope, arguments.name, _entry(arguments))
        case "add-json":
            _add(settings, arguments.scope, arguments.name, _json_entry(arguments.json))
        case "import":
            _import(settings)
        case "remove":
            _remove(settings, arguments.name, arguments.scope)
        case _:
            return _connect(settings, arguments)
    return 0


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="etabli mcp", description="Manage MCP servers.")
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    add = actions.add_parser("add", help="add a server: NAME URL, or NAME -- COMMAND [ARGUMENT...]")
    add_json = actions.add_parser("add-json", help="add a server from its entry: NAME JSON")
    actions.add_parser("import", help="copy the servers that you added to Claude Code")
    listing = actions.add_parser("list", help="connect to each server and show its state")
    remove = actions.add_parser("remove", help="remove a server")
    login = actions.add_parser("login", help="sign in to a server in the browser")
    logout = actions.add_parser("logout", help="forget a server's tokens")
    for action in (add, add_json, remove, login, logout):
        action.add_argument("name")
    for action in (add, add_json):
        scopes = "all your projects (the default), you alone in this project, or .mcp.json"
        action.add_argument("-s", "--scope", choices=list(REACH), default="user", help=scopes)
    remove.add_argument("-s", "--scope", choices=list(REACH), help="needed if several have that name")
    for action in (listing, login, logout):
        action.add_argument("--mcp-config", type=Path, action="append", default=[], metavar="FILE")
        action.add_argument("--trust", action="store_true", help="trust this project for the run")
    add_json.add_argument("json")
    add.add_argument("target", nargs="*", help="the URL, or the command and its arguments")
    add.add_argument("-t", "--transport", choices=["stdio", "http", "sse"])
    add.add_argument("-e", "--env", action="append", default=[], metavar="NAME=VALUE")
    add.add_argument("-H", "--header", action="append", default=[], metavar="'NAME: VALUE'")
    if words[0] != "add":
        return parser.parse_args(words)
    cut = words.index("--") if "--" in words else len(words)  # what follows is the server's own command line
    arguments, unknown = add.parse_known_intermixed_args(words[1:cut], argparse.Namespace(action="add"))
    if unknown:
        add.error(f"{unknown[0]} is not an option of etabli. Put -- before the server's command.")
    arguments.target += words[cut + 1 :]
    return arguments


def _entry(arguments: argparse.Namespace) -> Json:
    if not (target := arguments.target):
        raise EtabliError("Give a URL, or a command after --.")
    transport = arguments.transport or ("http" if is_url(target[0]) else "stdio")
    if transport == "stdio" and not arguments.header:
        entry = {"command": target[0], "args": target[1:], "env": _pairs(arguments.env, "=")}
    elif transport != "stdio" and len(target) == 1 and not arguments.env:
        entry = {"type": transport, "url": target[0], "headers": _pairs(arguments.header, ":")}
    else:
        raise EtabliError("A URL takes only --header; a command takes only --env and arguments.")
    return {key: value for key, value in entry.items() if value}


def _pairs(texts: list[str], separator: str) -> dict[str, str]:
    if not all(separator in text[1:] for text in texts):
        raise EtabliError(f"Each --env or --header needs the form NAME{separator}VALUE.")
    return {name: value.strip() for name, _, value in (text.partition(separator) for text in texts)}


def _json_entry(text: str) -> Json:
    try:
        entry = json.loads(text)
    except ValueError as error:
        raise EtabliError(f"That is not JSON: {error}") from error
    if not isinstance(entry, dict):
        raise EtabliError('Give an object, such as {"command": "my-server"}.')
    return entry


def _entries(path: Path) -> dict[str, Json]:
    return entries_in(read_json(path), path)


def _add(settings: Settings, scope: str, name: str, entry: Json) -> None:
    path = scope_files(settings)[scope]
    if not re.fullmatch(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*", name):
        raise EtabliError("A server's name is letters and digits, with single - or _ between them.")
    config = ServerConfig(name, path, entry)
    if not config.unset_variables():
        config.checked()
    if name in (entries := _entries(path)):
        raise EtabliError(f"{path} already has a server named {name}. Remove it first.")
    settings.save(path, "mcpServers", entries | {name: entry})
    print(f"Added {name} to {path}, {REACH[scope]}.")


def _import(settings: Settings) -> None:
    """Each keeps its scope. A server of ours with the same name stays as it is."""
    source = Path.home() / ".claude.json"
    data = _large_json(source)
    projects = data.get("projects")
    here = projects.get(str(settings.root)) if isinstance(projects, dict) else None
    found = {
        "user": entries_in(data, source),
        "local": entries_in(here, source) if isinstance(here, dict) else {},
    }
    if not any(found.values()):
        raise EtabliError(f"{source} has no MCP server for you or for this project.")
    for scope, theirs in found.items():
        path = scope_files(settings)[scope]
        ours = _entries(path)
        if theirs:
            settings.save(path, "mcpServers", theirs | ours)
        for name in theirs:
            report = f"Kept the {name} that you have." if name in ours else f"Added {name}, {REACH[scope]}."
            print(one_line(report))


def _large_json(path: Path) -> Json:
    """Claude Code also keeps its history and caches in this file, which outgrows the limit on settings."""
    try:
        data = json.loads(load(path) or b"{}")
    except (OSError, ValueError, RecursionError) as error:
        raise EtabliError(f"{path} cannot be read: {error}") from error
    if not isinstance(data, dict):
        raise EtabliError(f"{path} does not hold a JSON object.")
    return data


def _remove(settings: Settings, name: str, scope: str | None) -> None:
    files = {each: path for each, path in scope_files(settings).items() if scope in (None, each)}
    holders = [each for each, path in files.items() if name in _entries(path)]
    if not holders:
        raise EtabliError(f"There is no MCP server named {name}.")
    if len(holders) > 1:
        raise EtabliError(f"{name} is in the scopes {' and '.join(holders)}. Choose with --scope.")
    path = files[holders[0]]
    settings.save(path, "mcpServers", {each: entry for each, entry in _entries(path).items() if each != name})
    print(f"Removed {name} from {path}.")


def _connect(settings: Settings, arguments: argparse.Namespace) -> int:
    """The actions that reach the servers, and so need the project's trust."""
    options = Options(settings.root, mcp_configs=tuple(arguments.mcp_config), trust=arguments.trust)
    trusted = Policy(settings, options).trust.granted
    configs = configured(settings, options.mcp_configs, project_servers(settings.root) if trusted else [])
    if arguments.action == "list":
        return _list(settings, configs, asyncio.run(check(settings, options, trusted)))
    if arguments.name not in configs:
        raise EtabliError(f"There is no MCP server named {arguments.name}, or its project is not trusted.")
    config = configs[arguments.name]
    if config.transport == "stdio":
        raise EtabliError(f"{config.name} is a local program, which needs no sign-in.")
    return asyncio.run(_login(settings, config) if arguments.action == "login" else _logout(config))


def _list(settings: Settings, configs: dict[str, ServerConfig], rows: list[tuple[str, bool, str]]) -> int:
    scopes = {path: scope for scope, path in scope_files(settings).items()}
    for name, _, detail in rows:
        print(one_line(f"{name}: {detail}"))
        if config := configs.pop(name, None):
            origin = scopes.get(config.source) or short_path(config.source, settings.root)
            print(one_line(f"    {config.target}  ({origin})"))
    if not rows:
        print("No MCP server is configured. Add one with `etabli mcp add` or `etabli mcp import`.")
    return 0 if all(ok for _, ok, _ in rows) else 1


async def _login(settings: Settings, config: ServerConfig) -> int:
    async def open_url(url: str) -> None:
        print(f"Sign in at {url}", flush=True)
        await asyncio.to_thread(open_in_browser, url)

    servers = McpServers(settings)
    servers.connect({config.name: config}, open_url)
    server = servers.servers[config.name]
    try:
        await server.settled.wait()
        print(one_line(f"{server.name}: {server.status}"))
        return 0 if server.state == "connected" else 1
    finally:
        await servers.close()


async def _logout(config: ServerConfig) -> int:
    auth = await authenticator(config.checked()["url"], {})
    await auth.delete_tokens()
    print(one_line(f"Signed out of {config.name}."))
    return 0
