"""The questions that slash commands are made of. Each client shows them in its own way."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from etabli.core.changes.change import FileChange
from etabli.core.protocol.events import Question

TextStyle = Literal["bold", "muted", "accent", "success", "warning", "error"]


@dataclass(frozen=True)
class Form[Answer](Question[Answer]):
    """A question that belongs to no tool call. None, as an answer, cancels."""

    call_id: str = field(default="", kw_only=True)


@dataclass(frozen=True)
class PickerRow:
    id: str
    label: str
    detail: str = ""


@dataclass(frozen=True)
class Pick(Form[tuple[str, str]]):
    """The answer is an action's key and a row's id."""

    title: str
    rows: tuple[PickerRow, ...]
    actions: dict[str, str]  # by key; "enter" is the usual one
    searchable: bool = False
    empty: str = ""  # shown in place of no rows


@dataclass(frozen=True)
class ConfirmAction(Form[bool]):
    title: str
    text: str


@dataclass(frozen=True)
class EnterText(Form[str]):
    title: str
    initial: str = ""
    secret: bool = False


@dataclass(frozen=True)
class Styled:
    text: str
    style: TextStyle


@dataclass(frozen=True)
class ReadText(Form[str]):
    """A text to read. The answer is an action's key, if one was chosen."""

    title: str
    parts: tuple[str | Styled, ...]
    actions: dict[str, str] = field(default_factory=dict)
    follow: bool = False  # it grows, and its end matters most
    exact: bool = False  # about a command: even characters that pass for a space must be shown as signs


@dataclass(frozen=True)
class ConfirmTrust(Form[bool]):
    root: Path
    pending: tuple[tuple[str, str], ...]  # the kind and text of each thing that trust would enable
    again: bool  # it was trusted before these appeared


@dataclass(frozen=True)
class ChooseModelSource(Form[Literal["key", "local"]]):
    """No credentials were found."""

    problem: str = ""  # why the last attempt failed


@dataclass(frozen=True)
class ConfirmRestore(Form[Literal["restore", "overwrite"]]):
    """The preview of an undo, redo or rewind. "restore" leaves the files in conflict alone."""

    title: str
    listing: tuple[str, ...]  # a line for each of the first paths, beginning with its verb or "conflict"
    unlisted: int  # how many more paths there are
    changes: tuple[FileChange, ...]
    conflicts: int
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # what else it does, such as moving a branch
