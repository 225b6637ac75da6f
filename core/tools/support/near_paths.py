"""What to tell the model when its path names no file."""

import itertools
import os
from pathlib import Path

lazy from rapidfuzz import fuzz, process

from etabli.core.changes.mismatch import folded, spelled
lazy from etabli.core.workspace.workspace import Workspace

MAX_NEIGHBOURS = 20_000
# Likeness, from 0 to 100.
CLOSE_NAME = 65
NEARLY_AS_CLOSE = 15  # how far a name may fall behind the closest


def explain_missing(workspace: Workspace, path: Path) -> str:
    """Names close to the first part of `path` that does not exist, with invisible characters spelled out."""
    shown = workspace.name(path)
    if (source := workspace.source(path)).is_symlink():
        return f"{shown} is a link to {source.readlink()}, which does not exist."
    folder = next(parent for parent in path.parents if os.path.isdir(workspace.source(parent)))
    name, *rest = path.relative_to(folder).parts
    # A shared extension alone makes short names look alike.
    stem = _stem(name)
    names = [
        near
        for near in _entries(workspace, folder)
        if fuzz.ratio(stem, _stem(near)) >= CLOSE_NAME
        and os.path.exists(workspace.source(folder.joinpath(near, *rest)))
    ]
    close = process.extract(
        name, names, scorer=fuzz.ratio, processor=folded, limit=3, score_cutoff=CLOSE_NAME
    )
    best = close[0][1] if close else 0
    paths = [folder.joinpath(near, *rest) for near, score, _ in close if score >= best - NEARLY_AS_CLOSE]
    offers = ", ".join(spelled(workspace.name(near), shown) for near in paths)
    return f"{shown} does not exist." + (f" Did you mean {offers}?" if offers else " Use Glob to find it.")


def _entries(workspace: Workspace, folder: Path) -> list[str]:
    """Those of the disk and of the draft, deleted ones included."""
    real = Path(os.path.realpath(folder))
    names = {path.parts[len(real.parts)] for path in workspace.changed_below(real) if path != real}
    for place in filter(os.path.isdir, {folder, workspace.source(folder)}):
        with os.scandir(place) as entries:
            names.update(entry.name for entry in itertools.islice(entries, MAX_NEIGHBOURS))
    return sorted(names)


def _stem(name: str) -> str:
    return folded(name).lstrip(".").partition(".")[0]
