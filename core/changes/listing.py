"""Lines of a file as the model is shown them."""

from collections.abc import Sequence

MAX_LINE_CHARACTERS = 2000


def numbered(number: int, line: str, width: int = MAX_LINE_CHARACTERS) -> str:
    line = line.rstrip("\r\n")
    return f"{number}\t{line}" if len(line) <= width else f"{number}\t{line[:width]}… [line cut]"


def quote(lines: Sequence[str], first: int, most: int = 200) -> str:
    """Numbered lines, the first being line `first`."""
    shown = [numbered(number, line) for number, line in enumerate(lines[:most], first)]
    if len(lines) > most:
        shown.append(f"[and on to line {first + len(lines) - 1}]")
    return "\n".join(shown)
