"""The files that seem to import a given one."""

import os
import re
from pathlib import Path

from etabli.core.diagnostics.servers import Language
from etabli.core.tools.support import ripgrep

MOST = 15
_NAMED_BY_FOLDER = ("__init__", "index", "mod")
_LIMITS = ripgrep.Limits(seconds=5, most_bytes=1 << 20)


def module_name(path: Path) -> str:
    return path.parent.name if path.stem in _NAMED_BY_FOLDER else path.stem


async def importers_of(path: Path, folder: Path, language: Language) -> list[Path]:
    """The nearest first. Found by the module's name alone, so some may import another of that name."""
    name = re.escape(module_name(path))
    pattern = rf"\b(import|from|require|use|mod)\b.*\b{name}\b|\b{name}::"
    types = [f"--type-add=source:*{suffix}" for suffix in language.ids]
    output = await ripgrep.run(
        folder, ["--files-with-matches", *types, "--type=source", "-e", pattern, "."], _LIMITS
    )
    found = sorted(folder / name for name in output.paths())
    return sorted(found, key=lambda other: -len(os.path.commonpath([path, other])))[:MOST]
