"""The packages outside a project that it links to, which its builds and tests must be able to read.

They are looked up in the real project. Going by the draft would let a script link to anything.
"""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from etabli.core.shell.sandbox.layout import is_within

_RELATIVE_PATH = re.compile(
    r"""(?:path\s*=\s*["']|=>\s*"?|^\s*(?:use\s+)?)(\.\.?/[^\s"']+|/[^\s"'/*][^\s"']*)""", re.M
)
_ABSOLUTE_PATH = re.compile(r"""(?:^|['"])(/[^'"\n]+)""", re.M)
# For each manifest that can name a package by its path, the file that such a package has.
_MANIFESTS = {
    "Cargo.toml": "Cargo.toml",
    "go.mod": "go.mod",
    "go.work": "go.mod",
    "pyproject.toml": "pyproject.toml",
}
_PACKAGE_FILES = ("pyproject.toml", "setup.py", "package.json")
_MAX_PACKAGES = 200


def linked_packages(projects: list[Path], package_folders: Iterable[Path]) -> list[Path]:
    """Resolved, and outside the `projects`."""
    installed = [path for folder in package_folders for path in (*_editable(folder), *_symlinked(folder))]
    found = dict.fromkeys(path.resolve() for path in installed if os.path.exists(path))
    unread = list(projects)
    while unread and len(found) < _MAX_PACKAGES:
        named = [path for path in _named_by_manifests(unread.pop()) if path not in found]
        found |= dict.fromkeys(named)
        unread += named
    return [path for path in found if not is_within(path, projects)]


def _named_by_manifests(folder: Path) -> Iterator[Path]:
    for manifest, sign in _MANIFESTS.items():
        named = (folder / name for name in _RELATIVE_PATH.findall(_text(folder / manifest)))
        yield from (path.resolve() for path in named if os.path.isfile(path / sign))


def _editable(environment: Path) -> Iterator[Path]:
    for packages in environment.glob("lib/*/site-packages"):
        for name in os.listdir(packages):
            if name.endswith((".pth", ".egg-link")) or name.startswith(("__editable__", "_editable")):
                for path in map(Path, _ABSOLUTE_PATH.findall(_text(packages / name))):
                    # With its manifest, by which uv tells whether the package is up to date.
                    is_part = any(os.path.isfile(path.parent / file) for file in _PACKAGE_FILES)
                    yield path.parent if is_part else path


def _symlinked(folder: Path) -> Iterator[Path]:
    """`npm link` and `file:` dependencies."""
    if folder.name != "node_modules" and not folder.name.startswith("@"):
        return
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                if ".pnpm/" not in os.readlink(entry) and os.path.isfile(f"{entry.path}/package.json"):
                    yield Path(entry.path)
            elif entry.name.startswith("@"):
                yield from _symlinked(Path(entry.path))


def _text(path: Path) -> str:
    return os.fsdecode(path.read_bytes()) if os.path.isfile(path) and os.access(path, os.R_OK) else ""
