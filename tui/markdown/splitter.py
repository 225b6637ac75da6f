"""Splits growing Markdown into blocks, at a cost that depends only on the text that was added."""

import re
from typing import NamedTuple

from etabli.tui.markdown.blocks import BLOCK_SIZE, Block, Code, cut_point
from etabli.tui.markdown.prose import Prose

_MARKER = r"(?:[-*+]|\d{1,9}[.)]) +"
_FENCE = rf"( *(?:{_MARKER})?)(`{{3,}}(?![^\n]*`)|~{{3,}})"
_OPENING = re.compile(rf"{_FENCE}[ \t]*(\S*)[^\n]*\n?")
_BLANK_LINES = re.compile(r"(?:[ \t\r]*(?:\n|\Z))+")
_PROSE_END = re.compile(rf"\n(?=[ \t\r]*\n|{_FENCE})")
_ITEM = re.compile(_MARKER)
_TABLE_HEAD = re.compile(r"^[^|\n]*\|.*\n[ |:]*-[-|: \r]*\n", re.MULTILINE)
_SHORT_CODE = 1_000  # characters; a growing block is coloured anew in every frame, so it should end soon
_SPANNING = (
    ('"""', '"""'),
    ("'''", "'''"),
    ("`", "`"),
    ("/*", "*/"),
    ("<!--", "-->"),
    ("<script", "</script"),
)
_SPAN = "|".join(rf"{re.escape(start)}.*?(?:{re.escape(end)}|\Z)" for start, end in _SPANNING)


class _State(NamedTuple):
    """What the text so far means for the next block."""

    gap: bool = False
    follows: bool = False
    mid_line: bool = False
    in_list: bool = False
    table_head: str = ""
    fence: str = ""  # the marks that opened it
    gutter: str = ""
    language: str = ""


class Splitter:
    """However the text arrives, the blocks are the same. Only the last ones can still change."""

    def __init__(self, gap: bool = False) -> None:
        self.blocks: list[Block] = []
        self._finished = 0
        self._rest = ""  # the text after the finished blocks
        self._state = _State(gap)

    def feed(self, more: str) -> None:
        text, position, state = self._rest + more, 0, self._state
        last_newline = text.rfind("\n")
        del self.blocks[self._finished :]
        finished_at = 0
        while position < len(text):
            window = text[position : position + BLOCK_SIZE]
            block, length, state = _take(window, state)
            if block:
                self.blocks.append(block)
            # A block's end is certain once the line after it is whole, or no more could have been seen.
            certain = position + length <= last_newline or len(window) == BLOCK_SIZE
            if certain and finished_at == position:
                finished_at, self._finished, self._state = position + length, len(self.blocks), state
            position += length
        self._rest = text[finished_at:]


Taken = tuple[Block | None, int, _State]  # a block, how many characters it used, and the state after it


def _take(window: str, state: _State) -> Taken:
    full = len(window) == BLOCK_SIZE
    if state.mid_line or (full and "\n" not in window):
        return _take_long_line(window, state)
    if full:
        window = window[: window.rfind("\n") + 1]
    if state.fence:
        return _take_code(window, state, full)
    if blank := _BLANK_LINES.match(window):
        return None, blank.end(), _State(gap=True, in_list=state.in_list)
    if opening := _OPENING.match(window):
        gutter, fence, language = opening.groups()
        in_list = bool(gutter.strip()) or (bool(gutter) and state.in_list)
        gap = state.gap or state.follows
        after = _State(gap, in_list=in_list, fence=fence, gutter=gutter, language=language)
        return None, opening.end(), after
    return _take_prose(window, state)


def _take_long_line(window: str, state: _State) -> Taken:
    text, newline, _ = window.partition("\n")
    if cut := len(text) == BLOCK_SIZE:
        text = text[: cut_point(text, 0)]
    block = (
        _code(text, state, "", cut)
        if state.fence
        else Block(text, gap=state.gap, follows=state.follows, cut=cut)
    )
    return block, len(text) + len(newline), state._replace(gap=False, follows=True, mid_line=cut)


def _take_code(window: str, state: _State, full: bool) -> Taken:
    indent = len(state.gutter)
    closing = re.search(
        rf"^ {{0,{indent + 3}}}{state.fence}{state.fence[0]}*[ \t\r]*$\n?", window, re.MULTILINE
    )
    if closing and closing.start() == 0:
        return None, closing.end(), _State(gap=True, in_list=state.in_list)
    if closing:
        window = window[: closing.start()]
    if len(window) > _SHORT_CODE:
        window = window[: _quiet_point(window, indent, must_cut=full and not closing)]
    text = window.removesuffix("\n")
    if indent:
        text = re.sub(rf"(?m)^ {{1,{indent}}}", "", text)
    after = state._replace(gap=False, follows=True, gutter=" " * indent)
    return _code(text, state, state.language), len(window), after


def _code(text: str, state: _State, language: str, cut: bool = False) -> Code:
    return Code(
        text,
        f"{state.gutter} ",
        ground="code_ground",
        gap=state.gap,
        follows=state.follows,
        cut=cut,
        language=language,
    )


def _quiet_point(code: str, indent: int, must_cut: bool) -> int:
    """Blocks are coloured apart, so they end at a blank or unindented line outside strings and comments."""
    latest = 0
    for found in re.finditer(rf"{_SPAN}|(\n(?=\n| {{0,{indent}}}\S))", code, re.DOTALL):
        if found[1]:
            latest = found.end()
            if latest >= _SHORT_CODE:
                return latest
    return latest if must_cut and latest > _SHORT_CODE // 4 else len(code)


def _take_prose(window: str, state: _State) -> Taken:
    end = _PROSE_END.search(window)
    text = window[: end.end()] if end else window
    # Blocks are parsed apart, so what hangs from an earlier list item is moved left, then drawn indented.
    indent = len(text) - len(text.lstrip(" ")) if state.in_list else 0
    if indent and (outdented := re.search(rf"\n(?! {{{indent}}})", text)):
        text = text[: outdented.end()]
    length = len(text)
    if indent:
        text = re.sub(rf"(?m)^ {{{indent}}}", "", text)
    block = Prose(
        text.removesuffix("\n"),
        " " * indent,
        gap=state.gap or bool(state.table_head),
        follows=state.follows,
        table_head=state.table_head,
    )
    in_list = bool(indent) or any(_ITEM.match(line) for line in text.split("\n"))
    head = _TABLE_HEAD.search(text)
    after = _State(follows=True, in_list=in_list, table_head=head[0] if head else state.table_head)
    return block, length, after
