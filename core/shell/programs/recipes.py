"""Read what a task runs from package.json, a Makefile, a justfile and their like."""

import json
import os
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from etabli.core.base import EtabliError, size

MAX_BYTES = 512 * 1024
_MAX_GROWTH = 4096  # characters that variables may add to a line
TOO_LONG = "${too_long_to_expand}"  # stands for a variable that would add more
_MAX_VARIABLE_DEPTH = 4
_MAKE_VARIABLE = r"(?<!\$)\$[({](\w+)[)}]"
# Targets, what they need, a command after `;`, and the body.
_MAKE_RULE = (
    r"^([^\s:=#][^:=#\n]*)::?(?![=:])([^\n;#]*)(;.*)?.*\n?((?:(?:\t.*|#.*|if.*|else.*|endif.*|)\n|\t.*)*)"
)


@dataclass
class Recipe:
    lines: list[str] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)  # tasks that run first


Recipes = dict[str, Recipe]  # the first is the default


def recipes_for(runner: str, folder: Path, root: Path) -> tuple[Path, Recipes]:
    """The folder of the nearest file that defines this runner's tasks, and the tasks in it.

    A file that cannot be read is an error, since the runner may still make sense of it.
    """
    names, reader = _FILES.get(runner, ("", _package))
    while names and folder.is_relative_to(root):
        for name in names.split():
            path = os.path.join(folder, name)
            if os.path.isfile(path):
                status = os.stat(path)
                return folder, _read(path, reader, status.st_mtime_ns, status.st_size)
        if runner == "make" or folder == root:
            break
        folder = folder.parent
    return folder, {}


@lru_cache(maxsize=32)
def _read(path: str, reader: Callable[[str], Recipes], changed: int, byte_count: int) -> Recipes:
    """`changed` is only there to keep the cache from answering for an older file."""
    name = os.path.basename(path)
    if byte_count > MAX_BYTES:
        raise EtabliError(f"{name} is over the limit of {size(MAX_BYTES)}")
    try:
        return reader(Path(path).read_text("utf-8-sig", "replace"))
    except OSError as error:
        raise EtabliError(f"{name} cannot be read ({error.strerror})") from error
    except (ValueError, AttributeError, TypeError, RecursionError) as error:
        raise EtabliError(f"{name} cannot be parsed") from error


def _lines(value: Any) -> list[str]:
    return [line for line in (value if isinstance(value, list) else [value]) if isinstance(line, str)]


def _package(text: str) -> Recipes:
    data = json.loads(text)
    scripts = data.get("scripts") or data.get("tasks") or {}
    return {
        name: Recipe(_lines(lines), [hook + name for hook in ("pre", "post") if hook + name in scripts])
        for name, lines in scripts.items()
    }


def _mise(text: str) -> Recipes:
    tasks = tomllib.loads(text).get("tasks", {})
    tables = {name: task if isinstance(task, dict) else {"run": task} for name, task in tasks.items()}
    return {
        name: Recipe(_lines(task.get("run")), _lines(task.get("depends"))) for name, task in tables.items()
    }


def _makefile(text: str) -> Recipes:
    text = text.replace("\\\n", " ")
    variables = {"MAKE": "make", "RM": "rm -f", "CURDIR": "."}
    variables |= re.findall(r"^(?:export +)?(\w+) *[:?]*= *([^#\n]*)", text, re.MULTILINE)

    def expand(line: str) -> str:
        room = _MAX_GROWTH

        def value_of(match: re.Match[str]) -> str:
            nonlocal room
            value = variables.get(match[1])
            if value is None:
                return f"${{{match[1]}}}"
            if len(value) > room:
                return TOO_LONG
            room -= len(value)
            return value

        for _ in range(_MAX_VARIABLE_DEPTH):
            line = re.sub(_MAKE_VARIABLE, value_of, line)
        line = re.sub(r"(?<!\$)\$(\((?:[^()]|\([^()]*\))*\)|[@<^*?])", "$_", line)
        return line.replace("$$", "$")

    recipes: Recipes = {}
    for targets, needs, first, body in re.findall(_MAKE_RULE, text, re.MULTILINE):
        lines = [line for line in (f"\t{first[1:]}", *body.splitlines()) if line.startswith("\t")]
        for target in expand(targets).split():
            if not target.startswith(".") and "=" not in needs:
                recipe = recipes.setdefault(target, Recipe())
                recipe.lines += [expand(line).lstrip("\t @+-") for line in lines if line.strip()]
                recipe.needs += expand(needs).split()
    return recipes


def _justfile(text: str) -> Recipes:
    recipes: Recipes = {}
    rule = r"^@?([\w-]+)[^:\n]*:(?!=)([^\n#]*).*\n?((?:(?:[ \t].*|)\n|[ \t].*)*)"
    for name, needs, body in re.findall(rule, text.replace("\\\n", " "), re.MULTILINE):
        lines = [re.sub(r"\{\{.*?\}\}", "$_", line).lstrip("\t @-") for line in body.splitlines()]
        recipes[name] = Recipe(["\n".join(lines)] if body.strip() else [], re.findall(r"[\w-]+", needs))
    return recipes


_FILES: dict[str, tuple[str, Callable[[str], Recipes]]] = {
    **dict.fromkeys(
        ("npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all"), ("package.json", _package)
    ),
    "composer": ("composer.json", _package),
    "deno": ("deno.json", _package),
    "make": ("GNUmakefile makefile Makefile", _makefile),
    "just": ("justfile Justfile .justfile", _justfile),
    "mise": ("mise.toml .mise.toml", _mise),
}
