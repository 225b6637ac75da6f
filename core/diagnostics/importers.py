"""The files that seem to import a given one."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from etabli.core.diagnostics.servers import Language
from etabli.core.tools.support import ripgrep

MOST = 15
MOST_NAMES = 100
_DEFINITION = re.compile(rb"\b(?:def|class|function|const|interface|type|enum|fn|struct|trait)\s+(\w+)")
_NAMED_BY_FOLDER = ("__init__", "index", "mod")
_LIMITS = ripgrep.Limits(seconds=5, most_bytes=1 << 20)


def module_name(path: Path) -> str:
    return path.parent.name if path.stem in _NAMED_BY_FOLDER else path.stem


def changed_definitions(before: bytes, after: bytes) -> frozenset[str]:
    """The names whose defining line was changed or removed."""
    gone = set(before.splitlines()).difference(after.splitlines())
    return frozenset(found[1].decode() for line in gone if (found := _DEFINITION.search(line)))


async def importers_of(path: Path, names: Collection[str], folder: Path, language: Language) -> list[Path]:
    """First those that mention one of `names`, then the nearest. Found by the module's name alone."""

    async def matching(pattern: str) -> set[Path]:
        types = [*(f"--type-add=source:*{suffix}" for suffix in language.ids), "--type=source"]
        output = await ripgrep.run(folder, ["--files-with-matches", *types, "-e", pattern, "."], _LIMITS)
        return {folder / name for name in output.paths()}

    module = re.escape(module_name(path))
    found = await matching(rf"\b(import|from|require|use|mod)\b.*\b{module}\b|\b{module}::")
    users = await matching(rf"\b({'|'.join(sorted(names)[:MOST_NAMES])})\b") if names else set()
    return sorted(
        found, key=lambda other: (other not in users, -len(os.path.commonpath([path, other])), other)
    )[:MOST]
