"""What one command sees of the file system before bubblewrap narrows it.

A layer is mounted once, at `WORK/merged` in the shared namespace. Each command then takes a namespace of its
own, where that mount is bound over the project and its throwaway overlays are added.
"""

import os

from . import kernel
from .sharing import remove_tree

# `volatile` skips syncs: without it, unmounting waits for every dirty page of the disk.
_OPTIONS = "userxattr,index=off,xino=auto,volatile"


def mount_overlay(lowers: list[str], upper: str, work: str) -> str:
    """Returns where it is mounted."""
    merged = f"{work}/merged"
    if os.path.ismount(merged):
        return merged
    remove_tree(f"{work}/overlay/work")  # the last mount's `volatile` mark would make this one fail
    for folder in (merged, f"{work}/overlay"):
        os.makedirs(folder, exist_ok=True)
    os.makedirs(upper, exist_ok=True)
    os.chmod(upper, os.stat(lowers[-1]).st_mode)  # the mount's root shows the upper folder's mode
    opened = [os.open(folder, os.O_PATH) for folder in (*lowers, upper, f"{work}/overlay")]
    *below, above, scratch = map(kernel.path_of, opened)
    try:
        folders = f"lowerdir={':'.join(below)},upperdir={above},workdir={scratch}"
        kernel.mount("etabli", merged, kind="overlay", options=f"{folders},{_OPTIONS}")
    except OSError as error:
        raise OSError(f"overlayfs refuses {lowers[-1]} below {upper}: {error.strerror}") from None
    finally:
        for descriptor in opened:
            os.close(descriptor)
    for name in ("work", "work/incompat", "work/incompat/volatile"):
        os.chmod(f"{work}/overlay/{name}", 0o700)  # or an ordinary user could not remove the draft
    return merged


class View:
    def __init__(self, run: str) -> None:
        self._run = run
        self._sources: dict[str, str] = {}  # by the path that the command sees
        self._read_only: set[str] = set()
        self._overlaid: set[str] = set()
        self._roots: list[int] = []
        self.devices: set[int] = set()  # of the overlays

    def share(self, lower: str, upper: str, work: str) -> None:
        """Call before `separate`."""
        self._sources[lower] = mount_overlay([lower], upper, work)
        self._overlaid.add(lower)

    def separate(self) -> None:
        os.unshare(os.CLONE_NEWNS)

    def discard_writes(self, lower: str, *above: str) -> None:
        work = f"{self._run}/{os.urandom(4).hex()}"
        lowers = [self._sources[lower]] if lower in self._overlaid else [*above, lower]
        self._sources[lower] = mount_overlay(lowers, f"{work}/upper", work)
        self._overlaid.add(lower)

    def bind(self, source: str, target: str, *, read_only: bool = False) -> None:
        """`source` is taken as the machine has it, whatever else comes to cover it."""
        self._sources[target] = source
        if read_only:
            self._read_only.add(target)

    def assemble(self, followed: list[str]) -> None:
        """Put everything in its place. `refresh` will look after the `followed` paths."""
        opened = {target: os.open(source, os.O_PATH) for target, source in self._sources.items()}
        self._roots = [opened[target] for target in followed]
        for target in sorted(opened, key=len):  # a mount hides those made before it further down
            if target in self._overlaid:
                self.devices.add(os.fstat(opened[target]).st_dev)
            if os.path.realpath(target) != target or not os.path.exists(target):
                raise OSError(f"the draft has removed {target}, or put a link in its place")
            kernel.mount(kernel.path_of(opened[target]), target, kernel.MS_BIND | kernel.MS_REC)
            if target in self._read_only:
                kernel.make_read_only(target)

    def refresh(self) -> None:
        """Remounting drops overlayfs's cached lookups, which changes from outside have made stale."""
        for root in self._roots:
            kernel.mount("", kernel.path_of(root), kernel.MS_REMOUNT)
