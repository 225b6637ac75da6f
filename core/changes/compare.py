"""Two versions of a file, compared: the runs of lines that differ, and the file with any of them applied."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from etabli.core.base import count, size
from etabli.core.changes.change import FileChange
from etabli.core.changes.charset import declared_encoding
from etabli.core.changes.diffs import CONTEXT, FileDiff, Hunk
from etabli.core.changes.hunks import Run, apply, diff, raw_lines, tally
from etabli.core.changes.replace import encode_lines, with_endings
from etabli.core.changes.text import Text, decode, ending_of, split_lines, usual_ending

MANY_LINES = 20  # dropping this many, and a third of the file, earns a warning


class Comparison:
    def __init__(self, change: FileChange) -> None:
        self.change = change
        before, after = change.before or b"", change.after or b""
        # Looking for .editorconfig files takes longer than the diff, and ASCII reads the same either way.
        self._is_ascii = before.isascii() and after.isascii() and b"\0" not in before + after
        self.old_text, self.new_text = (
            Text(data.decode(), "utf-8", b"")
            if self._is_ascii
            else decode(data, declared_encoding(change.path, data))
            for data in (before, after)
        )
        self.opaque = _opaque(change, self.old_text, self.new_text)  # describes a change that has no lines
        self.old: tuple[bytes, ...] = ()
        self.runs: list[Run] = []
        sides = change.before, change.after
        self._recoded = _recoding(self.old_text, self.new_text) if None not in sides else ""
        self._is_all_new = bool(self._recoded) and (self.old_text.wide or self.new_text.wide)
        self._bom = self.new_text.bom
        if not self.opaque:
            old, new = raw_lines(before, self.old_text), raw_lines(after, self.new_text)
            if self._recoded:  # as in git, the byte-order mark is then part of the first line
                self._bom = b""
                old[:1] = [b"".join([self.old_text.bom, *old[:1]])]
                new[:1] = [b"".join([self.new_text.bom, *new[:1]])]
            self.old = tuple(old)
            runs = [Run(0, len(old), new)] if self._is_all_new else diff(self.old, new)
            self.runs = [Run(start, end, tuple(lines)) for start, end, lines in runs]
        # Two guesses at one legacy encoding may differ, though no edit ever changes it.
        if self.old_text.guessed and (self.new_text.guessed or after.isascii()):
            self.new_text = replace(self.new_text, encoding=self.old_text.encoding, guessed=True)
        self.ending = usual_ending(self.old_text.text or self.new_text.text)

    @property
    def editable(self) -> bool:
        return not (self.opaque or self._is_all_new) and self.change.after is not None

    def file_diff(self, name: str, hunks: Iterable[Hunk] | None = None) -> FileDiff:
        """By default with the hunks that git would show."""
        change = self.change
        if hunks is None:
            hunks = [Hunk((), about=self.opaque)] if self.opaque else map(Hunk, _nearby(self.runs))
        return FileDiff(
            name,
            self.old,
            tuple(hunks),
            status="new" if change.before is None else "deleted" if change.after is None else "changed",
            encodings=(self.old_text.encoding, self.new_text.encoding),
            guessed=self.new_text.guessed,
            ending=self.ending,
            note="" if change.note == self.opaque else change.note,
            warning=self._warning(),
            editable=self.editable,
        )

    def content(self, runs: Sequence[Run]) -> bytes | None:
        """The file with only these runs applied."""
        if not runs:
            return self.change.before
        if self.change.after is None:
            return None
        return self._bom + b"".join(apply(self.old, runs))

    def rewritten(self, runs: Sequence[Run], start: int, end: int, text: str) -> Run:
        """A run that puts `text` in place of the old lines from `start` to `end`, which `runs` change.

        `text` has any line endings and none at its end; the run has the file's endings and encoding.
        """
        proposed = apply(self.old, runs, start, end)
        was = "".join(line.decode(self.new_text.encoding, "replace") for line in proposed)
        unfinished = end == len(self.old) and was and not ending_of(was)
        text = "".join(line.rstrip("\r\n") + "\n" if ending_of(line) else line for line in split_lines(text))
        if text and not unfinished:
            text += "\n"
        text = with_endings(text, was, usual_ending(was) if ending_of(was) else self.ending)
        after = self.change.after or b""
        form = decode(after, declared_encoding(self.change.path, after)) if self._is_ascii else self.new_text
        return Run(start, end, encode_lines(text, form, [*self.old[start:end], *proposed]))

    def _warning(self) -> str:
        if self._recoded and not self.opaque:
            return f"The encoding changes too: {self._recoded}."
        added, removed = tally(self.runs)
        dropped = removed - added
        if self.change.after is None or dropped < MANY_LINES or dropped * 3 < len(self.old):
            return ""
        return f"This drops {dropped:,} of the file's {count(len(self.old), 'line')}."


def new_side(file: FileDiff, hunk: Hunk) -> str:
    """A hunk's new lines as text, for the user to amend."""
    lines = apply(file.old, hunk.runs, hunk.start, hunk.end)
    return "\n".join(line.decode(file.encodings[1], "replace").rstrip("\r\n") for line in lines)


def patch_lines(file: FileDiff, hunk: Hunk, context: int = 0) -> list[str]:
    """A hunk as a patch shows it: each line after `-`, `+` or a space."""
    marked: list[tuple[str, bytes]] = []
    position = max(hunk.start - context, 0)
    for run in hunk.runs:
        marked += ((" ", line) for line in file.old[position : run.start])
        marked += (("-", line) for line in file.old[run.start : run.end])
        marked += (("+", line) for line in run.lines)
        position = run.end
    if hunk.runs:
        marked += ((" ", line) for line in file.old[position : position + context])
    return [
        sign + line.decode(file.encodings[sign == "+"], "replace").removesuffix("\n") for sign, line in marked
    ]


def are_near(run: Run, later: Run) -> bool:
    return later.start - run.end <= 2 * CONTEXT


def _nearby(runs: list[Run]) -> list[tuple[Run, ...]]:
    groups: list[list[Run]] = []
    for run in runs:
        if groups and are_near(groups[-1][-1], run):
            groups[-1].append(run)
        else:
            groups.append([run])
    return [tuple(group) for group in groups]


def _opaque(change: FileChange, old: Text, new: Text) -> str:
    before, after = change.before, change.after
    if before == after:
        return change.note or "unchanged"
    if old.binary or new.binary:
        return "binary, " + " → ".join(size(len(data)) for data in (before, after) if data is not None)
    if before is None or after is None:
        return "" if old.text or new.text else "empty file"
    return _recoding(old, new) if old.text == new.text else ""


def _recoding(old: Text, new: Text) -> str:
    same = (old.bom, old.wide) == (new.bom, new.wide)
    return "" if same else f"{_encoding_of(old)} → {_encoding_of(new)}"


def _encoding_of(text: Text) -> str:
    return f"{text.encoding} with a byte-order mark" if text.bom else text.encoding
