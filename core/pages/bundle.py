"""A file, read once with all that it pulls in, as the single document that would be published."""

import base64
import mimetypes
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote

from etabli.core.base import EtabliError, short_path, size
from etabli.core.changes.text import decode
from etabli.core.pages.embed import LIBRARY, swap_in_css, swap_in_html
from etabli.core.pages.leaks import find_leaks
from etabli.core.pages.live import read_limited
from etabli.core.pages.page import MAX_PAGE_BYTES
from etabli.core.pages.summary import Summary
from etabli.core.pages.syntax import check_document, check_script
lazy from etabli.core.pages.markdown import render_markdown

MOST_WARNINGS = 10
_TYPES = {".js": "text/javascript", ".mjs": "text/javascript", ".webp": "image/webp"}
_RECODED = ("text/css", "text/vtt")  # with scripts; any other file keeps its bytes, as a download must


class FileView(Protocol):
    """The files as the author sees them. A conversation's `Workspace` is one."""

    def resolve(self, path: Path) -> Path: ...

    def source(self, path: Path) -> Path: ...


class DiskView:
    def resolve(self, path: Path) -> Path:
        return Path(os.path.realpath(path))

    def source(self, path: Path) -> Path:
        return path


class PageBundle:
    """`check` is given each file with its bytes, and raises if they may not be published."""

    def __init__(self, path: Path, root: Path, view: FileView, check: Callable[[Path, bytes], None]) -> None:
        self.path = view.resolve(path)
        self.files: list[Path] = []
        self.size = 0
        self.secrets: list[str] = []
        self.warnings: list[str] = []  # about what will not load or run
        self._root = root
        self._view = view
        self._check = check
        self._scripts: dict[str, bool] = {}  # by address: whether it is a module
        self._importing: set[Path] = set()
        suffix = path.suffix.lower()
        if suffix not in (".html", ".htm", ".md", ".markdown"):
            raise EtabliError(f"{short_path(path, root)} is neither an .html nor an .md file.")
        text = source = self._text(path, self._read(path))
        if not text.strip():
            self._warn(f"{short_path(path, root)} is empty, so the page is blank.")
        start = 0
        if suffix in (".md", ".markdown"):
            text = render_markdown(text)
            start = text.index("<article>")  # past the table of contents
        self._warn(*check_document(short_path(path, root), text, source))
        self.html = swap_in_html(
            text, lambda address: self._embed(address, path.parent), self._scripts.__setitem__
        )
        if frame := re.search(r"<(?:iframe|object|embed)\s[^<>]*\b(?:src|data)=", text):
            self._warn(f"{frame[0].split()[0]}> will not load: a page cannot hold another document.")
        summary = Summary(text[start:])
        self.title = summary.title
        self.excerpt = summary.excerpt

    def _read(self, path: Path) -> bytes:
        name = short_path(path, self._root)
        data = read_limited(self._view.source(path), name, MAX_PAGE_BYTES, "a page")
        self.size += len(data)
        if self.size > MAX_PAGE_BYTES:
            raise EtabliError(f"With {name}, the page is over the limit of {size(MAX_PAGE_BYTES)}.")
        self._check(path, data)
        if path not in self.files:
            self.files.append(path)
        return data

    def _text(self, path: Path, data: bytes) -> str:
        text = decode(data).text
        found = find_leaks(short_path(path, self._root), text)
        self.secrets += [leak for leak in found if leak not in self.secrets]
        return text

    def _embed(self, address: str, folder: Path) -> str:
        """A local file's address becomes its content; any other stays."""
        target = re.split("[?#]", address.strip())[0]
        if not target or target in LIBRARY or target.lower().startswith(("data:", "blob:")):
            return address
        if re.match(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//", target):
            self._warn(f"{address[:200]} will not load: pages reach no other host.")
            return address
        path = Path(os.path.normpath(folder / unquote(target)))
        if target.startswith("/") and not os.path.exists(self._view.source(path)):  # as a site would mean it
            path = self._root / path.relative_to("/")
        if not os.path.exists(self._view.source(path)):
            self._warn(f"{address[:200]} will not load: there is no such file.")
            return address
        if path in self._importing:
            return "data:text/css,"
        data = self._read(path)
        kind = _TYPES.get(path.suffix.lower()) or mimetypes.guess_type(path)[0]
        kind = kind or ("application/octet-stream" if b"\0" in data else "text/plain")
        if kind.startswith("text/") or kind.endswith(("json", "xml")):
            text = self._text(path, data)
            if address in self._scripts:
                self._warn(*check_script(short_path(path, self._root), text, module=self._scripts[address]))
            if kind == "text/css":
                self._importing.add(path)
                text = swap_in_css(text, lambda inner: self._embed(inner, path.parent))
                self._importing.remove(path)
            if kind in _RECODED or address in self._scripts:
                data = text.encode(errors="replace")
                kind = f"{kind};charset=utf-8"
        return f"data:{kind};base64,{base64.b64encode(data).decode()}"

    def _warn(self, *warnings: str) -> None:
        self.warnings = list(dict.fromkeys([*self.warnings, *warnings]))[:MOST_WARNINGS]
