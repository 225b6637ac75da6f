"""What a command would destroy, worked out without running any part of it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from core.shell.verdict import Consequence, Verdict


def consequences(verdict: Verdict, root: Path) -> Iterator[Consequence]:
    if verdict.level == "destructive":
        yield Consequence("What this would destroy cannot be known beforehand", beyond_undo=True)


def endangered(verdict: Verdict, root: Path) -> list[Path]:
    return [path for part in verdict.parts for path in part.writes]
