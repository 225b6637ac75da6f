"""What a command would destroy, filled in as it is worked out."""

import re
from collections.abc import Iterator

from textual.content import Content
from textual.widgets import Static

from etabli.core.protocol.events import Approve, Consequence
from etabli.tui.display.text import one_line, visible

ROWS_AROUND = 12  # the dialog's frame, command, reason and keys
FEWEST_ITEMS = 2


class Consequences(Static):
    """On a short screen the lists are cut, so that every headline and the word on undo stay in sight."""

    DEFAULT_CSS = "Consequences { height: auto; margin-top: 1; }"

    def __init__(self, question: Approve) -> None:
        super().__init__()
        self._unfolded = False
        self.show(question)

    def show(self, question: Approve) -> None:
        self._found, self._finished = question.consequences, not question.assessing
        self.display = bool(self._found) or question.assessing
        self.refresh(layout=True)

    def unfold(self) -> None:
        self._unfolded = True
        self.refresh(layout=True)

    @property
    def is_shortened(self) -> bool:
        most = self._most_items()
        return any(len(consequence.items) > most for consequence in self._found)

    def on_resize(self) -> None:
        self.refresh(layout=True)  # the headlines wrap afresh
        self.refresh_bindings()

    def render(self) -> Content:
        most = self._most_items()
        lines = [line for found in self._found for line in (*self._headline(found), *_items(found, most))]
        if not self._finished:
            lines.append(Content.styled("  …" if lines else "Working out what it would do…", "$text-muted"))
        return Content("\n").join(lines)

    def _headline(self, consequence: Consequence) -> Iterator[Content]:
        mark = ("! ", "bold $error") if consequence.beyond_undo else ("• ", "$accent")
        width = max(self.size.width or self.app.size.width, 20) - len(mark[0])
        headline = prose(consequence.headline.removesuffix(".") + ".")
        for number, line in enumerate(headline.wrap(width)):
            yield Content.assemble("  " if number else mark, line.rstrip())

    def _most_items(self) -> int:
        lengths = [len(consequence.items) for consequence in self._found]
        most = max(lengths, default=0)
        room = self.app.size.height - ROWS_AROUND - sum(len([*self._headline(each)]) for each in self._found)
        while not self._unfolded and most > FEWEST_ITEMS and sum(min(n, most) for n in lengths) > room:
            most -= 1
        return most


def _items(consequence: Consequence, most: int) -> Iterator[Content]:
    items = consequence.items if len(consequence.items) <= most else (*consequence.items[: most - 1], "…")
    return (Content.styled(f"    {one_line(item)}", "$text-muted") for item in items)


def prose(text: str) -> Content:
    """With what stands between backticks in bold."""
    pieces = re.split("`([^`\n]+)`", visible(text))
    return Content.assemble(*((piece, "bold" * (index % 2)) for index, piece in enumerate(pieces)))
