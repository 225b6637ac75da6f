"""What one simple command does."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from etabli.core.shell.parsing.words import UNKNOWN, Word
from etabli.core.shell.programs import find, languages, operands, output, paths, tasks, verbs, wrapping
from etabli.core.shell.programs.call import Effect, Invocation
from etabli.core.shell.programs.lookup import PROGRAMS, Match, look_up
from etabli.core.shell.tables import names
from etabli.core.shell.tables.rule import WRAPPING, Analysis
from etabli.core.shell.verdict import Loss, LossKind


def assess(call: Invocation) -> Effect:
    first = call.words[0]
    words = call.words[1:]
    program = _program(first.text)
    match = look_up(program, words, call.folder)
    by_path = "/" in first.text and not names.SYSTEM_FOLDER.fullmatch(os.path.dirname(first.text))
    if by_path and tasks.is_check_script(first.text):  # `bin/test` is not the builtin `test`
        match.rule = None
        effect = tasks.check_script(first, words, call)
    elif program in PROGRAMS and _only_describes_itself(match, words):
        effect = Effect("read", f"`{program} {words[-1].text}` changes nothing.")
    elif match.rule and match.rule.level:
        effect = _apply(match, call, Effect(match.rule.level, f"`{match.name}` {match.rule.does}."))
    else:
        effect = _unknown(match, call)
    if effect.reach == "local" and (flag := match.arguments.match(match.traits.get("online", ""))):
        effect.raise_to("ask", f"`{match.name} {flag}` uses the network.", routine=True, reach="unconfined")
    effect.history = match.traits.get("history", False)
    if not first.literal or first.glob:
        effect.raise_to("ask", f"Which program {first.text} is cannot be known beforehand.", routine=True)
    elif by_path:
        effect.reads.append(paths.locate(os.path.dirname(first.text), call.folder))
        effect.uses_files = True
        if match.rule and names.TOOL_PATH.fullmatch(first.text):
            effect.raise_to("check", f"{first.text} is a program in the project.")
        elif match.rule:
            effect.raise_to("ask", f"{first.text} may not be the usual `{program}`.", routine=True)
    if effect.level == "destructive" and not effect.losses and match.traits.get("operands", "text") == "text":
        effect.losses.append(Loss("elsewhere", call.folder))
    if match.traits.get("brings_commits") and all(loss.kind == "elsewhere" for loss in effect.losses):
        spelled = (match.name.split()[1], *(word.text for word in match.arguments.operands))
        flags = tuple(match.arguments.flags)
        effect.losses.append(Loss("ignored", match.folder, operands=spelled, flags=flags))
    if effect.output == UNKNOWN:
        effect.output = output.script_printed(call)
    return effect


def _program(spelled: str) -> str:
    """`/usr/bin/python3.12` is python, and `eslint@9` is eslint."""
    name = os.path.basename(spelled)
    if name in PROGRAMS:
        return name
    plain = re.sub(r"\.(exe|cmd|phar)$|-?[\d.]+$|(?<=^mkfs)\..*|(?<=.)@.*", "", name)
    return plain if plain in PROGRAMS else name


def _only_describes_itself(match: Match, words: Sequence[Word]) -> bool:
    """`--version`, or `--help` straight after subcommands. A task would hand that on to its recipe."""
    given = [word.text for word in words]
    after_subcommands = given[-1:] == ["--help"] and len(match.words) == 1 and not match.strange
    is_task = match.traits.get("analysis") == "task"
    return given in (["--version"], ["--help"]) or (after_subcommands and not is_task)


def _apply(match: Match, call: Invocation, effect: Effect) -> Effect:
    traits = match.traits
    effect.routine = traits.get("routine", False)
    effect.saves_output = traits.get("saves_output", False)
    effect.weight = traits.get("weight")
    if effect.level in ("ask", "destructive"):
        effect.reach = traits["reach"]
    for word in match.moved_to:
        folder = Word(str(match.folder)) if word.literal else UNKNOWN
        operands.Files(effect, match.name, call.folder).read(folder, content=False)
    analysis = traits.get("analysis")
    if analysis not in _OWN_OPERANDS:
        operands.record(match, effect)
    if match.strange:
        effect.raise_to("ask", f"The option {match.strange} can change what `{match.name}` does.")
    effect.output = output.printed(match, call)
    if analysis:
        _ANALYSES[analysis](match, call, effect)
    if effect.level == "check" and not effect.wraps and (flag := operands.more_than_checking(match.words)):
        reason = f"`{match.name} {flag}` does more than check."
        effect.raise_to("ask", reason, reach=operands.reach_of_flags(match.words))
    if kind := traits.get("loses"):
        effect.losses.append(_loss(kind, match))
    return effect


def _loss(kind: LossKind, match: Match) -> Loss:
    if match.strange or not all(word.literal for word in (*match.words, *match.moved_to)):
        return Loss("elsewhere" if kind in ("push", "branch", "stash") else "unknown", match.folder)
    if kind == "unknown":  # whatever goes is likely under the last operand, which a checkpoint can save
        targets = (paths.locate(word.text, match.folder) for word in match.arguments.operands[-1:])
        return Loss(kind, match.folder, tuple(filter(os.path.lexists, targets)))
    given = match.arguments.operands
    spelled = (name for word in given for name in paths.expand(word, match.folder) or [word.text])
    return Loss(kind, match.folder, operands=tuple(spelled), flags=tuple(match.arguments.flags))


def _checkout(match: Match, call: Invocation, effect: Effect) -> None:
    """`git checkout` is harmless to a branch's name and destructive to a file's."""
    given = match.arguments.operands
    if not given or match.arguments.match("-b --orphan -t --track --detach"):
        return
    after_dashes = match.arguments.match("--") and match.words[-1].text != "--"
    if len(given) > 1 or after_dashes or _is_file_to_git(given[0], match.folder):
        effect.raise_to("destructive", "`git checkout` discards the uncommitted changes in these files.")
        effect.losses.append(_loss("checkout", match))


def _is_file_to_git(word: Word, folder: Path) -> bool:
    if not word.literal:
        return not names.REVISION_VARIABLE.search(word.text)
    if ".." not in word.text and os.path.isfile(f"{folder}/.git/refs/heads/{word.text}"):
        return False
    return bool(names.FILE_NAME.search(word.text)) or os.path.lexists(folder / word.text)


def _dd(match: Match, call: Invocation, effect: Effect) -> None:
    for word in match.words:
        if word.text.startswith("of=") and not word.text.startswith("of=/dev/"):
            target = replace(word, text=word.text.removeprefix("of="))
            operands.Files(effect, match.name, match.folder).write(target, "overwrite")


def _unknown(match: Match, call: Invocation) -> Effect:
    name = match.name
    if (
        name.partition(" ")[0] in PROGRAMS and match.arguments.operands
    ):  # it is the subcommand that is unknown
        name += f" {match.arguments.operands[0].text}"
    program = PROGRAMS.get(name.partition(" ")[0])
    reach = program.traits.get("reach", "local") if program else "local"
    effect = Effect("ask", f"What `{name}` does is not known.", routine=True, reach=reach)
    operands.record(match, effect)
    verbs.of_program(match, call, effect)
    return effect


_ANALYSES: dict[Analysis, Callable[[Match, Invocation, Effect], None]] = {
    "awk": languages.awk,
    "checkout": _checkout,
    "code": languages.inline_code,
    "command": wrapping.command,
    "dd": _dd,
    "fd": find.fd,
    "find": find.find,
    "jq": languages.jq,
    "line": wrapping.line,
    "lookup": wrapping.lookup,
    "manage": languages.manage,
    "package": wrapping.package,
    "script": wrapping.script,
    "sed": languages.sed,
    "shell": wrapping.shell,
    "sql": languages.sql,
    "sqlite": languages.sqlite,
    "task": tasks.task,
    "verbs": verbs.of_service,
    "xargs": wrapping.xargs,
}
_OWN_OPERANDS = {"fd", "find", "task", *WRAPPING}
