"""The prompt, where the user writes to the model: sending, history, completion and pastes."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from textual import events
from textual.message import Message
from textual.widgets.text_area import Edit, EditResult

from etabli.core.base import EtabliError
from etabli.tui.prompt.attachments import Attachments
from etabli.tui.prompt.completion import Completion
from etabli.tui.prompt.editor import Editor
from etabli.tui.prompt.files import ListFiles, mention
from etabli.tui.prompt.history import PromptHistory
from etabli.tui.widgets.keys import NEW_LINE, named_key
lazy from etabli.core.protocol.events import Event, FilesChanged, QueueChanged
lazy from etabli.tui.desktop.editor import edit

LONGEST_TEXT = 10_000  # characters; a longer text is folded like a paste


@dataclass(frozen=True)
class Unsent:
    text: str
    attachments: Attachments


class Prompt(Editor):
    BINDINGS = [
        named_key("prompt.send", "enter", "send", "Send the message, or queue it during a turn", "send"),
        named_key("prompt.new_line", NEW_LINE, "new_line", "Start a new line", "new line"),
        named_key("prompt.search_history", "ctrl+r", "search_history", "Search earlier messages"),
        named_key("prompt.open_editor", "ctrl+g", "open_editor", "Write the message in $EDITOR"),
        named_key("prompt.older", "up", "older", "The line above, an earlier message, or the queued ones"),
        named_key("prompt.newer", "down", "newer", "The line below, or a later message"),
        named_key("prompt.complete", "tab", "complete", "Take the suggestion"),
        named_key("prompt.close_menu", "escape", "close_menu", "Close the suggestions"),
        named_key("prompt.undo", "ctrl+underscore", "undo", "Undo the last edit of the prompt"),
    ]

    @dataclass
    class Submitted(Message):
        text: str
        images: tuple[Path, ...]
        recipient: Any  # as it was at that moment: the message is handled after later keys

    class WantsQueued(Message):
        """The user wants the queued messages back in the prompt."""

    def __init__(self, root: Path, list_files: ListFiles) -> None:
        super().__init__()
        self._root = root
        self._attachments = Attachments(root)
        self._sent = PromptHistory(root)
        self._completion = Completion(self, list_files)
        self.recipient: Any = None
        self._has_queue = False
        self._recalled: list[str] = []  # while walking the history: the unsent text, then earlier messages
        self._recalled_index = 0

    def set_commands(self, commands: dict[str, str]) -> None:
        self._completion.commands = commands

    def show(self, event: Event) -> None:
        if isinstance(event, QueueChanged):
            self._has_queue = bool(event.texts)
        elif isinstance(event, FilesChanged):
            self._completion.files.expire()

    @property
    def message(self) -> str:
        """The unsent text, with its pastes in full."""
        message = self._attachments.unfold(self.text)
        # A paste that starts with `!` shows no `$`, so it must not be taken for a shell command.
        return f" {message}" if message.startswith("!") and not self._is_shell else message

    @property
    def _is_shell(self) -> bool:
        return self.document[0].startswith("!")

    def mention(self, path: str) -> None:
        """Put `@path` at the cursor, as a word of its own."""
        row, column = self.cursor_location
        apart = not self.document[row][:column][-1:].strip()
        self._type(f"{'' if apart else ' '}{mention(path)} ")

    def discard(self) -> None:
        """Empty the unsent text; the history keeps it."""
        if self.text.strip():
            try:
                self._sent.add(self.message)
            except EtabliError as error:
                self.notify(str(error), severity="warning", markup=False)
        self._recalled = []
        self._completion.close()
        self._attachments.clear_pastes()
        self.load_text("")

    def swap(self, unsent: Unsent | None) -> Unsent:
        """Show another task's unsent text, with its pastes and images, and return the present one."""
        before = Unsent(self.text, self._attachments)
        self._attachments = unsent.attachments if unsent else Attachments(self._root)
        self._recalled = []
        self.load_text(unsent.text if unsent else "")
        self.move_cursor(self.document.end)
        self._completion.close()
        self._completion.files.expire()
        return before

    def sign(self) -> tuple[str, str, str]:
        if self._completion.searching_history:
            return "?", "accent", "searching the history"
        if self._is_shell:
            return "$", "warning", "runs in your shell"
        return "›", "primary", "" if self.text else "Ask, or describe a change"

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("complete", "close_menu"):
            return self._completion.is_open
        if action == "copy":
            return not self.selection.is_empty
        return action != "delete_right" or bool(self.text)

    # Typing and pasting.

    async def on_key(self, event: events.Key) -> None:
        if event.character == "?" and not self.text and not self._completion.is_open:
            event.stop()
            event.prevent_default()
            await self.run_action("app.help")

    async def on_paste(self, event: events.Paste) -> None:
        event.stop()
        event.prevent_default()
        text = re.sub(r"\r\n?", "\n", event.text)  # tmux sends newlines as returns
        self._type(self._attachments.for_paste(text, as_images=not self._is_shell))

    def _type(self, text: str) -> None:
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def edit(self, edit: Edit) -> EditResult:
        """Every change passes here. A label goes whole or stays whole: a torn one would lose its paste."""
        start, end = sorted((edit.from_location, edit.to_location))
        edit.to_location = self._outside_label(end, forward=True)
        edit.from_location = edit.to_location if start == end else self._outside_label(start, forward=False)
        if len(edit.text) > LONGEST_TEXT:
            edit.text = self._attachments.fold(edit.text)
        return super().edit(edit)

    def _outside_label(self, location: tuple[int, int], forward: bool) -> tuple[int, int]:
        row, column = location
        for start, end in self._attachments.spans(
            self.document[row] if row < self.document.line_count else ""
        ):
            if start < column < end:
                return row, end if forward else start
        return location

    def update_suggestion(self) -> None:
        """Called by the text area after each edit."""
        self._completion.update()
        self.refresh()

    def watch_selection(self) -> None:
        if self.is_mounted and self._completion.is_open:
            self._completion.update()

    def on_resize(self) -> None:
        self._completion.follow_editor()

    def on_blur(self) -> None:
        self._completion.close()

    def action_new_line(self) -> None:
        self._type("\n")

    async def action_send(self) -> None:
        if await self._take_suggestion(unless_typed=True) or not self.text.strip():
            return
        row, column = self.cursor_location
        if self.document[row][:column].endswith("\\"):
            if not self._is_shell:  # there it joins the lines, and must stay
                self.action_delete_left()
            self.action_new_line()
            return
        self.post_message(self.Submitted(self.message, self._attachments.images(self.text), self.recipient))
        self.discard()

    def action_open_editor(self) -> None:
        async def edit_text() -> None:
            if (text := await edit(self.app, self.message)) is not None:
                self.set_text(text.removesuffix("\n"))

        self.run_worker(edit_text())

    def set_text(self, text: str) -> None:
        """Replace the unsent text, without opening the suggestions."""
        self.replace(text, (0, 0), self.document.end)
        self.move_cursor(self.document.end)
        self._completion.close()

    # Suggestions and history.

    async def action_complete(self) -> None:
        await self._take_suggestion()

    def action_close_menu(self) -> None:
        self._completion.close()
        self.refresh()

    async def _take_suggestion(self, unless_typed: bool = False) -> bool:
        completion = self._completion
        chosen = await completion.chosen()
        if completion.searching_history:
            if chosen is not None:
                self.set_text(chosen)
            return True
        if chosen is None or (unless_typed and chosen.strip() == completion.word):
            return False
        row, column = self.cursor_location
        self.replace(
            chosen, (row, column - len(completion.word)), (row, column), maintain_selection_offset=False
        )
        return True

    def action_search_history(self) -> None:
        if self._completion.searching_history:
            self._completion.move(1)
        else:
            self._completion.search_history(self._earlier())
            self.refresh()

    def action_older(self) -> None:
        if self._completion.is_open:
            self._completion.move(-1)
        elif self._has_queue and not self.text:
            self.post_message(self.WantsQueued())
        elif self._is_recalled() or self.navigator.is_first_wrapped_line(self.cursor_location):
            self._recall(1)
        else:
            self.action_cursor_up()

    def action_newer(self) -> None:
        if self._completion.is_open:
            self._completion.move(1)
        elif self._is_recalled():
            self._recall(-1)
        else:
            self.action_cursor_down()

    def _is_recalled(self) -> bool:
        """An earlier message is showing, untouched."""
        walking = bool(self._recalled) and self._recalled_index > 0
        return walking and self.cursor_at_end_of_text and self.message == self._recalled[self._recalled_index]

    def _recall(self, step: int) -> None:
        if not self._recalled or self.message != self._recalled[self._recalled_index]:
            self._recalled, self._recalled_index = [self.message, *self._earlier()], 0
        if self._recalled_index + step < len(self._recalled):
            self._recalled_index += step
            self.set_text(self._recalled[self._recalled_index])

    def _earlier(self) -> list[str]:
        try:
            return self._sent.texts()
        except EtabliError as error:
            self.notify(str(error), severity="warning", markup=False)
            return self._sent.texts()
