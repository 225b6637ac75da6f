"""Judge a command line without running it."""

from __future__ import annotations

from pathlib import Path

from core.shell.verdict import Part, Verdict


def judge(command: str, cwd: Path, root: Path) -> Verdict:
    reason = "This command is not understood."
    return Verdict((Part("ask", reason, (0, len(command)), tuple(command.split()), literal=False),))
