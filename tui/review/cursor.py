"""A cursor over a review's hunks. It marks at once on its own copy, and says which keys core must save."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, chain

from etabli.core.protocol.review import ReviewState
from etabli.tui.review.items import MarkTarget, ReviewItem, list_items
from etabli.tui.review.tally import MarkTally

Spot = tuple[int, int]  # an item, and a step in it


class ReviewCursor:
    def __init__(self, state: ReviewState | None = None) -> None:
        self.state = ReviewState()
        self.marks: dict[str, bool] = {}
        self.items: list[ReviewItem] = []
        self.spot: Spot = (0, 0)
        self._opened: set[str] = set()
        self._starts = [0]
        self.tally = MarkTally(())
        if state:
            self.load(state)

    @property
    def item(self) -> ReviewItem:
        return self.items[self.spot[0]]

    @property
    def step(self) -> MarkTarget:
        return self.item.steps[self.spot[1]]

    @property
    def total(self) -> int:
        return self._starts[-1]

    @property
    def position(self) -> int:
        """The current step's number among all, from 1."""
        return self._starts[self.spot[0]] + self.spot[1] + 1

    @property
    def done(self) -> bool:
        return self.tally.decided == self.tally.files

    def load(self, state: ReviewState) -> bool:
        """Stay on the same hunk if it is still there, and say whether it is."""
        unchanged = (state.files, state.repeats) == (self.state.files, self.state.repeats)
        if not unchanged:
            self.tally, self.marks = MarkTally(state.files), {}
        self.state = state
        self._set({key: state.marks.get(key) for key in self._differing(state)})
        return unchanged or self._list()

    def _differing(self, state: ReviewState) -> set[str]:
        return (
            set()
            if self.marks == state.marks
            else {key for key, _ in self.marks.items() ^ state.marks.items()}
        )

    def _set(self, marks: Mapping[str, bool | None]) -> None:
        self.tally.count(self.marks, marks)
        for key, mark in marks.items():
            if mark is None:
                del self.marks[key]
            else:
                self.marks[key] = mark

    def take_back(self, state: ReviewState) -> None:
        """Load the state that `TakeBack` gave, and go to the first hunk whose mark it changed."""
        changed = self._differing(state)
        self.load(state)
        self.spot = self._find(changed) or self.spot

    def toggle_fold(self) -> None:
        self._opened ^= {self.item.id}
        self._list()

    def go_to(self, spot: Spot) -> None:
        """Go to the nearest step that exists."""
        number = max(0, min(spot[0], len(self.items) - 1))
        self.spot = number, min(spot[1], len(self.items[number].steps) - 1)

    def move(self, steps: int) -> None:
        index = max(0, min(self.position - 1 + steps, self.total - 1))
        number = bisect_right(self._starts, index) - 1
        self.spot = number, index - self._starts[number]

    def move_by_items(self, items: int) -> None:
        self.go_to((self.spot[0] + items, 0))

    def to_first_undecided(self) -> None:
        self.spot = (0, 0)
        self.advance()

    def advance(self) -> None:
        if not self.done:
            self.spot = next(self._undecided(), self.spot)

    def mark_step(self, accept: bool) -> tuple[str, ...]:
        return () if accept and self.item.file.hold == "denied" else self._mark(self.step.keys, accept)

    def mark_item(self, accept: bool) -> tuple[str, ...]:
        return () if accept and self.item.file.hold == "denied" else self._mark_rest([self.item], accept)

    def mark_all(self, accept: bool) -> tuple[str, ...]:
        """Accepting passes over what is held, and either mark over ignored output."""
        items = [item for item in self.items if not (item.file.is_output or (accept and item.file.hold))]
        return self._mark_rest(items, accept)

    def _mark_rest(self, items: list[ReviewItem], accept: bool) -> tuple[str, ...]:
        """Earlier marks stand, unless nothing else is left to mark."""
        keys = [key for item in items for key in item.keys]
        return self._mark([key for key in keys if key not in self.marks] or keys, accept)

    def _mark(self, keys: Sequence[str], accept: bool) -> tuple[str, ...]:
        if self.state.read_only and not accept:
            return ()
        self._set(dict.fromkeys(keys, accept))
        self.advance()
        return tuple(keys)

    def _list(self) -> bool:
        keys = set(self.step.hunk.keys) if self.items else set()
        id = self.item.id if self.items else ""
        self.items = list_items(self.state.files, self.state.repeats, self._opened, self.items)
        self._starts = [0, *accumulate(len(item.steps) for item in self.items)]
        if found := self._find(keys):
            self.spot = found
        elif same := [number for number, item in enumerate(self.items) if item.id == id]:
            self.go_to((same[0], self.spot[1]))
        else:
            self.to_first_undecided()
        return found is not None

    def _find(self, keys: set[str]) -> Spot | None:
        for number, item in enumerate(self.items if keys else ()):
            if not keys.isdisjoint(item.keys):
                return number, next(
                    at for at, step in enumerate(item.steps) if not keys.isdisjoint(step.keys)
                )
        return None

    def _undecided(self) -> Iterator[Spot]:
        """From the cursor on, and round the end to its item again."""
        here, first = self.spot
        for number in chain(range(here, len(self.items)), range(min(here + 1, len(self.items)))):
            item = self.items[number]
            if not item.file.is_output and not all(map(self.marks.__contains__, item.keys)):
                for index in range(first, len(item.steps)):
                    if not all(map(self.marks.__contains__, item.steps[index].keys)):
                        yield number, index
            first = 0
