"""What the prompt suggests for the word at the cursor: commands, files, or earlier messages."""

import asyncio
import re
from itertools import islice

from textual.widgets import TextArea

from etabli.core.base import EtabliError
from etabli.tui.prompt.files import FileIndex, ListFiles, mention, mentioned_path
lazy from etabli.tui.prompt.menu import Menu, Suggestion

MOST_SUGGESTIONS = 50
LONGEST_WAIT = 2  # seconds for which Tab or Enter waits for the search
_COMMAND = re.compile(r"/[\w:.-]*")
_MENTION = re.compile(r'(?<!\S)@(?:"(?:[^"\\]|\\.)*|(?!")\S*)\Z')
_LONGEST_MENTION = 200  # characters; a longer word is not completed

Offer = tuple[str, str, str]  # the text to insert, a label and a detail


class Completion:
    def __init__(self, editor: TextArea, list_files: ListFiles) -> None:
        self.commands: dict[str, str] = {}
        self.files = FileIndex(list_files)
        self.word = ""  # what a suggestion would replace
        self.is_open = False
        self._editor = editor
        self._history: list[str] | None = None
        self._menu: Menu | None = None
        self._finding: asyncio.Task[None] | None = None

    @property
    def searching_history(self) -> bool:
        return self._history is not None

    def search_history(self, history: list[str]) -> None:
        self._history, self.word = history, "\n"  # unlike any word, so that the update is not skipped
        self.update()

    def update(self) -> None:
        """Follow the text. A menu that was closed stays so until the word changes."""
        word = self._word_at_cursor()
        if word == self.word:
            return
        self.word = word
        if self._finding:
            self._finding.cancel()
        if self._history is not None:
            terms = word.lower().split()
            found = (text for text in self._history if all(term in text.lower() for term in terms))
            self._offer("History", [(text, text, "") for text in islice(found, MOST_SUGGESTIONS)])
        elif word.startswith("@"):
            self.is_open = True
            self._finding = asyncio.create_task(self._offer_files(mentioned_path(word)))
        elif word:
            self._offer("Commands", self._matching_commands(word[1:].lower()))
        else:
            self.close()

    def close(self) -> None:
        self.is_open, self._history = False, None
        if self._finding:
            self._finding.cancel()
        if self._menu:
            self._menu.display = False

    def follow_editor(self) -> None:
        if self._menu and self.is_open:
            self._menu.place(self._editor.region)

    def move(self, step: int) -> None:
        if self._menu:
            self._menu.move(step)

    async def chosen(self) -> str | None:
        """The highlighted suggestion, once the search for what was typed has ended."""
        if self.is_open and self._finding:
            await asyncio.wait([self._finding], timeout=LONGEST_WAIT)
        return self._menu.chosen if self.is_open and self._menu else None

    def _word_at_cursor(self) -> str:
        editor = self._editor
        if self._history is not None:
            return editor.text
        row, column = editor.cursor_location
        before = editor.document[row][:column] if row < editor.document.line_count else ""
        if row == 0 and _COMMAND.fullmatch(before):
            return before
        if editor.document[0].startswith("!"):
            return ""
        found = _MENTION.search(before, max(0, column - _LONGEST_MENTION))
        return found[0] if found else ""

    def _matching_commands(self, typed: str) -> list[Offer]:
        commands = {name.removeprefix("/"): text for name, text in self.commands.items()}
        names = [name for name in commands if typed in name.lower()]
        names.sort(key=lambda name: (not name.lower().startswith(typed), name))
        return [(f"/{name} ", f"/{name}", commands[name]) for name in names]

    async def _offer_files(self, query: str) -> None:
        """From the last listing at once, then from a new one if that was due."""
        try:
            self._offer_paths(await self.files.find(query, MOST_SUGGESTIONS), self.files.is_listed)
            if await self.files.relist():
                self._offer_paths(await self.files.find(query, MOST_SUGGESTIONS), True)
        except (EtabliError, OSError) as error:
            self._offer("Files", [], str(error))

    def _offer_paths(self, paths: list[str], listed: bool) -> None:
        offers = []
        for path in paths:
            folder, _, name = path.removesuffix("/").rpartition("/")
            if path.endswith("/"):  # left open, so that completion goes on inside it
                offers.append((mention(path).removesuffix('"'), f"{name}/", folder))
            else:
                offers.append((f"{mention(path)} ", name, folder))
        self._offer("Files", offers, "No match" if listed else "Listing the project…")

    def _offer(self, title: str, offers: list[Offer], empty: str = "No match") -> None:
        if not self._editor.is_attached:
            return
        if self._menu is None:
            self._menu = Menu()
            self._editor.screen.mount(self._menu)
        self.is_open = True
        self._menu.offer(title, [Suggestion(*offer) for offer in offers], self._editor.region, empty)
