"""Lets a confined command use the user's warm caches, without spoiling them for unconfined programs."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from etabli.core.disk import project_folder
from etabli.core.repository import top_folder
from etabli.core.shell.sandbox.layout import Layout, existing, is_within
from etabli.core.shell.sandbox.toolchains import locations

# Downloads and indexes. Writes vanish with the command, since they would hide what the user fetches later.
_DOWNLOADS = """
    .cache/uv .cache/pip .cache/pypoetry .cache/pre-commit .cache/yarn .cache/deno .cache/typescript .npm
    .cache/composer .cache/coursier .cargo/registry .cargo/git go/pkg .m2/repository .m2/wrapper .ivy2 .sbt
    .gradle/caches .gradle/wrapper .gradle/jdks .nuget/packages .pub-cache .hex/packages .stack .cabal .julia
    .conan2/p $UV_CACHE_DIR $PIP_CACHE_DIR $npm_config_cache $GOMODCACHE $GOPATH/pkg $CARGO_HOME/registry
    $CARGO_HOME/git $GRADLE_USER_HOME/caches $GRADLE_USER_HOME/wrapper
""".split()  # noqa: SIM905
# Build results, named by their inputs and so never stale. Writes last as long as the draft.
_BUILDS = """
    .cache/go-build .cache/golangci-lint .cache/staticcheck .cache/gopls .cache/ccache .ccache .cache/sccache
    .cache/zig $GOCACHE $CCACHE_DIR
""".split()  # noqa: SIM905
_SCRATCH_AMONG_PACKAGES = ".vite-temp"  # Vite does not start unless it can write there


@dataclass
class Caches:
    variables: dict[str, str]
    discarded: list[Path] = field(default_factory=list)  # to be overlaid for one command
    kept: list[Path] = field(default_factory=list)  # to be overlaid for the draft's lifetime


def open_caches(root: Path, layout: Layout, packages: list[Path], *, overlays: bool) -> Caches:
    """`packages` are the folders of installed packages that no draft covers."""
    private = platformdirs.user_cache_path("etabli") / "checks" / project_folder(root).name
    private.mkdir(mode=0o700, parents=True, exist_ok=True)
    caches = Caches({"UV_OFFLINE": "1", "CARGO_NET_OFFLINE": "true"})  # use what is cached, without retrying
    variables = caches.variables
    variables["PYTHONPYCACHEPREFIX"] = str(private / "pythonpycacheprefix")  # keeps bytecode out of the draft
    variables["npm_config_update_notifier"] = "false"  # its request would be reported as refused
    projects = [*layout.writable, *layout.read_only]

    def usable(paths: list[Path]) -> list[Path]:
        folders = (path for path in existing(paths) if path.is_dir() and not is_within(path, projects))
        return [folder for folder in folders if not any(is_within(path, [folder]) for path in projects)]

    downloads, builds = list(locations(_DOWNLOADS)), list(locations(_BUILDS))
    layout.needed += (*downloads, *builds, private)
    target = _cargo_target(root)
    if overlays:
        # Packages are often hard links into a cache that other projects share, and no review shows them.
        caches.discarded = usable(downloads) + packages
        caches.kept = usable([*builds, target])
        variables["UV_LINK_MODE"] = "copy"  # uv would warn that it cannot link between mounts
        if os.path.exists(root / ".venv/pyvenv.cfg") and not os.path.exists(root / "uv.lock"):
            variables["UV_NO_SYNC"] = "1"  # `uv run` would first make a lock file, which needs the network
    else:
        variables["npm_config_cache"] = str(private / "npm_config_cache")
        variables["UV_CACHE_DIR"] = str(private / "uv")  # uv cannot work with a read-only cache
        if any(os.path.exists(folder / "pyvenv.cfg") for folder in packages):
            variables["UV_NO_SYNC"] = "1"  # nor build the project again from an empty one
        scratch = (folder / _SCRATCH_AMONG_PACKAGES for folder in packages)
        layout.writable += (path for path in scratch if os.path.isdir(path) and not path.is_symlink())
    layout.writable += (private.resolve(), *caches.discarded, *caches.kept)
    if not (overlays and any(locations(["$GOCACHE" if os.environ.get("GOCACHE") else ".cache/go-build"]))):
        variables["GOCACHE"] = str(private / "gocache")
    if not is_within(target, layout.writable):
        variables["CARGO_TARGET_DIR"] = str(private / "cargo")
    return caches


def _cargo_target(root: Path) -> Path:
    """A member of a workspace builds into the workspace's folder."""
    top = top_folder(root) or Path("/")
    around = (folder for folder in root.parents if folder.is_relative_to(top))
    workspace = next((folder for folder in around if os.path.exists(folder / "Cargo.toml")), root)
    return (root / os.environ.get("CARGO_TARGET_DIR", workspace / "target")).resolve()
