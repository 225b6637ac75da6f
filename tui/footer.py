"""One line of the keys that apply now."""

from __future__ import annotations

from textual.binding import Binding
from textual.content import Content
from textual.widget import Widget

from tui.keys import key_label

GAP = Content("  ")


class KeyBar(Widget):
    """The focused widget's keys come first; what does not fit is left to the help, whose key stays."""

    DEFAULT_CSS = "KeyBar { height: 1; color: $text-muted; link-style: none; link-color: $text-muted; }"
    ALLOW_SELECT = False

    def __init__(self, *, wraps: bool = False) -> None:
        super().__init__()
        self._wraps = wraps  # a dialog has no help to fall back on, so it shows every key
        self._bindings_shown: list[Binding] = []
        if wraps:
            self.styles.height = "auto"

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self._read_bindings())
        self._read_bindings()

    def _read_bindings(self) -> None:
        by_action: dict[str, Binding] = {}
        for active in self.screen.active_bindings.values():
            if active.binding.show and active.enabled and active.binding.description:
                by_action.setdefault(active.binding.action, active.binding)
        bindings = sorted(by_action.values(), key=lambda binding: binding.key == "escape" and self._wraps)
        if bindings != self._bindings_shown:
            self._bindings_shown = bindings
            self.refresh(layout=self._wraps)

    def render(self) -> Content:
        hints = [_hint(binding) for binding in self._bindings_shown if binding.id != "app.help"]
        if self._wraps:
            return GAP.join(hints)
        last = GAP.join(_hint(binding) for binding in self._bindings_shown if binding.id == "app.help")
        while hints and GAP.join([*hints, last]).cell_length > self.size.width:
            hints.pop()
        line = GAP.join(hints)
        return line.pad_right(self.size.width - line.cell_length - last.cell_length) + last


def _hint(binding: Binding) -> Content:
    label = f" {binding.description}"
    hint = Content.assemble((key_label(binding), "bold $primary"), label)
    return hint
