"""Make the parts of a verdict from a simple command, its variables and its redirections."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from etabli.core.shell.packages import holds_tools
from etabli.core.shell.parsing.words import Word
from etabli.core.shell.programs import paths
from etabli.core.shell.programs.call import Effect, Invocation
from etabli.core.shell.programs.operands import Files
from etabli.core.shell.tables import names
from etabli.core.shell.verdict import Level, Loss, Part, Reach


@dataclass(frozen=True)
class Context:
    """What a command inherits from the wrappers and tasks that lead to it."""

    span: tuple[int, int] | None = None  # of the outermost of them
    spellings: tuple[tuple[str, ...], ...] = ()
    lines: tuple[tuple[str, Path], ...] = ()  # the scripts and recipes on the way, with their folders
    assignments: tuple[str, ...] = ()
    in_project_tool: bool = False  # under `uv run` or a task, where even `ls` may be the project's code
    remote: bool = False
    trusted_steps: bool = False
    reach: Reach = "local"  # the least that the names of those tasks call for
    compound: bool = False  # the redirections of a loop or a group


def apply_assignment(effect: Effect, assignment: str, root: Path) -> None:
    relative = re.sub(f"(?<=[=:]){re.escape(str(root))}(?=[/:]|$)", ".", assignment)  # PYTHONPATH=$PWD
    if names.is_risky_assignment(relative):
        name = assignment.partition("=")[0]
        reach: Reach = "unconfined" if names.names_live_target(assignment) else "local"
        reason = f"Setting {name} can change what programs do."
        effect.raise_to("ask", reason, routine=name == "PATH", reach=reach)


def apply_redirect(effect: Effect, operator: str, target: Word, call: Invocation, context: Context) -> None:
    files = Files(effect, operator, call.folder)
    if operator.endswith("&") and re.fullmatch(r"\d+-?|-", target.text):
        return
    if target.text.startswith(("/dev/tcp/", "/dev/udp/")):
        effect.raise_to("ask", f"{target.text} opens a network connection.", reach="outside")
    elif operator.startswith("<") and operator != "<>":
        files.read(target)
    elif not (target.literal and paths.STREAM.fullmatch(target.text)):
        appends = operator.endswith(">>")
        known = len(effect.writes)
        files.write(target, None if appends else "overwrite")
        effect.redirects += effect.writes[known:] or [call.folder / target.text]
        verb = "appends to" if appends else "writes"
        effect.runs_check |= effect.level == "check"
        only_cause = effect.level in ("read", "check") or effect.saves_output
        effect.raise_to("ask", f"`{operator}` {verb} {target.text}.", routine=True)
        effect.saves_output = only_cause
        if names.DISK.match(target.text):
            reason = f"`{operator}` writes straight to the device {target.text}."
            effect.raise_to("destructive", reason, reach="project")
        elif not (appends or context.compound) and _prints_nothing(call):
            effect.raise_to("destructive", f"`{operator}` empties {target.text}.")


def make_part(effect: Effect, call: Invocation, context: Context, span: tuple[int, int]) -> Part:
    level = effect.level
    reason = effect.reason
    if level == "read" and context.in_project_tool:
        level = "check"
    if level == "ask" and effect.routine and context.trusted_steps:
        level = "check"
        reason = "This is a step of the project's own check."
    if context.spellings and (context.trusted_steps or level != "read"):
        reason = f"{reason[:-1]} (through `{_brief(context.spellings[0])}`)."

    reads = [] if context.remote else list(dict.fromkeys(effect.reads))
    reach = _reach(effect, level, context)
    runs_code = level != "read" and reach in ("local", "unconfined") and not effect.saves_output
    runs_check = level == "check" or (effect.runs_check and effect.saves_output)
    uses_files = runs_code or runs_check or (not context.remote and _names_project_files(effect, call))
    if runs_code:  # as with a tool on the PATH, it does not matter where the environment lies
        reads = [path for path in reads if not holds_tools(path, call.root)]
    level_if_readable: Level | None = None
    if level in ("read", "check") and (objection := paths.objection(reads, call.root)):
        subject = f"`{call.words[0].text}`" if call.words else "This"
        level_if_readable = level
        level = "ask"
        reason = f"{subject} reads {objection}."
    losses = effect.losses
    if context.remote:
        losses = [Loss("elsewhere", call.folder)] if level == "destructive" else []
    return Part(
        level,
        reason,
        context.span or span,
        words=tuple(word.text for word in call.words),
        assignments=context.assignments,
        literal=all(word.literal for word in call.words) and not (call.words and call.words[0].glob),
        reads=tuple(reads),
        writes=() if context.remote else tuple(dict.fromkeys(effect.writes)),
        redirects=tuple(effect.redirects),
        routine=effect.routine,
        searches=effect.searches,
        spellings=context.spellings,
        level_if_readable=level_if_readable,
        losses=tuple(_with_trees(loss, call) for loss in losses),
        reach=reach,
        uses_files=uses_files,
        folder=call.folder,
        saves_output=effect.saves_output,
        runs_check=runs_check,
        weight=int(reach != "local") if effect.weight is None else effect.weight,
    )


def _reach(effect: Effect, level: Level, context: Context) -> Reach:
    if level in ("read", "check"):
        return "local"
    if context.remote:
        return "project" if level == "destructive" else "outside"
    if effect.reach == "outside" and context.in_project_tool:  # the draft may have changed the recipe
        return "unconfined"
    return context.reach if effect.reach == "local" and level == "ask" else effect.reach


def _names_project_files(effect: Effect, call: Invocation) -> bool:
    """Secrets do not count: reading one is a look outside."""
    if call.words[:1] in ((Word("cd"),), (Word("pushd"),)):
        return False
    read = [] if effect.history else [path for path in effect.reads if not paths.looks_secret(path)]
    if effect.reads_input:
        read = [path for path in read if not os.path.isdir(path)]
    named = (path.is_relative_to(call.root) for path in (*read, *effect.writes))
    return (effect.uses_files and not effect.history) or any(named)


def asking_part(
    reason: str, context: Context, span: tuple[int, int], root: Path, reach: Reach = "project"
) -> Part:
    """A part for something that is no command, but is reason enough to ask.

    By default the line may hold anything, `git commit` included, so it needs the real project.
    """
    part = make_part(
        Effect("ask", reason, routine=True, reach=reach), Invocation((), root, root), context, span
    )
    return replace(part, literal=False)


def _prints_nothing(call: Invocation) -> bool:
    return " ".join(word.text for word in call.words) in names.PRINTS_NOTHING


def _with_trees(loss: Loss, call: Invocation) -> Loss:
    """Given a folder, `rm -r` takes all that is in it, and plain `rm` nothing."""
    recursive = any(re.fullmatch(r"-\w*[rR]\w*|--r\w*", word.text) for word in call.words)
    if loss.kind == "find" and recursive and call.words[0].text != "find":
        return replace(loss, kind="find-trees")
    if loss.kind == "remove" and not recursive and call.words[0].text in ("rm", "rmdir", "unlink"):
        return replace(loss, flags=("--files-only",))
    return loss


def _brief(words: tuple[str, ...]) -> str:
    text = " ".join(words[:3])
    return text if len(text) <= 40 else words[0][:40]
