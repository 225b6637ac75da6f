"""Phrasings that the checkpoints share."""

import errno

from etabli.core.base import few

IGNORED = "it is ignored, and no copy was kept"
PUSHED = "The turn ran `git push`. Undo never changes a remote."
IN_BACKGROUND = (
    "It runs in the background, where its changes cannot be told from yours: "
    "undo lists them, and takes them back only if you overwrite."
)


def failure(error: Exception) -> str:
    """As the end of a sentence about a path."""
    if not isinstance(error, OSError):
        return str(error)
    if error.errno == errno.ENOTEMPTY:
        return "the folder holds other files"
    return (error.strerror or str(error)).lower()


def by_reason(opening: str, paths: dict[str, str]) -> list[str]:
    grouped: dict[str, list[str]] = {}
    for path, reason in paths.items():
        grouped.setdefault(reason, []).append(path)
    return [f"{opening} {few(names)}: {reason}." for reason, names in grouped.items()]
