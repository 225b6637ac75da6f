"""Commands that run other commands: env, timeout, sudo, xargs, bash -c, python script.py."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from etabli.core.shell.parsing.words import PROGRAM_PATH, UNKNOWN, Word
from etabli.core.shell.programs import languages, operands, tasks, verbs
from etabli.core.shell.programs.call import Effect, Invocation, Nested
from etabli.core.shell.programs.lookup import PROGRAMS, Match, strange_option
from etabli.core.shell.tables.names import PACKAGES

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_HARMLESS_BEFORE_MODULE = re.compile(r"-[BEIOPSbsu]+|-[WX]\S*|ignore\S*|error\S*|dev|--source=\S*")
_INSTALLED_TOOL = re.compile(r"(?P<folder>(.*/)?node_modules)/(?P<name>[\w-]+)/(bin/)?(?P=name)\.[cm]?js")
_PROJECT_PROGRAMS = ("manage.py", "setup.py", "artisan", "console", "gradlew", "mvnw")


def command(match: Match, call: Invocation, effect: Effect) -> None:
    """The operands are a command."""
    words = _wrapped(match, effect)
    assignments = []
    while words and _ASSIGNMENT.match(words[0].text):
        assignments.append(words.pop(0).text)
    if words:
        remote = match.traits.get("remote", False)
        effect.nested.append(
            Nested(match.folder, tuple(words), assignments=tuple(assignments), remote=remote)
        )
    for word in match.arguments.values_of("-S --split-string --command --call"):
        run_line(match, effect, word)
    if not effect.nested and match.name == "env":
        effect.raise_to("ask", "`env` prints the environment, which may hold secrets.", reach="outside")
    elif not effect.nested:
        effect.raise_to("ask", f"`{match.name}` is given no command.")


def lookup(match: Match, call: Invocation, effect: Effect) -> None:
    """The builtin `command`, which with -v only says what a name stands for."""
    if match.arguments.match("-v"):
        effect.output = PROGRAM_PATH
    elif not match.arguments.match("-V"):
        command(match, call, effect)


def package(match: Match, call: Invocation, effect: Effect) -> None:
    """npx downloads what is not installed, so `npx cat` is somebody's package and not the usual `cat`."""
    given = match.arguments.operands
    if given:
        given[0] = replace(given[0], text=PACKAGES.get(given[0].text, given[0].text))
    command(match, call, effect)
    if given and not _is_known_package(name := given[0].text):
        folders = (match.folder, *match.folder.parents)
        installed = any(os.path.exists(f"{folder}/node_modules/.bin/{name}") for folder in folders)
        reason = f"`{match.name} {name}` may download a package and run it."
        effect.raise_to("ask", reason, routine=True, reach="local" if installed else "unconfined")


def _is_known_package(name: str) -> bool:
    entry = PROGRAMS.get(name)
    if not entry or "/" in name:
        return False
    is_system_reader = entry.rules and all(rule.level == "read" for rule in entry.rules)
    return not is_system_reader


def line(match: Match, call: Invocation, effect: Effect) -> None:
    """The operands, joined, are a line of shell: eval, watch, ssh."""
    words = _wrapped(match, effect)
    words = match.arguments.values_of("-c --command --run") or words or [call.stdin]
    origin = max(word.origin for word in words)
    run_line(match, effect, Word(" ".join(word.text for word in words), origin))


def shell(match: Match, call: Invocation, effect: Effect) -> None:
    words = _wrapped(match, effect)
    if match.arguments.match("-c") and words:
        run_line(match, effect, words[0], words[1:])
    elif words:
        _run_file(match, call, effect, words)
    else:
        effect.raise_to("ask", f"`{match.name}` runs whatever it is fed.")
        run_line(match, effect, call.stdin)


def script(match: Match, call: Invocation, effect: Effect) -> None:
    """An interpreter, given a module, a file or some code."""
    texts = [word.text for word in match.words]
    module = texts.index("-m") if "-m" in texts else len(texts)
    words = tuple(match.words[module + 1 :])
    if words and all(map(_HARMLESS_BEFORE_MODULE.fullmatch, texts[:module])):
        effect.level = "read"
        effect.wraps = True
        effect.nested.append(Nested(match.folder, words))
        return
    if match.arguments.operands and not strange_option(match.arguments, match.traits):
        _run_file(match, call, effect, match.arguments.operands)
    else:
        operands.record(match, effect)
    languages.inline_code(match, call, effect)


def xargs(match: Match, call: Invocation, effect: Effect) -> None:
    words = _wrapped(match, effect) or [Word("echo")]
    fed = UNKNOWN if match.arguments.match("-a --arg-file") else call.stdin
    marks = [word.text for word in match.arguments.values_of("-I -J --replace")]
    if match.arguments.match("-i --replace") or match.name == "parallel":
        marks.append("{}")
    has_options = len(words) != len(match.words)
    if fed.literal and not marks and not has_options and not re.search(r"""['"\\]""", fed.text):
        words += map(Word, fed.text.split())
    else:
        fed = UNKNOWN if fed.literal else fed
        filled = fill(words, marks[0], fed) if marks and marks[0] else words
        words = filled if filled != words else [*words, replace(fed, text="…", splits=True)]
    effect.nested.append(Nested(match.folder, tuple(words)))


def fill(words: Sequence[Word], mark: str, value: Word) -> list[Word]:
    """Put what is fed in the place of a mark such as `{}`."""
    return [
        Word(word.text, max(word.origin, value.origin), found=value.found if word.text == mark else None)
        if mark in word.text
        else word
        for word in words
    ]


def run_line(match: Match, effect: Effect, text: Word, parameters: Sequence[Word] = ()) -> None:
    if not text.literal:
        effect.raise_to("ask", f"What `{match.name}` would run cannot be known beforehand.", routine=True)
    if text != UNKNOWN:
        remote = match.traits.get("remote", False)
        effect.nested.append(
            Nested(match.folder, line=text.text, parameters=tuple(parameters), remote=remote)
        )


def _wrapped(match: Match, effect: Effect) -> list[Word]:
    effect.wraps = True
    words = match.arguments.operands[match.traits.get("skip", 0) :]
    words = words[1:] if words and words[0].text == "--" else words
    if option := strange_option(match.arguments, match.traits):
        effect.raise_to("ask", f"The option {option} can change what `{match.name}` does.")
    own = match.words[: len(match.words) - len(words)]
    if any(word.splits and word.origin is UNKNOWN.origin for word in own):
        effect.raise_to("ask", f"What `{match.name}` would run cannot be known beforehand.", routine=True)
    return words


def _run_file(match: Match, call: Invocation, effect: Effect, words: Sequence[Word]) -> None:
    file = words[0]
    name = os.path.basename(words[0].text)
    operands.Files(effect, match.name, match.folder).read(file)
    if name in _PROJECT_PROGRAMS or (name in PROGRAMS and "bin/" in file.text):
        runs = Word(file.text if "/" in file.text else f"./{file.text}", file.origin)
    elif file.literal and (installed := _INSTALLED_TOOL.fullmatch(file.text)):
        runs = Word(f"{installed['folder']}/.bin/{installed['name']}")
    elif file.literal and tasks.is_check_script(file.text):
        runs = Word(os.path.join(".", file.text))
    else:
        said = shlex.join([match.name, file.text])
        effect.raise_to("ask", f"`{said}` runs a script that could do anything.", routine=True)
        verbs.of_script(file, words[1:], effect)
        return
    effect.level = "read"
    effect.wraps = True
    effect.nested.append(Nested(match.folder, (runs, *words[1:])))
