"""One module for each `etabli NAME`, with a `main(argv) -> int`."""

import sys
from collections.abc import Callable
from pathlib import Path

from etabli.core.repository import top_folder


def agrees(question: str) -> bool:
    """Only a terminal is asked: a script says --yes."""
    if not sys.stdin.isatty():
        return False
    print(f"{question} [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def project_above(here: Path, has_data: Callable[[Path], bool]) -> Path:
    """This folder, or the nearest above it in the same repository that has the data wanted."""
    top = top_folder(here) or here
    above = (each for each in here.parents if each.is_relative_to(top) and each != Path.home().resolve())
    return next(filter(has_data, (here, *above)), here)
