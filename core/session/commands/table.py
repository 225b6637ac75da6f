"""The built-in slash commands, and what a line that starts with `/` means."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from importlib import import_module
lazy from difflib import get_close_matches

from etabli.core.base import EtabliError, slash_command
from etabli.core.instructions import Custom
from etabli.core.protocol.events import CommandInfo, CommandsChanged, Notice, PromptReturned
from etabli.core.session.session import Session

# By module in this package, which is imported when one of its commands is first used.
COMMANDS = {
    "undo": [
        CommandInfo("undo", "Take back the last turn or landing", exclusive=True),
        CommandInfo("redo", "Restore what was undone", exclusive=True),
        CommandInfo("rewind", "Go back to an earlier turn: files, conversation or both", exclusive=True),
    ],
    "model": [
        CommandInfo("model", "Choose the model", "name", exclusive=True),
        CommandInfo("effort", "Choose how hard the model thinks", "level", exclusive=True),
        CommandInfo("mode", "Choose what runs without asking", "name", exclusive=True),
        CommandInfo("login", "Enter another API key"),
    ],
    "conversation": [
        CommandInfo("clear", "Start a new conversation", exclusive=True),
        CommandInfo("resume", "Go on with an earlier conversation", "id", exclusive=True),
        CommandInfo("compact", "Summarise the conversation to free context", "words to keep", exclusive=True),
        CommandInfo("cost", "Show tokens, cache hits and cost"),
        CommandInfo("export", "Write the conversation as Markdown", "file name"),
        CommandInfo("init", "Write instructions for this project", "extra instructions", exclusive=True),
    ],
    "resolve": [
        CommandInfo(
            "resolve", "Have the model settle this draft's overlaps", "extra instructions", exclusive=True
        )
    ],
    "review": [
        CommandInfo("review", "Review the draft, a git revision, or: turn, rejected, each", "revision"),
        CommandInfo("commit", "Commit what you accepted in a review"),
    ],
    "context": [CommandInfo("context", "Show what fills the context")],
    "explain": [
        CommandInfo("explain", "Show how a command would be judged, without running it", "shell command")
    ],
    "permissions": [CommandInfo("permissions", "List and remove permission rules")],
    "trust": [CommandInfo("trust", "Trust this project's hooks, rules and servers")],
    "hooks": [CommandInfo("hooks", "Let a hook out of the sandbox, or put it back")],
    "jobs": [CommandInfo("jobs", "List and stop background commands")],
    "mcp": [CommandInfo("mcp", "Show the MCP servers and their tools")],
    "pages": [CommandInfo("pages", "Open, share or delete published pages")],
}
UNATTENDED = ("compact", "init")  # these also run in print mode
REPLACEABLE = ("review", "commit")  # many users have commands of their own by these names

_MODULES = {command.name: module for module, commands in COMMANDS.items() for command in commands}


def load_command(name: str) -> Callable[[Session, str], Awaitable[None]]:
    module = import_module(f"{__package__}.{_MODULES[name]}")
    return getattr(module, name)  # type: ignore[no-any-return]


async def announce_commands(session: Session) -> dict[str, CommandInfo]:
    """Look for custom commands again, and tell the client of all commands."""
    return show_commands(session, await asyncio.to_thread(session.instructions.commands))


def show_commands(session: Session, customs: dict[str, Custom]) -> dict[str, CommandInfo]:
    known = _fixed_commands(session)
    for name, custom in customs.items():
        if name not in known or name in REPLACEABLE:
            known[name] = CommandInfo(name, custom.description, "any text", exclusive=True, custom=True)
    session.show(CommandsChanged(tuple(known.values())))
    return known


async def run_command(session: Session, text: str) -> bool:
    """False if the line is for the model: a custom command, or a sentence such as `/users returns 500`."""
    name, argument = slash_command(text)
    if name in REPLACEABLE and name in await asyncio.to_thread(session.instructions.commands):
        return False
    if command := _fixed_commands(session).get(name):
        if not command.accepts(argument):
            return False
        if name not in _MODULES or not (session.client.can_ask or name in UNATTENDED):
            raise EtabliError(f"/{name} works only in an interactive session.")
        await (await asyncio.to_thread(load_command, name))(session, argument)
        return True
    known = await announce_commands(session)
    if name in known or os.path.lexists(f"/{name}"):
        return False
    fitting = [command.name for command in known.values() if command.accepts(argument)]
    is_sentence = len(argument.split()) > 1
    close = get_close_matches(name, fitting, cutoff=0.8 if is_sentence else 0.6)
    close.sort(key=lambda each: sorted(each) != sorted(name))  # swapped letters are the likeliest slip
    if is_sentence and not close:
        return False
    problem = f"There is no command /{name}." + (f" Did you mean /{close[0]}?" if close else "")
    if not session.client.can_ask:
        raise EtabliError(problem)
    session.show(Notice(problem if close else f"{problem} /help lists them.", "warning"))
    session.show(PromptReturned(text))
    return True


def _fixed_commands(session: Session) -> dict[str, CommandInfo]:
    built_in = (command for commands in COMMANDS.values() for command in commands)
    return {command.name: command for command in (*built_in, *session.client_commands)}
