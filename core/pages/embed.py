"""Finds the files that an HTML document pulls in, and lets the caller swap each address."""

import re
from collections.abc import Callable, Iterator
from html import escape
from html.parser import HTMLParser
from urllib.parse import unquote

Swap = Callable[[str], str]

LIBRARY = ("/lib/chart.js", "/lib/mermaid.js", "/lib/article.css", "/lib/article.js")  # the server has these

_ADDRESSES = {
    "a": ("href",),  # only with `download`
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
_MAY_LOAD = re.compile(r"src|poster|download|url\(|^<(?:link|image)", re.IGNORECASE)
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


def elements(html: str, tag: str, class_name: str) -> Iterator[tuple[str, str, str]]:
    """The name, start tag and content of each raw-text `tag`, and of elements that mention `class_name`."""
    for match in _MARKUP.finditer(html):
        name = (match["raw"] or match["name"] or "").lower()
        if name == tag:
            yield name, match["opening"], match["content"]
        elif match["name"] and class_name in match[0]:
            end = re.compile(rf"</{re.escape(name)}|\Z", re.IGNORECASE).search(html, match.end())
            yield name, match[0], html[match.end() : end.start() if end else None]


def attributes_of(start_tag: str) -> dict[str, str]:
    return _Tag(start_tag).attributes


def swap_in_html(html: str, swap: Swap, on_script: Callable[[str, bool], None] = lambda *_: None) -> str:
    """Only tags and styles that load something change. `on_script` gets an address, and if it is a module."""

    def replace(match: re.Match[str]) -> str:
        name = (match["raw"] or match["name"] or "").lower()
        tag = match["opening"] or match[0]
        content = match["content"] or ""
        if name and _MAY_LOAD.search(tag):
            parsed = _Tag(tag)
            if name == "script" and "src" in parsed.attributes:
                on_script(parsed.attributes["src"], parsed.attributes.get("type") == "module")
            tag = parsed.swapped(swap)
        return tag + (swap_in_css(content, swap) if name == "style" else content)

    return _MARKUP.sub(replace, html)


class _Tag(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.attributes: dict[str, str] = {}
        self._html = html
        self._name = ""
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._name = tag
        for name, value in attrs:
            self.attributes.setdefault(name, value or "")

    def swapped(self, swap: Swap) -> str:
        old = self.attributes
        relations = old.get("rel", "").lower().split()
        if self._name == "link" and "stylesheet" not in relations:
            return "" if _HINTS.intersection(relations) else self._html
        new = {name: value and self._swap_attribute(name, value, swap) for name, value in old.items()}
        if self._name == "script" and old.get("src") in LIBRARY:
            new.setdefault("crossorigin", "")  # or the browser hides the text of its errors
        if self._name == "a" and new.get("href") != old.get("href") and not old["download"]:
            new["download"] = unquote(re.split("[?#]", old["href"])[0]).rpartition("/")[2]
        if new == old:
            return self._html
        written = "".join(f' {name}="{escape(value)}"' for name, value in new.items())
        return f"<{self._name}{written}{'/>' if self._html.endswith('/>') else '>'}"

    def _swap_attribute(self, name: str, value: str, swap: Swap) -> str:
        if name == "style":
            return swap_in_css(value, swap)
        is_link = self._name == "a" and ("download" not in self.attributes or "//" in value)
        if is_link or name not in _ADDRESSES.get(self._name, ()):
            return value
        if name == "srcset":
            return re.sub(r"([^\s,]\S*[^\s,])([^,]*)", lambda match: swap(match[1]) + match[2], value)
        return swap(value)
