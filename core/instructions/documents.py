"""Reads Markdown files on the model's behalf, never beyond the folder that their author controls."""

import os
from dataclasses import dataclass
from pathlib import Path

from etabli.core.base import EtabliError, size
from etabli.core.policy.front_matter import as_text
from etabli.core.policy.policy import Policy
from etabli.core.policy.trust import linked_item

FILE_LIMIT = 200 * 1024


@dataclass(frozen=True)
class InstructionFolder:
    """A place that files come from. A project's links and imports may not lead out of `boundary`."""

    policy: Policy
    boundary: Path | None  # None for the user's own files
    awaits_trust: bool = False  # what it reads is used only once the project is trusted

    def read(self, path: Path) -> str:
        return as_text(self.read_bytes(path))

    def read_bytes(self, path: Path) -> bytes:
        real = Path(os.path.realpath(path))
        is_inside = self.boundary is not None and real.is_relative_to(self.boundary)
        if self.boundary and not is_inside and not self._is_added(path, real):
            raise EtabliError(
                f"it is outside {self.boundary}; a linked folder needs /trust, any other --add-dir"
            )
        names = real.parts[len(self.boundary.parts) :] if self.boundary and is_inside else real.parts
        if self.policy.is_secret(path) or not self.policy.may_read(path) or ".git" in names:
            raise EtabliError("it may hold secrets, or a rule denies reading it")
        try:
            if not real.is_file():
                raise EtabliError("it is not a file")
            if real.stat().st_size > FILE_LIMIT:
                raise EtabliError(f"it is larger than {size(FILE_LIMIT)}")
            return real.read_bytes()
        except OSError as error:
            raise EtabliError(f"it cannot be read: {error.strerror}") from error

    def _is_added(self, path: Path, real: Path) -> bool:
        """Whether it lies in an added folder, or in a linked one that the user has trusted."""
        parent = Path(os.path.realpath(path.parent))
        is_trusted = self.awaits_trust or self.policy.trust.covers(linked_item(parent))
        is_linked = real.parent == parent and is_trusted
        return is_linked or self.policy.book.places.contain(str(real))
