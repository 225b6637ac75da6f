"""Where the tools of a check may keep what they build, without spoiling what unconfined programs use."""

import os
from pathlib import Path

import platformdirs

from etabli.core.disk import project_folder
from etabli.core.repository import top_folder
from etabli.core.shell.packages import package_folders
from etabli.core.shell.sandbox.systems import Layout, can_discard_writes, existing

_CACHES_IN_HOME = (".cache", ".cargo/registry", ".cargo/git", "go/pkg", ".m2/repository", ".gradle")
_CACHE_VARIABLES = ("XDG_CACHE_HOME", "UV_CACHE_DIR", "GOMODCACHE")
_PRIVATE_CACHES = ("GOCACHE", "PYTHONPYCACHEPREFIX", "npm_config_cache")
_SCRATCH_AMONG_PACKAGES = ".vite-temp"  # Vite does not start unless it can write there


def open_caches(root: Path, layout: Layout) -> dict[str, str]:
    """Shared caches take only writes that vanish; what is worth keeping goes where only checks look.

    Returns the variables that tell the tools so.
    """
    private = platformdirs.user_cache_path("etabli") / "checks" / project_folder(root).name
    private.mkdir(mode=0o700, parents=True, exist_ok=True)
    layout.writable.append(private.resolve())
    # Their files are often hard links into a cache that other projects share, and no review shows them.
    packages = package_folders(root)
    shared = [Path.home() / name for name in _CACHES_IN_HOME]
    shared += (Path(os.environ[name]) for name in _CACHE_VARIABLES if os.environ.get(name))
    folders = (path for path in existing(shared + packages) if path.is_dir() and path not in layout.read_only)
    layout.discarded = list(filter(can_discard_writes, folders))
    fixed = [folder for folder in packages if folder not in layout.discarded]
    scratch = (folder / _SCRATCH_AMONG_PACKAGES for folder in fixed)
    layout.writable += (path for path in scratch if os.path.isdir(path) and not path.is_symlink())

    variables = {name: str(private / name.lower()) for name in _PRIVATE_CACHES}
    variables |= {"UV_OFFLINE": "1", "CARGO_NET_OFFLINE": "true"}  # use what is cached, without retrying
    uv_cache = Path(os.environ.get("UV_CACHE_DIR") or platformdirs.user_cache_path("uv")).resolve()
    if not any(map(uv_cache.is_relative_to, layout.discarded)):
        variables["UV_CACHE_DIR"] = str(private / "uv")  # uv cannot work with a read-only cache
        if any(os.path.exists(folder / "pyvenv.cfg") for folder in packages):
            variables["UV_NO_SYNC"] = "1"  # nor build the project again from an empty one
    if not any(map(_cargo_target(root).is_relative_to, layout.writable)):
        variables["CARGO_TARGET_DIR"] = str(private / "cargo")
    return variables


def _cargo_target(root: Path) -> Path:
    """A member of a workspace builds into the workspace's folder."""
    top = top_folder(root) or Path("/")
    around = (folder for folder in root.parents if folder.is_relative_to(top))
    workspace = next((folder for folder in around if os.path.exists(folder / "Cargo.toml")), root)
    return (root / os.environ.get("CARGO_TARGET_DIR", workspace / "target")).resolve()
