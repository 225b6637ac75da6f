"""The `paths` to which a rule or a skill is limited."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

lazy from pathspec import GitIgnoreSpec

_BRACES = re.compile(r"\{([^{}]*)\}")


def path_matcher(patterns: Sequence[str], bases: Sequence[Path]) -> Callable[[Path], bool]:
    """`bases` are the folders that the patterns may be relative to."""
    globs = [
        glob.strip() for pattern in patterns for each in _without_braces(pattern) for glob in each.split(",")
    ]
    try:
        spec = GitIgnoreSpec.from_lines(globs)
    except ValueError:  # a rule whose paths cannot be understood is better given than lost
        return lambda path: True
    return lambda path: any(
        spec.match_file(path.relative_to(base)) for base in bases if path.is_relative_to(base)
    )


def _without_braces(pattern: str, depth: int = 3) -> list[str]:
    """`*.{c,h}` is `*.c` and `*.h`."""
    if not depth or not (match := _BRACES.search(pattern)):
        return [pattern]
    choices = (pattern[: match.start()] + choice + pattern[match.end() :] for choice in match[1].split(","))
    return [glob for choice in choices for glob in _without_braces(choice, depth - 1)]
