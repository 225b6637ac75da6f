"""The row of panes: which of them fit, and which is in front."""

from pathlib import Path

from textual.containers import Horizontal
from textual.widget import Widget

lazy from etabli.core.protocol.operations import Requester
lazy from etabli.tui.panes.changes import ChangesPane
lazy from etabli.tui.panes.conversation import ConversationPane
lazy from etabli.tui.panes.files import FilesPane
lazy from etabli.tui.panes.preview import PreviewPane

TWO_PANES, THREE_PANES, ROOMY = 100, 120, 180  # terminal widths
TITLES = {"files": "Files", "conversation": "Conversation", "changes": "Changes", "preview": "Preview"}


def panes_shown(width: int, front: str, right: str, right_has_content: bool) -> set[str]:
    """`right` names the pane that holds the right-hand place: the changes, or a preview."""
    if width < TWO_PANES:
        return {front}
    if front == "changes":
        return {"conversation", front}
    if width >= THREE_PANES:
        return {"files", "conversation", right}
    if front == "files":
        return {"files", "preview" if right == "preview" else "conversation"}
    return {"conversation", right} if right_has_content or front == right else {"conversation"}


class Panes(Horizontal):
    """Empty frames stand in for the panes in the first paint, until `load` replaces them."""

    def __init__(self) -> None:
        self._panes: dict[str, Widget] = {name: _framed(Horizontal(), name) for name in TITLES}
        super().__init__(*self._panes.values())
        self.loaded = False
        self.front = "conversation"
        self.previewing = self.reviewing = False
        self._review_is_large: bool | None = None  # settled once for each visit, so that no pane moves
        self._zoomed = False

    async def load(
        self, root: Path, session: Requester, conversation: ConversationPane, changes: ChangesPane
    ) -> None:
        self.files = FilesPane(root, session)
        self.conversation, self.changes = conversation, changes
        self.preview = PreviewPane(session)
        real = (self.files, self.conversation, self.changes, self.preview)
        self._panes = {name: _framed(pane, name) for name, pane in zip(TITLES, real, strict=True)}
        self.arrange_panes()
        async with self.batch():
            await self.remove_children()
            await self.mount_all(real)
        self.loaded = True

    async def add_task(self, conversation: ConversationPane, changes: ChangesPane) -> None:
        """Each task has these two panes of its own, hidden until `show_task`."""
        conversation.display = changes.display = False
        await self.mount_all(
            [_framed(conversation, "conversation"), _framed(changes, "changes")], before=self.preview
        )

    def show_task(self, conversation: ConversationPane, changes: ChangesPane) -> None:
        self.conversation.display = self.changes.display = False
        self.conversation = self._panes["conversation"] = conversation
        self.changes = self._panes["changes"] = changes
        self.arrange_panes()

    def named(self, name: str) -> Widget:
        return self._panes[name]

    def name_of(self, widget: Widget | None) -> str | None:
        """The pane that holds this widget, if any does."""
        lineage = widget.ancestors_with_self if widget else []
        return next((name for name, pane in self._panes.items() if pane in lineage), None)

    def following(self, name: str | None) -> str | None:
        """The order of the Tab key. None is the prompt."""
        order = [None, "conversation", self._right, "files", None]
        return order[order.index(name) + 1] if name in order else None

    def put_in_front(self, name: str) -> None:
        if name != self.front:
            self._review_is_large = None
        self.front = name
        self.app.refresh_bindings()
        if name in ("changes", "preview"):
            self.previewing = name == "preview"
        self.arrange_panes()

    def toggle_zoom(self) -> None:
        self._zoomed = not self._zoomed
        self.arrange_panes()

    def arrange_panes(self) -> None:
        """Costs nothing unless something changes."""
        has_content = self.previewing or (self.loaded and self.changes.has_content)
        width = self.app.size.width
        if self._review_is_large is None and self.front == "changes" and self.changes.shows_review:
            self._review_is_large = self.changes.needs_whole_screen
        is_alone = self._zoomed != bool(self._review_is_large and width < ROOMY)
        shown = panes_shown(0 if is_alone else width, self.front, self._right, has_content)
        for name, pane in self._panes.items():
            pane.display = name in shown
            pane.styles.width = self._width(name, has_content) if len(shown) > 1 else "1fr"
        if self.loaded:
            self.changes.alone = shown == {"changes"}

    def _width(self, name: str, right_has_content: bool) -> str:
        if name == "files":
            return str(min(36, max(26, self.app.size.width // 6)))
        if name == "conversation":
            return "2fr"
        if self.previewing or self.front == "changes":
            return "5fr" if self._review_is_large else "3fr"
        return "2fr" if right_has_content else "0.8fr"

    @property
    def _right(self) -> str:
        return "preview" if self.previewing else "changes"

    def on_mount(self) -> None:
        self.arrange_panes()

    def on_resize(self) -> None:
        self.arrange_panes()


def _framed(pane: Widget, name: str) -> Widget:
    pane.add_class("pane")
    if not pane.border_title:
        pane.border_title = TITLES[name]
    return pane
