"""What the agent changed as diffs, and keeping or reverting the parts that the user has not yet reviewed."""

from __future__ import annotations

import itertools
import stat
import threading
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from core.base import EtabliError, short_path
from core.changes import hunks
from core.changes.change import FileChange
from core.changes.checkpoints import states
from core.changes.checkpoints.journal import Journal
from core.changes.checkpoints.store import UNSEEN, Change, Entry, Store
from core.changes.text import decode, split_lines

MOST_FILES = 500


def agents_part(
    root: Path, store: Store, changes: Mapping[str, list[Change]]
) -> Iterator[tuple[str, Change, FileChange]]:
    """Each file as it is, against how it would be without these changes: the user's work is on both sides."""
    for name in sorted(changes):
        steps = states.backward(changes[name])
        if all(states.only_folders(step) for step in steps) or steps[-1].after == UNSEEN:
            continue
        try:
            now = store.capture(root / name)
            try:
                change, note = Change(states.replay(store, now, steps), now), ""
            except states.Overlap:
                change, note = Change(steps[-1].after, steps[0].before), "as the agent left it; changed since"
            if change.before != change.after:
                yield name, change, states.shown(store, root / name, change, note)
        except (OSError, EtabliError) as error:
            yield name, Change(UNSEEN, UNSEEN), FileChange(root / name, b"", b"", f"cannot be shown: {error}")


class Unreviewed:
    """Lasts as long as the process. Every method blocks."""

    def __init__(self, root: Path, store: Store, journal: Journal) -> None:
        self._root, self._store, self._journal = root, store, journal
        self._changes: dict[str, list[tuple[int, Change]]] = {}  # with the turn that made each
        self._shown: dict[str, tuple[Change, FileChange, int]] = {}  # and how many changes that covers
        self._lock = threading.Lock()

    def add(self, turn: int, name: str, change: Change) -> None:
        with self._lock:
            self._changes.setdefault(name, []).append((turn, change))

    def diffs(self) -> list[FileChange]:
        undone = {turn for (turn,) in self._journal.query("SELECT id FROM turns WHERE undone IS NOT NULL")}
        with self._lock:
            known = {name: [*changes] for name, changes in self._changes.items()}
        standing = {
            name: [change for turn, change in changes if turn not in undone]
            for name, changes in known.items()
        }
        found = itertools.islice(agents_part(self._root, self._store, standing), MOST_FILES)
        self._shown = {name: (change, diff, len(known[name])) for name, change, diff in found}
        return [diff for _, diff, _ in self._shown.values()]

    def settle(self, path: Path, baseline: bytes | None, content: bytes | None) -> str:
        name = short_path(path, self._root)
        if name not in self._shown:
            raise EtabliError(f"{name} has no change that waits for review.")
        change, diff, covered = self._shown[name]

        def entry(data: bytes | None) -> Entry | None:
            """The side of the diff that has these bytes, so that links and modes go with them."""
            for side in (1, 0):
                if data == (diff.before, diff.after)[side]:
                    return change[side]
            model = change.after or change.before
            assert model and data is not None
            return replace(model, blob=self._store.put(data), size=len(data))

        kept, wanted = entry(baseline), entry(content)
        turn = self._changes[name][covered - 1][0]
        if wanted != change.after:
            self._revert(name, turn, Change(change.after, wanted))
        with self._lock:
            self._changes[name][:covered] = [(turn, Change(kept, wanted))]
        self._shown[name] = (Change(kept, wanted), replace(diff, before=baseline, after=content), 1)
        if wanted == change.after:
            return ""
        extent = (
            "your changes to"
            if wanted == change.before and kept == change.before
            else "part of your changes to"
        )
        return f"The user reverted {extent} {name}.{_quoted(diff.after, content)} Read it again before editing it."

    def _revert(self, name: str, turn: int, change: Change) -> None:
        path = self._root / name
        now = self._store.capture(path)
        try:
            target = states.replay(self._store, now, [change])
        except states.Overlap:
            raise EtabliError(f"{name} has changed in the same place since; nothing was reverted.") from None
        if any(entry and not entry.saved for entry in (now, target)):
            raise EtabliError(f"No copy of {name} was kept; nothing was reverted.")
        if target and target.blob:
            self._store.get(target.blob)
        with self._journal.together():  # part of the turn, so that undo still finds its way back
            if self._journal.query("SELECT 1 FROM turns WHERE id = ?", turn):
                self._journal.add(turn, [(name, Change(now, target))])
        states.make_way(path, now, target)
        states.place(self._store, path, target)
        if target and target.is_folder:
            path.chmod(stat.S_IMODE(target.mode))


def _quoted(before: bytes | None, after: bytes | None) -> str:
    """The lines that a revert took out and put back, if they are few."""
    old, new = decode(before or b""), decode(after or b"")
    if old.binary or new.binary or before is None or after is None:
        return ""
    lines = [line.encode(errors="replace") for line in split_lines(old.text)]
    quote = []
    for run in hunks.diff(lines, [line.encode(errors="replace") for line in split_lines(new.text)]):
        quote += [b"@@ line %d" % (run.start + 1), *(b"-" + line for line in lines[run.start : run.end])]
        quote += (b"+" + line for line in run.lines)
    text = b"\n".join(line.rstrip(b"\r\n") for line in quote).decode()
    return f"\n{text}\n" if len(text) < 2_000 else ""
