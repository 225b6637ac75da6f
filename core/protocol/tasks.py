"""What a conversation can learn of the project's other conversations."""

from dataclasses import dataclass

from etabli.core.protocol.operations import Operation


@dataclass(frozen=True)
class SavedDraft:
    id: str  # its conversation's
    title: str
    files: int
    in_use: bool  # by another process


@dataclass(frozen=True)
class ListOtherDrafts(Operation[tuple[SavedDraft, ...]]):
    """The drafts with changes waiting whose conversations are not open in this process, newest first."""
