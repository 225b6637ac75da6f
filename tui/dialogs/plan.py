"""The end of plan mode: approve the plan, amend it or refuse it."""

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding

from etabli.core.base import Mode
from etabli.core.protocol.events import ApprovePlan, PlanVerdict
from etabli.tui.desktop.editor import edit
from etabli.tui.dialogs.base import Dialog, Scroller, show_dialog
from etabli.tui.dialogs.simple import AskText
from etabli.tui.markdown import MarkdownView


class PlanDialog(Dialog[PlanVerdict]):
    DEFAULT_CSS = """
    PlanDialog > #frame { width: 100; }
    PlanDialog MarkdownView { margin-right: 1; }
    """
    BINDINGS = [
        Binding("y", "decide('default')", "approve", id="plan.approve"),
        Binding("a", "decide('acceptEdits')", "approve and accept edits", id="plan.accept_edits"),
        Binding("e", "amend", "amend", id="plan.amend"),
        Binding("n", "decide(None)", "refuse", id="plan.refuse"),
        Binding("c", "comment", "refuse with a reason", id="plan.comment"),
        Binding("escape", "cancel", show=False),
    ]

    def __init__(self, question: ApprovePlan) -> None:
        super().__init__("Go ahead with this plan?")
        self._plan = question.plan

    def body(self) -> ComposeResult:
        yield Scroller(MarkdownView(self._plan))

    def action_decide(self, mode: Mode | None) -> None:
        self.answer(PlanVerdict(mode, self._plan))

    @work(exclusive=True)
    async def action_amend(self) -> None:
        amended = await edit(self.app, self._plan, ".md")
        if amended and amended.strip():
            self._plan = amended
            self.query_one(MarkdownView).update(amended)

    @work(exclusive=True)
    async def action_comment(self) -> None:
        comment = await show_dialog(self.app, AskText("What should change? The model reads this"))
        if comment is not None:
            self.answer(PlanVerdict(None, self._plan, comment))
