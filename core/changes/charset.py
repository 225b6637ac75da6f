"""The encoding that a file declares for itself, or that an .editorconfig declares for it."""

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path

lazy from editorconfig.exceptions import EditorConfigError
lazy from editorconfig.ini import EditorConfigParser

from etabli.core.changes.text import Text, decode

HEAD_BYTES = 1024  # where a declaration must stand
_ANY_FILE = re.compile(
    rb"""<\?xml[^>]*\sencoding\s*=\s*["']([-\w.]+)"""
    rb"""|@charset "([-\w.]+)";"""
    rb"""|(?:[^\r\n]*\r?\n)?[^\r\n]*-\*-[^\r\n]*\bcoding:\s*([-\w.]+?)(?:-unix|-dos|-mac)?[;\s]"""  # Emacs
)
_SCRIPT = re.compile(rb"(?:[ \t]*(?:#[^\r\n]*)?\r?\n)??[ \t]*#[^\r\n]*?coding[:=][ \t]*([-\w.]+)")  # PEP 263
_PAGE = re.compile(rb"""(?is).*?<meta[^>]*\bcharset\s*=\s*["']?([-\w.]+)""")
# By suffix, since a <meta> tag in a program's string says nothing about the program's own encoding.
_BY_SUFFIX = {
    **dict.fromkeys(("", ".py", ".pyi", ".pyw", ".pyx", ".rb", ".rake"), _SCRIPT),
    **dict.fromkeys((".html", ".htm", ".xhtml", ".shtml"), _PAGE),
}


def decode_file(path: Path, data: bytes, source: Callable[[Path], Path | None] = Path) -> Text:
    return decode(data, declared_encoding(path, data, source))


def encoding_to_write(path: Path, before: bytes | None, new_head: str, source: Callable[[Path], Path]) -> str:
    """ASCII binds a file to no encoding, so there the declaration counts as the change leaves it."""
    if before and not before.isascii():
        return declared_encoding(path, before, source)
    return declared_encoding(path, new_head[:HEAD_BYTES].encode(errors="replace"), source)


def declared_encoding(path: Path, data: bytes, source: Callable[[Path], Path | None] = Path) -> str:
    """The encoding's name, or "". `source` gives the file on disk that holds a path's content."""
    for pattern in (_ANY_FILE, _BY_SUFFIX.get(path.suffix.lower())):
        if pattern and (found := pattern.match(data, 0, HEAD_BYTES)):
            return found[found.lastindex or 0].decode().lower()
    for folder in path.parents:
        config = source(folder / ".editorconfig")
        if config is None or not os.path.isfile(config):
            continue
        # Sections match relative to the file that is parsed, which may be the draft's copy.
        parser = EditorConfigParser(str(config.parent / path.relative_to(folder)))
        with contextlib.suppress(EditorConfigError, UnicodeError, re.error):  # its sound lines count
            parser.read(str(config))
        if charset := parser.options.get("charset", "").lower():
            return "" if charset == "unset" else charset
        if parser.root_file:
            break
    return ""
