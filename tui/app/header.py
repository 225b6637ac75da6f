"""The top line: where we are, and what the conversation runs on."""

from pathlib import Path

from textual.content import Content
from textual.reactive import reactive
from textual.widget import Widget

from etabli.core.base import Mode, count
from etabli.tui.display.text import one_line
lazy from etabli.core.protocol.events import StatusChanged

MODES: dict[Mode, tuple[str, str]] = {
    "default": ("review", "$success"),
    "acceptEdits": ("accept edits", "$warning"),
    "plan": ("plan", "$secondary"),
    "dontAsk": ("don't ask", "$warning"),
    "bypassPermissions": ("bypass permissions", "bold $error"),
}


class Header(Widget):
    DEFAULT_CSS = "Header { height: 1; color: $text-muted; text-wrap: nowrap; text-overflow: ellipsis; }"
    ALLOW_SELECT = False

    branch = reactive("")
    alert = reactive("")
    sandboxed = reactive(True)
    jobs = reactive(0)  # background commands that are running

    def __init__(self, root: Path) -> None:
        super().__init__()
        home = Path.home()
        self._folder = str("~" / root.relative_to(home) if root.is_relative_to(home) else root)
        self._short_folder = root.name
        self._mode: Mode | None = None
        self._model = self._context_used = self._cost = ""

    def show_status(self, status: StatusChanged) -> None:
        share, cost = status.context_share, status.cost_usd
        context = "context unknown" if share is None else f"{share:.0%} context"
        shown = status.mode, status.model, context, "cost unknown" if cost is None else f"${cost:,.2f}"
        if shown != (self._mode, self._model, self._context_used, self._cost):
            self._mode, self._model, self._context_used, self._cost = shown
            self.refresh()

    def render(self) -> Content:
        """As room runs out: the folder's path, unknown figures, the model, the branch, then the folder go."""
        figures = [self._context_used, self._cost]
        known = [figure for figure in figures if not figure.endswith("unknown")]
        for places, facts in (
            ([self._folder, self.branch], [self._model, *figures]),
            ([self._short_folder, self.branch], [self._model, *figures]),
            ([self._short_folder, self.branch], [self._model, *known]),
            ([self._short_folder, self.branch], known),
            ([self._short_folder], known),
            ([], known),
            ([], []),
        ):
            left, right = self._left(places), self._right(facts)
            gap = self.size.width - left.cell_length - right.cell_length
            if gap >= 2:
                break
        return left.pad_right(max(2, gap)) + right

    def _left(self, places: list[str]) -> Content:
        names = [Content(one_line(place)) for place in places if place]
        return Content("  ").join([Content.styled("etabli", "bold $primary"), *names])

    def _right(self, facts: list[str]) -> Content:
        parts = [
            (self.alert, "bold $accent"),
            ("" if self.sandboxed else "no sandbox", "$warning"),
            (count(self.jobs, "job") if self.jobs else "", "$accent"),
            MODES[self._mode] if self._mode else ("", ""),
            *((one_line(fact), "") for fact in facts),
        ]
        return Content(" · ").join(Content.styled(text, style) for text, style in parts if text)
