"""/help: every key and command."""

from collections.abc import Iterable, Mapping

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from etabli.core.protocol.events import CommandInfo
from etabli.tui.app import keymap
from etabli.tui.app.app import EtabliApp
from etabli.tui.app.layout import TITLES
from etabli.tui.dialogs.base import Dialog, Scroller
from etabli.tui.dialogs.simple import columns, paragraph

LABEL_WIDTH = 18
FIRST_CHARACTERS = {
    "/": "List the commands",
    "@": "Mention a file or an image",
    "!": "Run a shell command yourself",
}


async def help(app: EtabliApp, argument: str) -> None:
    if not app.screen.is_modal:  # the key may have been pressed twice
        place = TITLES.get(app.panes.name_of(app.focused) or "", "Prompt")
        await app.dialog(HelpDialog(place, app.keymap, app.tasks.current.commands.values()))


class HelpDialog(Dialog[None]):
    """`first` is the title of the place that has the focus, which leads the list."""

    DEFAULT_CSS = "HelpDialog > #frame { width: 100; }"
    BINDINGS = [Binding("question_mark,f1,q,enter", "cancel", show=False)]

    def __init__(self, first: str, chosen_keys: Mapping[str, str], commands: Iterable[CommandInfo]) -> None:
        super().__init__("Help")
        places = keymap.keys_by_place()
        del places[keymap.ELSEWHERE]  # they show their few keys themselves
        self._sections = {title: _rows(places[title], chosen_keys) for title in (first, *places)}
        self._sections["Prompt"] |= FIRST_CHARACTERS
        self._sections["Commands"] = {
            f"/{each.name}": each.description for each in commands if not each.custom
        }

    def body(self) -> ComposeResult:
        with Scroller():
            for index, (title, rows) in enumerate(self._sections.items()):
                yield paragraph(Content.styled(title, "bold $primary"), "apart" if index else "")
                yield columns(rows.items(), label_width=LABEL_WIDTH)


def _rows(bindings: Mapping[str, Binding], chosen_keys: Mapping[str, str]) -> dict[str, str]:
    """A key with a meaning for each of several moments gets one row."""
    meanings: dict[str, dict[str, None]] = {}
    for name, binding in bindings.items():
        label = " ".join(keymap.labels(chosen_keys.get(name, binding.key)))
        meanings.setdefault(label, {})[keymap.meaning(binding)] = None
    return {label: " · ".join(texts) for label, texts in meanings.items()}
