"""Sets up where one command runs: on a draft or not, confined or not."""

import asyncio
import contextlib
import itertools
import os
import re
import threading
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
lazy import hashlib
lazy import tempfile

from etabli.core.repository import top_folder
from etabli.core.shell.packages import package_folders
from etabli.core.shell.sandbox import ownership, toolchains
from etabli.core.shell.sandbox.bubblewrap import listening_sockets
from etabli.core.shell.sandbox.caches import open_caches
from etabli.core.shell.sandbox.committed import CommittedSecrets
from etabli.core.shell.sandbox.confinement import RETRY, Confinement, Level
from etabli.core.shell.sandbox.index import walk
from etabli.core.shell.sandbox.layout import PROTECTED_NAMES, TEMPORARY, Layout, existing, is_within
from etabli.core.shell.sandbox.linked import linked_packages
from etabli.core.shell.sandbox.masks import Bounds, Masks
from etabli.core.shell.sandbox.mount import Mount, git_folder, mount_problem, spare_mount
from etabli.core.shell.sandbox.scratch import shared_with_lifted
from etabli.core.shell.sandbox.systems import ON_MAC, bash, wrapper
from etabli.core.shell.secrets import is_secret
from etabli.core.shell.verdict import Part, Verdict

# These succeed in the sandbox but describe it, not the machine, so their silence would mislead.
_OBSERVERS = re.compile("ps|pgrep|pidof|pstree|top|lsof|fuser|ss|netstat|ip|ifconfig|mount|who")
_OWN_VIEW = (
    "This ran in a sandbox, which shows none of the machine's processes, ports or mounts. "
    f"To see those, {RETRY}."
)
_SYSTEM_TREES = ("/usr", "/etc", "/tmp", "/var/tmp")
_OPEN_NO_FILES = frozenset({"echo", "printf", "true", "pwd"})


class Sandbox:
    def __init__(self, bounds: Bounds) -> None:
        self._bounds = bounds
        self._root = bounds.root
        self._masks = Masks(bounds)
        self._committed = CommittedSecrets(bounds.root, self._masks.hides)
        self._spare: Mount | None = None
        self._foreign: list[Path] = []  # see `ownership`

    def hidden(self) -> list[Path] | None:
        """The project's secret and denied paths; None if it is too large to tell. The first call blocks."""
        return self._masks.in_project()

    def warm(self, stop: threading.Event) -> None:
        """Do ahead of time what the first command would wait for: the probe, and the search for secrets."""
        with contextlib.suppress(OSError):  # the command reports it
            mount_problem(self._bounds.folders)
        self._masks.warm(stop)

    def warm_for_scripts(self) -> None:
        """Only a script waits for this, so it is worth doing ahead only in idle time."""
        with contextlib.suppress(OSError):
            self._committed.substitutes(self.hidden() or [])

    async def confine(
        self,
        level: Level,
        verdict: Verdict | None,
        cwd: Path,
        *,
        scratch: Path,
        mount: Mount | None = None,
        throwaway: bool = False,
        real: Sequence[Path] = (),
        readable: Sequence[Path] = (),
        refuses_home_writes: bool = False,
    ) -> Confinement:
        """Runs on `mount` if that is possible, else on the project.

        The `real` files are shown as the project has them. The `readable` ones always stay in sight.
        """
        parts = verdict.parts if verdict else ()
        confinement = Confinement(level, {"TMPDIR": str(TEMPORARY), "GIT_OPTIONAL_LOCKS": "0"})
        layout = confinement.layout = Layout(cwd, scratch.resolve(), refuses_home_writes=refuses_home_writes)
        layout.needed += readable
        if ON_MAC:  # a short path, since that of a socket has at most 103 bytes
            temporary = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            confinement.variables["TMPDIR"] = confinement.cleanup.enter_context(temporary)
            layout.writable.append(Path(temporary.name).resolve())
        elif any(part.words and _OBSERVERS.fullmatch(part.words[0]) for part in parts):
            confinement.remarks.append(_OWN_VIEW)

        def set_up() -> None:
            draft = mount if mount and not mount.problem() else None
            if level == "read":
                outer = self._for_reading(confinement, layout, parts, draft)
            else:
                outer = self._for_writing(confinement, layout, parts, draft, throwaway, real)
            # Nothing needed may uncover the home folder as a whole, as a repository of dotfiles would.
            if layout.emptied:
                layout.needed = [path for path in layout.needed if not _holds_any(path, layout.emptied)]
            hidden = (path for path in existing(readable) if is_within(path, layout.hidden))
            layout.replaced |= {path: path for path in hidden}
            confinement.wrapper = outer + wrapper(layout)

        if level == "read" and opens_no_files(parts) and cwd.is_dir():
            # With nothing private in sight, it needs neither the draft nor the masks.
            layout.emptied += existing({Path.home(), *self._bounds.folders, cwd} - {Path("/")})
            layout.needed.append(Path(bash()))
            confinement.wrapper = wrapper(layout)
        else:
            await asyncio.to_thread(set_up)
        return confinement

    async def lift(
        self,
        command: str,
        verdict: Verdict | None,
        cwd: Path,
        *,
        mount: Mount,
        scratch: Path | None = None,
        real: Sequence[Path] = (),
    ) -> Confinement:
        """Network and home as usual, but the project as the draft has it, and any `scratch` as /tmp."""
        confinement = Confinement(None)

        def set_up() -> None:
            self._copy_foreign(confinement, mount, verdict.parts if verdict else (), cwd)
            options, kept = [confinement.open_report()], list(real)
            if scratch:
                packages = package_folders(self._root)
                needed = [*self._bounds.folders, *mount.git_folders(), *packages, *listening_sockets()]
                needed += (path.resolve() for path in _interpreters(packages))
                kept += shared_with_lifted(command, scratch, [*needed, *self._linked(packages)])
                options.append(f"scratch={scratch}")
            confinement.wrapper = mount.wrapper(cwd, *options, real=kept)

        await asyncio.to_thread(set_up)
        return confinement

    def _for_reading(
        self, confinement: Confinement, layout: Layout, parts: Collection[Part], draft: Mount | None
    ) -> list[str]:
        """Returns the supervisor's words. It takes longer than most reads, so it is left out if it can be."""
        draft = draft if draft and not draft.is_empty else None
        packages = package_folders(self._root)
        repositories = git_folder(self._root)
        layout.read_only = existing(self._bounds.folders)
        # Should they be in temporary space: the project's repository, its tools and its neighbours.
        layout.needed += (top_folder(self._root) or self._root, *repositories, *packages)
        layout.needed += (Path.home(), *toolchains.programs(_interpreters(packages)))
        layout.hidden = self._masks.for_command(confinement, parts, draft, [])
        layout.hide(self._masks.elsewhere())
        follows_unnamed = any(part.searches or not part.literal for part in parts)
        if follows_unnamed and _has_link_out(draft, layout.scratch, self._bounds.folders):
            self._empty_homes(layout, packages, neighbours=True)  # as for the script that made the link
        else:
            layout.needed.append(self._root.parent)
        if not draft:  # a socket cannot be reached through an overlay
            layout.hide(filter(Path.is_socket, self._masks.sockets_and_repositories()))
        runs_git = any(part.words[:1] == ("git",) for part in parts)
        filters_write = runs_git and any((folder / "lfs").is_dir() for folder in repositories)
        supervisor = draft or (self._spare_mount() if filters_write else None)
        if not supervisor:
            return []
        layout.writable += repositories
        return supervisor.wrapper(Path("/"), *(f"discard={folder}" for folder in repositories))

    def _for_writing(
        self,
        confinement: Confinement,
        layout: Layout,
        parts: Collection[Part],
        draft: Mount | None,
        throwaway: bool,
        real: Sequence[Path],
    ) -> list[str]:
        supervisor = draft or self._spare_mount()
        folders = existing(self._bounds.folders)
        packages = package_folders(self._root)
        others = self._trees_beside(packages)
        layout.hidden = self._masks.for_command(confinement, parts, draft, others)
        if confinement.level == "work" and any(map(_may_run_a_script, parts)):
            substitutes = self._committed.substitutes(layout.hidden)
            confinement.hides_history = bool(substitutes)
            layout.replaced |= substitutes
        layout.hide(self._masks.elsewhere())
        if confinement.level == "work":
            layout.hide(self._masks.above_project())
            for repository in git_folder(self._root):  # a remote's address may hold a token
                toolchains.hide_credentials(layout, repository / "config")
        else:  # `.env` may be a link into the home folder
            layout.needed += (path for path in self._root.iterdir() if is_secret(path) and path.is_file())
        layout.loopback = True
        layout.any_owner = os.getuid() == 0 and any(folder.stat().st_uid for folder in folders)
        is_unreviewable = confinement.level == "work" and not draft
        (layout.read_only if is_unreviewable else layout.writable).extend(folders)
        layout.needed += (*others, *packages, *git_folder(self._root))
        self._empty_homes(layout, packages, neighbours=confinement.level == "work")
        uncovered = [folder for folder in packages if not (draft and is_within(folder, folders))]
        caches = open_caches(self._root, layout, uncovered, overlays=bool(supervisor))
        confinement.variables |= caches.variables
        if draft:
            layout.writable += draft.git_folders()
            layout.read_only += real
            self._copy_foreign(confinement, draft, () if throwaway else parts, layout.cwd)
        else:
            self._protect_project(layout, folders)
        if not supervisor:
            return []
        layout.own_network = False
        options = [
            confinement.open_report(),
            "offline=yes",
            *(f"discard={path}" for path in caches.discarded),
        ]
        for cache in caches.kept:
            work = supervisor.state / "caches" / hashlib.sha256(os.fsencode(cache)).hexdigest()[:16]
            options += (f"cache={path}" for path in (cache, work / "upper", work))
        return supervisor.wrapper(Path("/"), *options, throwaway=throwaway, real=real)

    def _empty_homes(self, layout: Layout, packages: list[Path], *, neighbours: bool) -> None:
        if ON_MAC:
            return
        layout.emptied = toolchains.homes()
        if neighbours:
            layout.emptied += self._neighbours(existing(self._bounds.folders))
        layout.needed += toolchains.programs(_interpreters(packages))
        toolchains.show_settings(layout)

    def _trees_beside(self, packages: list[Path]) -> list[Path]:
        """The repository around the project, and the packages that it links to."""
        top = top_folder(self._root)
        trees = [top] if top and top != self._root else []
        return [tree for tree in trees + self._linked(packages) if not _holds_any(tree, toolchains.homes())]

    def _neighbours(self, folders: list[Path]) -> list[Path]:
        """The folder that holds the project and, most likely, others with secrets of their own."""
        around = (top_folder(self._root) or self._root).parent
        is_handled = is_within(around, [*folders, *toolchains.homes(), *map(Path, _SYSTEM_TREES)])
        return [] if is_handled or str(around) in ("/", "/opt", "/var", "/mnt") else [around]

    def _linked(self, packages: list[Path]) -> list[Path]:
        top = top_folder(self._root)
        around = [top] if top and not _holds_any(top, toolchains.homes()) else []
        return linked_packages([*self._bounds.folders, *around], packages)

    def _protect_project(self, layout: Layout, folders: list[Path]) -> None:
        """With no draft, a check writes to the project itself."""
        notable = self._masks.sockets_and_repositories()
        layout.hide(filter(Path.is_socket, notable))
        protected = [folder / name for folder in folders for name in PROTECTED_NAMES]
        if ON_MAC:  # which can also forbid a path that does not exist yet
            layout.read_only += protected
        if is_within(Path.home().resolve(), folders):
            protected += Path.home().glob(".*")  # such as .bashrc
        paths = existing([*protected, *notable, *self._bounds.hook_scripts, *git_folder(self._root)])
        layout.read_only += (path for path in paths if is_within(path, folders))

    def _spare_mount(self) -> Mount | None:
        self._spare = self._spare or spare_mount(self._root)
        return None if self._spare.problem() else self._spare

    def _copy_foreign(self, confinement: Confinement, mount: Mount, parts: Iterable[Part], cwd: Path) -> None:
        def find_all() -> str:
            known, self._foreign = self._foreign, ownership.foreign_paths(mount.layers)
            if self._foreign == known:
                return ""
            return "It met files of another owner or group, which the draft can now change. Run it again."

        confinement.on_foreign_owner = find_all
        if os.getuid() == 0:
            return
        named = [path for part in parts for path in (*part.writes, *(cwd / word for word in part.words[1:]))]
        for path in (*self._foreign, cwd, *(Path(os.path.normpath(path)) for path in named)):
            if (layer := mount.layer_of(path)) and ownership.steps_to_copy(layer, path):
                mount.copy_up(layer, path)


def opens_no_files(parts: Sequence[Part]) -> bool:
    """A lone `echo` or the like, which is confined with the project out of sight."""
    if ON_MAC or len(parts) != 1 or (part := parts[0]).span[0] != 0:  # or it may be in a loop over files
        return False
    is_plain = part.literal and not (part.reads or part.writes or part.uses_files)
    return is_plain and bool(part.words) and part.words[0] in _OPEN_NO_FILES


def _may_run_a_script(part: Part) -> bool:
    return part.level != "read" and part.words[:1] != ("git",)


def _has_link_out(draft: Mount | None, scratch: Path | None, folders: list[Path]) -> bool:
    """Whether a link that a command has made leads out of the project, or may through another link."""
    trees = [(layer.upper, layer.lower) for layer in draft.layers] if draft else []
    for top, seen_at in (*trees, *([(scratch, TEMPORARY)] if scratch else ())):
        for link in (Path(entry.path) for entry in walk(top, skipped=()) if entry.is_symlink()):
            target = link.readlink()
            climbs_late = ".." in itertools.dropwhile("..".__eq__, target.parts)
            resolved = os.path.realpath(seen_at / link.parent.relative_to(top) / target)
            if climbs_late or not is_within(Path(resolved), folders):
                return True
    return False


def _interpreters(packages: list[Path]) -> list[Path]:
    return [folder / "bin/python" for folder in packages]


def _holds_any(folder: Path, paths: list[Path]) -> bool:
    resolved = [Path(os.path.realpath(folder))]
    return any(is_within(path, resolved) for path in paths)
