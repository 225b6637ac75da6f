"""The review: what a client shows of it, and the operations that it offers."""

from dataclasses import dataclass, field
from typing import Literal

from etabli.core.changes.change import FileChange
from etabli.core.changes.diffs import FileDiff
from etabli.core.protocol.events import Event
from etabli.core.protocol.operations import Operation

MOST_LISTED = 500  # files that `ListChanges` gives


@dataclass(frozen=True)
class Scope:
    """Which changes are reviewed."""

    kind: Literal["waiting", "branch", "turn"] = "waiting"  # waiting: the draft and the unreviewed
    name: str = ""  # the revision of a branch, or the id of a turn


@dataclass(frozen=True)
class Place:
    """What a comment is about: a line, a hunk, a file, or with no name the whole change."""

    name: str = ""
    key: str = ""  # a run of the hunk
    side: Literal["", "old", "new"] = ""  # set for a line
    offset: int = 0  # of the line, from the start of that run


@dataclass(frozen=True)
class Comment:
    place: Place
    text: str
    where: str = ""  # as in "cart.py, line 41", when it was written
    quote: str = ""
    answer: str | None = None  # set for a question, which is not sent again


@dataclass(frozen=True)
class Check:
    """The latest run of a test, a linter or a build."""

    command: str
    passed: bool | None  # None: its own exit status is not known
    summary: str = ""  # the last line of its output, or why it is in doubt
    ran_on: Literal["current", "earlier", "accepted"] = "current"
    accepted: tuple[str, ...] = ()  # the keys of the hunks that an "accepted" run had
    output: str = ""  # its end
    check_alone: str = ""  # set if the command also edited files, and so is not run again


@dataclass(frozen=True)
class Problem:
    """A diagnostic that the changes brought in."""

    name: str
    line: int
    message: str


@dataclass(frozen=True)
class ReviewState:
    scope: Scope = Scope()
    title: str = ""  # for any scope but the usual one
    files: tuple[FileDiff, ...] = ()
    repeats: tuple[str, ...] = ()  # each edit that many files share, described
    marks: dict[str, bool] = field(default_factory=dict)  # by key: accepted or rejected
    revised: tuple[str, ...] = ()  # the keys that have appeared since the user's last marks
    comments: tuple[Comment, ...] = ()
    checks: tuple[Check, ...] = ()
    problems: tuple[Problem, ...] | None = None  # None if nothing has looked for any
    git_moves: tuple[str, ...] = ()  # a line for each checkout, pull or the like, whose files are not listed
    can_commit: bool = False  # accepted changes have landed, and are not committed yet
    read_only: bool = False  # a branch that is not checked out: nothing can be rejected or amended
    waiting: bool = False  # the draft holds something to stop for


@dataclass(frozen=True)
class Applied:
    summary: str = ""  # for the user; empty if nothing was done
    failures: tuple[str, ...] = ()
    confirm: str = ""  # a question to put first; nothing was done
    all_accepted: bool = False  # the answer to `ReviewChanges`


@dataclass(frozen=True)
class ReviewChanged(Event):
    """What `LoadReview` gives has changed, though no file has."""


@dataclass(frozen=True)
class ShowReview(Event):
    """The user has asked for this review, as with /review."""

    scope: Scope
    commits: bool = False  # go straight to the commit message


@dataclass(frozen=True)
class ListChanges(Operation[tuple[FileChange, ...]]):
    """For /diff, which only shows them."""

    since: Literal["turn", "conversation", "head"]


@dataclass(frozen=True)
class LoadReview(Operation[ReviewState]):
    """Read the changes anew. With a scope, it becomes the one that the operations below act on."""

    scope: Scope | None = None


@dataclass(frozen=True)
class MarkHunks(Operation[None]):
    """Saved at once. It changes no file."""

    keys: tuple[str, ...]
    accepted: bool


@dataclass(frozen=True)
class SplitHunk(Operation[ReviewState]):
    key: str


@dataclass(frozen=True)
class AmendHunk(Operation[ReviewState]):
    key: str
    text: str  # the new side, in the form that `compare.new_side` gives


@dataclass(frozen=True)
class ProposedFile:
    content: bytes
    line: int  # where the hunk begins in it, from 1


@dataclass(frozen=True)
class ReadProposed(Operation[ProposedFile]):
    """The file that holds this hunk, as it would be with every hunk accepted."""

    key: str


@dataclass(frozen=True)
class AmendFile(Operation[ReviewState]):
    key: str
    name: str
    opened: bytes  # what `ReadProposed` gave
    saved: bytes


@dataclass(frozen=True)
class SetComment(Operation[ReviewState]):
    place: Place
    text: str  # empty removes the comment


@dataclass(frozen=True)
class AskAbout(Operation[ReviewState]):
    """The model answers apart from the conversation, and can change nothing."""

    place: Place
    question: str


@dataclass(frozen=True)
class TakeBack(Operation[ReviewState]):
    """The last mark, split, amendment or comment."""


@dataclass(frozen=True)
class BringBack(Operation[ReviewState]):
    """Return to the draft what was last rejected or discarded."""


@dataclass(frozen=True)
class RerunChecks(Operation[ReviewState]):
    """On the project with only the accepted hunks, confined. What the checks write is thrown away."""

    command: str = ""  # the user's own check, in place of those that have run


@dataclass(frozen=True)
class ApplyReview(Operation[Applied]):
    """Land the accepted hunks, drop or revert the rejected ones, and send the comments."""

    confirmed: bool = False  # the user has said yes to `Applied.confirm`


@dataclass(frozen=True)
class ProposeCommitMessage(Operation[str]):
    pass


@dataclass(frozen=True)
class CommitAccepted(Operation[str]):
    """Commit what reviews have accepted and applied. The result describes the commit."""

    message: str
