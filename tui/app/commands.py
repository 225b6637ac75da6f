"""The slash commands about the screen itself. All others are in `core/session/commands`."""

from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import Any

from etabli.core.protocol.events import CommandInfo

# By module in `tui/commands`, where each is `async def name(app, argument)`.
COMMANDS = {
    "diff": [CommandInfo("diff", "Show what has changed", "scope")],
    "screen": [
        CommandInfo("find", "Search the conversation", "any text"),
        CommandInfo("copy", "Copy the last reply"),
        CommandInfo("theme", "Choose the colours", "name"),
    ],
    "tasks": [
        CommandInfo("tasks", "List the tasks and the drafts that wait"),
        CommandInfo("close", "Close this task, keeping its conversation and draft"),
        CommandInfo("quit", "Leave etabli"),
    ],
    "help": [CommandInfo("help", "Show the keys and commands")],
}
ALIASES = {"exit": "quit"}
SCREEN_COMMANDS = {command.name: command for commands in COMMANDS.values() for command in commands}
_MODULES = {command.name: module for module, commands in COMMANDS.items() for command in commands}


def load_command(name: str) -> Callable[[Any, str], Awaitable[None]]:
    """The palette has a key and no name."""
    module = import_module(f"etabli.tui.commands.{_MODULES.get(name, name)}")
    return getattr(module, name)  # type: ignore[no-any-return]
