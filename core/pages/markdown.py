"""Markdown into a finished HTML document."""

import re
from collections import Counter
from html import escape, unescape
from pathlib import Path
from string import Template
from typing import NamedTuple

import pyromark
from pyromark import Options

from etabli.core.base import valid_text
from etabli.core.pages.stray_tags import escape_stray_tags

FEWEST_HEADINGS = 2  # for a table of contents

_OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_GFM
)
# The parser's own option would also hide whatever stands between two rules further down.
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n[\w\"'-]+:.*?^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(
    r"""<(?: !--.*?(?:-->|\Z) | script\b.*?(?:</script|\Z)
    | h(?P<level>[1-6])> (?P<content>(?:[^<]++|<(?!/?h[1-6]))*+) </h(?P=level)> )""",
    re.VERBOSE | re.DOTALL,
)
_TEMPLATE = Template((Path(__file__).parent / "web/article.html").read_text("utf-8"))


class Heading(NamedTuple):
    level: int
    anchor: str
    words: str


def render_markdown(text: str) -> str:
    text = _FRONT_MATTER.sub("", re.sub(r"\r\n?", "\n", valid_text(text)))
    text = escape_stray_tags(text, _OPTIONS)
    body, headings = _anchored(pyromark.html(text, options=_OPTIONS, highlight=_fence))
    return _TEMPLATE.substitute(contents=_contents(headings), body=body)


def _fence(language: str | None, code: str) -> str | None:
    """None keeps the usual HTML. The browser highlights it, so publishing takes no longer for code."""
    return f'<pre class="mermaid">{escape(code)}</pre>\n' if (language or "").lower() == "mermaid" else None


def _anchored(html: str) -> tuple[str, list[Heading]]:
    """Give each heading the id that GitHub would."""
    headings = []
    uses: Counter[str] = Counter()

    def anchor(match: re.Match[str]) -> str:
        if not match["level"]:  # a comment or a script
            return match[0]
        words = unescape(re.sub("<[^<>]*>", "", match["content"]))
        slug = identifier = re.sub(r"[^\w-]", "", words.lower().replace(" ", "-")) or "section"
        while identifier in uses:
            uses[slug] += 1
            identifier = f"{slug}-{uses[slug]}"
        uses[identifier] = 0
        headings.append(Heading(int(match["level"]), identifier, words))
        return match[0].replace(">", f' id="{identifier}">', 1)

    return _HEADING.sub(anchor, html), headings


def _contents(headings: list[Heading]) -> str:
    if sum(heading.level == 1 for heading in headings) == 1:  # that one is the title
        headings = [heading for heading in headings if heading.level != 1]
    levels = sorted({heading.level for heading in headings})[:2]
    items = [
        f'<li class="depth-{levels.index(level)}"><a href="#{anchor}">{escape(words)}</a></li>'
        for level, anchor, words in headings
        if level in levels
    ]
    if len(items) < FEWEST_HEADINGS:
        return ""
    return f"<nav><details><summary>Contents</summary><ol>{''.join(items)}</ol></details></nav>"
