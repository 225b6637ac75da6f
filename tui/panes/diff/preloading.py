"""Loads, in a thread, what the first paint of a diff would otherwise wait for. All of it blocks."""

from collections.abc import Iterable, Sequence

from etabli.core.changes.filediff import FileDiff
from etabli.tui.display.highlight import highlight

FIRST_FILES = 10


def load_lexers(names: Iterable[str]) -> None:
    for name in names:
        highlight("", name, dark=True)


def prepare(files: Sequence[FileDiff]) -> Sequence[FileDiff]:
    import rapidfuzz.distance  # noqa: F401

    load_lexers(file.change.path.name for file in files[:FIRST_FILES])
    return files
