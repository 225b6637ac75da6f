"""The YAML at the top of a Markdown file, read as leniently as people write it."""

import re
from typing import Any

lazy import yaml

from etabli.core.base import Json
lazy from etabli.core.changes.text import decode

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"^([\w-]+):(?!\S)", re.MULTILINE)
_LIST_ITEM = re.compile(r"^[ \t]*- +(.*)", re.MULTILINE)


def as_text(data: bytes) -> str:
    return re.sub(r"\r\n?", "\n", decode(data).text)


def may_declare(data: bytes, *fields: str) -> bool:
    """A quick first test, since YAML is too slow to parse for every file at launch."""
    plain = data.replace(b"\0", b"")  # UTF-16
    return any(field.encode() in plain for field in fields)


def split_front_matter(text: str) -> tuple[Json, str]:
    """The fields, in which every scalar is a string, and the body."""
    match = _FRONT_MATTER.match(text)
    if not match:
        return {}, text
    try:
        fields = _load(match[1])
    except ValueError:  # `argument-hint: [file] [line]` is usual, and must not spoil the other fields
        _, *parts = _KEY.split(match[1])
        fields = {key: _field(value) for key, value in zip(parts[::2], parts[1::2], strict=True)}
    if fields is not None and not (isinstance(fields, dict) and fields):  # prose between two rules
        return {}, text
    return fields or {}, text[match.end() :]


def _load(text: str) -> Any:
    try:
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(text) from error


def _field(value: str) -> Any:
    try:
        return _load(f"key:{value}")["key"]
    except ValueError:
        if value.lstrip().startswith("- "):  # as with an unquoted `- **/*.ts`
            return [_unquoted(item) for item in _LIST_ITEM.findall(value)]
        return _unquoted(value)


def _unquoted(text: str) -> str:
    return re.sub(r"""(?s)^(["'])(.*)\1$""", r"\2", text.strip())


def strings(value: object) -> tuple[str, ...]:
    """A field that may be one string or a list of them."""
    items = value if isinstance(value, list) else [value]
    return tuple(item for item in items if isinstance(item, str) and item)


def one_line(value: object) -> str:
    return " ".join(" ".join(strings(value)).split())


def is_true(value: object, default: bool = False) -> bool:
    spelled = one_line(value).lower()
    return spelled in ("true", "yes", "on", "1") if spelled else default
