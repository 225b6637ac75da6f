"""Markdown into a finished HTML document."""

from __future__ import annotations

from html import escape
from pathlib import Path
from string import Template

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.gfm import gfm_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

FEWEST_HEADINGS = 2  # for a table of contents
MAX_HIGHLIGHTED = 200_000  # characters in one block

_FORMATTER = HtmlFormatter(nowrap=True)
_TEMPLATE = Template((Path(__file__).parent / "web/article.html").read_text("utf-8"))


def _code(code: str, language: str, _attributes: str) -> str:
    """A fence's HTML, or nothing to have it shown plain."""
    if language == "mermaid":
        return f'<pre class="mermaid">{escape(code)}</pre>'
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return ""
    return highlight(code, lexer, _FORMATTER) if len(code) <= MAX_HIGHLIGHTED else ""


_PARSER = (
    MarkdownIt("commonmark", {"highlight": _code})
    .use(gfm_plugin, front_matter=True)
    .use(anchors_plugin, max_level=6)
)
_PARSER.options["strikethrough_single_tilde"] = False  # in a report, ~5 ms means "about"


def render_markdown(text: str) -> str:
    environment: dict[str, object] = {}
    tokens = _PARSER.parse(text, environment)
    body = _PARSER.renderer.render(tokens, _PARSER.options, environment)
    return _TEMPLATE.substitute(contents=_contents(tokens), body=body)


def _contents(tokens: list[Token]) -> str:
    headings = [(token, tokens[at + 1]) for at, token in enumerate(tokens) if token.type == "heading_open"]
    if sum(opening.tag == "h1" for opening, _ in headings) == 1:  # that one is the title
        headings = [heading for heading in headings if heading[0].tag != "h1"]
    levels = sorted({opening.tag for opening, _ in headings})[:2]
    items = [
        f'<li class="depth-{levels.index(opening.tag)}">'
        f'<a href="#{escape(str(opening.attrs["id"]))}">{escape(_words(inline))}</a></li>'
        for opening, inline in headings
        if opening.tag in levels
    ]
    if len(items) < FEWEST_HEADINGS:
        return ""
    return f"<nav><details><summary>Contents</summary><ol>{''.join(items)}</ol></details></nav>"


def _words(inline: Token) -> str:
    return "".join(child.content for child in inline.children or () if child.type in ("text", "code_inline"))
