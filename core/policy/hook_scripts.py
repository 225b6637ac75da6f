"""The project's files that a hook runs. They are trusted, watched and protected along with the hook."""

import hashlib
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from etabli.core.policy.front_matter import as_text, may_declare, split_front_matter, strings

_MAX_HASHED_BYTES = 4 << 20
_SUFFIXES = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php")
_PROJECT_VARIABLE = re.compile(r'"\$\{?CLAUDE_PROJECT_DIR\}?"|\$\{?CLAUDE_PROJECT_DIR\}?')
_REDIRECTION = re.compile(r">+\s*[^\s;|&]+")
_WORD = re.compile(r""""([^"]*)"|'([^']*)'|([^\s"'<()]+)""")
# The files named after one of these are the code being worked on, not the hook's own.
_CHECKER = re.compile(
    r"pytest|mypy|pyright|ruff|black|flake8|pylint|eslint|prettier|tsc|jest|vitest|shellcheck"
)


def scripts_of(line: str, root: Path) -> tuple[Path, ...]:
    """A script counts even if it does not exist yet, since whoever creates it decides what the hook does."""
    named = (Path(os.path.normpath(root / word)) for word in _words(_PROJECT_VARIABLE.sub(".", line)))
    return tuple(dict.fromkeys(path for path in named if path.is_relative_to(root) and _is_script(path)))


def scripts_in_front_matter(path: Path, root: Path) -> list[Path]:
    """Those that the hooks of a skill, command or agent name."""
    data = path.read_bytes() if _is_readable(path) and path.stat().st_size <= _MAX_HASHED_BYTES else b""
    if not may_declare(data, "hooks:"):
        return []
    fields, _ = split_front_matter(as_text(data))
    return [script for line in _command_lines(fields.get("hooks")) for script in scripts_of(line, root)]


def _command_lines(value: object, depth: int = 5) -> Iterator[str]:
    """From hooks of any shape; a faulty one is reported by whoever uses it. YAML's aliases can loop."""
    if isinstance(value, dict) and "command" in value:
        yield " ".join((*strings(value["command"]), shlex.join(strings(value.get("args")))))
    elif isinstance(value, dict | list) and depth:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _command_lines(item, depth - 1)


def fingerprint(path: Path) -> str:
    """A large file is known by its inode and its change time, which a write moves and cannot set back."""
    if not _is_readable(path):
        return ""
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        if status.st_size > _MAX_HASHED_BYTES:
            return f"({status.st_ino} {status.st_size} {status.st_ctime_ns})"
        return hashlib.sha256(file.read(status.st_size)).hexdigest()


def _is_readable(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK)


def _words(line: str) -> Iterator[str]:
    """Quoted text counts whole, as a name with spaces, and word by word, as the argument of `sh -c`."""
    for command in re.split(r"[;|&\n]", _REDIRECTION.sub("", line)):
        for word in map("".join, _WORD.findall(command)):
            yield from (word, *word.split())
            if _CHECKER.fullmatch(os.path.basename(word)):
                break


def _is_script(path: Path) -> bool:
    return path.suffix in _SUFFIXES or (not path.suffix and os.path.isfile(path) and os.access(path, os.X_OK))
