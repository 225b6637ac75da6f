"""Committing from the review: the box with a proposed message, and what follows it."""

from collections.abc import Awaitable, Callable
from functools import partial

from etabli.core.base import EtabliError
from etabli.core.protocol.review import CommitAccepted, ProposeCommitMessage
from etabli.tui.dialogs.base import show_dialog
from etabli.tui.dialogs.simple import ShowText
from etabli.tui.panes.changes.panel import ReviewPanel
from etabli.tui.panes.changes.text_box import TextRequest
from etabli.tui.review import wording
from etabli.tui.widgets.keys import chosen_key


class CommitBox:
    def __init__(
        self, panel: ReviewPanel, apply: Callable[[], Awaitable[bool]], committed: Callable[[], None]
    ) -> None:
        self._panel = panel
        self._apply = apply
        self._committed = committed
        self._unsent_message = ""  # of a commit that failed, as when a hook refused it

    def open(self) -> None:
        panel = self._panel

        async def save(message: str) -> None:
            if not message.strip():
                raise EtabliError("A commit needs a message.")
            panel.start(partial(self._commit, message), occupies=True)

        async def propose() -> None:
            message = await panel.request(ProposeCommitMessage())
            if panel.box.form is form and not panel.box.text:
                panel.box.fill(message)

        if not (panel.cursor.state.can_commit or True in panel.cursor.marks.values()):
            panel.notify("Nothing is accepted yet: y accepts a hunk, A everything.")
            return
        key = chosen_key(panel.app, "review.save", "ctrl+s")
        form = TextRequest(f"Commit message · {key} commits", self._unsent_message, save)
        panel.box.open([form], is_comment=False)
        if not form.text:
            panel.start(propose)

    async def _commit(self, message: str) -> None:
        panel = self._panel
        self._unsent_message = message
        if wording.pending(panel.cursor) and not await self._apply():
            return
        try:
            await panel.request(CommitAccepted(message))
        except EtabliError as error:
            await show_dialog(panel.app, ShowText("Not committed", str(error)))
            return
        self._unsent_message = ""
        await panel.load()
        self._committed()
