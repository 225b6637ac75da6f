"""The command line's flags."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from etabli.core.base import EFFORTS, VERSION, EtabliError, Mode
from etabli.core.settings import Options
lazy from etabli.core.mcp.config import read_server_file
lazy from etabli.core.model.transcript import find_conversation

Way = Literal["app", "print", "plain"]
RULE = re.compile(
    r"(?:(?>[A-Z]\w+\(.*\)|mcp__\S+|(?:Multi|Notebook)?(?:Read|Edit)|(?:Todo)?Write|Glob|Grep|Bash\w*"
    r"|Web(?:Fetch|Search)|Agent|Task|Artifact|Skill|ToolSearch|KillShell|AskUserQuestion)[ ,]*)+",
    re.DOTALL,
)
# The flags that Claude Code gives several values in a row, and what such a value looks like.
LISTS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(
        ("--allowedTools", "--allowed-tools", "--disallowedTools", "--disallowed-tools"), RULE.fullmatch
    ),
    "--add-dir": os.path.isdir,
    "--mcp-config": os.path.isfile,
}


@dataclass(frozen=True)
class CliArguments:
    """What the command line asks for."""

    way: Way
    options: Options
    prompt: str | None
    output_format: str
    verbose: bool
    pick_conversation: bool


def parser(subcommands: Mapping[str, str]) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(
        "etabli",
        usage="etabli [PROMPT] [options]\n       etabli COMMAND ...",
        description="See every change before it lands, know what a command will destroy, take it back.",
        epilog="commands:\n" + "\n".join(f"  {name:12}{about}" for name, about in subcommands.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = flags.add_argument
    repeated = partial(add, action="append", default=[])
    add("prompt", nargs="*", metavar="PROMPT", help="the first message")
    add("-p", "--print", action="store_true", help="answer and exit; piped input joins the prompt")
    add("--output-format", choices=("text", "json", "stream-json"), default="text", help="for --print")
    add("--plain", action="store_true", help="a linear conversation, for screen readers")
    add("-c", "--continue", dest="latest", action="store_true", help="go on with the last conversation")
    add("-r", "--resume", nargs="?", const="", metavar="ID", help="go on with a conversation, or pick one")
    add("--model", help="a model's name, or opus, sonnet, fable or haiku")
    add("--effort", choices=EFFORTS, help="how hard the model thinks")
    add("--permission-mode", choices=(*get_args(Mode), "manual"), help="what runs without asking")
    add(
        "--dangerously-skip-permissions",
        dest="permission_mode",
        action="store_const",
        const="bypassPermissions",
        help="the same as --permission-mode bypassPermissions",
    )
    repeated("--allowedTools", "--allowed-tools", metavar="RULES", help="allow these, comma-separated")
    repeated("--disallowedTools", "--disallowed-tools", metavar="RULES", help="deny these, comma-separated")
    repeated("--add-dir", metavar="FOLDER", help="treat it as part of the project")
    repeated("--mcp-config", metavar="FILE", help="also start these MCP servers")
    add("--append-system-prompt", default="", metavar="TEXT", help="add to the system prompt")
    add("--max-turns", type=_positive(int), metavar="N", help="stop after N replies to one message")
    add("--max-budget-usd", type=_positive(float), metavar="USD", help="stop once this much is spent")
    add("--trust", action="store_true", help="trust this project for this run")
    add("--verbose", action="store_true", help="with --print, report each call on standard error")
    add("-v", "--version", action="version", version=f"etabli {VERSION}")
    return flags


def parse(argv: list[str], subcommands: Mapping[str, str]) -> CliArguments:
    flags = parser(subcommands)
    given = flags.parse_intermixed_args(list(_one_value_a_flag(argv)))
    root = _current_folder()
    if given.output_format != "text" and not given.print:
        flags.error("--output-format needs --print")
    if given.print and given.resume == "":
        flags.error("with --print, --resume needs a conversation's id; --continue takes the last")
    if not (given.print or given.plain or (sys.stdin.isatty() and sys.stdout.isatty())):
        flags.error("the full-screen app needs a terminal; use --print or --plain")
    options = Options(
        root=root,
        model=given.model,
        effort=given.effort,
        mode="default" if given.permission_mode == "manual" else given.permission_mode,
        allowed_tools=tuple(given.allowedTools),
        disallowed_tools=tuple(given.disallowedTools),
        extra_folders=tuple(_existing(name, "folder", Path.is_dir) for name in given.add_dir),
        mcp_configs=tuple(map(_server_file, given.mcp_config)),
        append_system_prompt=given.append_system_prompt,
        max_turns=given.max_turns,
        max_budget_usd=given.max_budget_usd,
        resume=_conversation(root, given.resume or "") if given.latest or given.resume else None,
        trust=given.trust,
    )
    return CliArguments(
        way=_way(given),
        options=options,
        prompt=" ".join(given.prompt) or None,
        output_format=given.output_format,
        verbose=given.verbose,
        pick_conversation=given.resume == "",
    )


def _current_folder() -> Path:
    try:
        return Path.cwd().resolve()
    except FileNotFoundError:
        raise EtabliError("The current folder no longer exists.") from None


def _way(given: argparse.Namespace) -> Way:
    if given.print:
        return "print"
    return "plain" if given.plain else "app"


def _one_value_a_flag(argv: list[str]) -> Iterator[str]:
    """`--disallowedTools Bash Edit` must not deny Bash alone and add "Edit" to the prompt."""
    flag = None
    for previous, word in zip(["", *argv], argv, strict=False):
        if previous in LISTS:
            flag = previous
        elif flag and LISTS[flag](word):
            yield flag
        else:
            flag = None
        yield word


def _conversation(root: Path, prefix: str) -> str:
    return find_conversation(root, prefix)


def _server_file(name: str) -> Path:
    path = _existing(name, "file", Path.exists)
    read_server_file(path)  # a run without the tools that were asked for would only mislead
    return path


def _existing(name: str, kind: str, exists: Callable[[Path], bool]) -> Path:
    path = Path(name).expanduser().resolve()
    if not exists(path):
        raise EtabliError(f"There is no {kind} {name}.")
    return path


def _positive[Number: (int, float)](kind: Callable[[str], Number]) -> Callable[[str], Number]:
    def number(text: str) -> Number:
        if not 0 < (value := kind(text)) < float("inf"):
            raise argparse.ArgumentTypeError(f"{text} is not above zero")
        return value

    return number
