"""Loads, in a thread, what the first paint of a diff would otherwise wait for."""

from collections.abc import Iterable
from itertools import islice
from pathlib import PurePath

from etabli.tui.display.highlight import highlight

FIRST_FILES = 10


def load_lexers(names: Iterable[str]) -> None:
    """Blocks."""
    for name in islice(names, FIRST_FILES):
        highlight("", PurePath(name).name, dark=True)
