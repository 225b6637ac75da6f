"""A draft's layers, mounted at the project's own path for as long as some command runs on them."""

import contextlib
import functools
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.disk import data_folder, project_folder
from etabli.core.repository import git_folders, top_folder
from etabli.core.shell.sandbox import ownership, systems
from etabli.core.shell.sandbox.layer import Layer
from etabli.core.shell.sandbox.layout import existing
lazy from etabli.core.shell.sandbox.supervisor import kernel, sharing

_START = (
    f"import sys; sys.path.append({str(Path(__file__).parent)!r}); from supervisor.main import main; main()"
)
_ON_LINUX = sys.platform == "linux"


class Mount:
    """Holds no resource. Objects with the same layers, in any process, stand for the same mount."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.layers = list(layers)  # the project's root first
        self.state = self.layers[0].work
        self._problem: str | None = None

    def problem(self) -> str:
        """Why commands cannot run on the draft, with the remedy; empty if they can. The first call blocks."""
        if self._problem is None:
            self._problem = self._probe()
        return self._problem

    @property
    def live(self) -> bool:
        """Whether a command or a language server is running on the draft."""
        for run in self._runs():
            if connection := sharing.connect(run):
                connection.close()
                return True
        return False

    def refresh(self) -> None:
        """Show running commands what has changed in the project or in an upper folder."""
        for run in self._runs():
            for descriptor in sharing.ask(run):
                os.close(descriptor)

    @contextlib.contextmanager
    def through(self, path: Path) -> Iterator[Path | None]:
        """Where to write or delete the project's `path` while the mount is live; None if it is not.

        A live overlay does not notice a file or folder added to `upper` below a folder that some process
        holds, and file watchers get no event. No mount begins until the block ends. Do not nest it.
        """
        if not _ON_LINUX:
            yield None
            return
        with contextlib.ExitStack() as stack:
            stack.callback(os.close, sharing.lock(str(self.state)))
            namespace = next(filter(None, map(sharing.ask, self._runs())), [])
            for descriptor in namespace:
                stack.callback(os.close, descriptor)
            if not namespace or not (layer := self.layer_of(path)):
                yield None
                return
            work = Path(f"{kernel.path_of(namespace[2])}{layer.work}")
            merged = work / "merged"
            is_mounted = merged.exists() and merged.stat().st_dev != work.stat().st_dev
            yield merged / path.relative_to(layer.lower) if is_mounted else None

    def copy_up(self, layer: Layer, path: Path) -> None:
        """Put an unchanged copy of a file or folder of another owner into the draft; see `ownership`."""
        for step in ownership.steps_to_copy(layer, path):
            with self.through(step) as live:
                with contextlib.suppress(OSError):
                    if live and live.is_dir():  # the kernel must do it for a folder that may be in use
                        live.chmod(live.stat().st_mode)
                if layer.source(step) == step:
                    ownership.copy_up(layer, step)
        self.refresh()

    def layer_of(self, path: Path) -> Layer | None:
        holding = (layer for layer in self.layers if path.is_relative_to(layer.lower))
        return max(holding, key=lambda layer: len(layer.lower.parts), default=None)

    def beside(self, name: str) -> Mount:
        """The same layers with a life of their own, for a long `throwaway` run that is no command."""
        return Mount([layer._replace(work=layer.work / name) for layer in self.layers])

    @property
    def is_empty(self) -> bool:
        return not any(next(_entries(layer.upper), None) for layer in self.layers)

    def run(
        self, command: Sequence[str], cwd: Path, env: Mapping[str, str] | None = None, throwaway: bool = False
    ) -> int:
        """Run the user's own command on the draft, unconfined and on their terminal. Returns its status."""
        if problem := self.problem():
            raise EtabliError(f"Commands cannot run on the draft here. {problem}")
        with subprocess.Popen([*self.wrapper(cwd, throwaway=throwaway), *command], env=env) as process:
            previous = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the command
            try:
                return process.wait()
            finally:
                signal.signal(signal.SIGINT, previous)

    def wrapper(
        self, cwd: Path, *options: str, throwaway: bool = False, real: Iterable[Path] = ()
    ) -> list[str]:
        """The words to put before a command. The `real` paths are shown as the project has them."""
        words = [f"layer={path}" for layer in self.layers for path in layer]
        words += (f"discard={folder}" for folder in self.git_folders())
        data = data_folder().resolve()
        inside = [data] if self.layer_of(data) else []  # the project may be the home folder
        words += (f"real={path}" for path in (*inside, *real))
        return supervised(self.state, cwd, *words, *options, f"throwaway={'yes' * throwaway}")

    def git_folders(self) -> list[Path]:
        """Each command gets a throwaway copy of these, so `git mv` works and leaves nothing there."""
        return list(dict.fromkeys(path for layer in self.layers for path in git_folder(layer.lower)))

    def _runs(self) -> list[str]:
        return sharing.runs(str(self.state)) if _ON_LINUX else []

    def _probe(self) -> str:
        if not _ON_LINUX:
            return "Mounting a draft needs Linux."
        if advice := systems.advice():
            return advice
        for point in _mount_points():
            if (layer := self.layer_of(point)) and point != layer.lower:
                return f"{point} is a mount inside the project, which an overlay would hide."
        if problem := ownership.problem(layer.lower for layer in self.layers):
            return problem
        # The trial costs as much as a command, so a success is remembered until the conditions change.
        root = self.layers[0].lower
        self.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        devices = [path.stat().st_dev for path in (self.state, *(layer.lower for layer in self.layers))]
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
        conditions = repr((boot, os.readlink("/proc/self/ns/user"), os.getuid(), sys.executable, devices))
        record = project_folder(root) / "mount-worked"
        if record.exists() and record.read_text() == conditions:
            return ""
        trial = self.wrapper(root, throwaway=True)
        if complaint := systems.complaint([*trial, "/bin/sh", "-c", ":"]):
            return (
                f"{complaint}. It needs Linux 5.11 or later, and etabli's data folder ({data_folder()}, "
                "moved by XDG_DATA_HOME) on a local file system such as ext4, XFS or Btrfs."
            )
        record.write_text(conditions)
        return ""


def spare_mount(root: Path) -> Mount:
    """For a command that runs on no draft but needs a supervisor. Its one layer is an empty folder."""
    folder = project_folder(root, "sandbox").resolve()
    (folder / "empty").mkdir(exist_ok=True)
    return Mount([Layer(folder / "empty", folder / "upper", folder / "work")])


def mount_problem(folders: Sequence[Path]) -> str:
    """`Mount.problem` for a project with no draft at hand. `folders` begins with the root."""
    return _problem_of(tuple(folders), os.environ.get("PATH"))


@functools.cache
def _problem_of(folders: tuple[Path, ...], search_path: str | None) -> str:
    trial = project_folder(folders[0], "sandbox").resolve() / "trial"
    return Mount([Layer(folder.resolve(), trial / "upper", trial / "work") for folder in folders]).problem()


def _entries(folder: Path) -> Iterator[str]:
    with contextlib.suppress(FileNotFoundError):
        yield from os.listdir(folder)


def supervised(state: Path, cwd: Path, *options: str) -> list[str]:
    """The words that start a supervisor, to be followed by its command."""
    fixed = (f"owner={os.getpid()}", f"state={state}", f"cwd={cwd}", f"bubblewrap={systems.program()}")
    return [sys.executable, "-I", "-S", "-c", _START, *fixed, *options, "--"]


def git_folder(root: Path) -> list[Path]:
    """Where the repository around `root` keeps its data, which for a worktree or a submodule is elsewhere."""
    top = top_folder(root)
    return existing(git_folders(top)[1:]) if top else []


def _mount_points() -> Iterator[Path]:
    for line in Path("/proc/self/mountinfo").read_bytes().splitlines():
        name = re.sub(rb"\\([0-7]{3})", lambda escape: bytes([int(escape[1], 8)]), line.split()[4])
        yield Path(os.fsdecode(name))
