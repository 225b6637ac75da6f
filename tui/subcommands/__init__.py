"""One module for each `etabli NAME`, with a `main(argv) -> int`."""

import sys


def agrees(question: str) -> bool:
    """Only a terminal is asked: a script says --yes."""
    if not sys.stdin.isatty():
        return False
    print(f"{question} [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
