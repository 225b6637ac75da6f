"""Finds rules, hook matchers and settings that are well formed, yet cannot guard what their author meant."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.json_file import Keys, read_json
from etabli.core.policy.rules import Rule, split_at_wildcard
from etabli.core.settings import Settings, SettingsFile

TOOL_EVENTS = ("PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure")
TOOLS = """
    Agent Artifact AskUserQuestion Bash BashOutput Edit ExitPlanMode Glob Grep KillShell NotebookEdit Read
    Skill Task TodoWrite ToolSearch WebFetch WebSearch Write
""".split()  # noqa: SIM905
# Claude Code's other tools. etabli never calls them, so a guard on one has nothing to stop.
_FOREIGN_TOOLS = """
    Cd CronCreate CronDelete CronList EndConversation EnterPlanMode EnterWorktree ExitWorktree KillBash LS LSP
    ListAgents ListMcpResourcesTool MCPSearch Monitor MultiEdit NotebookRead PowerShell PushNotification
    ReadMcpResourceTool RemoteTrigger ScheduleWakeup SendMessage SendUserFile SlashCommand StructuredOutput
    TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TeamCreate TeamDelete TodoRead Workflow
""".split()  # noqa: SIM905
_KNOWN_TOOLS = (*TOOLS, *_FOREIGN_TOOLS)
_MATCHED_VALUES = {
    "SessionStart": ("startup", "resume", "clear", "compact", "fork"),
    "SessionEnd": ("other", "clear", "resume", "logout", "prompt_input_exit", "bypass_permissions_disabled"),
    "PreCompact": ("manual", "auto"),
    "PostCompact": ("manual", "auto"),
}
_BASH_PARAMETERS = "command|description|timeout|run_in_background|dangerouslyDisableSandbox"
_NEEDS_OPERANDS = "rm|rmdir|sudo|curl|wget|chmod|chown|dd|ssh|scp|rsync|mv|cp|kill|pkill|killall|nc|eval"

# What to look for in a rule's brackets, and the remedy.
_QUOTED = (r"""^(["'`]).*\1$""", "the quotes are part of the pattern; remove them")
_COMMAND_MISTAKES = {
    r":\*[\s|:-]": "`:*` is a wildcard only at the end; write `*`, as in Bash(git commit*--no-verify*)",
    r"^\^|\\[sbw]|(^|\s)\.\*\S|\w\.\*[-\w]|^([\w-]+|git [\w -]*\w)\.\*|\(\w+\|[\w|]+\)|\w\$$": (
        "it is not a regular expression; `*` is the only wildcard"
    ),
    r"\{[\w-]+,[\w,-]+\}|\*\s*,|^[\w-]+(\||, ?)[\w-]+": "it takes one command; write a rule for each",
    rf"^(?!({_BASH_PARAMETERS}):)[\w-]+:(?!\*$)|:$": "words are separated by spaces, as in Bash(git push *)",
    rf"^({_NEEDS_OPERANDS})( +-[\w-]+)*$": "it matches only that line, with no further argument; add ` *`",
}
_PATH_MISTAKES = {
    r"\$\{?[A-Z_]{2}|%[A-Z]+%|^~(?![/$])": "variables are not expanded; begin with `~/`, `./` or `//`",
    r"^\^|\\\.|\w\$$|\.\+": "it is not a regular expression; patterns are those of .gitignore",
    r"^[A-Za-z]:[\\/]|[\w.]\\(\w|\*\*)": "paths are written with `/`, and absolute ones begin with `//`",
    r"\{[^{}]*,[^{}]*\}|\||,\s*[.*/~]|,\s*\S+[/*]|\s[.*~]\S": "it takes one pattern; write a rule for each",
    r"^!": "a pattern cannot be negated; name what to guard",
    r":\*+$": "`:*` is for commands; for all that is in a folder write `folder/**`",
    r"^(file_path|path|file|glob|pattern):": "write the path alone, as in Read(./.env)",
    r"[^./]/\.\.(/|$)|^\.$": "`.` and `..` are not resolved there; write the path without them",
}
_HOST_MISTAKES = {
    r"^(?!domain:|url:|prompt:)|^domain:.*[/\s,|]": "it takes one host, as in WebFetch(domain:example.com)"
}
# Claude Code's settings whose silent loss would hurt, and what does the job here.
_UNENFORCED: dict[tuple[str, ...], str] = {
    ("sandbox", "filesystem", "denyRead"): "add Read(...) rules to permissions.deny",
    ("sandbox", "filesystem", "denyWrite"): "add Edit(...) rules to permissions.deny",
    ("sandbox", "network", "deniedDomains"): "deny WebFetch(domain:...) and the commands that reach them",
    ("ignorePatterns",): "add Read(...) rules to permissions.deny",
    ("disallowedTools",): "move its rules to permissions.deny",
    ("deniedMcpServers",): "add mcp__SERVER rules to permissions.deny",
    ("allowedMcpServers",): "add mcp__SERVER rules to permissions.deny for the other servers",
    ("availableModels",): "any model can be chosen, so limit them at your gateway",
    ("apiKeyHelper",): "set ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN to its output",
    ("enabledPlugins",): 'plugins are not loaded, so copy any hook that you rely on into "hooks"',
}


def rule_problem(rule: Rule) -> str:
    """Why a deny or ask rule misses its target, with the remedy. An allow rule that misses merely asks."""
    problem = "" if rule.effect == "allow" else _tool_problem(rule) or _pattern_problem(rule)
    return problem and f"{rule.text} does not guard what it seems to: {problem}"


def _tool_problem(rule: Rule) -> str:
    if rule.tool.startswith("mcp__"):
        if rule.pattern and not re.match(r"\w+:[^*]", rule.pattern):
            return "name the tool as mcp__SERVER__TOOL, with nothing or parameter:value in brackets"
        if rule.tool.endswith((".*", "__")):
            return "for all of a server's tools write mcp__SERVER"
    elif rule.tool in ("LS", "NotebookRead", "NotebookEdit") and rule.pattern:
        return f"write {'Edit' if rule.tool == 'NotebookEdit' else 'Read'}({rule.pattern})"
    elif not any(map(rule.is_for, _KNOWN_TOOLS)) and not re.match(r"\*|mcp_?\*", rule.tool):
        return f"there is no tool {rule.tool}; {_tool_advice(rule.tool)}"
    return ""


def _tool_advice(name: str) -> str:
    if same := [tool for tool in TOOLS if tool.lower() == name.lower()]:
        return f"write {same[0]}"
    return "tools are named like Bash, Read, Edit, WebFetch and mcp__SERVER__TOOL"


def _pattern_problem(rule: Rule) -> str:
    by_tool = {"Bash": _COMMAND_MISTAKES, "WebFetch": _HOST_MISTAKES}
    mistakes = _PATH_MISTAKES if rule.is_about_paths else by_tool.get(rule.tool, {})
    for mistake, remedy in (_QUOTED, *mistakes.items()) if rule.pattern else ():
        if re.search(mistake, rule.pattern):
            return remedy
    return _anchor_problem(rule) if rule.is_about_paths else ""


def _anchor_problem(rule: Rule) -> str:
    """One leading slash is relative to the settings file, which few expect."""
    if not re.match("/[^/]", rule.pattern):
        return ""
    base = rule.anchor[0]
    first, *rest = split_at_wildcard(rule.pattern)[0].split("/")
    start = Path(first, *rest[:1])
    if first and os.path.lexists(base / start):
        return ""
    is_below_base = bool(first) and os.path.lexists(base / first)
    is_system_folder = first in ("home", "Users") or (first and os.path.isdir(f"/{first}"))
    if is_system_folder and (not is_below_base or os.path.lexists("/" / start)):
        return f"one leading slash starts from {base}; an absolute path is {rule.tool}(/{rule.pattern})"
    if base != rule.root and not is_below_base:
        return f"one leading slash starts from {base}; for the project write {rule.tool}(.{rule.pattern})"
    return ""


def matcher_problems(event: str, text: str) -> Iterator[str]:
    """One for each alternative of a valid matcher that nothing can match."""
    values = _KNOWN_TOOLS if event in TOOL_EVENTS else _MATCHED_VALUES.get(event)
    if not values or text in ("", "*"):
        return
    is_list = re.fullmatch(r"[\w\s|,-]+", text)
    for choice in re.findall(r"[\w-]+", text) if is_list else _alternatives(text):
        if event in TOOL_EVENTS and re.search("mcp__|^mcp[_.]*[*+]|[.*+]_", choice):
            is_server = is_list and not re.fullmatch("mcp__.+__.+", choice)
            if is_server or ":" in choice.replace("(?:", ""):
                yield f'"{choice}" in a {event} matcher never matches: write "mcp__SERVER__.*"'
        elif not (choice in values if is_list else _matches_any(choice, values)):
            yield f'"{choice}" in a {event} matcher never matches: {_matcher_advice(event, choice)}'


def _alternatives(regex: str) -> list[str]:
    """The parts between the bars that stand outside brackets."""
    parts = [""]
    depth = 0
    for sign in re.findall(r"\\?.", regex, re.DOTALL):
        depth += (sign in ("(", "[")) - (sign in (")", "]"))
        if sign == "|" and depth <= 0:
            parts.append("")
        else:
            parts[-1] += sign
    return parts


def _matches_any(regex: str, values: tuple[str, ...]) -> bool:
    try:
        return any(re.search(regex, value) for value in values)
    except re.error:  # a part may not be valid alone
        return True


def _matcher_advice(event: str, choice: str) -> str:
    if event not in TOOL_EVENTS:
        return f"it is compared with {', '.join(_MATCHED_VALUES[event])}"
    if re.fullmatch(r"\w+", choice):
        return _tool_advice(choice)
    return "a matcher sees only the tool's name; put a rule such as Bash(git push *) in the hook's \"if\""


def unenforced_settings(layer: SettingsFile, permission_keys: tuple[str, ...]) -> Iterator[tuple[Keys, str]]:
    for keys, remedy in _UNENFORCED.items():
        value: object = layer.data
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if any(value.values()) if isinstance(value, dict) else value:
            yield keys, f"{'.'.join(keys)} has no effect in etabli: {remedy}"
    for key, value in layer.read("permissions", default={}).items():
        if key not in permission_keys and value and isinstance(value, list | dict):
            yield ("permissions", key), f'permissions.{key} is ignored: rules go in "allow", "ask" or "deny"'


def unread_guards(settings: Settings) -> Iterator[str]:
    """Guards in a folder that is above the project's repository, as a superproject is above a submodule."""
    read = {layer.path for layer in settings.layers}
    skipped = {Path.home(), Path.home().resolve(), *settings.main_folders.values()}
    for folder in (parent for parent in settings.folders[-1].parents if parent not in skipped):
        for owner in (".etabli", ".claude"):
            for path in (folder / owner / name for name in ("settings.json", "settings.local.json")):
                with contextlib.suppress(EtabliError):
                    layer = SettingsFile(path, "project", False, {} if path in read else read_json(path))
                    keys = (("permissions", "deny"), ("permissions", "ask"), ("hooks", "PreToolUse"))
                    if any(layer.read(*key, default=None) for key in keys):
                        yield (
                            f"{path}: its rules and hooks do not hold here, since it is outside this "
                            f"repository. Start etabli in {folder}, or copy them to {settings.local_file}"
                        )
