"""The edits of one reply: staged in memory, decided hunk by hunk, then written exactly as accepted."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from etabli.core.base import EtabliError, count, short_path, size
from etabli.core.changes.change import FileChange
from etabli.core.changes.filediff import FileDiff
from etabli.core.changes.hunks import tally
from etabli.core.changes.reads import ReadTracker
from etabli.core.changes.report import report
from etabli.core.changes.text import MAX_FILE_BYTES, load
from etabli.core.changes.write import write_file

Recorder = Callable[[FileChange, bool], None]


@dataclass(frozen=True)
class Landing:
    text: str  # for the model
    summary: str  # for the call's line in the conversation
    landed: bool = False  # the file holds at least part of the change
    whole: bool = False  # and it was just what the model proposed
    failed: bool = False  # through nobody's choice


@dataclass
class _Staged:
    change: FileChange
    calls: list[str] = field(default_factory=list)
    needs_review: bool = False
    rebased: bool = False
    withdrawn: str = ""  # why nothing may be written
    checked: tuple[int, ...] = ()  # the file's status when it was last found unchanged

    @cached_property
    def diff(self) -> FileDiff:
        file = FileDiff(self.change)
        if not self.needs_review or self.change.before == self.change.after:
            file.decide_rest(accept=True)
        return file

    def outdated(self) -> bool:
        """Reads the file only if its status has changed."""
        path = self.change.path
        before = self.diff.change.before
        try:
            status = path.stat()
            stamp = status.st_ino, status.st_size, status.st_ctime_ns
            if stamp != self.checked and load(path) != before:
                return True
        except OSError, EtabliError:
            return before is not None
        self.checked = stamp
        return False


class Review:
    """Stage everything first, then decide, then land. Every method may block on the disk."""

    def __init__(self, root: Path, seen: ReadTracker) -> None:
        self.root = root
        self._seen = seen
        self._staged: dict[Path, _Staged] = {}
        self._reason = ""

    def stage(
        self,
        call_id: str,
        path: Path,
        propose: Callable[[bytes | None], bytes],
        *,
        rewrites: bool,
        needs_review: bool,
    ) -> None:
        """Add one call's change to those before it. If this raises, nothing of the call is staged."""
        path = Path(os.path.realpath(path))
        staged = self._staged.get(path)
        if staged is None:
            before = load(path)
            # The mode is asked too, since root may write anything.
            if before is not None and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
                raise EtabliError(f"{path} is read-only.")
            staged = _Staged(FileChange(path, before, before))
        if staged.change.before is not None and rewrites:
            self._seen.require_whole(path, staged.change.before)
        after = propose(staged.change.after)
        if len(after) > MAX_FILE_BYTES:
            raise EtabliError(f"The result would be over the limit of {size(MAX_FILE_BYTES)}.")
        self._staged[path] = _Staged(
            replace(staged.change, after=after), [*staged.calls, call_id], staged.needs_review or needs_review
        )

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(self._staged)

    @property
    def files(self) -> list[FileDiff]:
        """What the user is to see, and records choices in."""
        return [staged.diff for staged in self._shown()]

    @property
    def withdrawn(self) -> list[Path]:
        return [path for path, staged in self._staged.items() if staged.withdrawn]

    @property
    def rebased(self) -> list[Path]:
        return [staged.change.path for staged in self._shown() if staged.rebased]

    @property
    def waiting(self) -> bool:
        return not all(file.decided for file in self.files)

    def decide_all(self, accept: bool, reason: str = "") -> None:
        """Decide every hunk that is still undecided."""
        self._reason = reason
        for file in self.files:
            file.decide_rest(accept)

    def outdated(self) -> bool:
        """Whether a file under review has changed on disk, so that `rebase` is due."""
        return any(staged.outdated() for staged in self._shown())

    def rebase(self) -> None:
        """Carry the hunks, with their choices, over what has changed on disk; or withdraw the file."""
        for staged in self._staged.values():
            self._rebase(staged)

    def land(self, record: Recorder) -> dict[str, Landing]:
        """Write what was accepted. Each call's outcome is its file's; the last one carries the details."""
        landings: dict[str, Landing] = {}
        for staged in self._staged.values():
            name = short_path(staged.change.path, self.root)
            try:
                landing = self._land(staged, name, record)
            except (OSError, EtabliError) as error:
                cause = getattr(error, "strerror", None) or error
                landing = Landing(f"{name} was not written: {cause}", f"not written: {cause}", failed=True)
            landings |= dict.fromkeys(staged.calls[:-1], _in_brief(landing, name))
            landings[staged.calls[-1]] = landing
        return landings

    def _shown(self) -> list[_Staged]:
        return [
            staged
            for staged in self._staged.values()
            if staged.needs_review
            and not staged.withdrawn
            and staged.change.before != staged.change.after
            and staged.diff.hunks
        ]

    def _rebase(self, staged: _Staged) -> None:
        path = staged.change.path
        if staged.withdrawn:
            return
        try:
            if os.path.realpath(path) != str(path):
                raise EtabliError("it was replaced by a link")
            current = load(path)
        except (OSError, EtabliError) as error:
            staged.withdrawn = str(error)
            return
        if current == staged.diff.change.before:
            return
        staged.rebased = True
        if not staged.diff.rebase(current):
            how = _what_happened(staged.change.before, current)
            staged.withdrawn = f"it was {how} on disk meanwhile, in conflict with this edit"

    def _land(self, staged: _Staged, name: str, record: Recorder) -> Landing:
        self._rebase(staged)
        file = staged.diff
        if staged.withdrawn and any(hunk.accepted is not False for hunk in file.hunks):
            comments = "".join(f"\nThe user's comment: {hunk.comment}" for hunk in file.hunks if hunk.comment)
            text = f"Nothing was written to {name}: {staged.withdrawn}. Read it again.{comments}"
            return Landing(text, "withdrawn: changed on disk", failed=True)
        if staged.change.before == staged.change.after:
            return Landing(f"{name} already has this content.", "no change", landed=True, whole=True)
        if any(hunk.accepted for hunk in file.hunks):
            content = file.content()
            assert content is not None
            record(replace(file.change, after=content), staged.needs_review)
            if load(file.change.path) != file.change.before:  # recording takes time too
                raise EtabliError("it changed on disk just now. Read it again.")
            write_file(file.change.path, content)
            if not staged.rebased:
                self._seen.wrote(file.change.path, content, file.runs(accepted_only=True))
        return self._outcome(staged, name)

    def _outcome(self, staged: _Staged, name: str) -> Landing:
        file = staged.diff
        hunks = [*file.hunks, *file.superseded]
        accepted = sum(bool(hunk.accepted) for hunk in hunks)
        whole = 0 < accepted == len(hunks) and not any(hunk.amended for hunk in hunks)
        commented = any(hunk.comment for hunk in hunks)
        added, removed = (0, 0) if file.opaque else tally(file.runs(accepted_only=True))
        if whole and not commented:
            created = f"Created {name} ({count(added, 'line')})."
            text = created if file.change.before is None else f"Edited {name} (+{added} -{removed})."
        elif self._reason and not accepted and not commented:
            text = f"Nothing was written to {name}. {self._reason}"
        else:
            text = f"{report(file, name)}\n\n{self._reason}".strip()
        if staged.rebased:
            text += (
                f"\n\n{name} also changed on disk meanwhile; that was kept. Read it before your next edit."
            )
        summary = f"+{added:,} −{removed:,}"
        if not accepted:
            summary = "rejected"
        elif not whole:
            summary += ", amended" if accepted == len(hunks) else f", {accepted} of {len(hunks)} hunks"
        return Landing(text, summary, landed=accepted > 0, whole=whole)


def _what_happened(before: bytes | None, current: bytes | None) -> str:
    if current is None:
        return "deleted"
    return "created" if before is None else "changed"


def _in_brief(landing: Landing, name: str) -> Landing:
    """The outcome of a call that a later one to the same file reports in full."""
    pointer = f"see the result of your last edit to {name}."
    if landing.whole:
        return replace(landing, text=f"Applied; {pointer}", summary="with the next edit")
    if landing.landed:
        text = f"The user changed or rejected part of your edits to this file; {pointer}"
        return replace(landing, text=text, summary="with the next edit")
    return replace(landing, text=f"Not applied; {pointer}")
