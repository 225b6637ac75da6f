"""May this call run? What it is, why it asks, and what it would destroy."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Literal

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widget import Widget

from etabli.core.base import count, short_path
from etabli.core.protocol.events import Approval, Approve
from etabli.tui.dialogs.base import Dialog, Scroller, show_dialog
from etabli.tui.dialogs.consequences import Consequences, prose
from etabli.tui.dialogs.simple import AskText, EditText, columns, paragraph
from etabli.tui.display.highlight import highlight
from etabli.tui.display.text import one_line, visible

# A longer command goes below its consequences, so as not to hide them.
SHORT_LINES = 6
SHORT_LENGTH = 400
LONGEST_HIGHLIGHTED = 20_000


class ApprovalDialog(Dialog[Approval]):
    DEFAULT_CSS = """
    ApprovalDialog > #frame { border: round $warning; }
    ApprovalDialog.destructive > #frame { border: round $error; }
    ApprovalDialog .subject { padding: 0 1; background: $background; }
    """
    BINDINGS = [
        Binding("y", "choose('once')", "allow once", id="approval.once"),
        Binding("a", "choose('always')", "always", id="approval.always"),
        Binding("n", "choose('refuse')", "refuse", id="approval.refuse"),
        Binding("c", "comment", "refuse with a reason", id="approval.comment"),
        Binding("e", "edit", "edit", id="approval.edit"),
        Binding("m", "more", "more", id="approval.more"),
        Binding("escape", "cancel", show=False),
    ]

    def __init__(self, question: Approve, root: Path) -> None:
        self._destructive = question.destructive
        what = "Run this destructive command?" if self._destructive else "Run this command?"
        super().__init__(what if question.intent.command else f"Allow {question.tool}?")
        self.set_class(self._destructive, "destructive")
        self._question = question
        self._root = root
        self._consequences = Consequences(question)

    def body(self) -> ComposeResult:
        question = self._question
        command = question.intent.command
        with Scroller():
            if command is None:
                yield paragraph(visible(question.subject or question.tool, strict=True), "subject")
                yield from self._explanation()
            elif command.text.count("\n") < SHORT_LINES and len(command.text) < SHORT_LENGTH:
                yield paragraph(self._command(command.text), "subject")
                yield from self._explanation()
            else:
                lines = count(command.text.count("\n") + 1, "line")
                yield paragraph(f"A long command ({lines}), shown whole below.", "muted")
                for start, end in self._risky_spans()[:3]:
                    excerpt = Content.styled(one_line(command.text[start:end]), self._risky_style)
                    yield paragraph(excerpt.truncate(150, ellipsis=True), "subject")
                yield from self._explanation()
                yield paragraph(self._command(command.text), "subject apart")

    def _explanation(self) -> Iterator[Widget]:
        question = self._question
        command = question.intent.command
        action = question.intent.action
        yield paragraph(prose("\n".join(self._reasons())), "apart")
        details = list(action.details) if action else []
        warnings = list(action.warnings) if action else []
        if command:
            if command.cwd != self._root:
                details.append(("Folder", short_path(command.cwd, self._root)))
            if command.unconfined and "sandbox" not in self._question.decision.reason:
                warnings.append("It would run outside the sandbox.")
            if visible(command.text, strict=True) != command.text:
                warnings.append("It holds hidden characters, shown here as signs.")
        if warnings:
            lines = "\n".join(f"! {visible(warning)}" for warning in warnings)
            yield paragraph(Content.styled(lines, "bold $warning"), "apart")
        if details:
            yield columns(details, "apart")
        if question.consequences or question.assessing:
            yield self._consequences

    def _reasons(self) -> list[str]:
        """A destructive command says what it does, even when it is a secret or a rule that makes it ask."""
        decision = self._question.decision
        worst = [part.reason for part in decision.verdict.worst] if decision.verdict else []
        if self._destructive and decision.reason not in worst:
            return [worst[0], decision.reason]
        return [decision.reason]

    def foot(self) -> Iterator[Widget]:
        if not self._question.offers_always:
            return
        decision = self._question.decision
        if decision.offers_trust:
            offer = Content("Always trusts this project: its tests and linters then run without asking.")
        else:
            rules = Content.styled(visible(", ".join(decision.rules), strict=True), "$foreground")
            place = one_line(short_path(self._question.rules_file, self._root))
            offer = Content.assemble("Always saves ", rules, f" in {place}")
        yield paragraph(offer, "muted")

    @property
    def _risky_style(self) -> str:
        return "bold underline $error" if self._destructive else "underline"

    def _risky_spans(self) -> list[tuple[int, int]]:
        verdict = self._question.decision.verdict
        return [part.span for part in verdict.worst] if verdict and verdict.level != "read" else []

    def _command(self, text: str) -> Content:
        """Highlighted, with the risky parts marked. Signs for hidden characters move the offsets."""
        spans = self._risky_spans()
        shown = ""
        moved = {0: 0}
        for start, end in pairwise(sorted({0, len(text), *(edge for span in spans for edge in span)})):
            shown += visible(text[start:end], strict=True)
            moved[end] = len(shown)
        language = "bash" if len(shown) <= LONGEST_HIGHLIGHTED else ""
        lines = highlight(shown, language, self.app.current_theme.dark)
        coloured = Text("\n").join(
            Text.assemble(*((part.text, part.style or "") for part in line)) for line in lines
        )
        content = Content.from_rich_text(coloured)
        for start, end in spans:
            if self._destructive or text[start:end].strip() != text.strip():  # or the mark would say nothing
                content = content.stylize(self._risky_style, moved[start], moved[end])
        return content

    def update_question(self, question: Approve) -> None:
        self._consequences.show(question)
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "more":
            return self._consequences.is_shortened
        if action == "edit":
            return self._question.intent.command is not None
        return parameters != ("always",) or self._question.offers_always

    def action_choose(self, choice: Literal["once", "always", "refuse"]) -> None:
        self.answer(Approval(choice))

    def action_more(self) -> None:
        self._consequences.unfold()
        self.refresh_bindings()

    def action_cancel(self) -> None:
        self.answer(Approval("refuse"))

    @work(exclusive=True, group="text")
    async def action_comment(self) -> None:
        reason = await show_dialog(self.app, AskText("Why not? The model reads this"))
        if reason is not None:
            self.answer(Approval("refuse", reason))

    @work(exclusive=True, group="text")
    async def action_edit(self) -> None:
        assert self._question.intent.command
        text = await show_dialog(self.app, EditText("Edit the command", self._question.intent.command.text))
        if text and text.strip():
            self.answer(Approval("edit", text))
