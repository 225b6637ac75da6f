"""One error in a file, and how two lists of them are compared."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Diagnostic:
    path: Path
    line: int  # from 1
    column: int  # from 1
    message: str
    source: str  # "syntax", or the server's name
    code: str = ""  # the text of its line, stripped


def new_errors(before: Sequence[Diagnostic], after: Sequence[Diagnostic]) -> list[Diagnostic]:
    """Lines move, so errors are matched by message: first on lines that read the same, then on any line."""
    old, new = _unmatched(before, after, lambda error: (error.path, error.message, error.code))
    return _unmatched(old, new, lambda error: (error.path, error.message))[1]


def _unmatched(
    one: Sequence[Diagnostic], other: Sequence[Diagnostic], key: Callable[[Diagnostic], Hashable]
) -> tuple[list[Diagnostic], list[Diagnostic]]:
    def without(errors: Sequence[Diagnostic], taken: Sequence[Diagnostic]) -> list[Diagnostic]:
        left = Counter(map(key, taken))
        kept = []
        for error in errors:
            left[key(error)] -= 1
            if left[key(error)] < 0:
                kept.append(error)
        return kept

    return without(one, other), without(other, one)
