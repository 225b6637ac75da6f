"""Every key and command, read from the widgets that declare them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.dom import DOMNode

from tui.commands import COMMANDS
from tui.dialogs.base import Dialog, Scroller
from tui.dialogs.simple import columns, paragraph
from tui.keys import key_label
from tui.layout import TITLES

if TYPE_CHECKING:
    from tui.app import EtabliApp


def keys_of(node: DOMNode) -> Iterator[tuple[str, Binding]]:
    """The named bindings of a widget and those within it, each with the label of its present keys."""
    members = [node] if node is node.app else node.walk_children(with_self=True)
    declared = {
        binding.id: binding
        for member in members
        for kind in type(member).__mro__
        for binding in vars(kind).get("BINDINGS", ())
        if isinstance(binding, Binding) and binding.id
    }
    for name, binding in declared.items():
        keys = node.app._keymap.get(name, binding.key).split(",")
        yield " ".join(key_label(Binding(key.strip(), "")) for key in keys), binding


class HelpDialog(Dialog[None]):
    """The pane that has the focus comes first."""

    DEFAULT_CSS = """
    HelpDialog > #frame { width: 100; }
    """
    BINDINGS = [Binding("question_mark,f1,q,enter", "cancel", show=False)]

    def __init__(self, app: EtabliApp) -> None:
        super().__init__("Help")
        places = {"Prompt": app.prompt, "Everywhere": app} | {
            title: app.panes.named(name) for name, title in TITLES.items()
        }
        first = TITLES.get(app.panes.name_of(app.focused) or "", "Prompt")
        self._sections = {
            title: [(label, key.tooltip or key.description) for label, key in keys_of(places[title])]
            for title in dict.fromkeys([first, *places])
        }
        self._sections["Prompt"] += [("/", "Commands"), ("@", "Mention a file"), ("!", "Run a shell command")]
        self._sections["Commands"] = [(f"/{name}", item.description) for name, item in COMMANDS.items()]

    def body(self) -> ComposeResult:
        with Scroller():
            for index, (title, rows) in enumerate(self._sections.items()):
                yield paragraph(Content.styled(title, "bold $primary"), "apart" if index else "")
                yield columns(((keys, text[:1].upper() + text[1:]) for keys, text in rows), label_width=18)
