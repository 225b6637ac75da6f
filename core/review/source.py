"""What a review needs of the place where changes are: a draft, the project or a branch."""

import os
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from etabli.core.base import EtabliError
from etabli.core.changes.change import FileChange
from etabli.core.changes.hunks import merge

LARGEST_SHOWN = 4 << 20


@dataclass(frozen=True)
class ReviewChange(FileChange):
    """With `whole`, `before` and `after` only identify the two sides, and are not their content."""

    whole: str = ""  # describes a change that is taken or left as one, and has no lines to show
    modes: tuple[int, int] = (0, 0)  # before and after; 0 where there is no file or it is not known
    hold: str = ""
    overlaps: tuple[tuple[int, int], ...] = ()  # ranges of the old lines that the user changed too
    contains: tuple[str, ...] = ()  # the files in a folder of ignored output


class PathOutcome(NamedTuple):
    """What the marks make of one path."""

    change: ReviewChange
    accepted: bytes | None  # with the accepted hunks only
    remaining: bytes | None  # with all but the rejected ones
    modes: tuple[int, int] = (0, 0)  # of those two, if a change of mode is a hunk of its own

    @property
    def accepts_none(self) -> bool:
        return self._is_side(0, self.accepted, self.modes[0])

    @property
    def accepts_all(self) -> bool:
        return self._is_side(1, self.accepted, self.modes[0])

    @property
    def rejects_none(self) -> bool:
        return self._is_side(1, self.remaining, self.modes[1])

    @property
    def rejects_all(self) -> bool:
        return self._is_side(0, self.remaining, self.modes[1])

    @property
    def accepts_mode(self) -> bool:
        """The checkpoints give a change of mode only in words."""
        old, new = self.change.modes
        return old != (self.modes[0] or new) or "mode " in self.change.note

    def _is_side(self, side: int, content: bytes | None, mode: int) -> bool:
        same_mode = content is None or mode in (0, self.change.modes[side])
        return same_mode and content == (self.change.before, self.change.after)[side]


class Source(Protocol):
    """Both methods block."""

    @property
    def landed(self) -> bool:
        """Whether the project already holds the changes."""

    def changes(self) -> Sequence[ReviewChange]: ...

    def apply(self, outcomes: Sequence[PathOutcome]) -> dict[ReviewChange, str]:
        """Returns the changes that it failed for, each with the reason."""


class Conflict(Exception):
    """The lines that a change touches have changed since."""


def replayed(before: bytes | None, after: bytes | None, onto: bytes | None) -> bytes | None:
    """`onto`, with the change from `before` to `after` made in it."""
    if onto == before:
        return after
    if after in (onto, before):
        return onto
    if before is None or after is None or onto is None or (merged := merge(before, after, onto)) is None:
        raise Conflict
    return merged


def described(path: Path, before: bytes | None, after: bytes | None, modes: tuple[int, int]) -> ReviewChange:
    """A change with what its bytes do not show. Links, folders and mere changes of mode are whole."""
    if all(stat.S_ISREG(mode) for mode in modes if mode):
        note = mode_change(modes)
        if before != after:
            executable = before is None and modes[1] & stat.S_IXUSR
            return ReviewChange(path, before, after, "executable" if executable else "", modes=modes)
    else:
        note = " → ".join(
            _kind(mode, data) for mode, data in zip(modes, (before, after), strict=True) if mode
        )
    old, new = (
        None if data is None else b"%o %s" % (mode, data)
        for mode, data in zip(modes, (before, after), strict=True)
    )
    return ReviewChange(path, old, new, whole=note, modes=modes)


def mode_change(modes: tuple[int, int]) -> str:
    changed = all(modes) and modes[0] != modes[1]
    return f"mode {stat.S_IMODE(modes[0]):o} → {stat.S_IMODE(modes[1]):o}" if changed else ""


def _kind(mode: int, data: bytes | None) -> str:
    if stat.S_ISLNK(mode):
        return f"link to {os.fsdecode(data or b'')}"
    return f"folder, mode {stat.S_IMODE(mode):o}" if stat.S_ISDIR(mode) else "file"


def write_each(
    outcomes: Sequence[PathOutcome], write: Callable[[PathOutcome], object]
) -> dict[ReviewChange, str]:
    """One failure does not keep the others from being written."""
    failures = {}
    for outcome in outcomes:
        try:
            write(outcome)
        except (EtabliError, OSError) as error:
            failures[outcome.change] = str(error)
    return failures
