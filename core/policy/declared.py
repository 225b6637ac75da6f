"""What one settings file declares about permissions and hooks, checked so that no guard is lost to a typo."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import get_args
lazy import difflib

from etabli.core.base import EtabliError, Mode
from etabli.core.json_file import Keys
from etabli.core.policy.dead_guards import TOOL_EVENTS, matcher_problems, rule_problem, unenforced_settings
from etabli.core.policy.hook_scripts import fingerprint, scripts_of
from etabli.core.policy.rules import EFFECTS, Effect, Rule
from etabli.core.settings import Settings, SettingsFile

EVENTS = (
    *("SessionStart", "SessionEnd", "UserPromptSubmit", "Notification", "Stop", "SubagentStop"),
    *("PreCompact", "PostCompact", *TOOL_EVENTS),
)
_PERMISSION_KEYS = (*EFFECTS, "defaultMode", "additionalDirectories", "disableBypassPermissionsMode")
_TIMEOUTS = {"UserPromptSubmit": 30.0, "SessionEnd": 1.5}
_DEFAULT_TIMEOUT = 600.0


@dataclass(frozen=True)
class Hook:
    layer: SettingsFile
    folder: Path  # where it runs, which is also its CLAUDE_PROJECT_DIR
    event: str
    matcher: re.Pattern[str]
    command: str
    arguments: tuple[str, ...] | None  # given when the command is a program to start without a shell
    condition: Rule | None
    timeout: float
    waited_for: bool
    blocks_on_failure: bool
    once: bool  # a skill's hook that is removed after it has succeeded
    text: str  # all of it in one line, as the user is asked to trust it
    scripts: tuple[Path, ...]  # the project's files that it runs
    fingerprint: str  # of those files, when the settings were read


@dataclass(frozen=True)
class Declared:
    layer: SettingsFile
    rules: tuple[Rule, ...]
    folders: tuple[Path, ...]
    mode: Mode | None
    hooks: tuple[Hook, ...]


def read_declared(layer: SettingsFile, settings: Settings) -> Declared:
    _refuse_misspellings(layer, (), ("permissions", "hooks"))
    _refuse_misspellings(layer, ("permissions",), _PERMISSION_KEYS)
    for key in (*EFFECTS, *EVENTS):
        if key in layer.data:
            section = "permissions" if key in EFFECTS else "hooks"
            raise layer.error((key,), f'"{key}" belongs inside "{section}"')
    settings.warn_of_unread_keys(layer)
    for keys, problem in unenforced_settings(layer, _PERMISSION_KEYS):
        settings.warn(f"{layer.position(keys)}: {problem}")
    layer.variables()  # a faulty `env` stops the launch, not the first command
    root = layer.folder or settings.root
    folders = (layer.read(*keys, default="") for keys in _each(layer, "permissions", "additionalDirectories"))
    return Declared(
        layer,
        tuple(_rules(layer, settings)),
        tuple(Path(os.path.realpath(root / os.path.expanduser(name))) for name in folders),
        _mode(layer, settings),
        tuple(read_hooks(layer, settings)),
    )


def _each(layer: SettingsFile, *keys: str | int) -> Iterator[Keys]:
    """The way to each item of a list."""
    return ((*keys, index) for index in range(len(layer.read(*keys, default=[]))))


def _refuse_misspellings(layer: SettingsFile, keys: Keys, known: tuple[str, ...]) -> None:
    """Unknown keys are left alone, since Claude Code has many more, unless they are nearly one of ours."""
    for key in layer.read(*keys, default={}):
        if key not in known:
            names = {name.lower(): name for name in known}
            if close := difflib.get_close_matches(key.strip().lower(), names, 1, cutoff=0.88):
                raise layer.error((*keys, key), f'unknown key "{key}": did you mean "{names[close[0]]}"?')


def _rules(layer: SettingsFile, settings: Settings) -> Iterator[Rule]:
    """Skipping a faulty allow rule loosens nothing. A faulty deny or ask rule stops the launch."""
    for effect in EFFECTS:
        for keys in _each(layer, "permissions", effect):
            try:
                yield _rule(layer, keys, effect, settings)
            except EtabliError as error:
                if effect != "allow":
                    raise
                settings.warn(f"{error}. This allow entry is skipped.")


def _rule(layer: SettingsFile, keys: Keys, effect: Effect, settings: Settings) -> Rule:
    text = layer.read(*keys, default="")
    try:
        rule = Rule.parse(effect, text, layer.folder or settings.root, layer)
    except EtabliError as error:
        raise layer.error(keys, str(error)) from error
    if problem := rule_problem(rule):
        settings.warn(f"{layer.position(keys)}: {problem}")
    return rule


def _mode(layer: SettingsFile, settings: Settings) -> Mode | None:
    keys = ("permissions", "defaultMode")
    name = layer.read(*keys, default="")
    if name == "bypassPermissions":
        settings.warn(f"{layer.path}: bypassPermissions is ignored; only --permission-mode can turn it on")
        return None
    if name in ("manual", "auto"):
        return "default"
    if name and name not in get_args(Mode):
        raise layer.error(keys, f"{name!r} is not a mode: use default, acceptEdits, plan or dontAsk")
    return name or None


def read_hooks(layer: SettingsFile, settings: Settings) -> Iterator[Hook]:
    _refuse_misspellings(layer, ("hooks",), EVENTS)
    for event in layer.read("hooks", default={}):
        if event not in EVENTS:
            settings.warn(f"{layer.path}: {event} hooks are not run by etabli")
            continue
        for group in _each(layer, "hooks", event):
            yield from _group_of_hooks(layer, event, group, settings)


def _group_of_hooks(layer: SettingsFile, event: str, group: Keys, settings: Settings) -> Iterator[Hook]:
    """Those that share a matcher."""
    if "hooks" not in layer.read(*group, default={}):
        raise layer.error(group, 'each entry of an event needs a "hooks" list')
    text = layer.read(*group, "matcher", default="")
    matcher = _matcher(layer, (*group, "matcher"), text)
    for problem in matcher_problems(event, text):
        settings.warn(f"{layer.position((*group, 'matcher'))}: {problem}")
    for keys in _each(layer, *group, "hooks"):
        kind = layer.read(*keys, "type", default="command")
        if kind == "command":
            yield _hook(layer, event, text, matcher, keys, settings)
        else:
            settings.warn(f"{layer.path}: a {event} hook of type {kind} is not run; only command hooks are")


def _hook(
    layer: SettingsFile, event: str, matcher: str, regex: re.Pattern[str], keys: Keys, settings: Settings
) -> Hook:
    fields = layer.read(*keys, default={})
    command = layer.read(*keys, "command", default="")
    if not command.strip():
        raise layer.error(keys, 'a command hook needs a "command"')
    timeout = layer.read(*keys, "timeout", default=_TIMEOUTS.get(event, _DEFAULT_TIMEOUT))
    if not timeout > 0:
        raise layer.error((*keys, "timeout"), "a hook's timeout is a number of seconds above zero")
    arguments = tuple(layer.read(*item, default="") for item in _each(layer, *keys, "args"))
    condition = _rule(layer, (*keys, "if"), "ask", settings) if "if" in fields else None
    if condition and event not in TOOL_EVENTS:
        settings.warn(f'{layer.position(keys)}: a {event} hook with "if" never runs: remove the "if"')
    when = " ".join(filter(None, (event, matcher, f"if {condition.text}" if condition else "")))
    line = f"{command} {shlex.join(arguments)}" if arguments else command
    folder = _hook_folder(layer, line, settings)
    scripts = scripts_of(line, folder)
    return Hook(
        layer,
        folder,
        event,
        regex,
        command,
        arguments if "args" in fields else None,
        condition,
        timeout,
        waited_for=not layer.read(*keys, "async", default=False),
        blocks_on_failure=fields.get("onFailure") == "block",
        once=layer.path.suffix == ".md" and fields.get("once") is True,
        text=f"{when}: {line}",
        scripts=scripts,
        fingerprint="".join(map(fingerprint, scripts)),
    )


def _hook_folder(layer: SettingsFile, line: str, settings: Settings) -> Path:
    """A hook from the main checkout may run an untracked script, which exists only there."""
    folder = layer.folder or settings.root
    main = settings.main_folders.get(folder)
    if main and not layer.path.is_relative_to(folder) and layer.from_project:
        there = (script.relative_to(main) for script in scripts_of(line, main) if script.exists())
        if not all((folder / name).exists() for name in there):
            return main
    return folder


def _matcher(layer: SettingsFile, keys: Keys, text: str) -> re.Pattern[str]:
    if text in ("", "*"):
        return re.compile("")
    if re.fullmatch(r"[\w\s|,-]+", text):
        names = re.findall(r"[\w-]+", text)
        if "Task" in names:  # the older name of Agent
            names.append("Agent")
        return re.compile(f"^(?:{'|'.join(names)})$")
    try:
        return re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", text))  # JavaScript's named groups
    except re.error as error:
        raise layer.error(keys, f"the matcher {text!r} is not a regular expression: {error}") from error
