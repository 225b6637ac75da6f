"""Turns a block of Markdown into styled lines. Importing this loads the parser."""

import re
from collections.abc import Iterator

from markdown_it.token import Token
from rich.segment import Segment
from rich.style import Style

from etabli.tui.markdown.blocks import Block, Code
from etabli.tui.markdown.lines import Line, cells, shown
from etabli.tui.markdown.palette import Palette
from etabli.tui.markdown.parser import parse
from etabli.tui.markdown.table import BOLD, Cell, table_lines

_EMPHASIS = {"strong": BOLD, "em": Style(italic=True), "s": Style(strike=True), "a": Style(underline=True)}
_CELL_BREAK = re.compile(r"<br ?/?>")
_BULLETS = "•◦"
_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}


def render(markdown: str, gutter: str, width: int, palette: Palette) -> list[Line]:
    if (parsed := parse(markdown)) is None:
        return Block(markdown, gutter).lines(width, palette)
    renderer, tokens = _Renderer(gutter, width, palette), iter(parsed)
    for token in tokens:
        renderer.take(token, tokens)
    return renderer.lines


class _Renderer:
    def __init__(self, gutter: str, width: int, palette: Palette) -> None:
        self.width, self.palette = width, palette
        self.lines: list[Line] = []
        self.gutter = [Segment(gutter)] if gutter else []  # a segment for each open item or quote
        self.numbers: list[int | None] = []  # for each open list, its next number; None for bullets
        self.markers: dict[int, Segment] = {}  # what stands in the gutter on the next line only
        self.style: Style | None = None

    def take(self, token: Token, rest: Iterator[Token]) -> None:
        palette = self.palette
        if token.level == 0 and token.nesting >= 0 and self.lines and not token.type.endswith("list_open"):
            self.add(Line())
        match token.type:
            case "inline":
                for segments in self.inline(token, self.style):
                    self.add(Line(segments))
            case "heading_open":
                self.style = BOLD + (palette.primary if token.tag in ("h1", "h2") else None)
            case "heading_close":
                self.style = None
            case "bullet_list_open":
                self.numbers.append(None)
            case "ordered_list_open":
                self.numbers.append(int(token.attrs.get("start", 1)))
            case "bullet_list_close" | "ordered_list_close":
                self.numbers.pop()
            case "list_item_open":
                self.open_item()
            case "blockquote_open":
                self.gutter.append(Segment("│ ", palette.muted))
            case "list_item_close" | "blockquote_close":
                if self.markers:
                    self.add(Line())
                self.gutter.pop()
            case "fence" | "code_block":
                code = Code(
                    token.content.removesuffix("\n"), " ", ground="code_ground", language=token.info.strip()
                )
                for line in code.lines(self.width, palette):
                    self.add(line)
            case "hr":
                self.add(Line([Segment("─" * self.room, palette.faint)]))
            case "table_open":
                self.table(rest)

    @property
    def room(self) -> int:
        return self.width - cells(self.gutter)

    def add(self, line: Line) -> None:
        first = [self.markers.get(depth, segment) for depth, segment in enumerate(self.gutter)]
        outermost = 0
        while cells(first[outermost:]) > self.width // 2:  # deep nesting must leave room for the text
            outermost += 1
        line.hanging = [*self.gutter[outermost:], *(line.hanging or line.gutter)]
        line.gutter = [*first[outermost:], *line.gutter]
        self.markers.clear()
        self.lines.append(line)

    def open_item(self) -> None:
        number = self.numbers[-1]
        if number is None:
            marker = f"{_BULLETS[len(self.gutter) % 2]} "
        else:
            marker, self.numbers[-1] = f"{number}. ", number + 1
        self.markers[len(self.gutter)] = Segment(marker, self.palette.muted)
        self.gutter.append(Segment(" " * len(marker)))

    def take_box(self, text: str) -> str:
        """A task's box stands in place of its bullet, or after its number."""
        box, rest = _BOXES[text[:4]], text[4:]
        if self.numbers[-1] is not None:
            return box + rest
        self.markers[max(self.markers)] = Segment(box, self.palette.muted)
        return rest

    def table(self, tokens: Iterator[Token]) -> None:
        rows: list[list[Cell]] = []
        alignments = []
        while (token := next(tokens)).type != "table_close":
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "th_open":
                alignments.append(str(token.attrs.get("style", "")).removeprefix("text-align:"))
            elif token.type == "inline":
                token.children = [piece for child in token.children or () for piece in _at_breaks(child)]
                rows[-1].append(list(map(Line, self.inline(token, BOLD if len(rows) == 1 else None))))
        for line in table_lines(rows, alignments, self.room, self.palette):
            self.add(line)

    def inline(self, token: Token, base: Style | None) -> list[list[Segment]]:
        lines: list[list[Segment]] = [[]]
        styles, address = [base or Style.null()], ""
        for child in token.children or ():
            text, style = child.content.replace("\n", " "), styles[-1]
            if child.tag == "br":
                lines.append([])
            elif child.nesting > 0:
                styles.append(style + _EMPHASIS[child.tag])
                address = str(child.attrs.get("href", address))
            elif child.nesting < 0:
                styles.pop()
                # The address is spelled out, so that a link cannot pass for another.
                if (
                    child.tag == "a"
                    and child.info != "auto"
                    and not (lines[-1] and lines[-1][-1].text == address)
                ):
                    text, style = f" ({address})", self.palette.muted
            elif child.type == "code_inline":
                style += self.palette.accent
            elif child.type == "image":
                text, style = f"[image: {text}] ({child.attrs['src']})", self.palette.muted
            elif self.markers and lines == [[]] and text[:4] in _BOXES:
                text = self.take_box(text)
            if text:
                lines[-1].append(Segment(shown(text), style))
        return lines


def _at_breaks(token: Token) -> Iterator[Token]:
    """`<br>` is the only way to write a second line in a table's cell."""
    for index, text in enumerate(
        _CELL_BREAK.split(token.content) if token.type == "text" else [token.content]
    ):
        if index:
            yield Token("hardbreak", "br", 0)
        yield token.copy(content=text)
