"""Finds the files that an HTML document pulls in, and lets the caller swap each address."""

from __future__ import annotations

import re
from collections.abc import Callable
from html import escape
from html.parser import HTMLParser

Swap = Callable[[str], str]

EXCERPT_CHARACTERS = 160
_ADDRESSES = {
    "audio": ("src",),
    "image": ("href", "xlink:href"),
    "img": ("src", "srcset"),
    "input": ("src",),
    "link": ("href",),
    "script": ("src",),
    "source": ("src", "srcset"),
    "track": ("src",),
    "video": ("src", "poster"),
}
_CSS_ADDRESS = re.compile(
    r"""/\*.*?(?:\*/|\Z)
    | (?P<before>url\(\s*+|@import\s*+(?=["']))
      (?: "(?P<double>[^"\n]*+)" | '(?P<single>[^'\n]*+)' | (?P<bare>[^\s"'()]++) )
    | "[^"\n]*+" | '[^'\n]*+'""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


def swap_in_css(css: str, swap: Swap) -> str:
    def replace(match: re.Match[str]) -> str:
        address = match["double"] or match["single"] or match["bare"]  # none in a comment or a string
        swapped = swap(address) if address else address
        return match[0] if swapped == address else f'{match["before"]}"{swapped}"'

    return _CSS_ADDRESS.sub(replace, css)


class Document(HTMLParser):
    """`html` is the source unchanged, but for the tags and styles in which an address was swapped."""

    def __init__(self, source: str, swap: Swap) -> None:
        super().__init__()
        self._source, self._swap = source, swap
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", source))]
        self._pieces: list[str] = []
        self._copied = 0
        self._inside = ""  # the open script, style, title, h1 or nav
        self._texts = {"title": "", "h1": "", "": ""}
        self._finished: set[str] = set()
        self.feed(source)
        self.close()
        self.html = "".join(self._pieces) + source[self._copied :]
        self.title = " ".join((self._texts["title"] or self._texts["h1"]).split())
        self.excerpt = " ".join(self._texts[""].split())[:EXCERPT_CHARACTERS]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("script", "style", "title", "h1", "nav"):
            self._inside = tag
        if tag == "link" and "stylesheet" not in (dict(attrs).get("rel") or "").lower():
            return
        swapped = [(name, value and self._swap_attribute(tag, name, value)) for name, value in attrs]
        if swapped != attrs:
            old = self.get_starttag_text() or ""
            written = "".join(f' {name}="{escape(value or "")}"' for name, value in swapped)
            self._replace(old, f"<{tag}{written}{'/>' if old.endswith('/>') else '>'}")

    def handle_endtag(self, tag: str) -> None:
        if tag == self._inside:
            self._finished.add(tag)
            self._inside = ""

    def handle_data(self, data: str) -> None:
        if self._inside == "style":
            self._replace(data, swap_in_css(data, self._swap))
        elif self._inside in self._texts and self._inside not in self._finished:
            self._texts[self._inside] += data if self._inside else f"{data.strip()} ".lstrip()
            if len(self._texts[self._inside]) > EXCERPT_CHARACTERS:
                self._finished.add(self._inside)

    def _swap_attribute(self, tag: str, name: str, value: str) -> str:
        if name == "style":
            return swap_in_css(value, self._swap)
        if name not in _ADDRESSES.get(tag, ()):
            return value
        if name == "srcset":
            return re.sub(r"([^\s,]\S*[^\s,])([^,]*)", lambda match: self._swap(match[1]) + match[2], value)
        return self._swap(value)

    def _replace(self, old: str, new: str) -> None:
        line, column = self.getpos()
        start = self._line_starts[line - 1] + column
        self._pieces += [self._source[self._copied : start], new]
        self._copied = start + len(old)
