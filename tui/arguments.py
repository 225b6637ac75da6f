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
lazy import uuid

from etabli.core.base import EFFORTS, VERSION, EtabliError, Json, Mode
from etabli.core.json_file import parse_json
from etabli.core.settings import Options
lazy from etabli.core.mcp.config import read_server_file
lazy from etabli.core.model.transcript import find_conversation

Way = Literal["app", "print", "plain"]
RULE = re.compile(
    r"(?:(?>[A-Z]\w+\(.*\)|mcp__\S+|(?:Multi|Notebook)?(?:Read|Edit)|(?:Todo)?Write|Glob|Grep|Bash\w*"
    r"|Web(?:Fetch|Search)|Agent|Task|ExitPlanMode|Artifact|"
    r"Skill|ToolSearch|KillShell|AskUserQuestion)[ ,]*)+",
    re.DOTALL,
)
# The flags that Claude Code gives several values in a row, and what such a value looks like.
LISTS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(
        ("--allowedTools", "--allowed-tools", "--disallowedTools", "--disallowed-tools", "--tools"),
        RULE.fullmatch,
    ),
    "--add-dir": os.path.isdir,
    "--mcp-config": lambda word: _is_json(word) or os.path.isfile(word),
}
PRINT_ONLY = ("input_format", "include_partial_messages", "json_schema", "no_session_persistence", "draft")


@dataclass(frozen=True)
class CliArguments:
    """What the command line asks for."""

    way: Way
    options: Options
    prompt: str | None
    output_format: str
    verbose: bool
    stream_input: bool
    partial_messages: bool
    pick_conversation: bool


def parser(subcommands: Mapping[str, str]) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(
        "etabli",
        usage="etabli [PROMPT] [options]\n       etabli COMMAND ...",
        description="A coding agent that works in a draft: you review one finished, tested change.",
        epilog="commands:\n" + "\n".join(f"  {name:12}{about}" for name, about in subcommands.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = flags.add_argument
    repeated = partial(add, action="append", default=[])
    add("prompt", nargs="*", metavar="PROMPT", help="the first message")
    add("-p", "--print", action="store_true", help="answer and exit; piped input joins the prompt")
    add("--output-format", choices=("text", "json", "stream-json"), default="text", help="for --print")
    add("--input-format", choices=("text", "stream-json"), help="for --print: a JSON message a line")
    add(
        "--include-partial-messages", action="store_true", help="with stream-json, print the API's events too"
    )
    add("--json-schema", metavar="JSON", help="for --print: the answer must fit this schema")
    add("--draft", action="store_true", help="for --print: work in a draft, and leave it for review")
    add("--plain", action="store_true", help="a linear conversation, for screen readers")
    add("-c", "--continue", dest="latest", action="store_true", help="go on with the last conversation")
    add("-r", "--resume", nargs="?", const="", metavar="ID", help="go on with a conversation, or pick one")
    add("--fork-session", action="store_true", help="with -c or -r, go on in a copy of the conversation")
    add("--session-id", type=_uuid, metavar="UUID", help="the id of the new conversation")
    add("--no-session-persistence", action="store_true", help="for --print: do not save the conversation")
    add("--model", help="a model's name, or opus, sonnet, fable or haiku")
    add("--fallback-model", default="", metavar="MODELS", help="use these if the model is unavailable")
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
    repeated("--tools", metavar="NAMES", help='offer only these built-in tools; "" for none')
    repeated("--add-dir", metavar="FOLDER", help="treat it as part of the project")
    repeated("--mcp-config", metavar="FILE", help="also start these MCP servers; a file or JSON")
    add("--strict-mcp-config", action="store_true", help="start no MCP servers but those of --mcp-config")
    add("--settings", default="", metavar="FILE", help="more settings for this run; a file or JSON")
    add("--system-prompt", metavar="TEXT", help="replace the system prompt")
    add(
        "--system-prompt-file",
        dest="system_prompt",
        type=_file_text,
        metavar="FILE",
        help="the same, from a file",
    )
    add("--append-system-prompt", default="", metavar="TEXT", help="add to the system prompt")
    add(
        "--append-system-prompt-file",
        dest="append_system_prompt",
        type=_file_text,
        metavar="FILE",
        help="the same, from a file",
    )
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
    # The Agent SDK gives both formats, and no --print.
    given.print = given.print or given.input_format == given.output_format == "stream-json"
    if problem := _conflict(given):
        flags.error(problem)
    options = Options(
        root=root,
        model=given.model,
        effort=given.effort,
        mode="default" if given.permission_mode == "manual" else given.permission_mode,
        allowed_tools=tuple(given.allowedTools),
        disallowed_tools=tuple(given.disallowedTools),
        extra_folders=tuple(_existing(name, "folder", Path.is_dir) for name in given.add_dir),
        mcp_configs=tuple(map(_server_file, given.mcp_config)),
        strict_mcp_config=given.strict_mcp_config,
        tools=_tool_names(given.tools),
        fallback_models=tuple(given.fallback_model.replace(",", " ").split()),
        json_schema=_schema(given.json_schema),
        settings=given.settings,
        system_prompt=given.system_prompt,
        append_system_prompt=given.append_system_prompt,
        max_turns=given.max_turns,
        max_budget_usd=given.max_budget_usd,
        resume=find_conversation(root, given.resume or "") if given.latest or given.resume else None,
        fork=given.fork_session,
        new_id=given.session_id,
        persist=not given.no_session_persistence,
        draft=given.draft or not given.print,
        trust=given.trust,
    )
    return CliArguments(
        way=_way(given),
        options=options,
        prompt=" ".join(given.prompt) or None,
        output_format=given.output_format,
        verbose=given.verbose,
        stream_input=given.input_format == "stream-json",
        partial_messages=given.include_partial_messages,
        pick_conversation=given.resume == "",
    )


def _conflict(given: argparse.Namespace) -> str:
    """What is wrong with this combination of flags, if anything."""
    if not given.print:
        needing_print = [name for name in PRINT_ONLY if getattr(given, name)]
        if names := ["output_format"] if given.output_format != "text" else needing_print:
            return f"--{names[0].replace('_', '-')} needs --print"
        if not (given.plain or (sys.stdin.isatty() and sys.stdout.isatty())):
            return "the full-screen app needs a terminal; use --print or --plain"
    if given.resume == "" and (given.print or given.fork_session):
        return "with --print or --fork-session, --resume needs a conversation's id; --continue takes the last"
    if given.output_format != "stream-json" and given.input_format == "stream-json":
        return "--input-format stream-json needs --output-format stream-json"
    if given.output_format != "stream-json" and given.include_partial_messages:
        return "--include-partial-messages needs --output-format stream-json"
    if given.session_id and (given.latest or given.resume is not None) and not given.fork_session:
        return "with --continue or --resume, --session-id needs --fork-session"
    return ""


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


def _is_json(text: str) -> bool:
    return text.lstrip().startswith("{")


def _tool_names(values: list[str]) -> tuple[str, ...] | None:
    names = " ".join(values).replace(",", " ").split()
    if not values or "default" in names:
        return None
    return tuple("Agent" if name == "Task" else name for name in names)


def _schema(text: str | None) -> Json | None:
    return None if text is None else parse_json(text, Path("--json-schema"))


def _uuid(text: str) -> str:
    try:
        return str(uuid.UUID(text))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text} is not a UUID") from None


def _file_text(name: str) -> str:
    try:
        return Path(name).expanduser().read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise argparse.ArgumentTypeError(f"{name} cannot be read: {error.strerror}") from None


def _server_file(given: str) -> Path | str:
    source = given if _is_json(given) else _existing(given, "file", Path.exists)
    read_server_file(source)  # a run without the tools that were asked for would only mislead
    return source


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
