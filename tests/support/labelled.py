"""The model-labelled commands in tests/shell."""

from pathlib import Path

from etabli.core.shell.verdict import LEVELS

FILES = sorted((Path(__file__).parents[1] / "shell").glob("*.txt"))


def labelled(level):
    """The commands under `[level]` in every file."""
    found = []
    for path in FILES:
        section = None
        for line in path.read_text(encoding="utf-8").splitlines():
            if line[1:-1] in LEVELS:
                section = line[1:-1]
            elif line and section == level:
                found.append(line.replace("⏎", "\n"))
    return found
