"""Finds the files that an HTML document pulls in, and lets the caller swap each address."""

import re
from collections.abc import Callable
from html import escape
from html.parser import HTMLParser

Swap = Callable[[str], str]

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
# Once files are embedded these speed nothing up, and the sandbox would report each as blocked.
_HINTS = {"dns-prefetch", "modulepreload", "preconnect", "prefetch", "preload"}
# Skimming like this is many times faster than parsing every tag; the few that matter are parsed.
_ATTRIBUTES = r"""(?: =\s*+"[^"]*+" | =\s*+'[^']*+' | [^>=]++ | = )*+ (?:>|\Z)"""
_MARKUP = re.compile(
    rf"""<!--.*?(?:-->|\Z)
    | (?P<opening> <(?P<raw>script|style|textarea|title)(?=[\s/>]) {_ATTRIBUTES} )
      (?P<content>.*?) (?=</(?P=raw)|\Z)
    | <(?P<name>[a-z][^\s/<>]*+)[\s/] {_ATTRIBUTES}""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_MAY_LOAD = re.compile(r"src|poster|url\(|^<(?:link|image)", re.IGNORECASE)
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


def swap_in_html(html: str, swap: Swap) -> str:
    """Only the tags and styles in which an address is swapped change."""

    def replace(match: re.Match[str]) -> str:
        name = (match["raw"] or match["name"] or "").lower()
        tag = match["opening"] or match[0]
        content = match["content"] or ""
        if name and _MAY_LOAD.search(tag):
            tag = _Tag(tag, swap).html
        return tag + (swap_in_css(content, swap) if name == "style" else content)

    return _MARKUP.sub(replace, html)


class _Tag(HTMLParser):
    def __init__(self, html: str, swap: Swap) -> None:
        super().__init__()
        self.html = html
        self._swap = swap
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        relations = (dict(attrs).get("rel") or "").lower().split()
        if tag == "link" and "stylesheet" not in relations:
            if _HINTS.intersection(relations):
                self.html = ""
            return
        swapped = [(name, value and self._swap_attribute(tag, name, value)) for name, value in attrs]
        if swapped != attrs:
            written = "".join(f' {name}="{escape(value or "")}"' for name, value in swapped)
            self.html = f"<{tag}{written}{'/>' if self.html.endswith('/>') else '>'}"

    def _swap_attribute(self, tag: str, name: str, value: str) -> str:
        if name == "style":
            return swap_in_css(value, self._swap)
        if name not in _ADDRESSES.get(tag, ()):
            return value
        if name == "srcset":
            return re.sub(r"([^\s,]\S*[^\s,])([^,]*)", lambda match: self._swap(match[1]) + match[2], value)
        return self._swap(value)
