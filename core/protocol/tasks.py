"""What a conversation can learn of the project's other conversations, and leave to other processes."""

from dataclasses import dataclass
from typing import Literal

from etabli.core.protocol.operations import Operation

Release = Literal["released", "in use", "nothing waits"]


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
class ReleaseDraft(Operation[Release]):
    """While idle and with changes waiting, let another process open this conversation and its draft.

    A background command on the draft keeps it "in use". After "released", `ReclaimDraft` must come next.
    """


@dataclass(frozen=True)
class ReclaimDraft(Operation[None]):
    """Take both back, with what was done to them meanwhile. It fails while another process has them."""
