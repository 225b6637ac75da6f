"""The keys that apply now, at the foot of the screen or of a dialog."""

from textual.binding import ActiveBinding, Binding
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from etabli.tui.widgets.keys import key_label

GAP = Content("  ")


class KeyBar(Widget):
    """What does not fit is left to the help, whose key stays."""

    DEFAULT_CSS = "KeyBar { height: auto; color: $text-muted; }"
    ALLOW_SELECT = False

    def __init__(self, *, wraps: bool = False) -> None:
        super().__init__()
        self._wraps = wraps  # a dialog has no help to fall back on, so it shows every key
        self._shown: list[Binding] = []

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self._read_bindings())
        self.app.screen_change_signal.subscribe(self, lambda _: self.refresh())
        self._read_bindings()

    def _read_bindings(self) -> None:
        by_action: dict[str, Binding] = {}
        for active in sorted(self.screen.active_bindings.values(), key=_importance):
            if active.binding.show and active.enabled and active.binding.description:
                by_action.setdefault(active.binding.action, active.binding)
        bindings = list(by_action.values())
        if bindings != self._shown:
            self._shown = bindings
            self.refresh(layout=self._wraps)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._lines(width)) if self._wraps else 1

    def render(self) -> Content:
        if not self.screen.is_active:  # a dialog has the keys
            return Content()
        if self._wraps:
            return Content("\n").join(self._lines(self.size.width))
        last = GAP + GAP.join(_hint(binding) for binding in self._shown if binding.id == "app.help")
        room = self.size.width - last.cell_length
        return self._lines(room)[0].truncate(room, pad=True) + last

    def _lines(self, width: int) -> list[Content]:
        lines: list[Content] = []
        for hint in (_hint(binding) for binding in self._shown if binding.id != "app.help"):
            if lines and (lines[-1] + GAP + hint).cell_length <= width:
                lines[-1] += GAP + hint
            else:
                lines.append(hint)
        return lines or [Content()]


def _importance(active: ActiveBinding) -> tuple[bool, int]:
    """A pane's or dialog's own keys, then those of the widgets within it, then the general ones."""
    general = active.node is active.node.app or active.binding.id == "dialog.close"
    return general, len(active.node.ancestors)


def _hint(binding: Binding) -> Content:
    return Content.assemble((key_label(binding), "bold $primary"), f" {binding.description}")
