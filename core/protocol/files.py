"""The project's files as this conversation sees them, with its draft laid over them."""

from dataclasses import dataclass
from pathlib import Path

from etabli.core.protocol.operations import Operation


@dataclass(frozen=True)
class ListFiles(Operation[tuple[str, ...]]):
    """Those that are not ignored, relative and sorted."""


@dataclass(frozen=True)
class ReadLines(Operation[tuple[str, ...]]):
    """A text file's lines, without their endings. A missing or binary file is an error that says so."""

    path: Path


@dataclass(frozen=True)
class GetGitStatus(Operation[dict[str, str]]):
    """By relative name, how files differ from HEAD: M, A, D, U (unmerged) or ? (untracked)."""
