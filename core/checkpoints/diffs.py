"""What the agent changed as diffs, and keeping or reverting parts of it."""

import itertools
import os
import stat
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from etabli.core.base import EtabliError, count, short_path
from etabli.core.changes import hunks
from etabli.core.changes.change import FileChange
from etabli.core.changes.text import decode
from etabli.core.checkpoints import restorer, states
from etabli.core.checkpoints.git_state import GitState
from etabli.core.checkpoints.history import History
from etabli.core.checkpoints.journal import DIRECT, DRAFT, LANDED, UndoStep
from etabli.core.checkpoints.plan import Plan, Step
from etabli.core.checkpoints.planner import AS_SEEN, Recorded
from etabli.core.checkpoints.storage import Parts
from etabli.core.checkpoints.store import UNSEEN, Change, Entry, Store, dump, parse

MOST_FILES = 500
LONGEST_QUOTE = 2_000  # characters


class TurnSummary(NamedTuple):
    id: int
    prompt: str
    time: float


class GitMove(NamedTuple):
    """The files that a checkout, pull, merge or rebase wrote."""

    line: str
    paths: tuple[Path, ...]


@dataclass
class ListedFile:
    """A file as it was last shown to the user."""

    conversation: str
    change: Change
    diff: FileChange
    current: Entry | None  # after the user's choices so far
    rows: list[int] = field(default_factory=list)  # of the table `unreviewed`, which it stands for
    settled: bool = False

    def entry(self, store: Store, data: bytes | None) -> Entry | None:
        """What these bytes stand for. A whole side brings its mode and kind with it."""
        if data in (self.diff.after, self.diff.before):
            return self.change.after if data == self.diff.after else self.change.before
        ends = [entry for entry in self.change if entry and not entry.is_folder]
        if states.is_described(self.change) or any(entry.kind != stat.S_IFREG for entry in ends):
            raise EtabliError("This change can only be kept or reverted whole.")
        return None if data is None else replace(ends[-1], blob=store.put(data), size=len(data))


class Diffs:
    """Every method blocks."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._root = parts.root
        self._store = parts.store
        self._journal = parts.journal
        self._unreviewed: dict[str, ListedFile] = {}
        self._by_turn: dict[tuple[int, str], ListedFile] = {}
        self._reverts: dict[str, UndoStep] = {}  # by conversation; those in a row are one undo step
        self._lock = threading.Lock()

    def unreviewed(self, conversations: Collection[str]) -> list[FileChange]:
        """What reached the project without a review."""
        sql = (
            "SELECT unreviewed.id, conversation, path, before, after"
            " FROM unreviewed JOIN turns ON turns.id = turn"
            f" WHERE undone IS NULL AND conversation IN ({', '.join('?' * len(conversations))}) ORDER BY 1"
        )
        changes: defaultdict[str, list[Change]] = defaultdict(list)
        rows: defaultdict[str, list[int]] = defaultdict(list)
        owners = {}
        with self._lock:
            for row, conversation, path, before, after in self._journal.query(sql, *conversations):
                name = os.fsdecode(path)
                changes[name].append(Change(parse(before), parse(after)))
                rows[name].append(row)
                owners[name] = conversation
            listed = {
                name: ListedFile(owners[name], change, diff, change.after, rows[name])
                for name, change, diff in self._agents_part(changes, self._store.capture)
            }
            # The choice that finished a file can still be taken back.
            self._unreviewed = {
                name: file for name, file in self._unreviewed.items() if file.settled
            } | listed
        return [file.diff for file in listed.values()]

    def settle(self, path: Path, baseline: bytes | None, content: bytes | None, quote: bool) -> str:
        name = short_path(path, self._root)
        with self._lock:
            if (file := self._unreviewed.get(name)) is None:
                raise EtabliError(f"{name} has no change that waits for review.")
            kept = file.entry(self._store, baseline)
            reminder = self._revert(name, file, content, quote, through_draft=False)
            *earlier, last = file.rows
            with self._journal.together():  # one row now stands for all that is still undecided
                self._journal.many("DELETE FROM unreviewed WHERE id = ?", ((row,) for row in earlier))
                sql = "UPDATE unreviewed SET before = ?, after = ? WHERE id = ?"
                self._journal.query(sql, dump(kept), dump(file.current), last)
            file.rows = [last]
            file.settled = True
        return reminder

    def turns(self, conversation: str) -> list[TurnSummary]:
        """Those that changed something and still stand, oldest first."""
        standing = set(History(self._parts).standing(conversation))
        sql = "SELECT name, id, prompt, time FROM turns WHERE conversation = ? AND kind = '' ORDER BY id"
        found: dict[str, TurnSummary] = {}
        for name, turn, prompt, time in self._journal.query(sql, conversation):
            if turn in standing:
                found.setdefault(name, TurnSummary(turn, prompt, time))
        return [*found.values()]

    def of_turn(self, turn: int) -> list[FileChange]:
        sql = (
            "SELECT conversation, part.id"
            " FROM turns AS first JOIN turns AS part USING (conversation, name, kind)"
            " WHERE first.id = ? AND part.undone IS NULL ORDER BY part.id"
        )
        rows = self._journal.query(sql, turn)
        listed = self._listed(rows[0][0], [part for _, part in rows]) if rows else {}
        self._by_turn = {(turn, name): file for name, file in listed.items()}
        return [file.diff for file in listed.values()]

    def of_conversation(self, conversation: str) -> list[FileChange]:
        listed = self._listed(conversation, History(self._parts).standing(conversation))
        return [file.diff for file in listed.values()]

    def revert(self, turn: int, path: Path, content: bytes | None, quote: bool) -> str:
        name = short_path(path, self._root)
        with self._lock:
            if (file := self._by_turn.get((turn, name))) is None:
                raise EtabliError(f"That turn has no change to {name}.")
            return self._revert(name, file, content, quote, through_draft=True)

    def revert_to(self, conversation: str, path: Path, content: bytes | None, mode: int) -> None:
        wanted = None if content is None else Entry(mode, self._store.put(content), len(content))
        with self._lock:
            self._write(
                short_path(path, self._root), conversation, Change(self._store.capture(path), wanted), False
            )

    def git_moves(self, conversation: str) -> list[GitMove]:
        moves = []
        for turn in History(self._parts).standing(conversation):
            for change in self._journal.git_changes(turn):
                if change.files:
                    old, new = (
                        GitState.load(self._store, name).place for name in (change.before, change.after)
                    )
                    line = f"git: {old} → {new}, {count(len(change.files), 'file')}"
                    moves.append(GitMove(line, tuple(self._root / name for name in change.files)))
        return moves

    def _listed(self, conversation: str, turns: list[int]) -> dict[str, ListedFile]:
        recorded = Recorded.of(self._journal, turns, AS_SEEN)
        changes = {name: [*itertools.chain(*each.values())] for name, each in recorded.changes.items()}
        with self._parts.view(conversation) as view:
            return {
                name: ListedFile(
                    conversation,
                    change,
                    replace(diff, note=recorded.doubts.get(name, diff.note)),
                    change.after,
                )
                for name, change, diff in self._agents_part(changes, view.capture)
            }

    def _agents_part(
        self, changes: Mapping[str, list[Change]], capture: Callable[[Path], Entry | None]
    ) -> Iterator[tuple[str, Change, FileChange]]:
        """Each file as it is, against how it would be without these changes, so with the user's work."""
        files = (self._without(name, changes[name], capture) for name in sorted(changes))
        return itertools.islice(filter(None, files), MOST_FILES)

    def _without(
        self, name: str, changes: list[Change], capture: Callable[[Path], Entry | None]
    ) -> tuple[str, Change, FileChange] | None:
        path = self._root / name
        steps = states.backward(changes)
        if all(states.only_folders(step) for step in steps) or steps[-1].after == UNSEEN:
            return None
        try:
            now = capture(path)
            try:
                change = Change(states.replay(self._store, now, steps), now)
                note = ""
            except states.MergeConflict:
                change = Change(steps[-1].after, steps[0].before)
                note = "as the agent left it; changed since"
            return (
                (name, change, states.shown(self._store, path, change, note))
                if change.before != change.after
                else None
            )
        except (OSError, EtabliError) as error:
            return name, Change(UNSEEN, UNSEEN), FileChange(path, b"", b"", f"cannot be shown: {error}")

    def _revert(
        self, name: str, file: ListedFile, content: bytes | None, quote: bool, through_draft: bool
    ) -> str:
        change = Change(file.current, file.entry(self._store, content))
        if change.before == change.after:
            return ""
        self._write(name, file.conversation, change, through_draft)
        file.current = change.after
        lines = (quote and _quoted(states.shown(self._store, self._root / name, change))) or " "
        return (
            f"Reviewing your changes to {name}, the user {_action(change)}.{lines}Read it before editing it."
        )

    def _write(self, name: str, conversation: str, change: Change, through_draft: bool) -> None:
        """An undo step of its own, so that what the user reverted can be had back after quitting."""
        steps = self._steps(name, conversation, change, through_draft)
        turn = self._reverts.setdefault(
            conversation, UndoStep(conversation, "", "what you reverted", "revert")
        )
        with self._journal.together():
            row = self._journal.enter(turn)
            for step in steps:
                place = DRAFT if step.in_draft else LANDED if len(steps) > 1 else DIRECT
                self._journal.add(row, [(name, Change(step.now, step.target))], place=place)
        plan = Plan(undoing=True, turns=[], conversation=conversation, steps=steps)
        if left := restorer.apply(self._parts, plan, overwrite=False).left:
            raise EtabliError(f"{name} was not reverted: {left[name]}.")

    def _steps(self, name: str, conversation: str, change: Change, through_draft: bool) -> list[Step]:
        """If the file waits in the draft, the project's copy is reverted only where the change has landed."""
        in_project = seen = self._store.capture(self._root / name)
        if through_draft:
            with self._parts.view(conversation) as view:
                seen = view.capture(self._root / name)
        steps = []
        for now, in_draft in [(seen, False)] if seen == in_project else [(in_project, False), (seen, True)]:
            try:
                target = states.replay(self._store, now, [change])
            except states.MergeConflict:
                if now == seen:
                    raise EtabliError(
                        f"{name} has changed in the same place since; nothing was reverted."
                    ) from None
                continue
            if any(entry and not entry.saved for entry in (now, target)):
                raise EtabliError(f"No copy of {name} was kept; nothing was reverted.")
            self._store.check(target)
            steps.append(Step(name, now, target, in_draft))
        return steps


def _action(change: Change) -> str:
    if change.after is None:
        return "deleted it"
    return "reverted lines" if change.before else "restored it"


def _quoted(diff: FileChange) -> str:
    """The lines that a revert took out and put back, if they are few."""
    if diff.before is None or diff.after is None:
        return ""
    old, new = decode(diff.before), decode(diff.after)
    if old.binary or new.binary:
        return ""
    lines, new_lines = (text.text.encode(errors="replace").splitlines(keepends=True) for text in (old, new))
    quote = []
    for run in hunks.diff(lines, new_lines):
        quote += [b"@@ line %d" % (run.start + 1), *(b"-" + line for line in lines[run.start : run.end])]
        quote += (b"+" + line for line in run.lines)
    text = b"\n".join(line.rstrip(b"\r\n") for line in quote).decode()
    return f"\n{text}\n" if len(text) < LONGEST_QUOTE else ""
