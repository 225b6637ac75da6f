"""Turns HTML into Markdown. Its input is a line of JSON, `[URL, ENCODING]`, and then the page.

It is a program of its own because a small page can cost any amount of time and memory to convert,
and only a process can be held to a limit and ended.
"""

import contextlib
import itertools
import json
import re
import resource
import sys
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

MOST_ELEMENTS = 50_000  # the time to convert a page goes by these, not by its bytes
MOST_CHARACTERS = 10_000_000
TOO_LARGE = "it grows too large"
LIMITS = {resource.RLIMIT_AS: 512 * 2**20, resource.RLIMIT_CPU: 60}  # the seconds matter if etabli is killed
# A script is one element, however many tags its text seems to hold.
ELEMENT = re.compile(rb"<script\b.*?(?:</script|\Z)|<[^/\s]", re.DOTALL | re.IGNORECASE)
NOT_CONTENT = ["head", "script", "style", "template", "svg", "iframe", "nav", "button", "select"]
LANGUAGE = re.compile(r"\blang(?:uage)?-([\w+#-]+)")


def main() -> None:
    for kind, most in LIMITS.items():
        with contextlib.suppress(ValueError):  # a lower limit is in force, or the system has none
            resource.setrlimit(kind, (most, most))
    url, encoding = json.loads(sys.stdin.buffer.readline())
    try:
        text = _markdown(sys.stdin.buffer.read(), encoding, url)
    except RecursionError:
        sys.exit("it is nested too deeply")
    except MemoryError:
        sys.exit(TOO_LARGE)
    if len(text) > MOST_CHARACTERS:
        sys.exit(TOO_LARGE)
    sys.stdout.buffer.write(text.encode(errors="replace"))


def _markdown(html: bytes, encoding: str | None, url: str) -> str:
    if excess := next(itertools.islice(ELEMENT.finditer(html), MOST_ELEMENTS, None), None):
        html = html[: excess.start()]
    page = BeautifulSoup(html, "lxml", from_encoding=encoding)  # html.parser needs every end tag
    title = page.title.get_text().strip() if page.title else ""
    _complete_links(page, url)
    for tag in page.find_all(NOT_CONTENT):
        tag.extract()
    converter = MarkdownConverter(
        heading_style="atx", escape_underscores=False, code_language_callback=_language
    )
    text = converter.convert_soup(page).strip()
    if excess:
        text = f"[Only the first {MOST_ELEMENTS:,} elements of this page are given.]\n\n{text}"
    return text if title in text[:500] else f"# {title}\n\n{text}"


def _complete_links(page: BeautifulSoup, url: str) -> None:
    """Make each link one that can be fetched, or else drop it."""
    for tag in page.find_all(["base", "a", "img"]):
        attribute = "src" if tag.name == "img" else "href"
        link = str(tag.attrs.pop(attribute, ""))
        if link and not link.startswith(("data:", "javascript:", "#")):
            with contextlib.suppress(ValueError):
                tag[attribute] = urljoin(url, link)
                if tag.name == "base":
                    url = str(tag[attribute])


def _language(block: Tag) -> str:
    classes = [name for tag in (block, block.code) if tag for name in tag.get_attribute_list("class")]
    found = LANGUAGE.search(" ".join(classes))
    return found[1] if found else ""


if __name__ == "__main__":
    main()
