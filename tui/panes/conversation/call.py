"""A tool call in the conversation: one line, which unfolds into its input and output."""

import contextlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from etabli.core.base import Json, count, size
from etabli.core.protocol.events import CallEnded, CallStarted
from etabli.tui.display.text import one_line
from etabli.tui.markdown.blocks import Block
from etabli.tui.markdown.lines import Line, shortened, shortened_path
from etabli.tui.markdown.palette import Palette
from etabli.tui.panes.conversation.edits import small_diff
from etabli.tui.panes.conversation.entries import TranscriptEntry

KEPT_OUTPUT = 64_000  # characters of each input and output
_LIVE_LINES = 5
_LIVE_CALLS = 3
_PATH = re.compile(r"[^\s:]*/\S*")
_HEAD = 1_000  # characters of a call's input in which its subject is looked for
_SUBJECT = re.compile(r'"(?:file_path|command|pattern|url|query)"\s*:\s*("(?:[^"\\]|\\.)*")')
_MARKS = {
    "writing": ("○", "muted"),
    "running": ("●", "accent"),
    "waiting": ("●", "warning"),
    "done": ("✓", "success"),
    "failed": ("✗", "error"),
    "refused": ("⊘", "warning"),
    "interrupted": ("■", "muted"),
}


@dataclass(frozen=True)
class Headline(Block):
    """`✓ Grep round(  4 in 2 files`, always on one row. Its text is the subject."""

    tool: str = field(default="", kw_only=True)
    summary: str = field(default="", kw_only=True)

    @property
    def words(self) -> str:
        return f"{self.tool} {self.text}"

    def lines(self, width: int, palette: Palette) -> list[Line]:
        room = width - len(self.gutter)
        tool = shortened(one_line(self.tool), room - 2)
        subject, summary = one_line(self.text), one_line(self.summary[:width])
        room -= cell_len(tool) + 1
        summary = shortened(summary, max(room // 3, room - cell_len(subject) - 2)) if summary else ""
        shorten = shortened_path if _PATH.fullmatch(subject) else shortened
        subject = shorten(subject, room - (cell_len(summary) + 2 if summary else 0)) if subject else ""
        segments = [Segment(tool, Style(bold=True)), Segment(f" {subject}" if subject else "")]
        if summary:
            segments.append(Segment(f"  {summary}", palette.muted))
        return [Line(segments, [Segment(self.gutter, palette.named(self.gutter_style))])]


class CallEntry(TranscriptEntry):
    compact = foldable = True

    def __init__(self, tool: str) -> None:
        super().__init__()
        self.tool = tool
        self.status = "writing"
        self.subject = self.summary = self.output = ""
        self.arguments: Json = {}
        self.by_user = False
        self._head = ""
        self.parent: CallEntry | None = None
        self.children: list[CallEntry] = []

    def write(self, fragment: str) -> None:
        """Name the call as soon as its input does, since it may wait long for its turn."""
        if not self.subject and self.size < _HEAD:
            self._head += fragment[:_HEAD]
            if found := _SUBJECT.search(self._head):
                with contextlib.suppress(ValueError):
                    self.subject = json.loads(found[1])
        self.size += len(fragment)
        self.changed()

    def start(self, event: CallStarted) -> None:
        self.status, self.tool, self.subject = "running", event.tool, event.subject
        self.arguments, self.by_user = event.arguments, event.by_user
        self.changed()

    def set_waiting(self, waiting: bool) -> None:
        if self.status in ("running", "waiting"):
            self.status = "waiting" if waiting else "running"
            self.changed()

    def print(self, text: str) -> None:
        self.output += text[-KEPT_OUTPUT:]
        if len(self.output) > 2 * KEPT_OUTPUT:
            self.output = self.output[-KEPT_OUTPUT:]
        self.changed()

    def end(self, event: CallEnded) -> None:
        self.status, self.summary, self.output = event.status, event.summary, _clipped(event.output)
        self.unfolded |= self.by_user and event.status != "refused"  # it was run to be read
        self.changed()

    def changed(self) -> None:
        super().changed()
        if self.parent:
            self.parent.changed()

    @property
    def text(self) -> str:
        subjects = [child.subject for child in self.children]
        return "\n".join(filter(None, [f"{self.tool} {self.subject}", self._inputs, *subjects, self.output]))

    @property
    def _inputs(self) -> str:
        return "\n".join(_spelled(name, value) for name, value in self.arguments.items())

    def copy(self, block: int) -> str:
        return self.output if self.unfolded else self.subject

    def describe(self) -> Iterable[Block]:
        yield self._headline("")
        if not self.unfolded:
            yield from self._glimpse("  ")
            return
        if self.arguments and not self.by_user:
            yield Block(self._inputs, "  ", "muted")
        for child in self.children:
            yield child._headline("  ")
            yield from child._glimpse("    ")
        if self.output.strip():
            yield Block(self.output.strip("\n"), "  ", ground="code_ground")

    def _headline(self, indent: str) -> Headline:
        mark, style = _MARKS[self.status]
        summary = self.summary
        if self.status == "writing":
            summary = size(self.size) if self.size > 1024 else ""
        elif self.status == "running" and self.children:
            summary = count(len(self.children), "call")
        elif self.status in ("waiting", "interrupted") or self._summary_is_repeated:
            summary = self.status
        gutter = f"{indent}{mark} "
        return Headline(
            self.subject[:1_000], gutter, "", style, gap=self.gap, tool=self.tool, summary=summary
        )

    @property
    def _summary_is_repeated(self) -> bool:
        """The summary of an error or a refusal is often its first line, which shows in full below."""
        return self.status in ("failed", "refused") and self.output.startswith(self.summary)

    def _glimpse(self, indent: str) -> Iterable[Block]:
        """What shows even when folded: what is going on, or what went wrong."""
        output = self.output.strip("\r\n")
        if self.status == "running":
            yield from (child._headline(indent) for child in self.children[-_LIVE_CALLS:])
        if self.status == "done" and self.tool in ("Edit", "Write"):
            yield from small_diff(self.arguments, indent)
        if self.status == "refused" and output and self._summary_is_repeated:
            yield Block(shortened(output, 400), indent, "warning")  # a review's outcome needs no reason
        elif output and self.status in ("running", "failed"):
            # A progress bar redraws its line after a carriage return: show only its latest state.
            lines = output[-3_000:].split("\n")[-_LIVE_LINES:]
            latest = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
            yield Block(latest, indent, "muted", clipped=self.status == "running" or len(latest) > 400)


def _spelled(name: str, value: object) -> str:
    """A value of several lines starts on its own, so that its indentation can be read."""
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        value = "\n".join(json.dumps(item, ensure_ascii=False) for item in value)  # tasks, questions
    text = _clipped(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    return f"{name}:\n{text.rstrip()}" if "\n" in text else f"{name}: {text}"


def _clipped(text: str) -> str:
    if len(text) <= KEPT_OUTPUT:
        return text
    half = KEPT_OUTPUT // 2
    return f"{text[:half]}\n… {len(text) - KEPT_OUTPUT:,} characters left out …\n{text[-half:]}"
