"""A cursor over the hunks of several files, and the user's choices about them, which can be taken back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from core.changes.filediff import FileDiff, Hunk

Place = tuple[int, int]  # a file, and a hunk in it


class Choices:
    def __init__(self, files: Sequence[FileDiff]) -> None:
        self.files = files
        self.place: Place = (0, 0)
        self._history: list[tuple[Place, dict[FileDiff, list[Hunk]]]] = []
        self._advance()

    @property
    def file(self) -> FileDiff:
        return self.files[self.place[0]]

    @property
    def hunk(self) -> Hunk:
        return self.file.hunks[self.place[1]]

    @property
    def total(self) -> int:
        return sum(len(file.hunks) for file in self.files)

    @property
    def position(self) -> int:
        """The current hunk's number among all, from 1."""
        return sum(len(file.hunks) for file in self.files[: self.place[0]]) + self.place[1] + 1

    @property
    def done(self) -> bool:
        return all(hunk.accepted is not None for file in self.files for hunk in file.hunks)

    def move(self, step: int) -> None:
        places = list(self._places())
        self.place = places[max(0, min(self.position - 1 + step, len(places) - 1))]

    def move_to_file(self, step: int) -> None:
        self.place = (max(0, min(self.place[0] + step, len(self.files) - 1)), 0)

    def decide(self, accept: bool) -> None:
        self._put(replace(self.hunk, accepted=accept))
        self._advance()

    def decide_rest(self, accept: bool, files: Sequence[FileDiff]) -> None:
        """Decide what is undecided in these files. Choices already made stand."""
        self._remember(files)
        for file in files:
            file.decide_rest(accept)
        self._advance()

    def split(self) -> bool:
        pieces = self.file.pieces(self.hunk)
        if len(pieces) > 1:
            self._put(*pieces)
        return len(pieces) > 1

    def amend(self, text: str) -> None:
        self._put(self.file.amended(self.hunk, text))

    def comment(self, text: str) -> None:
        self._put(replace(self.hunk, comment=text.strip()))

    def take_back(self) -> bool:
        if not self._history:
            return False
        self.place, earlier = self._history.pop()
        for file, hunks in earlier.items():
            file.hunks = hunks
        return True

    def _places(self) -> Iterator[Place]:
        return ((number, index) for number, file in enumerate(self.files) for index in range(len(file.hunks)))

    def _remember(self, files: Sequence[FileDiff]) -> None:
        self._history.append((self.place, {file: file.hunks for file in files}))

    def _put(self, *hunks: Hunk) -> None:
        self._remember([self.file])
        index = self.place[1]
        self.file.hunks = [*self.file.hunks[:index], *hunks, *self.file.hunks[index + 1 :]]

    def _advance(self) -> None:
        """Go to the next undecided hunk, round the end if need be."""
        undecided = [
            place for place in self._places() if self.files[place[0]].hunks[place[1]].accepted is None
        ]
        if undecided:
            self.place = next((place for place in undecided if place >= self.place), undecided[0])
