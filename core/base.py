"""The few names and phrasings that every layer shares."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

VERSION = "0.2.0"
EFFORTS = ("low", "medium", "high", "xhigh", "max")

Json = dict[str, Any]
Mode = Literal["default", "acceptEdits", "plan", "dontAsk", "bypassPermissions"]


class EtabliError(Exception):
    """An expected failure, whose message is written for the user or the model to read as it is."""


def count(number: int, noun: str, plural: str = "") -> str:
    """`1 file`, `2,048 files`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def few(names: Sequence[str], most: int = 5, separator: str = ", ") -> str:
    """`a, b, c and 12 more`."""
    return separator.join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def size(byte_count: float) -> str:
    """`512 B`, `1.5 MiB`."""
    for unit in ("B", "KiB", "MiB", "GiB"):
        if byte_count < 1024 or unit == "GiB":
            break
        byte_count /= 1024
    return f"{byte_count:,.1f}".removesuffix(".0") + f" {unit}"


def short_path(path: Path, root: Path) -> str:
    """A path as people write it: relative inside the project, absolute outside."""
    return "." if path == root else str(path).removeprefix(f"{root}/")


def clip(text: str, most: int) -> str:
    """At most this many characters, the last an ellipsis if any were left out."""
    return text if len(text) <= most else f"{text[: most - 1]}…"


def valid_text(text: str) -> str:
    """Without lone surrogates, which can be neither stored nor sent."""
    return text.encode(errors="replace").decode()


def slash_command(text: str) -> tuple[str, str]:
    """The name and the arguments of `/name arguments`. Other text, such as `/etc/hosts`, has no name."""
    match = re.fullmatch(r"/(\w[\w.:-]*)(\s.*)?", text.strip(), re.DOTALL)
    return (match[1], (match[2] or "").strip()) if match else ("", "")


def describe_failure(error: Exception) -> str:
    """An expected failure speaks for itself. Any other is a fault of ours, and is named as one."""
    return str(error) if isinstance(error, EtabliError | OSError) else f"etabli failed here: {error!r}"
