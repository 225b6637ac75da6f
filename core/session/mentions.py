"""The files and images that come with a message."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path

from core.base import EtabliError, Json
from core.intents import Intent
from core.model.history import text_block
from core.tools.read import Read

MENTION = re.compile(r'(?<!\S)@(?:"([^"\n\0]+)"|([^\s\0]+))')
MOST_FILES = 20


def mentioned(text: str, read: Read) -> list[Path]:
    """The files named after an `@`. One that Read would ask about is left for the model to ask for."""
    workspace, found = read.workspace, dict[Path, None]()
    for quoted, bare in dict.fromkeys(MENTION.findall(text)):
        spellings = map(workspace.locate, [quoted] if quoted else [bare, bare.rstrip(".,;:!?)")])
        if path := next(filter(os.path.isfile, spellings), None):
            decision = workspace.policy.decide(read.name, {"file_path": str(path)}, Intent(reads=(path,)))
            if decision.outcome == "allow":
                found[path] = None
    return list(found)[:MOST_FILES]


def attach(paths: Sequence[Path], read: Read) -> tuple[list[Json], list[str]]:
    """Blocks for the model, and what to tell the user of those that could not be read."""
    blocks, problems = [], []
    for path in dict.fromkeys(paths):
        name = read.workspace.name(path)
        try:
            content = read.read(path).content
        except (EtabliError, OSError) as error:
            problems.append(f"{name} was not attached: {error}")
            continue
        heading = f"The user attached {name}, which counts as read:"
        blocks += (
            [text_block(f"{heading}\n{content}")]
            if isinstance(content, str)
            else [text_block(heading), *content]
        )
    return blocks, problems
