"""Reads JSON files that people edit, with errors that name the line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from etabli.core.base import EtabliError, Json, size

Keys = tuple[str | int, ...]  # the path to a value in a JSON document

MAX_BYTES = 4 << 20
_STRING = r'"(?:[^"\\]|\\.)*"'
_TOKEN = re.compile(rf"(?P<key>{_STRING})\s*:|{_STRING}|[][{{}}]|[\w.+-]+")


def read_json(path: Path) -> Json:
    """A JSON object from a file, empty if there is no such file."""
    return parse_json(_read_text(path), path)


def parse_json(text: str, path: Path) -> Json:
    def without_repeats(pairs: list[tuple[str, Any]]) -> Json:
        """JSON keeps the last of two equal keys, which would silently drop a list of deny rules."""
        data: Json = {}
        for key, value in pairs:
            if key in data:
                raise json.JSONDecodeError(f'"{key}" is given twice', text, _repeated_key(text))
            data[key] = value
        return data

    try:
        data = json.loads(text.rstrip() or "{}", object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise EtabliError(f"{path}, line {error.lineno}: {error.msg}{_hint(text, error.pos)}") from error
    except (ValueError, RecursionError) as error:
        raise EtabliError(f"{path} cannot be read: {error}") from error
    if not isinstance(data, dict):
        raise EtabliError(f"{path}, line 1: expected a JSON object")
    return data


def _hint(text: str, offset: int) -> str:
    if text.startswith(("//", "/*", "#"), offset):
        return " (JSON has no comments)"
    ends_list = text.startswith(("]", "}"), offset) and text[:offset].rstrip().endswith(",")
    return " (JSON allows no comma after the last item)" if ends_list else ""


def _read_text(path: Path) -> str:
    try:
        if not path.exists():
            return ""
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise EtabliError(f"{path} cannot be read: it is not a regular file of at most {size(MAX_BYTES)}")
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise EtabliError(f"{path}, line {line}: this is not UTF-8; save the file as UTF-8") from error
    except OSError as error:
        raise EtabliError(f"{path} cannot be read: {error.strerror}") from error


def _places(text: str) -> Iterator[tuple[Keys, int]]:
    """The way to each value of a JSON text, and the offset at which it starts."""
    keys: list[str | int] = []  # -1 stands for a list's start, or for an object's key still to come
    brackets: list[str] = []
    for token in _TOKEN.finditer(text):
        if token[0] in "]}":
            del keys[-1], brackets[-1]
        elif token["key"]:
            keys[-1] = json.loads(token["key"])
        else:
            if brackets[-1:] == ["["]:
                keys[-1] = int(keys[-1]) + 1
            yield tuple(keys), token.start()
            if token[0] in "[{":
                keys.append(-1)
                brackets.append(token[0])


def line_of(path: Path, keys: Keys) -> int:
    text = _read_text(path)
    offset = next((offset for place, offset in _places(text) if place == keys), 0)
    return text.count("\n", 0, offset) + 1


def _repeated_key(text: str) -> int:
    first: dict[Keys, int] = {}
    return next(offset for place, offset in _places(text) if first.setdefault(place, offset) != offset)
