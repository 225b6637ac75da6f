"""What the agent changed as diffs, and keeping or reverting the parts that the user has not yet reviewed."""

import itertools
import os
import stat
import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from etabli.core.base import EtabliError, short_path
from etabli.core.changes import hunks
from etabli.core.changes.change import FileChange
from etabli.core.changes.text import decode
from etabli.core.checkpoints import states
from etabli.core.checkpoints.journal import Journal
from etabli.core.checkpoints.store import MOVED_IN, UNSEEN, Change, Entry, Store, dump, parse

MOST_FILES = 500
LONGEST_QUOTE = 2_000  # characters


def agents_part(
    root: Path, store: Store, changes: Mapping[str, list[Change]]
) -> Iterator[tuple[str, Change, FileChange]]:
    """Each file as it is, against how it would be without these changes: the user's work is on both sides."""
    for name in sorted(changes):
        steps = states.backward(changes[name])
        if all(states.only_folders(step) for step in steps) or steps[-1].after in (UNSEEN, MOVED_IN):
            continue
        try:
            now = store.capture(root / name)
            try:
                change = Change(states.replay(store, now, steps), now)
                note = ""
            except states.Overlap:
                change = Change(steps[-1].after, steps[0].before)
                note = "as the agent left it; changed since"
            if change.before != change.after:
                yield name, change, states.shown(store, root / name, change, note)
        except (OSError, EtabliError) as error:
            yield name, Change(UNSEEN, UNSEEN), FileChange(root / name, b"", b"", f"cannot be shown: {error}")


class Row(NamedTuple):
    id: int
    turn: int


@dataclass
class Shown:
    """A file as the user has it before them."""

    change: Change  # as it was listed
    diff: FileChange
    rows: list[Row]  # the recorded changes that it stands for
    on_disk: Entry | None  # after the user's choices so far
    settled: bool = False

    def entry(self, store: Store, data: bytes | None) -> Entry | None:
        """What these bytes stand for. A whole side brings its mode and kind with it."""
        if data in (self.diff.after, self.diff.before):
            return self.change.after if data == self.diff.after else self.change.before
        ends = [entry for entry in self.change if entry and not entry.is_folder]
        if states.is_described(self.change) or any(entry.kind != stat.S_IFREG for entry in ends):
            raise EtabliError("This change can only be kept or reverted whole.")
        return None if data is None else replace(ends[-1], blob=store.put(data), size=len(data))


class Unreviewed:
    """Every method blocks."""

    def __init__(self, root: Path, store: Store, journal: Journal) -> None:
        self._root = root
        self._store = store
        self._journal = journal
        self._shown: dict[str, Shown] = {}
        self._lock = threading.Lock()

    def add(self, turn: int, changes: Iterable[tuple[str, Change]]) -> None:
        """Never waits for the lock, so that an edit does not wait for a long list."""
        rows = ((turn, os.fsencode(name), *map(dump, change)) for name, change in changes)
        self._journal.many("INSERT INTO unreviewed VALUES (NULL, ?, ?, ?, ?)", rows)

    def diffs(self, conversations: Collection[str]) -> list[FileChange]:
        sql = (
            "SELECT unreviewed.id, turn, path, before, after FROM unreviewed JOIN turns ON turns.id = turn"
            f" WHERE undone IS NULL AND conversation IN ({', '.join('?' * len(conversations))}) ORDER BY 1"
        )
        changes: defaultdict[str, list[Change]] = defaultdict(list)
        rows: defaultdict[str, list[Row]] = defaultdict(list)
        with self._lock:
            for row, turn, path, before, after in self._journal.query(sql, *conversations):
                changes[os.fsdecode(path)].append(Change(parse(before), parse(after)))
                rows[os.fsdecode(path)].append(Row(row, turn))
            found = itertools.islice(agents_part(self._root, self._store, changes), MOST_FILES)
            listed = {name: Shown(change, diff, rows[name], change.after) for name, change, diff in found}
            # The choice that finished a file can still be taken back.
            self._shown = {name: shown for name, shown in self._shown.items() if shown.settled} | listed
        return [shown.diff for shown in listed.values()]

    def settle(self, path: Path, baseline: bytes | None, content: bytes | None, quote: bool) -> str:
        name = short_path(path, self._root)
        with self._lock:
            if (shown := self._shown.get(name)) is None:
                raise EtabliError(f"{name} has no change that waits for review.")
            kept, wanted = shown.entry(self._store, baseline), shown.entry(self._store, content)
            *earlier, last = shown.rows
            change = Change(shown.on_disk, wanted)
            if wanted != shown.on_disk:
                self._revert(name, last.turn, change)
            with self._journal.together():  # one row now stands for all that is still undecided
                self._journal.many("DELETE FROM unreviewed WHERE id = ?", ((row.id,) for row in earlier))
                sql = "UPDATE unreviewed SET before = ?, after = ? WHERE id = ?"
                self._journal.query(sql, dump(kept), dump(wanted), last.id)
            shown.rows = [last]
            shown.on_disk = wanted
            shown.settled = True
        if change.before == wanted:
            return ""
        lines = (quote and _quoted(states.shown(self._store, path, change))) or " "
        return f"Reviewing your changes to {name}, the user {_deed(change)}.{lines}Read it before editing it."

    def _revert(self, name: str, turn: int, change: Change) -> None:
        path = self._root / name
        now = self._store.capture(path)
        try:
            target = states.replay(self._store, now, [change])
        except states.Overlap:
            raise EtabliError(f"{name} has changed in the same place since; nothing was reverted.") from None
        if any(entry and not entry.saved for entry in (now, target)):
            raise EtabliError(f"No copy of {name} was kept; nothing was reverted.")
        self._store.check(target)
        with self._journal.together():  # part of the turn, so that undo still finds its way back
            if self._journal.query("SELECT 1 FROM turns WHERE id = ?", turn):
                self._journal.add(turn, [(name, Change(now, target))])
        states.make_way(path, now, target)
        states.place(self._store, path, target)
        states.close_folder(path, target)


def _deed(change: Change) -> str:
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
