"""How many files a review's marks have reached, kept up to date so that a key need not count them anew."""

from collections import Counter
from collections.abc import Mapping, Sequence

from etabli.core.changes.diffs import FileDiff


class MarkTally:
    """Files go by their numbers. Ignored output needs no decision."""

    def __init__(self, files: Sequence[FileDiff]) -> None:
        self._holders = {
            key: number for number, file in enumerate(files) for hunk in file.hunks for key in hunk.keys
        }
        self._sizes = Counter(self._holders.values())
        self._marked = Counter[int]()
        self._rejected = Counter[int]()
        self._output = {number for number, file in enumerate(files) if file.is_output}
        self.amended = {number for number, file in enumerate(files) if file.amended}
        self.output = len(self._output)
        self.files = len(files) - self.output
        self.in_draft = any(not (file.landed or file.is_output) for file in files)
        self.decided = 0

    def count(self, old: Mapping[str, bool], new: Mapping[str, bool | None]) -> None:
        """`new` holds the marks that change. None takes one away."""
        holder = self._holders.__getitem__
        touched = set(map(holder, new)) - self._output
        self.decided -= sum(self._marked[number] == self._sizes[number] for number in touched)
        replaced = {key: old[key] for key in new if key in old}
        for sign, marks in ((-1, replaced), (1, new)):
            for (number, mark), times in Counter(
                zip(map(holder, marks), marks.values(), strict=True)
            ).items():
                _add(self._marked, number, sign * times * (mark is not None))
                _add(self._rejected, number, sign * times * (mark is False))
        self.decided += sum(self._marked[number] == self._sizes[number] for number in touched)

    def has(self, key: str) -> bool:
        return key in self._holders

    @property
    def is_altered(self) -> bool:
        return bool(self._rejected or self.amended)

    def to_apply(self, with_accepted: bool) -> int:
        marked = self._marked if with_accepted else self._rejected
        return len(marked) + sum(number not in marked for number in self.amended)


def _add(counts: Counter[int], number: int, amount: int) -> None:
    counts[number] += amount
    if not counts[number]:
        del counts[number]
