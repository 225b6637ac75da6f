"""What a conversation sends its client: events to show, and the engine's questions to answer."""

import itertools
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from etabli.core.base import Json, Mode
from etabli.core.changes.change import FileChange
from etabli.core.intents import Intent
from etabli.core.policy.decision import Decision
from etabli.core.shell.verdict import Consequence as Consequence

CallStatus = Literal["done", "failed", "refused", "interrupted"]
Ending = Literal["finished", "interrupted", "failed", "max_turns", "max_budget"]
Severity = Literal["info", "warning", "error"]


class Event:
    """Something happened. A client shows those it cares about and ignores the rest."""


@dataclass(frozen=True)
class UserMessage(Event):
    """A message of the user's entered the history."""

    text: str


@dataclass(frozen=True)
class QueueChanged(Event):
    """Messages typed during a turn, waiting for its next step."""

    texts: tuple[str, ...]


@dataclass(frozen=True)
class TurnStarted(Event):
    pass


@dataclass(frozen=True)
class TurnEnded(Event):
    ending: Ending


@dataclass(frozen=True)
class ReplyStarted(Event):
    """A request is on its way; what grows from here on belongs to its reply."""


@dataclass(frozen=True)
class ReplyDiscarded(Event):
    """All that grew since `ReplyStarted` is void."""


@dataclass(frozen=True)
class TextDelta(Event):
    text: str


@dataclass(frozen=True)
class ThinkingDelta(Event):
    text: str


@dataclass(frozen=True)
class ToolInputDelta(Event):
    """The model is still writing a call; `fragment` is the next piece of its JSON input."""

    call_id: str
    tool: str
    fragment: str


@dataclass(frozen=True)
class CallStarted(Event):
    call_id: str
    tool: str
    subject: str  # the path, pattern or command
    arguments: Json
    parent: str = ""  # the call of the subagent that made this one
    by_user: bool = False  # typed after `!`


@dataclass(frozen=True)
class CallOutput(Event):
    call_id: str
    text: str


@dataclass(frozen=True)
class CallEnded(Event):
    """Sent once for every call that grew or started, unless its reply was discarded."""

    call_id: str
    status: CallStatus
    summary: str  # "4 in 2 files"
    output: str  # what the model was told


@dataclass(frozen=True)
class Found:
    path: Path
    matches: int = 0  # none for a Glob
    lines: tuple[int, ...] = ()


@dataclass(frozen=True)
class FilesFound(Event):
    files: tuple[Found, ...]


@dataclass(frozen=True)
class FileRead(Event):
    path: Path


@dataclass(frozen=True)
class FileEdited(Event):
    """What a file tool's call did, in the draft or in the project."""

    call_id: str
    change: FileChange


@dataclass(frozen=True)
class FilesChanged(Event):
    paths: tuple[Path, ...]


@dataclass(frozen=True)
class DraftChanged(Event):
    draft_id: str


@dataclass(frozen=True)
class DraftReady(Event):
    """The turn is over, and changes wait for a review."""

    draft_id: str


@dataclass(frozen=True)
class Waiting(Event):
    """Why nothing is arriving: a retry, a stall, a compaction. It holds until the next event."""

    reason: str
    seconds: float | None = None


@dataclass(frozen=True)
class StatusChanged(Event):
    model: str
    mode: Mode
    context_share: float | None  # from 0 to 1; None is unknown
    cost_usd: float | None
    conversation_id: str = ""
    title: str = ""  # empty until the first message
    context_window: int | None = None  # in tokens


@dataclass(frozen=True)
class JobsChanged(Event):
    running: int  # background commands


@dataclass(frozen=True)
class Todo:
    content: str
    status: Literal["pending", "in_progress", "completed"]


@dataclass(frozen=True)
class TodosChanged(Event):
    tasks: tuple[Todo, ...]


@dataclass(frozen=True)
class Notice(Event):
    text: str
    severity: Severity = "info"


@dataclass(frozen=True)
class Toast(Event):
    """A passing message, which need not stay in the conversation."""

    text: str


@dataclass(frozen=True)
class CopyText(Event):
    """The user asked for this on their clipboard."""

    text: str


@dataclass(frozen=True)
class PromptReturned(Event):
    """A line that the user may want to edit and send again."""

    text: str


@dataclass(frozen=True)
class CommandInfo:
    name: str
    description: str
    argument: str = ""  # what may follow the name: a one-word label takes one word, a longer label any text
    exclusive: bool = False  # it changes what a message would meet, so lines sent after it must wait for it
    custom: bool = False

    def accepts(self, argument: str) -> bool:
        """If not, the line is a sentence, such as `/login returns 500`."""
        return " " in self.argument or len(argument.split()) <= bool(self.argument)


@dataclass(frozen=True)
class CommandsChanged(Event):
    commands: tuple[CommandInfo, ...]


@dataclass(frozen=True)
class Replayed(Event):
    """The conversation is now this one: after a resume, a rewind or a fresh start."""

    events: tuple[Event, ...]


_question_ids = itertools.count(1)


@dataclass(frozen=True)
class Question[Answer]:
    call_id: str
    id: int = field(default_factory=lambda: next(_question_ids), kw_only=True)


@dataclass(frozen=True)
class QuestionUpdated(Event):
    """Replaces the open question that has the same id."""

    question: Question[Any]


@dataclass(frozen=True)
class Approval:
    choice: Literal["once", "always", "refuse", "edit"]  # "always" trusts the project, if that was the offer
    text: str = ""  # the reason for a refusal, or the edited command


@dataclass(frozen=True)
class Approve(Question[Approval]):
    """May this call run?"""

    tool: str
    subject: str
    intent: Intent
    decision: Decision
    rules_file: Path  # where "always" would save `decision.rules`
    consequences: tuple[Consequence, ...] = ()  # the last is about undo
    assessing: bool = False  # more consequences are on their way, each in a `QuestionUpdated`

    @property
    def destructive(self) -> bool:
        return self.decision.verdict is not None and self.decision.verdict.level == "destructive"

    @property
    def offers_always(self) -> bool:
        return not self.destructive and bool(self.decision.rules or self.decision.offers_trust)


@dataclass(frozen=True)
class ReviewChanges(Question[bool]):
    """The draft must be reviewed before the turn goes on. True means that all of it was accepted."""

    reason: str  # the call that needs the real project; empty for the review after each reply


@dataclass(frozen=True)
class Choose(Question[tuple[str, ...]]):
    """The model asks. The answer is the chosen labels, or the user's own words."""

    text: str
    options: tuple[tuple[str, str], ...]  # label and description
    several: bool = False


@dataclass(frozen=True)
class PlanVerdict:
    mode: Mode | None  # the mode to go on in; None refuses the plan
    plan: str  # as amended
    comment: str = ""


@dataclass(frozen=True)
class ApprovePlan(Question[PlanVerdict]):
    plan: str


class Client(Protocol):
    """The full-screen app, print mode or a test. Both methods are called on the event loop."""

    @property
    def can_ask(self) -> bool: ...

    def show(self, event: Event) -> None:
        """Must return at once: update a model, draw later."""

    async def ask[Answer](self, question: Question[Answer]) -> Answer | None:
        """None means no; cancelling withdraws it. The engine asks one at a time; a form may come beside."""
