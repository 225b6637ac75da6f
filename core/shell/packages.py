"""Where a project's installed packages are, which is often outside the folder that etabli was started in."""

import os
from pathlib import Path

_NAMES = (".venv", "venv", "node_modules")
_VARIABLES = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")


def package_folders(root: Path) -> list[Path]:
    """The project's own, those of a workspace around it, and the active environment, with links resolved."""
    named = [folder / name for folder in (root, *root.parents) for name in _NAMES]
    named += root.glob("*/.venv")
    named += (root / os.environ[name] for name in _VARIABLES if os.environ.get(name))
    return list(dict.fromkeys(path.resolve() for path in named if os.path.isdir(path)))


def holds_tools(path: Path, root: Path) -> bool:
    """Whether this is the `bin` of one of those folders, or the script there that activates it."""
    if path.name not in ("bin", ".bin", "activate"):
        return False
    real = Path(os.path.realpath(path))
    tools = real.parent if real.name == "activate" else real
    return tools.name in ("bin", ".bin") and tools.parent in package_folders(root)
