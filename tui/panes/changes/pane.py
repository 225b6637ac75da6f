"""The Changes pane: edits as they are written, then as they wait for review, and those that have landed."""

import asyncio
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.geometry import Region

from etabli.core.base import EtabliError, count, short_path
from etabli.core.changes.choices import Choices
from etabli.core.protocol.events import Event
from etabli.tui.desktop import editor
from etabli.tui.display.text import one_line, visible
from etabli.tui.panes.changes.landed import Landed, Ledger
from etabli.tui.panes.changes.streaming import REDRAW_SECONDS, StreamingEdits
from etabli.tui.panes.changes.text_box import HunkInput
from etabli.tui.panes.diff import DiffView
from etabli.tui.panes.diff.preloading import prepare
from etabli.tui.panes.diff.sections import DraftSection, Words
lazy from etabli.core.changes.review import Review

WATCH_SECONDS = 1.0  # between two looks at the files under review
AMENDED_IN_PLACE = 20_000  # characters; a larger hunk goes to $EDITOR
NAMED_FAILURES = 3
PROPOSED = Words("accepted", "rejected")
LANDED = Words("kept", "reverted")


def _key(
    key: str, action: str, label: str, name: str, tooltip: str, show: bool = True, **more: Any
) -> Binding:
    # With priority, keys are handled strictly in order: what follows `c` is text, never a choice.
    return Binding(key, action, label, show, tooltip=tooltip, id=f"review.{name}", priority=True, **more)


class _OpenReview(NamedTuple):
    choices: Choices
    decided: asyncio.Event


class ChangesPane(Vertical):
    BINDINGS = [
        _key("y", "accept(True)", "accept", "accept", "Accept this hunk"),
        _key("n", "accept(False)", "reject", "reject", "Reject this hunk"),
        _key("y", "keep(True)", "keep", "keep", "Keep this hunk"),
        _key("n", "keep(False)", "revert", "revert", "Revert this hunk on disk"),
        _key("a", "file(True)", "file", "accept_file", "Accept the rest of this file", key_display="a/d"),
        _key("A", "all(True)", "all", "accept_all", "Accept everything undecided", key_display="A/D"),
        _key("e", "amend", "amend", "amend", "Amend this hunk in place"),
        _key("E", "amend_outside", "editor", "amend_outside", "Amend this hunk in $EDITOR", show=False),
        _key("c", "comment", "comment", "comment", "Leave the model a comment on this hunk"),
        _key("j", "move(1)", "move", "next", "Next hunk", key_display="j/k"),
        _key("k", "move(-1)", "previous", "previous", "Previous hunk", show=False),
        _key("J", "move_to_file(1)", "next file", "next_file", "Next file", show=False),
        _key("K", "move_to_file(-1)", "previous file", "previous_file", "Previous file", show=False),
        _key("s", "split", "split", "split", "Split this hunk into its parts, or a part into its lines"),
        _key("u", "take_back", "take back", "take_back", "Take back the last choice"),
        _key("d", "file(False)", "reject file", "reject_file", "Reject the rest of this file", show=False),
        _key("D", "all(False)", "reject all", "reject_all", "Reject everything undecided", show=False),
    ]

    def __init__(self, root: Path) -> None:
        super().__init__()
        self.border_title = Content("Changes")
        self.view = DiffView(root, empty="Edits appear here.")
        self._root = root
        self._input: HunkInput | None = None
        self._review: _OpenReview | None = None
        self._in_editor = False
        self._drafts = StreamingEdits(root, self._drafts_grew, self._drafts_ended)
        self._drafts_shown = False
        self._landed = Landed()
        self._ledger: Ledger | None = None
        self._load_due = False
        self._any_landed = False
        self._busy = asyncio.Lock()  # landed changes are loaded or settled, one thing at a time

    def compose(self) -> ComposeResult:
        yield self.view

    @property
    def has_content(self) -> bool:
        return bool(self._review or self._drafts_shown or self._any_landed)

    # While the model writes

    def show(self, event: Event) -> None:
        self._drafts.show(event)

    def _drafts_grew(self, sections: list[DraftSection]) -> None:
        reading = self._review or (self.has_focus_within and self._landed.choices.files)
        if not reading:
            self._drafts_shown = True
            self.view.show_growing(sections)
            self._entitle("Changes · being written")

    def _drafts_ended(self) -> None:
        if self._drafts_shown:
            self._drafts_shown = False
            self._draw()

    def on_unmount(self) -> None:
        self._drafts.clear()

    # Before it lands

    async def review(self, review: Review) -> bool:
        """Let the user decide every hunk. Cancelling withdraws the question.

        It ends early if a file changes on disk: the gate rebases the review, and asks again for the rest.
        """
        decided = asyncio.Event()
        self._review = _OpenReview(Choices([]), decided)  # so that no key acts on what is going away
        self._drafts_shown = False
        self._drafts.clear()
        try:
            choices = Choices(await asyncio.to_thread(lambda: prepare(review.files)))
            if self._input is None:
                self._input = HunkInput(closed=self._input_closed)
                await self.mount(self._input)
            self.border_subtitle = Content(one_line(self._news_of(review)))
            self._review = _OpenReview(choices, decided)
            self._chosen()
            await self._watch(review, decided)
        finally:
            self._review = None
            self.border_subtitle = None
            if self.is_attached and self.app.is_running:
                if self._input:
                    self._input.action_close()
                self._draw()
        return True

    def _news_of(self, review: Review) -> str:
        """Why the review has begun again, since a file's own note may be far above the hunk."""
        news = {"Withdrawn, changed on disk": review.withdrawn, "Changed on disk, and kept": review.rebased}
        return " · ".join(
            f"{words}: {', '.join(short_path(path, self._root) for path in paths)}"
            for words, paths in news.items()
            if paths
        )

    async def _watch(self, review: Review, decided: asyncio.Event) -> None:
        while not decided.is_set():
            try:
                async with asyncio.timeout(WATCH_SECONDS):
                    await decided.wait()
            except TimeoutError:
                if await asyncio.to_thread(review.outdated) and not self._typing:
                    return

    # After it lands

    def follow(self, ledger: Ledger) -> None:
        """List the ledger's changes anew. Each choice is handed to it as it is made."""
        self._ledger = ledger
        if not self._load_due:
            self._load_due = True
            self.run_worker(partial(self._load_landed, ledger))  # type: ignore[arg-type]

    async def _load_landed(self, ledger: Ledger) -> None:
        async with self._busy:
            self._load_due = False
            try:
                changes = await asyncio.to_thread(ledger.changes)
            except (EtabliError, OSError) as error:
                self.notify(f"The changes cannot be listed: {error}", severity="warning", markup=False)
                return
            if not (changes or self._landed.choices.files):
                return
            await self._landed.load(changes, keep_decided=self.has_focus_within)
            self._any_landed = bool(changes)
            if not self._review and not self._drafts_shown:
                self._draw(seek=not self.has_focus_within)
            ledger.listed()
            if not self.has_focus_within:
                await asyncio.sleep(REDRAW_SECONDS)  # what changes meanwhile is listed at one go

    async def _settle(self) -> None:
        async with self._busy:
            if self._ledger and (failures := await self._landed.write_choices(self._ledger.settle)):
                self.notify("\n".join(failures[:NAMED_FAILURES]), severity="error", markup=False)
                self._landed.choices.move(0)
                self._draw()

    # Choosing

    @property
    def _choices(self) -> Choices:
        return self._review.choices if self._review else self._landed.choices

    @property
    def _typing(self) -> bool:
        return self._in_editor or bool(self._input and self._input.is_open)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self._typing or self._drafts_shown or not self._choices.files:
            return False
        if self._review:
            if self._review.decided.is_set() or action == "keep":
                return False
            return self._choices.file.editable or action not in ("amend", "amend_outside")
        return action not in ("accept", "amend", "amend_outside", "comment")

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
                "Comment for the model", self._choices.hunk.comment, self._choices.comment, is_comment=True
            )

    def action_amend(self) -> None:
        text = self._choices.file.proposal(self._choices.hunk)
        mangled = visible(text) != text  # the box would hide or alter such characters
        if mangled or len(text) > AMENDED_IN_PLACE:
            self.action_amend_outside()
        else:
            self._amend_in_place(text)

    def _amend_in_place(self, text: str, error: EtabliError | None = None) -> None:
        if self._input:
            self._input.open("Amend the new lines", text, self._choices.amend, is_comment=False)
            if error:
                self._input.complain(error)

    def action_amend_outside(self) -> None:
        self._in_editor = True
        self.run_worker(self._amend_outside(self._choices))

    async def _amend_outside(self, choices: Choices) -> None:
        file = choices.file
        try:
            text = await editor.edit(self.app, file.proposal(choices.hunk) + "\n", file.change.path.suffix)
        finally:
            self._in_editor = False
        if text is not None and choices is self._choices:
            text = text.removesuffix("\n").removesuffix("\r")
            try:
                choices.amend(text)
            except EtabliError as error:
                self._amend_in_place(visible(text.replace("\r\n", "\n")), error)  # the work is not lost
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
        if self._review and self._review.choices.done:
            self._review.decided.set()
        elif not self._review:
            self.run_worker(self._settle)  # type: ignore[arg-type]
        self._draw()

    def _draw(self, seek: bool = True) -> None:
        choices = self._choices
        words = PROPOSED if self._review else LANDED
        self.view.show_files(choices.files, choices.place if choices.files else None, words, seek)
        title = "Changes" if self._review or not choices.files else "Unreviewed"
        if choices.files:
            files = f"{count(len(choices.files), 'file')}, " if len(choices.files) > 1 else ""
            title += f" · {files}hunk {choices.position:,} of {choices.total:,}"
        self._entitle(title)

    def _entitle(self, title: str) -> None:
        # Setting `border_title` would redraw the whole pane, and with it the panes beside it.
        self._border_title = Content(one_line(title))
        self.refresh(Region(-self.gutter.left, -self.gutter.top, self.outer_size.width, 1))
        if self.has_focus_within:
            self.refresh_bindings()
