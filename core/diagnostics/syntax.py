"""Syntax errors found in process. Nothing of the project runs, so this needs no trust."""

import json
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
lazy import symtable
lazy import tomllib
lazy from xml.parsers import expat

lazy import yaml

from etabli.core.changes.hunks import shared_start
from etabli.core.changes.text import split_lines
from etabli.core.diagnostics.diagnostic import Diagnostic

# Longer Python is only parsed, in a third of the time. That misses a misplaced `return` or `break`.
COMPILED_CHARACTERS = 16_000
_FILE_NAME = "<edited file>"
_ALLOWS_COMMENTS = re.compile(
    r"(\.jsonc|/[tj]sconfig[^/]*\.json|/\.(vscode|devcontainer|zed)/.*|/\.[^/]*rc\.json"
    r"|/(\.?devcontainer|deno|turbo|tslint|typedoc|appsettings[^/]*|pyrightconfig)\.json)$"
)
_JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_JSON_COMMENT = re.compile(rf"{_JSON_STRING}|(//[^\n]*|/\*.*?(?:\*/|\Z))", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_JSON_STRING}|(,)(?=\s*+[\]}}])")
_TEMPLATE = re.compile(r"^[ \t]*(\{\{|\{%|<%)|\{\{-|\{\{ *(\.|include )", re.MULTILINE)  # Helm, Jinja, ERB

# The compiler's warnings about the project's code would be printed over the screen.
warnings.filterwarnings("ignore", module=re.escape(_FILE_NAME))


class ParseFailure(NamedTuple):
    line: int
    column: int
    message: str


def has_parser(path: Path) -> bool:
    return path.suffix.lower() in _PARSERS


def new_syntax_error(path: Path, before: Callable[[], str], after: str) -> Diagnostic | None:
    """The first error in `after`, unless it was there before. `before` is only called if there is one."""
    parse = _PARSERS[path.suffix.lower()]
    if parse is _json and _ALLOWS_COMMENTS.search(str(path)):
        parse = _json_with_comments
    if not (failure := _attempt(parse, after)):
        return None
    old_text = before()
    old = _attempt(parse, old_text)
    if old and parse is _json and not _attempt(_json_with_comments, old_text):
        old, failure = None, _attempt(_json_with_comments, after)
    lines = split_lines(after)
    if not failure or (old and not _is_new(old, failure, split_lines(old_text), lines)):
        return None
    code = "".join(lines[failure.line - 1 : failure.line]).strip()
    return Diagnostic(path, failure.line, failure.column, failure.message, "syntax", code)


def _is_new(old: ParseFailure, new: ParseFailure, old_lines: list[str], new_lines: list[str]) -> bool:
    """A parser stops at the first error. One that it reaches only now, in untouched lines, is not new."""
    if (
        old.message == new.message
        and old_lines[old.line - 1 : old.line] == new_lines[new.line - 1 : new.line]
    ):
        return False
    head = shared_start(old_lines, new_lines)
    tail = shared_start(reversed(old_lines[head:]), reversed(new_lines[head:]))
    if old.line > len(old_lines) - tail:  # the old error stands below the change
        return new.line < old.line + len(new_lines) - len(old_lines)
    return head < new.line <= len(new_lines) - tail and new_lines[new.line - 1] not in old_lines


def _attempt(parse: Callable[[str], ParseFailure | None], text: str) -> ParseFailure | None:
    try:
        return parse(text) if text.strip() else None
    except RecursionError, MemoryError, ValueError:  # beyond the parser's limits, which is no verdict
        return None


def _python(text: str) -> ParseFailure | None:
    try:
        if len(text) <= COMPILED_CHARACTERS:
            compile(text, _FILE_NAME, "exec", dont_inherit=True)
        else:
            symtable.symtable(text, _FILE_NAME, "exec")
    except SyntaxError as error:
        return ParseFailure(error.lineno or 1, error.offset or 1, error.msg)
    return None


def _json(text: str) -> ParseFailure | None:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return ParseFailure(error.lineno, error.colno, error.msg)
    return None


def _json_with_comments(text: str) -> ParseFailure | None:
    """Comments and trailing commas become spaces, so that positions hold."""
    for pattern in (_JSON_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[1]) if found[1] else found[0], text)
    return _json(text) if text.strip() else None


def _toml(text: str) -> ParseFailure | None:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        return ParseFailure(error.lineno, error.colno, error.msg)
    return None


def _yaml(text: str) -> ParseFailure | None:
    """Only parsed, never built, so an application's own tags are no error."""
    try:
        for _ in yaml.parse(text, yaml.CSafeLoader):
            pass
    except yaml.MarkedYAMLError as error:
        if error.problem_mark and not _TEMPLATE.search(text):
            message = ", ".join(filter(None, (error.context, error.problem)))
            return ParseFailure(error.problem_mark.line + 1, error.problem_mark.column + 1, message)
    except yaml.YAMLError as error:
        return ParseFailure(1, 1, str(error).partition("\n")[0])
    return None


def _xml(text: str) -> ParseFailure | None:
    try:
        expat.ParserCreate().Parse(text, True)
    except expat.ExpatError as error:
        if not _TEMPLATE.search(text):
            return ParseFailure(error.lineno, error.offset + 1, expat.ErrorString(error.code))
    return None


_PARSERS: dict[str, Callable[[str], ParseFailure | None]] = {
    **dict.fromkeys((".py", ".pyi", ".pyw"), _python),
    **dict.fromkeys((".json", ".jsonc", ".ipynb"), _json),
    ".toml": _toml,
    **dict.fromkeys((".yaml", ".yml"), _yaml),
    **dict.fromkeys((".xml", ".svg"), _xml),
}
