"""Task runners: a task is judged by its recipe where that can be read, and otherwise by its name."""

import fnmatch
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.shell.parsing.words import Word
from etabli.core.shell.programs import operands
from etabli.core.shell.programs.arguments import Arguments, split
from etabli.core.shell.programs.call import Effect, Invocation, Nested
from etabli.core.shell.programs.lookup import PROGRAMS, Match, strange_option
from etabli.core.shell.programs.recipes import TOO_LONG, Recipes, recipes_for
from etabli.core.shell.tables import names
from etabli.core.shell.verdict import Level, Loss

_TAKE_SEVERAL = {"make", "gradle", "gradlew", "mvn", "mvnw", "rake", "sbt", "task", "run-s", "run-p", "ant"}
_TAKE_SEVERAL |= {"npm-run-all", "turbo", "ninja", "lein", "invoke", "inv", "grunt", "gulp"}
_ALSO_RUN_PROGRAMS = {"pnpm", "yarn", "bun", "bun run", "yarn run"}
_ELSEWHERE = re.compile(r"-w|-r|-F|-ws|workspace|--(workspaces?|filter|recursive)(=.*)?")
_DOES: dict[Level, str] = {
    "check": "checks the project",
    "ask": "runs a task that is not known to be a check",
    "destructive": "runs a task whose name says that it destroys or publishes something",
}


def task(match: Match, call: Invocation, effect: Effect) -> None:
    runner = match.name.split()[0]
    name = runner if "task" in match.traits else match.name
    own, given = _options_and_tasks(match, runner)
    tasks, passed = (given, []) if runner in _TAKE_SEVERAL else (given[:1], given[1:])
    passed = [word for word in passed if word.text != "--"]
    try:
        folder, recipes = recipes_for(runner, match.folder, call.root)
    except EtabliError as error:
        folder, recipes = match.folder, {}
        effect.raise_to("ask", f"{error}, so what `{name}` runs is not known.")
    if any(_ELSEWHERE.fullmatch(word.text) for word in call.words) and runner != "make":
        recipes = {}  # the task is another package's
    if not tasks and runner in ("make", "just"):
        tasks = [Word(default) for default in list(recipes)[:1]]

    first = tasks[0].text if tasks else ""
    if match.name in _ALSO_RUN_PROGRAMS and first not in recipes and _is_program(first):
        effect.wraps = True
        effect.nested.append(Nested(match.folder, tuple(given)))
        return
    operands.record(replace(match, arguments=replace(match.arguments, operands=passed)), effect)
    if not tasks and match.name in _ALSO_RUN_PROGRAMS:  # `yarn` alone installs
        effect.raise_to("ask", f"`{match.name}` may install packages.", routine=True, reach="project")
    elif not tasks:
        effect.raise_to("ask", f"`{match.name}` runs its default task.", routine=True)
    _judge_options(match, own, effect)
    if extra := operands.more_than_checking(match.words) or _changing(passed):
        reason = f"With {extra}, `{name} {first}` does more than check."
        effect.raise_to("ask", reason, reach=operands.reach_of_flags(match.words))
    _judge_tasks(name, tasks, passed, folder, recipes, effect)
    if effect.level == "check":
        effect.reason = f"`{name} {first}` checks the project."


def _options_and_tasks(match: Match, runner: str) -> tuple[Arguments, list[Word]]:
    """What the runner itself reads, and the words from the first task on."""
    if implied := match.traits.get("task"):
        return Arguments(), [Word(implied), *match.words]
    if runner in _TAKE_SEVERAL:  # settings such as `V=1`, and the 4 of `-j 4`, stand among the tasks
        own = match.arguments
        given = [word for word in own.operands if not re.search(r"=|^\d+$", word.text)]
    else:
        own = split(match.words, match.traits, stop_after=0)
        given = own.operands
    return own, given[match.traits.get("skip", 0) :]


def _judge_options(match: Match, own: Arguments, effect: Effect) -> None:
    if option := strange_option(own, match.traits):
        effect.raise_to("ask", f"The option {option} can change what `{match.name}` does.")
    if match.name.split()[0] not in _TAKE_SEVERAL:
        return
    for word in own.operands:
        if "=" in word.text and (not word.literal or names.RISKY_TASK_SETTING.search(word.text)):
            effect.raise_to("ask", f"The setting {word.text} can change what `{match.name}` does.")


def _is_program(name: str) -> bool:
    """`yarn jest` runs the program, but `yarn test` is a task and not the builtin."""
    return name in PROGRAMS and (names.task_level(name) != "check" or name in names.TOOLS_NAMED_LIKE_TASKS)


def _judge_tasks(
    name: str, tasks: list[Word], passed: list[Word], folder: Path, recipes: Recipes, effect: Effect
) -> None:
    for word in tasks:
        level = names.task_level(word.text) if word.literal else "ask"
        if level == "destructive" and word.text == "clean" and len(tasks) > 1:
            level = "ask"  # `clean build` makes again what it removes
        reach = "local" if level == "check" else names.task_reach(word.text)
        lines = _lines(word.text, recipes, passed)
        for line in lines:
            effect.nested.append(Nested(folder, line=line, trusted_steps=level == "check", reach=reach))
        if any(TOO_LONG in line for line in lines):
            effect.raise_to("ask", f"A line of `{name} {word.text}` has variables too long to judge.")
        if lines and (level != "destructive" or "clean" in word.text):
            effect.wraps = True
        else:
            effect.raise_to(
                level, f"`{name} {word.text}` {_DOES[level]}.", routine=level == "ask", reach=reach
            )
            if level == "destructive" and "clean" in word.text:
                effect.losses.append(Loss("unknown", folder))


def _changing(words: Sequence[Word]) -> str:
    return next((word.text for word in words if names.CHANGING_WORD.fullmatch(word.text)), "")


def _lines(name: str, recipes: Recipes, passed: Sequence[Word]) -> list[str]:
    """The recipe of a task and of all that it needs, each once."""
    lines: list[str] = []
    wanted = fnmatch.filter(recipes, name) if "*" in name else [name]
    seen = set(wanted)
    for needed in wanted:
        if recipe := recipes.get(needed):
            lines += recipe.lines
            if needed == name and recipe.lines and passed:
                lines[-1] = f"{lines[-1].rstrip()} {shlex.join(word.text for word in passed)}"
            wanted += [other for other in recipe.needs if other not in seen]
            seen.update(recipe.needs)
    return lines


def is_check_script(path: str) -> bool:
    """`scripts/test.sh`, `./run_tests.py` and `tests/test_cart.py` are the project's own checks."""
    stem = re.sub(r"\.(sh|bash|py|js|mjs|ts|rb|pl|php)$", "", os.path.basename(path))
    return bool(names.CHECK_SCRIPT.fullmatch(stem) or names.TEST_FILE.search(path))


def check_script(script: Word, words: Sequence[Word], call: Invocation) -> Effect:
    effect = Effect("check", f"{os.path.normpath(script.text)} is the project's own check.")
    arguments = split(words, {})
    for word in (*arguments.operands, *(value for _, value in arguments.values)):
        operands.Files(effect, script.text, call.folder).read(word)
    if flag := operands.more_than_checking(words) or _changing(words):
        effect.raise_to(
            "ask", f"`{script.text} {flag}` does more than check.", reach=operands.reach_of_flags(words)
        )
    return effect
