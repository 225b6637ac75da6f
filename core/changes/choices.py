"""A cursor over the hunks of several files, and the user's choices about them, which can be taken back."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from etabli.core.changes.filediff import FileDiff, Hunk

REMEMBERED = 1_000  # choices that can be taken back; each holds a list of its file's hunks

Place = tuple[int, int]  # a file, and a hunk in it


class Choices:
    def __init__(self, files: Sequence[FileDiff]) -> None:
        self.files = files
        self.place: Place = (0, 0)
        self._history: deque[tuple[Place, dict[FileDiff, list[Hunk]]]] = deque(maxlen=REMEMBERED)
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
        return next(self._undecided(), None) is None

    def continued(self, files: Sequence[FileDiff]) -> Choices:
        """The same cursor and history over a newer list, as far as its files are the same."""
        later = Choices(files)
        numbers = {file.change.path: number for number, file in enumerate(files)}
        moved = {number: numbers.get(file.change.path) for number, file in enumerate(self.files)}
        if (number := moved.get(self.place[0])) is not None:
            later.go_to((number, self.place[1]))
        present = set(files)
        for (was, index), earlier in self._history:
            if (number := moved[was]) is not None and earlier.keys() <= present:
                later._history.append(((number, index), earlier))
        return later

    def go_to(self, place: Place) -> None:
        """Go to the nearest hunk that exists."""
        number = max(0, min(place[0], len(self.files) - 1))
        self.place = number, min(place[1], len(self.files[number].hunks) - 1)

    def move(self, step: int) -> None:
        index = max(0, min(self.position - 1 + step, self.total - 1))
        for number, file in enumerate(self.files):
            if index < len(file.hunks):
                self.place = number, index
                return
            index -= len(file.hunks)

    def move_to_file(self, step: int) -> None:
        self.go_to((self.place[0] + step, 0))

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
        place, earlier = self._history.pop()
        for file, hunks in earlier.items():
            file.hunks = hunks
        self.go_to(place)
        return True

    def _undecided(self) -> Iterator[Place]:
        """From the cursor on, and round the end to its file again."""
        here, first = self.place
        for number in chain(range(here, len(self.files)), range(min(here + 1, len(self.files)))):
            hunks = self.files[number].hunks
            yield from (
                (number, index) for index in range(first, len(hunks)) if hunks[index].accepted is None
            )
            first = 0

    def _remember(self, files: Sequence[FileDiff]) -> None:
        self._history.append((self.place, {file: file.hunks for file in files}))

    def _put(self, *hunks: Hunk) -> None:
        self._remember([self.file])
        index = self.place[1]
        self.file.hunks = [*self.file.hunks[:index], *hunks, *self.file.hunks[index + 1 :]]

    def _advance(self) -> None:
        self.place = next(self._undecided(), self.place)
