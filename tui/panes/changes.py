"""The Changes pane: edits as they are written, then as they wait for review, and those that have landed."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content

from core.base import EtabliError, count, short_path
from core.changes.change import FileChange
from core.changes.choices import Choices
from core.changes.draft import Draft
from core.events import CallEnded, CallGrew, Event, Replayed, ReplyDiscarded, TurnEnded
from tui import editor
from tui.panes.changes_input import HunkInput
from tui.panes.changes_landed import Landed, Settle
from tui.panes.diff.rows import DraftSection, Words
from tui.panes.diff.view import DiffView, load_lexers, prepare
from tui.text import one_line, visible

if TYPE_CHECKING:
    from core.changes.review import Review

REDRAW_SECONDS = 0.12  # a call that is over sooner is never drawn
AMENDED_IN_PLACE = 20_000  # characters; a larger hunk goes to $EDITOR
PROPOSED = Words("accepted", "rejected")
LANDED = Words("kept", "reverted")


def _key(
    key: str, action: str, label: str, name: str, tooltip: str, show: bool = True, **more: Any
) -> Binding:
    # With priority, keys are handled strictly in order: what follows `c` is text, never a choice.
    return Binding(key, action, label, show, tooltip=tooltip, id=f"review.{name}", priority=True, **more)


class ChangesPane(Vertical):
    BINDINGS = [
        _key("y", "accept(True)", "accept", "accept", "Accept this hunk"),
        _key("n", "accept(False)", "reject", "reject", "Reject this hunk"),
        _key("y", "keep(True)", "keep", "keep", "Keep this hunk"),
        _key("n", "keep(False)", "revert", "revert", "Revert this hunk on disk"),
        _key("a", "file(True)", "file", "accept_file", "Accept the rest of this file"),
        _key("A", "all(True)", "all", "accept_all", "Accept everything undecided"),
        _key("e", "amend", "amend", "amend", "Amend this hunk in place"),
        _key("c", "comment", "comment", "comment", "Leave the model a comment on this hunk"),
        _key("j", "move(1)", "move", "next", "Next hunk", key_display="j/k"),
        _key("s", "split", "split", "split", "Split this hunk into its parts, or a part into its lines"),
        _key("u", "take_back", "take back", "take_back", "Take back the last choice"),
        _key("d", "file(False)", "reject file", "reject_file", "Reject the rest of this file", show=False),
        _key("D", "all(False)", "reject all", "reject_all", "Reject everything undecided", show=False),
        _key("E", "amend_outside", "editor", "amend_outside", "Amend this hunk in $EDITOR", show=False),
        _key("k", "move(-1)", "previous", "previous", "Previous hunk", show=False),
        _key("J", "move_to_file(1)", "next file", "next_file", "Next file", show=False),
        _key("K", "move_to_file(-1)", "previous file", "previous_file", "Previous file", show=False),
    ]

    def __init__(self, root: Path) -> None:
        super().__init__()
        self.border_title = Content("Changes")
        self.view = DiffView(root, empty="Edits appear here.")
        self._root = root
        self._input: HunkInput | None = None
        self._review: tuple[Choices, asyncio.Event] | None = None
        self._drafts: dict[str, Draft] = {}
        self._drafting: asyncio.Task[None] | None = None
        self._drafts_shown = False
        self._landed = Landed()
        self._incoming: tuple[list[FileChange], Settle | None, str] | None = None
        self._any_landed = False
        self._busy = asyncio.Lock()  # landed changes are loaded or settled, one thing at a time

    def compose(self) -> ComposeResult:
        yield self.view

    @property
    def has_content(self) -> bool:
        return bool(self._review or self._drafts_shown or self._any_landed)

    # While the model writes

    def show(self, event: Event) -> None:
        if isinstance(event, CallGrew) and event.tool in ("Edit", "Write"):
            if event.call_id not in self._drafts:
                self._drafts[event.call_id] = Draft()
            self._drafts[event.call_id].add(event.fragment)
            self._drafting = self._drafting or asyncio.create_task(self._draw_drafts())
        elif self._drafts and isinstance(event, CallEnded):
            self._drafts.pop(event.call_id, None)
            if not self._drafts:
                self._drop_drafts()
        elif self._drafts and isinstance(event, ReplyDiscarded | TurnEnded | Replayed):
            self._drop_drafts()

    async def _draw_drafts(self) -> None:
        await asyncio.sleep(REDRAW_SECONDS)
        while [draft for draft in self._drafts.values() if draft.catch_up()]:
            named = [(draft, short_path(draft.path, self._root)) for draft in self._drafts.values()]
            await asyncio.to_thread(load_lexers, [name for _, name in named])
            reading = self._review or (self.has_focus_within and self._landed.choices.files)
            if not reading:
                self._drafts_shown = True
                self.view.show_growing([DraftSection(*item, first=not row) for row, item in enumerate(named)])
                self._entitle("Changes · being written")
            await asyncio.sleep(REDRAW_SECONDS)
        self._drafting = None

    def _drop_drafts(self) -> None:
        self._drafts.clear()
        if self._drafting:
            self._drafting.cancel()
        self._drafting = None
        if self._drafts_shown:
            self._drafts_shown = False
            self._draw()

    def on_unmount(self) -> None:
        self._drafts_shown = False
        self._drop_drafts()

    # Before it lands

    async def review(self, review: Review) -> bool:
        """Let the user decide every hunk. Cancelling withdraws the question."""
        decided = asyncio.Event()
        self._review, self._drafts_shown = (Choices([]), decided), False  # no key acts on what is going away
        self._drop_drafts()
        try:
            choices = Choices(await asyncio.to_thread(lambda: prepare(review.files)))
            if self._input is None:
                self._input = HunkInput(closed=self._input_closed)
                await self.mount(self._input)
            self._review = choices, decided
            self._chosen()
            await decided.wait()
        finally:
            self._review = None
            if self.is_attached and self.app.is_running:
                if self._input:
                    self._input.action_close()
                self._draw()
        return True

    # After it lands

    def show_landed(self, changes: list[FileChange], settle: Settle | None, title: str) -> None:
        """Each choice is handed to `settle` as it is made. Without one, the changes can only be read."""
        if self._incoming is None and (changes or self._any_landed or self._landed.choices.files):
            self.run_worker(self._load_landed)  # type: ignore[arg-type]
        elif self._incoming is None:
            return
        self._incoming, self._any_landed = (changes, settle, title), bool(changes)

    async def _load_landed(self) -> None:
        async with self._busy:
            incoming, self._incoming = self._incoming, None
            title = self._landed.title
            if incoming and await self._landed.load(*incoming, keep_decided=self.has_focus_within):
                if not self._review and not self._drafts_shown:
                    self._draw(seek=title != self._landed.title or not self.has_focus_within)
                if not self.has_focus_within:
                    await asyncio.sleep(REDRAW_SECONDS)  # lists that arrive meanwhile are loaded as one

    async def _settle(self) -> None:
        async with self._busy:
            try:
                await self._landed.write_choices()
            except (EtabliError, OSError) as error:
                self.notify(str(error), severity="error", markup=False)
                self._landed.choices.move(0)
                self._draw()

    # Choosing

    @property
    def _choices(self) -> Choices:
        return self._review[0] if self._review else self._landed.choices

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if (self._input and self._input.is_open) or self._drafts_shown or not self._choices.files:
            return False
        if self._review:
            editing = action in ("amend", "amend_outside")
            return (
                not self._review[1].is_set()
                and action != "keep"
                and (self._choices.file.editable or not editing)
            )
        choosing = action in ("keep", "file", "all", "split", "take_back")
        return action.startswith("move") or (choosing and self._landed.settle is not None)

    def action_accept(self, accept: bool) -> None:
        self._choices.decide(accept)
        self._chosen()

    action_keep = action_accept

    def action_file(self, accept: bool) -> None:
        self._choices.decide_rest(accept, [self._choices.file])
        self._chosen()

    def action_all(self, accept: bool) -> None:
        self._choices.decide_rest(accept, self._choices.files)
        self._chosen()

    def action_split(self) -> None:
        if not self._choices.split():
            self.notify("This hunk cannot be split further.")
        self._chosen()

    def action_take_back(self) -> None:
        if not self._choices.take_back():
            self.notify("There is no choice to take back.")
        self._chosen()

    def action_move(self, step: int) -> None:
        self._choices.move(step)
        self._draw()

    def action_move_to_file(self, step: int) -> None:
        self._choices.move_to_file(step)
        self._draw()

    def action_comment(self) -> None:
        if self._input:
            self._input.open(
                "Comment for the model", self._choices.hunk.comment, self._choices.comment, one_line=True
            )

    def action_amend(self) -> None:
        text = self._choices.file.proposal(self._choices.hunk)
        if (
            len(text) > AMENDED_IN_PLACE or visible(text) != text
        ):  # the box would hide or mangle those characters
            self.action_amend_outside()
        elif self._input:
            self._input.open("Amend the new lines", text, self._choices.amend, one_line=False)

    def action_amend_outside(self) -> None:
        self.run_worker(self._amend_outside(self._choices))

    async def _amend_outside(self, choices: Choices) -> None:
        file, hunk = choices.file, choices.hunk
        text = await editor.edit(self.app, file.proposal(hunk) + "\n", file.change.path.suffix)
        if text is not None and choices is self._choices and hunk is choices.hunk:
            try:
                choices.amend(text.removesuffix("\n").removesuffix("\r"))
            except EtabliError as error:
                self.notify(str(error), severity="error", markup=False)
            self._chosen()

    def on_diff_view_picked(self, picked: DiffView.Picked) -> None:
        picked.stop()
        if not self.check_action("move", ()):
            return
        clicked_current = picked.place == self._choices.place
        self._choices.go_to(picked.place)
        if picked.choice and clicked_current:
            self.action_accept(picked.choice == "accept")
        else:
            self._draw(seek=False)

    def _input_closed(self) -> None:
        if self.has_focus_within:
            self.screen.set_focus(self.view)
        self._chosen()

    def _chosen(self) -> None:
        if self._review and self._review[0].done:
            self._review[1].set()
        elif not self._review:
            self.run_worker(self._settle)  # type: ignore[arg-type]
        self._draw()

    def _draw(self, seek: bool = True) -> None:
        choices = self._choices
        words = PROPOSED if self._review else LANDED if self._landed.settle else None
        self.view.show_files(choices.files, choices.place if choices.files else None, words, seek)
        title = "Changes" if self._review or not choices.files else self._landed.title
        if choices.files:
            files = f"{count(len(choices.files), 'file')}, " * (len(choices.files) > 1)
            title += f" · {files}hunk {choices.position:,} of {choices.total:,}"
        self._entitle(title)

    def _entitle(self, title: str) -> None:
        self.border_title = Content(one_line(title))
        if self.has_focus_within:
            self.refresh_bindings()
