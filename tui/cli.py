"""The `etabli` command. It imports only what the chosen way in needs."""

import gc
import io
import os
import sys
lazy from importlib import import_module

lazy from etabli.core.base import EtabliError
lazy from etabli.core.model.sdk import postpone_imports_in
lazy from etabli.tui import crash, plain, printing
lazy from etabli.tui.app import frame, terminal
lazy from etabli.tui.arguments import parse
lazy from etabli.tui.display.text import visible

SUBCOMMANDS = {  # by name: the module in etabli.tui.subcommands, and the help
    "demo": ("demo", "watch a scripted model work in a scratch project"),
    "explain": ("explain", "show how a command would be judged"),
    "review": ("review", "review a draft, or all that differs from a git revision"),
    "drafts": ("drafts", "list, show, try, land or drop drafts"),
    "undo": ("undo", "take back the last turn or landing, in files and in git"),
    "redo": ("undo", "restore what was undone"),
    "pages": ("pages", "list, publish, open, share or delete pages"),
    "mcp": ("mcp", "add, list or remove MCP servers"),
    "acp": ("acp", "serve an editor, by the Agent Client Protocol"),
    "doctor": ("doctor", "check the key, git, ripgrep, sandbox, settings and MCP servers"),
    "completion": ("completion", "print a completion script for bash, zsh or fish"),
}


def main() -> int:
    gc.disable()  # start-up makes many objects and no garbage
    _search_pythonpath_last()
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the caller, as `2>&-` does
            setattr(sys, name, io.StringIO())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a locale that lacks a character is no reason to stop
    try:
        return _dispatch(sys.argv[1:])
    except (EtabliError, OSError) as error:
        if not isinstance(error, BrokenPipeError):
            print(f"etabli: {visible(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        print(crash.report(error), file=sys.stderr)
        return 1


def _search_pythonpath_last() -> None:
    """It often names the user's project, whose own `yaml.py` must not replace a library of ours."""
    if listed := os.environ.get("PYTHONPATH"):
        theirs = {os.path.abspath(entry) for entry in listed.split(os.pathsep)}
        sys.path.sort(key=lambda entry: entry in theirs)


def _dispatch(argv: list[str]) -> int:
    if argv and argv[0] in SUBCOMMANDS:
        gc.enable()
        module, _ = SUBCOMMANDS[argv[0]]
        return int(import_module(f"etabli.tui.subcommands.{module}").main(argv))
    arguments = parse(argv, {name: about for name, (_, about) in SUBCOMMANDS.items()})
    if arguments.way == "print":
        # No key press can be held up here, and a short run needs little of these.
        postpone_imports_in("etabli.core", "httpx2", "httpcore2", "anyio")
        return printing.run(arguments)
    if arguments.way == "plain":
        return plain.run(arguments.options, arguments.prompt, arguments.pick_conversation)
    status = terminal.run(arguments.options, arguments.prompt, arguments.pick_conversation)
    return _dispatch(["demo"]) if status == frame.WANTS_DEMO else status
