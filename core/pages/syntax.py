"""Syntax errors in a page's scripts and diagrams, found without a browser. Nothing of the page runs."""

import json
import re
from collections.abc import Iterable
from functools import cache
from html import unescape
from pathlib import Path
from typing import Any

lazy import quickjs  # type: ignore[import-untyped]

from etabli.core.base import clip, valid_text
from etabli.core.pages.embed import attributes_of, elements

MAX_MESSAGE_CHARACTERS = 400
MAX_MEMORY_BYTES = 512 * 2**20
MAX_STACK_BYTES = 2**20  # well within a thread's own, so deep nesting is an error and not a crash
MAX_SECONDS = 10
_CLASSIC = ("", "text/javascript", "application/javascript", "text/ecmascript")
_MERMAID = Path(__file__).with_name("vendor") / "mermaid.min.js"
_SILENT_CONSOLE = "globalThis.console = new Proxy({}, { get: () => () => {} });"


def check_script(name: str, source: str, first_line: int = 1, *, module: bool = False) -> list[str]:
    """`source` begins at `first_line` of the file `name`."""
    context = _context()
    source = valid_text(source).replace("\0", " ")
    try:
        if module:  # these cannot be compiled alone, so the first statement stops the run
            context.module(f"throw 0;{source}")
        else:
            context.compile(source)
    except quickjs.JSException as error:
        message, _, trace = str(error).partition("\n")
        if missing := re.match(r"ReferenceError: could not load module (.*)", message):
            return [f"{name}: the import of {clip(missing[1], 200)} will fail: scripts cannot import."]
        if message.startswith("SyntaxError") and (place := re.search(r":(\d+):\d+", trace)):
            return [f"{name}, line {first_line + int(place[1]) - 1}: {clip(message, MAX_MESSAGE_CHARACTERS)}"]
    return []


def check_document(name: str, html: str, source: str) -> list[str]:
    """The inline scripts and the diagrams of `html`, which is `source` or was rendered from it."""
    problems = []
    diagrams = []
    position = line = 0
    for tag, opening, content in elements(html, "script", "mermaid"):
        attributes = attributes_of(opening)
        kind = attributes.get("type", "").strip().lower()
        if tag != "script":
            if "mermaid" in attributes.get("class", "").split():
                diagrams.append(unescape(re.sub(r"</?[a-zA-Z][^<>]*>", "", content)))  # as `textContent`
        elif content.strip() and "src" not in attributes and kind in (*_CLASSIC, "module"):
            if (found := source.find(opening + content, position)) >= 0:
                line += source.count("\n", position, found + len(opening))
                position = found + len(opening)
            problems += check_script(name, content, line + 1, module=kind == "module")
    return problems + _check_diagrams(name, diagrams)


def _check_diagrams(name: str, diagrams: Iterable[str]) -> list[str]:
    """By Mermaid's own parser, the same that the browser gets."""
    problems = []
    context = None
    for number, diagram in enumerate(diagrams, 1):
        if not diagram.strip():  # a script fills it in
            continue
        try:
            context = context or _mermaid()
            context.eval(
                f"var failure = ''; mermaid.parse({json.dumps(diagram)})"
                ".catch((error) => { if (error.name === 'MermaidError') failure = error.message; });"
            )
            while context.execute_pending_job():
                pass
            failure = context.eval("failure.toWellFormed()")
        except quickjs.JSException:  # out of time or memory: the browser reports what remains
            break
        if failure:
            problems.append(f"{name}, diagram {number}: {clip(failure, MAX_MESSAGE_CHARACTERS)}")
    return problems


def _mermaid() -> Any:
    context = _context()
    context.eval(_SILENT_CONSOLE)
    context.eval_bytecode(_mermaid_bytecode())
    return context


@cache
def _mermaid_bytecode() -> bytes:
    """Compiling takes ten times as long as loading. A context cannot be kept: it is tied to its thread."""
    return bytes(_context().compile(_MERMAID.read_text("utf-8")))


def _context() -> Any:
    context = quickjs.Context()
    context.set_memory_limit(MAX_MEMORY_BYTES)
    context.set_max_stack_size(MAX_STACK_BYTES)
    context.set_time_limit(MAX_SECONDS)
    return context
