"""`etabli mcp`: add, list and remove MCP servers, and sign in to them."""

from __future__ import annotations

import argparse
import asyncio
import re
from pathlib import Path

from core.base import EtabliError, Json, short_path
from core.catalog.catalog import Catalog, check
from core.catalog.config import PROJECT_FILE, ServerConfig, configured, project_servers, servers_in
from core.pages.browser import open_in_browser
from core.policy.policy import Policy
from core.settings import Options, Settings, read_json
from tui.text import one_line


def main(argv: list[str]) -> int:
    cut = argv.index("--") if "--" in argv else len(argv)  # what follows is the server's own command line
    arguments = _parser().parse_args(argv[1:cut])
    settings = Settings(Path.cwd().resolve())
    if arguments.action == "add":
        return _add(settings, arguments, [*arguments.target, *argv[cut + 1 :]])
    if arguments.action == "remove":
        return _remove(settings, arguments.name, arguments.scope)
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


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="etabli mcp", description="Manage MCP servers.")
    actions = parser.add_subparsers(dest="action", required=True)
    add = actions.add_parser("add", help="add a server: NAME URL, or NAME -- COMMAND [ARGUMENT...]")
    listing = actions.add_parser("list", help="connect to each server and show its state")
    remove = actions.add_parser("remove", help="remove a server")
    login = actions.add_parser("login", help="sign in to a server in the browser")
    logout = actions.add_parser("logout", help="forget a server's tokens")
    for action in (add, remove, login, logout):
        action.add_argument("name")
    for action in (add, remove):
        action.add_argument("-s", "--scope", choices=["user", "project"], help="your settings, or .mcp.json")
    for action in (listing, login, logout):
        action.add_argument("--mcp-config", type=Path, action="append", default=[], metavar="FILE")
        action.add_argument("--trust", action="store_true", help="trust this project for the run")
    add.add_argument("target", nargs="*", help="the URL, or the command and its arguments")
    add.add_argument("-t", "--transport", choices=["stdio", "http", "sse"])
    add.add_argument("-e", "--env", action="append", default=[], metavar="NAME=VALUE")
    add.add_argument("-H", "--header", action="append", default=[], metavar="'NAME: VALUE'")
    return parser


def _files(settings: Settings) -> dict[str, Path]:
    return {"project": settings.root / PROJECT_FILE, "user": settings.user_file}


def _entries(path: Path) -> Json:
    servers_in(path)  # refuses a file of another shape, which saving would overwrite
    return dict(read_json(path).get("mcpServers", {}))


def _add(settings: Settings, arguments: argparse.Namespace, target: list[str]) -> int:
    name, path = arguments.name, _files(settings)[arguments.scope or "user"]
    if not re.fullmatch(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*", name):
        raise EtabliError("A server's name is letters and digits, with single - or _ between them.")
    if not target:
        raise EtabliError("Give a URL, or a command after --.")
    transport = arguments.transport or ("http" if re.match("https?://", target[0]) else "stdio")
    if transport == "stdio" and not arguments.header:
        entry = {"command": target[0], "args": target[1:], "env": _pairs(arguments.env, "=")}
    elif transport != "stdio" and len(target) == 1 and not arguments.env:
        entry = {"type": transport, "url": target[0], "headers": _pairs(arguments.header, ":")}
    else:
        raise EtabliError("A URL takes only --header; a command takes only --env and arguments.")
    if name in (entries := _entries(path)):
        raise EtabliError(f"{path} already has a server named {name}. Remove it first.")
    settings.save(path, "mcpServers", entries | {name: {key: value for key, value in entry.items() if value}})
    print(f"Added {name} to {path}")
    return 0


def _pairs(texts: list[str], separator: str) -> dict[str, str]:
    if not all(separator in text[1:] for text in texts):
        raise EtabliError(f"Each --env or --header needs the form NAME{separator}VALUE.")
    return {name: value.strip() for name, _, value in (text.partition(separator) for text in texts)}


def _remove(settings: Settings, name: str, scope: str | None) -> int:
    holders = [
        path for each, path in _files(settings).items() if scope in (None, each) and name in _entries(path)
    ]
    if not holders:
        raise EtabliError(f"There is no MCP server named {name}.")
    if len(holders) > 1:
        raise EtabliError(f"Both your settings and the project have {name}. Choose with --scope.")
    entries = _entries(holders[0])
    del entries[name]
    settings.save(holders[0], "mcpServers", entries)
    print(f"Removed {name} from {holders[0]}")
    return 0


def _list(settings: Settings, configs: dict[str, ServerConfig], rows: list[tuple[str, bool, str]]) -> int:
    for name, _, detail in rows:
        print(one_line(f"{name}: {detail}"))
        if config := configs.pop(name, None):
            print(one_line(f"    {config.target}  ({short_path(config.source, settings.root)})"))
    if not rows:
        print("No MCP server is configured. Add one with `etabli mcp add`.")
    return 0 if all(ok for _, ok, _ in rows) else 1


async def _login(settings: Settings, config: ServerConfig) -> int:
    async def open_url(url: str) -> None:
        print(f"Sign in at {url}", flush=True)
        await asyncio.to_thread(open_in_browser, url)

    catalog = Catalog(settings)
    catalog.connect({config.name: config}, open_url)
    server = catalog.servers[config.name]
    try:
        await server.settled.wait()
        print(one_line(f"{server.name}: {server.status}"))
        return 0 if server.state == "connected" else 1
    finally:
        await catalog.close()


async def _logout(config: ServerConfig) -> int:
    from core.catalog.oauth import authenticator

    auth = await authenticator(config.checked()["url"], {})
    await auth.delete_tokens()
    print(one_line(f"Signed out of {config.name}."))
    return 0
