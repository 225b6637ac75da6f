"""Replaces secrets in text with marks, and keeps those marks out of files and commands."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from etabli.core.base import EtabliError, Json
from etabli.core.disk import file_stamp
from etabli.core.secrets.git_output import secret_files_in
from etabli.core.secrets.shapes import Span, shaped_secrets
from etabli.core.secrets.values import is_placeholder, is_random, is_secret_value, named_values_in, values_in
from etabli.core.shell.secrets import is_secret_variable

MAX_FILE_BYTES = 1 << 20
NOTE = (
    "[etabli replaced secrets above with [redacted:…] marks. The real values are unchanged. Edit and Write "
    "accept a mark in the file that holds its value; nowhere else does it stand for the value.]"
)
_MARK = re.compile(r"\[redacted:([\w.-]+)(:[0-9a-f]{4})?\]")
_ELLIPSIS = re.compile(r"\.\.\.|…")
_LEAST_FRAGMENT = 6


class Redactor:
    """One for each conversation. A value stays known after its file or variable is gone."""

    def __init__(
        self,
        variables: Callable[[], Iterable[tuple[str, str]]],
        files: Callable[[], Iterable[Path]],
        configs: Callable[[], Iterable[Path]] = tuple,
    ) -> None:
        """`files` are secret files. `configs` are ordinary ones that may hold a secret too."""
        self._configs = configs
        self._variables = variables
        self._files = files
        self._seen_variables: set[tuple[str, str]] = set()
        self._stamps: dict[Path, tuple[int, ...]] = {}
        self._names: dict[str, str] = {}  # by each known value
        self._marks: dict[str, str] = {}  # by the value that each stands for
        self._values: dict[str, str] = {}  # by mark
        self._disclosed: set[str] = set()  # the user let the model see these

    def refresh(self) -> None:
        """Learn the values of new variables and changed files."""
        for variable in set(self._variables()) - self._seen_variables:
            self._seen_variables.add(variable)
            name, value = variable
            if is_secret_variable(name):
                self._learn([variable] if is_secret_value(name, value) else [], value, name)
        configs = tuple(self._configs())
        for path in (*self._files(), *configs):
            if (current := file_stamp(path)) != self._stamps.get(path, ()):
                self._stamps[path] = current
                text = read_secret_file(path)
                is_config = path in configs
                self._learn(
                    named_values_in(text) if is_config else values_in(text, path.name), text, path.name
                )

    def redact(self, text: str, approved: str = "") -> str:
        """`approved` is content that the user agreed to show, so secrets that occur in it are left alone."""
        if not text:
            return text
        self.refresh()
        for file_name, content in secret_files_in(text):
            self._learn(values_in(content, file_name), content, file_name)
        pieces: list[str] = []
        done = 0
        for start, end, name in _merged([*self._known_in(text), *shaped_secrets(text)]):
            value = text[start:end]
            if value in approved:
                self._disclosed.add(value)
            if value not in self._disclosed:
                pieces += (text[done:start], self._mark(value, name))
                done = end
        return "".join([*pieces, text[done:]])

    def redact_content(self, content: str | list[Json], approved: str = "") -> str | list[Json]:
        """Text, or content blocks of the Messages API. It ends with a note if anything was replaced."""
        if isinstance(content, str):
            redacted = self.redact(content, approved)
            return content if redacted == content else f"{redacted}\n{NOTE}"
        return [
            block | {"text": self.redact_content(block["text"], approved)} if "text" in block else block
            for block in content
        ]

    def without_marks(self, arguments: Any, file: Callable[[], bytes | None] = lambda: None) -> Any:
        """A call's input with the real values, if `file` already holds each. Otherwise an error."""
        if isinstance(arguments, dict):
            return {key: self.without_marks(value, file) for key, value in arguments.items()}
        if isinstance(arguments, list):
            return [self.without_marks(value, file) for value in arguments]
        if not isinstance(arguments, str) or "[redacted:" not in arguments:
            return arguments
        content = file() or b""
        return _MARK.sub(lambda mark: self._unmarked(mark, content), arguments)

    def _unmarked(self, mark: re.Match[str], content: bytes) -> str:
        value = self._values.get(mark[0])
        if value and value.encode(errors="replace") in content:
            return value
        is_ours = mark[2] or any(issued.startswith(f"[redacted:{mark[1]}:") for issued in self._values)
        if not is_ours or mark[0].encode() in content:
            return mark[0]
        raise EtabliError(
            f"Nothing was done: {mark[0]} hides a secret and is not its value. It works only in an Edit or "
            "Write of the file that holds the value, exactly as Read last showed it. Elsewhere, refer to the "
            "variable or file instead, or ask the user."
        )

    def _mark(self, value: str, name: str) -> str:
        """The digits are random: they reveal nothing, and a mark from before a resume fits no other value."""
        while value not in self._marks:
            mark = f"[redacted:{re.sub(r'[^\w.-]', '_', name)[:40]}:{os.urandom(2).hex()}]"
            if self._values.setdefault(mark, value) == value:
                self._marks[value] = mark
            else:
                name = f"{len(self._values)}-{name}"
        return self._marks[value]

    def _learn(self, secrets: Iterable[tuple[str, str]], source: str, source_name: str) -> None:
        shaped = ((source_name, source[start:end]) for start, end, _ in shaped_secrets(source))
        learned = {
            spelling: name
            for name, value in (*shaped, *secrets)
            for spelling in (value, json.dumps(value)[1:-1], quote(value, safe="", errors="replace"))
            if "\n" not in spelling and len(spelling) >= 4
        }
        self._names = learned | self._names  # a new dictionary, since another thread may be reading

    def _known_in(self, text: str) -> Iterator[Span]:
        has_ellipsis = "..." in text or "…" in text
        for value, name in self._names.items():
            if has_ellipsis and len(value) > 2 * _LEAST_FRAGMENT:
                yield from ((start, end, name) for start, end in _fragments(text, value))
            start = text.find(value)
            while start >= 0:
                end = start + len(value)
                if len(value) >= 12 or _stands_out(text, start, end, name):
                    yield start, end, name
                start = text.find(value, end)


def _fragments(text: str, value: str) -> Iterator[tuple[int, int]]:
    """What is left of a value that a program shortened, as pytest does: `wJalrXUtnFEM...PxRfiCYEXAMPLE`."""
    head, tail = value[:_LEAST_FRAGMENT], value[-_LEAST_FRAGMENT:]
    if head not in text and tail not in text:
        return
    for gap in _ELLIPSIS.finditer(text):
        start = text.rfind(head, max(0, gap.start() - len(value)), gap.start())
        found = text.find(tail, gap.end(), gap.end() + len(value))
        end = found + len(tail)
        spans = [(start, gap.start())] if start >= 0 and value.startswith(text[start : gap.start()]) else []
        spans += [(gap.end(), end)] if found >= 0 and value.endswith(text[gap.end() : end]) else []
        # A start such as `sk-ant-api03-...` is also in documentation.
        yield from (span for span in spans if len(spans) == 2 or is_random(text[slice(*span)]))


def _stands_out(text: str, start: int, end: int, name: str) -> bool:
    """A short secret may be part of a word. One that could be a word itself counts only after its name."""
    before = text[max(0, start - len(name) - 8) : start]
    if text[end : end + 1].isalnum() or (before[-1:].isalnum() and not before.endswith("\\n")):
        return False
    value = text[start:end]
    is_plain = len(value) < (8 if value.isalpha() else 6)
    return not is_placeholder(value) and (not is_plain or name in before)


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end, name in sorted(spans, key=lambda span: span[0]):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1]), merged[-1][2]
        else:
            merged.append((start, end, name))
    return merged


def read_secret_file(path: Path) -> str:
    """Empty for what is not a readable, regular file."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES)
    except OSError:
        return ""
    return data.decode(json.detect_encoding(data), "replace")
