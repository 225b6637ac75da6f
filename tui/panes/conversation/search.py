"""Search in the conversation, from the end backward, folded text included."""

import re

from etabli.tui.markdown.lines import Line
from etabli.tui.panes.conversation.entries import TranscriptEntry
from etabli.tui.panes.conversation.viewport import END, LAST, START, TextPosition, Viewport, indexes_from


class ConversationSearch:
    def __init__(self, viewport: Viewport) -> None:
        self.query = ""
        self.match: TextPosition | None = None
        self._viewport = viewport
        self._newest = LAST  # no entry after this one holds the query
        self._opened: list[TranscriptEntry] = []  # unfolded only to show a match

    def set_query(self, query: str) -> None:
        """One more letter can only drop matches, so typing a word reads the conversation once in all."""
        narrowed = bool(self.query) and query.startswith(self.query)
        self.query = query
        start = TextPosition(self._newest if narrowed else LAST, LAST)
        self.match = self._beyond(start, -1) if query else None
        self._newest = self.match.entry if self.match else -1
        self._fold_what_was_left()

    def step(self, direction: int) -> None:
        """Go to the match before (-1) or after (1) this one, round the ends."""
        edge = END if direction < 0 else START._replace(offset=-1)
        if self.query:
            self.match = (self.match and self._beyond(self.match, direction)) or self._beyond(edge, direction)
        self._fold_what_was_left()

    def _fold_what_was_left(self) -> None:
        current = self._viewport.entries[self.match.entry] if self.match else None
        for entry in self._opened:
            if entry is not current and entry.unfolded:
                entry.toggle()
        self._opened = [entry for entry in self._opened if entry is current]

    def spans(self, line: Line) -> list[tuple[int, int]]:
        found = re.finditer(re.escape(self.query), line.text, re.IGNORECASE) if self.query else ()
        return [match.span() for match in found]

    def _beyond(self, origin: TextPosition, direction: int) -> TextPosition | None:
        entries = self._viewport.entries
        for index in indexes_from(origin.entry, len(entries), direction):
            entry = entries[index]
            if not self._is_in(entry.text):
                continue
            if entry.foldable and not entry.unfolded:
                entry.toggle()
                self._opened.append(entry)
            if match := self._within(index, origin, direction):
                return match
        return None

    def _within(self, entry: int, origin: TextPosition, direction: int) -> TextPosition | None:
        """The nearest match beyond `origin` in one entry."""
        blocks = self._viewport.entries[entry].blocks
        edge = 0 if direction > 0 else LAST
        for number in indexes_from(origin.block if entry == origin.entry else edge, len(blocks), direction):
            if not self._is_in(blocks[number].words):
                continue
            for place in self._places(entry, number)[::direction]:
                is_beyond = place > origin if direction > 0 else place < origin
                if is_beyond:
                    return place
        return None

    def _places(self, entry: int, block: int) -> list[TextPosition]:
        """The matches in a block; its start, if what matched is markup that is not drawn."""
        rows = self._viewport.placed(entry, block)
        starts = [(place, span[0]) for place, row in rows if not row.start for span in self.spans(row.line)]
        return [place._replace(offset=offset) for place, offset in starts] or [TextPosition(entry, block)]

    def _is_in(self, text: str) -> bool:
        """Words are found as they are drawn, across the marks of emphasis and code."""
        query, text = self.query.lower(), text.lower()
        return query in text or query in text.replace("*", "").replace("`", "")
