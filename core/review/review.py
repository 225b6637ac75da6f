"""One open review: its files, and the marks, splits, amendments and comments that the user has made."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from etabli.core.base import EtabliError, short_path
from etabli.core.changes.change import FileChange
from etabli.core.changes.compare import Comparison, patch_lines
from etabli.core.changes.diffs import FileDiff, Hunk
from etabli.core.protocol.review import Comment, Place, ProposedFile, ReviewState
from etabli.core.review.file import Amendment, ReviewedFile
from etabli.core.review.renames import find_renames
from etabli.core.review.repeats import describe, repeated
from etabli.core.review.source import Conflict, ReviewChange, Source, replayed
from etabli.core.review.store import Kind, ReviewStore, packed, unpacked

REMEMBERED = 1_000  # steps that can be taken back
QUOTED_LINES = 40
KINDS: tuple[Kind, ...] = ("mark", "split", "amendment", "comment", "seen")
GONE = "That hunk has changed since it was shown."


class Listing(NamedTuple):
    """What a mark seldom changes."""

    files: tuple[FileDiff, ...]
    repeats: tuple[str, ...]
    revised: tuple[str, ...]
    holders: dict[str, ReviewedFile]  # by key


class Review:
    """`read` blocks and changes nothing, so it can run in a thread. The other methods are quick."""

    def __init__(self, root: Path, store: ReviewStore, id: str, sources: Sequence[Source]) -> None:
        self.root = root
        self.files: list[ReviewedFile] = []
        self._store = store
        self._id = id
        self._sources = sources
        self._saved: dict[Kind, dict[str, Any]] = {
            kind: (store.read_log if kind == "mark" else store.read)(id, kind) for kind in KINDS
        }
        self._history: deque[tuple[Kind, dict[str, Any]]] = deque(maxlen=REMEMBERED)
        self._all_seen = False
        self._listing: Listing | None = None
        self._unarranged: set[ReviewedFile] = set()  # their marks or splits have changed

    @property
    def marks(self) -> Mapping[str, bool]:
        return self._saved["mark"]

    @property
    def comments(self) -> list[Comment]:
        saved = self._saved["comment"].values()
        return [Comment(**fields | {"place": Place(**fields["place"])}) for fields in saved]

    def read(self) -> list[ReviewedFile]:
        """The files as they are now. Those that have not changed are not compared again."""
        known = {(file.source, file.change, file.renamed and file.renamed[0]): file for file in self.files}
        files = []
        for source in self._sources:
            changes = source.changes()
            renames = find_renames(changes)
            moved = set(renames.values())
            for change in sorted(set(changes) - moved, key=lambda change: change.path.parts):
                old = renames.get(change)
                files.append(known.get((source, change, old)) or self._new_file(source, change, old))
        return files

    def take(self, files: list[ReviewedFile]) -> None:
        if files != self.files:
            self.files, self._listing, self._all_seen = files, None, False
        for file in files:
            if file.amendment_conflicts and self._amendment(file.id):
                self._keep_as_comment(file)

    def state(self) -> ReviewState:
        files, repeats, revised, holders = self._listed()
        marks = {key: mark for key, mark in self.marks.items() if key in holders}
        return ReviewState(
            files=files, repeats=repeats, marks=marks, revised=revised, comments=tuple(self.comments)
        )

    def mark(self, keys: Iterable[str], accepted: bool) -> None:
        self._do("mark", dict.fromkeys(keys, accepted))

    def split(self, key: str) -> None:
        file, hunk = self.find(key)
        self._do("split", file.split(hunk))

    def amend_hunk(self, key: str, text: str) -> None:
        file, hunk = self.find(key)
        if not file.comparison.editable:
            raise EtabliError("This change has no lines to amend.")
        content = file.amended(hunk, text)
        if content is None:
            self.mark(hunk.keys, False)
        else:
            self._amend(file, content)

    def proposed(self, key: str) -> ProposedFile:
        file, _ = self.find(key)
        if not file.comparison.editable or file.after is None:
            raise EtabliError("This change has no lines to amend.")
        return ProposedFile(file.after, file.line_of(key))

    def amend_file(self, key: str, name: str, opened: bytes, saved: bytes) -> None:
        """The model may have gone on with the file while it was in the editor."""
        file = next((file for file in self.files if key in file.keys or file.name == name), None)
        if file is None:
            raise EtabliError(f"{name} is no longer under review.")
        try:
            content = replayed(opened, saved, file.after)
        except Conflict:
            self._comment_with_edit(file, opened, saved)
            return
        if content == file.comparison.change.before:
            self.mark(file.runs, False)
        elif content is not None:
            self._amend(file, content)

    def comment(self, place: Place, text: str, answer: str | None = None) -> None:
        """A place has one comment, and any number of questions."""
        id = repr((place.name, place.key, place.side, place.offset, None if answer is None else text))
        comment = replace(self.located(place), text=text.strip(), answer=answer)
        self._do("comment", {id: asdict(comment) if comment.text else None})

    def located(self, place: Place) -> Comment:
        """An empty comment with the place's description and lines, as they are if what is rejected goes."""
        if not place.key:
            return Comment(place, "", place.name or "the whole change")
        try:
            file, hunk = self.find(place.key)
        except EtabliError:
            return Comment(place, "", place.name)
        shown = file.comparison.file_diff(file.name, [hunk])
        start = file.line_of(place.key, {key for key in file.runs if self.marks.get(key) is False})
        if not place.side:
            lines = patch_lines(shown, hunk)
            quote = "\n".join([*lines[:QUOTED_LINES], *["[…]"] * (len(lines) > QUOTED_LINES)])
            return Comment(place, "", f"{file.name}:{start}" if hunk.runs else file.name, quote)
        run = file.runs[place.key]
        if place.side == "new":
            sign, raw, line = "+", run.lines[place.offset], start + place.offset
        else:
            raw = shown.old[run.start + place.offset]
            sign = "-" if 0 <= place.offset < run.end - run.start else " "
            line = start if sign == "-" else start + place.offset + (run.growth if place.offset >= 0 else 0)
        quote = sign + raw.decode(shown.encodings[sign == "+"], "replace").rstrip("\r\n")
        return Comment(place, "", f"{file.name}:{line}", quote)

    def take_back(self) -> None:
        if not self._history:
            raise EtabliError("There is nothing to take back.")
        self._save(*self._history.pop())

    def forget(self, files: Sequence[ReviewedFile], keys: Iterable[str], comments: bool) -> None:
        """After applying, for the marks, amendments and comments that have had their effect."""
        self._history.clear()
        self._save("mark", dict.fromkeys(keys))
        self._save("comment", dict.fromkeys(self._saved["comment"] if comments else ()))
        self._save("amendment", {file.id: None for file in files if file.amendment})

    def note_all_seen(self) -> None:
        """What appears from now on is new since the user's marks."""
        if not self._all_seen:
            listing = self._listed()
            self._save("seen", {"keys": [key.partition(".")[0] for key in self._keys_to_read()]})
            self._listing = listing._replace(revised=())
            self._all_seen = True

    def find(self, key: str) -> tuple[ReviewedFile, Hunk]:
        if (file := self._listed().holders.get(key)) is None:
            raise EtabliError(GONE)
        return file, next(hunk for hunk in file.hunks if key in hunk.keys)

    def _keys_to_read(self) -> list[str]:
        """Not those of ignored output, nor of what the user wrote."""
        hunks = (hunk for file in self.files if not file.change.contains for hunk in file.hunks)
        return [key for hunk in hunks if not hunk.amended for key in hunk.keys]

    def _new_file(self, source: Source, change: ReviewChange, old: ReviewChange | None) -> ReviewedFile:
        name = short_path(change.path, self.root)
        renamed = (old, short_path(old.path, self.root)) if old else None
        file = ReviewedFile(source, change, name, renamed, self._amendment(ReviewedFile.id_of(source, name)))
        file.arrange(self.marks, self._saved["split"])
        return file

    def _listed(self) -> Listing:
        splits = self._saved["split"]
        if sum(file.arrange(self.marks, splits) for file in self._unarranged):
            self._listing = None
        self._unarranged.clear()
        if self._listing is None:
            for index, file in enumerate(self.files):
                if file.amendment != self._amendment(file.id):
                    old = file.renamed and file.renamed[0]
                    self.files[index] = self._new_file(file.source, file.change, old)
            repeats = repeated(file.signatures for file in self.files)
            seen = set(self._saved["seen"].get("keys", ()))
            to_read = self._keys_to_read() if seen else []
            self._listing = Listing(
                tuple([file.shown(repeats) for file in self.files]),
                tuple(map(describe, repeats)),
                tuple([key for key in to_read if key.partition(".")[0] not in seen]),
                {key: file for file in self.files for key in file.keys},
            )
        return self._listing

    def _amendment(self, id: str) -> Amendment | None:
        saved = self._saved["amendment"].get(id)
        return (unpacked(saved[0]) or b"", unpacked(saved[1]) or b"") if saved else None

    def _amend(self, file: ReviewedFile, content: bytes) -> None:
        if content != file.after:
            proposed = file.change.after
            self._do(
                "amendment", {file.id: None if content == proposed else [packed(proposed), packed(content)]}
            )

    def _keep_as_comment(self, file: ReviewedFile) -> None:
        assert file.amendment
        self._comment_with_edit(file, *file.amendment)
        self._save("amendment", {file.id: None})

    def _comment_with_edit(self, file: ReviewedFile, proposed: bytes, amended: bytes) -> None:
        """An amendment to lines that the model has changed since is not lost: it goes to the model."""
        edit = Comparison(FileChange(file.change.path, proposed, amended)).file_diff(file.name)
        lines = "\n".join(line for hunk in edit.hunks for line in patch_lines(edit, hunk))
        text = f"I had amended an earlier version of this file:\n{lines}"
        self._save("comment", {repr((file.id, text)): asdict(Comment(Place(file.name), text, file.name))})

    def _do(self, kind: Kind, values: Mapping[str, Any]) -> None:
        self.note_all_seen()
        earlier = dict(zip(values, map(self._saved[kind].get, values), strict=True))
        self._save(kind, values)
        self._history.append((kind, earlier))

    def _save(self, kind: Kind, values: Mapping[str, Any]) -> None:
        (self._store.log if kind == "mark" else self._store.write)(self._id, kind, values)
        if kind in ("mark", "split"):
            holders = (self._listing or self._listed()).holders
            # A run that was split into lines is listed by their keys.
            keys = values if kind == "mark" else [*values, *(f"{key}.0" for key in values)]
            files = filter(None, set(map(holders.get, keys)))
            self._unarranged.update(file for file in files if kind == "split" or file.has_neighbours)
        elif kind == "amendment":
            self._listing = None
        saved = self._saved[kind]
        for key, value in values.items():
            if value is None:
                saved.pop(key, None)
            else:
                saved[key] = value
