"""The Markdown parser, adjusted for talk about code: nothing that the model wrote may vanish."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

_DEEPEST = 30  # levels of nesting; the parser's time grows with this, and it drops what lies deeper
_NOT_EMPHASIS = re.compile(r"(?<=[A-Za-z0-9])(?:\*\*(?=[0-9])|\*(?=[A-Za-z0-9]))|_{2,}")
_TABLE_RULE = re.compile(r"(?=.*\|)[ |:]*-[-|: \r]*")
_PIPE = re.compile(r"(?<!\\)\|")
_CODE_SPAN = re.compile(r"`[^`]+`")


def parse(markdown: str) -> list[Token] | None:
    """None if it is nested too deep to be parsed whole."""
    tokens = _PARSER.parse(_keep_pipes(markdown))
    return None if any(token.level >= _DEEPEST - 2 for token in tokens) else tokens


def _code_is_not_emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark would draw `2*3*4` as 234, and `__init__.py` as init.py."""
    found = _NOT_EMPHASIS.match(state.src, state.pos, state.posMax)
    if found:
        state.pending += "" if silent else found[0]
        state.pos = found.end()
    return bool(found)


def _keep_pipes(markdown: str) -> str:
    """Escape the pipes that would give a row too many cells, as in `int | None`: the parser drops those."""
    lines, columns = markdown.split("\n"), 0
    for number, line in enumerate(lines):
        if _TABLE_RULE.fullmatch(line):
            columns = len(_cells(line))
        elif columns and line.startswith("|") and len(_cells(line)) > columns:
            cells = _cells(_CODE_SPAN.sub(lambda span: _PIPE.sub(r"\\|", span[0]), line))
            cells[columns - 1 :] = [r"\|".join(cells[columns - 1 :])]
            lines[number] = f"|{'|'.join(cells)} |"
    return "\n".join(lines)


def _cells(row: str) -> list[str]:
    return _PIPE.split(row.strip().removeprefix("|").removesuffix("|"))


# HTML and link definitions stay text.
_PARSER = MarkdownIt("js-default", {"maxNesting": _DEEPEST}).disable("reference")
_PARSER.inline.ruler.before("emphasis", "code_is_not_emphasis", _code_is_not_emphasis)
