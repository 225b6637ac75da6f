"""The slash commands. Each is `async def name(app, argument)`, imported when first used."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from importlib import import_module

lazy from etabli.tui.app.app import EtabliApp


@dataclass(frozen=True)
class SlashCommand:
    target: str  # "module:function", in this package
    description: str


COMMANDS = {
    "undo": SlashCommand("undo:undo", "Take back the last turn's file changes"),
    "redo": SlashCommand("undo:redo", "Restore what was undone"),
    "rewind": SlashCommand("undo:rewind", "Go back to an earlier turn: files, conversation or both"),
    "diff": SlashCommand("diff:diff", "Show what has changed"),
    "model": SlashCommand("model:model", "Choose the model"),
    "effort": SlashCommand("model:effort", "Choose how hard the model thinks"),
    "login": SlashCommand("model:login", "Enter another API key"),
    "clear": SlashCommand("conversation:clear", "Start a new conversation"),
    "resume": SlashCommand("conversation:resume", "Go on with an earlier conversation"),
    "compact": SlashCommand("conversation:compact", "Summarise the conversation to free context"),
    "context": SlashCommand("context:context", "Show what fills the context"),
    "cost": SlashCommand("conversation:cost", "Show tokens, cache hits and cost"),
    "export": SlashCommand("conversation:export", "Write the conversation as Markdown"),
    "find": SlashCommand("screen_commands:find", "Search the conversation"),
    "copy": SlashCommand("screen_commands:copy", "Copy the last reply"),
    "init": SlashCommand("conversation:init", "Write instructions for this project"),
    "explain": SlashCommand("explain:explain", "Show how a command would be judged, without running it"),
    "permissions": SlashCommand("permissions:permissions", "List and remove permission rules"),
    "trust": SlashCommand("screen_commands:trust", "Trust this project's hooks, rules and servers"),
    "jobs": SlashCommand("jobs:jobs", "List and stop background commands"),
    "mcp": SlashCommand("mcp:mcp", "Show the MCP servers and their tools"),
    "pages": SlashCommand("pages:pages", "Open, share or delete published pages"),
    "theme": SlashCommand("screen_commands:theme", "Choose the colours"),
    "help": SlashCommand("screen_commands:help", "Show the keys and commands"),
    "quit": SlashCommand("screen_commands:quit", "Leave etabli"),
}
ALIASES = {"exit": "quit"}
# These change what a message would meet, so the lines sent after one wait for its end.
HOLD_LINES = {"undo", "redo", "rewind", "model", "effort", "clear", "resume"}


def load_command(target: str) -> Callable[[EtabliApp, str], Awaitable[None]]:
    module, function = target.split(":")
    return getattr(import_module(f"{__name__}.{module}"), function)  # type: ignore[no-any-return]
