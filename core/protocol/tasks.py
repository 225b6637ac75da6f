"""What a conversation can learn of the project's other conversations, and leave to other processes."""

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


@dataclass(frozen=True)
class ReleaseDraft(Operation[bool]):
    """While idle, let another process open this conversation and its draft.

    False if a background command still runs on the draft. Otherwise `ReclaimDraft` must come next.
    """


@dataclass(frozen=True)
class ReclaimDraft(Operation[None]):
    """Take both back, with what was done to them meanwhile. It fails while another process has them."""
