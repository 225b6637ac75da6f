"""The things that a conversation is made of, each able to give the blocks that draw it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from etabli.core.base import count
from etabli.core.protocol.events import Severity
from etabli.tui.display.text import line_count
from etabli.tui.markdown.blocks import Block, plain_blocks
from etabli.tui.markdown.splitter import Splitter

_FOLDED_LINES, _FOLDED_SIZE = 3, 300  # what shows of each end of a long message of the user's
_NOTICES = {"info": ("· ", "muted"), "warning": ("! ", "warning"), "error": ("✗ ", "error")}


class TranscriptEntry:
    """Making one and adding to it cost almost nothing: blocks are made when they are first looked at."""

    compact = False  # no blank line parts it from a compact neighbour
    foldable = False
    unfolded = False
    gap = False
    _blocks: Sequence[Block] | None = None

    def __init__(self, text: str = "") -> None:
        self._pieces = [text]
        self.size = len(text)

    @property
    def text(self) -> str:
        """All of it, folded or not, to search and to copy."""
        self._pieces = ["".join(self._pieces)]
        return self._pieces[0]

    @property
    def weight(self) -> int:
        """A guess at its height, for the scrollbar."""
        return 2 if self.foldable else 2 + self.size // 60

    @property
    def blocks(self) -> Sequence[Block]:
        if self._blocks is None:
            self._blocks = [piece for block in self.describe() for piece in plain_blocks(block)]
        return self._blocks

    def describe(self) -> Iterable[Block]:
        """Its blocks, of any length."""
        return ()

    def changed(self) -> None:
        self._blocks = None

    def grow(self, text: str) -> None:
        self._pieces.append(text)
        self.size += len(text)
        self._blocks = None

    def toggle(self) -> None:
        self.unfolded = self.foldable and not self.unfolded
        self.changed()

    def extent(self, block: int) -> range:
        """The blocks that make one thing with this one: a paragraph, a code fence, a whole call."""
        return range(len(self.blocks))

    def copy(self, block: int) -> str:
        return self.text


class UserEntry(TranscriptEntry):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.foldable = len(text) > 2_000 or text.count("\n") > 12

    def describe(self) -> Iterable[Block]:
        text = self.text
        block = Block(text, "› ", gutter_style="primary", ground="user_ground", gap=self.gap)
        if not self.foldable or self.unfolded:
            yield block
            return
        # The end shows too, since the question often follows what was pasted.
        start, end = text[:_FOLDED_SIZE].split("\n"), text.rstrip()[-_FOLDED_SIZE:].split("\n")
        lines = count(line_count(text), "line")
        yield replace(block, text="\n".join(start[:_FOLDED_LINES]))
        yield Block(f"… {lines}, {self.size:,} characters in all …", "  ", "muted", ground="user_ground")
        yield Block("\n".join(end[-_FOLDED_LINES:]), "  ", ground="user_ground")


class Note(TranscriptEntry):
    def __init__(self, text: str, severity: Severity) -> None:
        super().__init__(text)
        self.severity = severity

    def describe(self) -> Iterable[Block]:
        mark, style = _NOTICES[self.severity]
        yield Block(self.text, mark, style, style, gap=self.gap)


class Thinking(TranscriptEntry):
    compact = foldable = True

    def describe(self) -> Iterable[Block]:
        text = self.text.strip()
        if self.unfolded:
            yield Block("Thinking", "▾ ", "muted", "muted", gap=self.gap)
            yield Block(text, "  ", "muted")
        else:
            latest = text[text.rfind("\n") + 1 :][:300]
            yield Block(f"Thinking  {latest}", "▸ ", "muted", "muted", gap=self.gap, clipped=True)


class ReplyEntry(TranscriptEntry):
    """The model's Markdown."""

    _splitter: Splitter | None = None
    _unsplit: list[str]

    def grow(self, text: str) -> None:
        super().grow(text)
        if self._splitter:
            self._unsplit.append(text)

    @property
    def blocks(self) -> Sequence[Block]:
        if self._splitter is None:
            self._splitter, self._unsplit = Splitter(self.gap), [self.text]
        if self._unsplit:
            self._splitter.feed("".join(self._unsplit))
            self._unsplit.clear()
        return self._splitter.blocks

    def extent(self, block: int) -> range:
        blocks, start, stop = self.blocks, block, block + 1
        while start > 0 and blocks[start].follows:
            start -= 1
        while stop < len(blocks) and blocks[stop].follows:
            stop += 1
        return range(start, stop)

    def copy(self, block: int) -> str:
        blocks = [self.blocks[index] for index in self.extent(block)]
        return "".join(block.text + ("" if block.cut else "\n") for block in blocks).removesuffix("\n")
