"""A layout in bubblewrap's words, for Linux. Uses nothing that version 0.8 lacks."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from etabli.core.disk import data_folder, replace_file
from etabli.core.shell.sandbox.layout import TEMPORARY, Layout, is_within
from etabli.core.shell.sandbox.scratch import make_mount_point

MASK = b"# hidden by etabli's sandbox\n"
# Emptied, because temporary space must be private and because the host's services listen there.
_ALWAYS_EMPTIED = ("/tmp", "/var/tmp", "/run", "/mnt/wslg")
_MAX_LINKS = 40


def bubblewrap(program: str, layout: Layout) -> list[str]:
    emptied = _emptied(layout)
    opened = [*layout.writable, *layout.read_only]
    needed, links = _put_back(layout.needed, emptied, opened)
    shown = [*needed, *opened]
    # The entries of the real /tmp that hold any of this are not the scratch folder's.
    placed = {*shown, *links, *emptied, *layout.replaced}
    tops = set(map(_top_in_temporary, placed))
    holders = [top for top in tops - placed if top]
    mounts: list[tuple[Path, list[str]]] = [
        (path, ["--bind", str(layout.scratch)] if layout.scratch and path == TEMPORARY else ["--tmpfs"])
        for path in (*emptied, *holders)
    ]
    mounts += ((path, ["--ro-bind", str(path)]) for path in needed)
    mounts += ((path, ["--bind", str(path)]) for path in layout.writable)
    mounts += ((path, ["--ro-bind", str(path)]) for path in layout.read_only)
    if layout.scratch:
        for top in filter(None, tops):
            make_mount_point(layout.scratch, top, link_to=links.pop(top, ""))
    mounts += ((link, ["--symlink", target]) for link, target in links.items())

    hidden = layout.hidden | dict.fromkeys(listening_sockets(), False)
    hidden = {path: is_folder for path, is_folder in hidden.items() if _is_visible(path, emptied, shown)}
    folders = [path for path, is_folder in hidden.items() if is_folder]
    for path, is_folder in hidden.items():
        if not is_within(path.parent, folders) and path not in layout.replaced:
            mounts.append((path, ["--tmpfs"] if is_folder else ["--ro-bind", str(mask_file())]))
    mounts += ((path, ["--ro-bind", str(source)]) for path, source in layout.replaced.items())
    mounts.sort(key=lambda mount: len(mount[0].parts))  # a mount hides those made before it further down

    arguments = [program, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    for path, how in mounts:
        arguments += (*how, str(path))
    for path in (*layout.emptied, *holders) if layout.refuses_home_writes else ():
        if path not in shown:
            arguments += ("--remount-ro", str(path))
    arguments += ("--unshare-pid", "--unshare-ipc", "--unshare-uts", "--cap-drop", "ALL")
    if layout.own_network:
        arguments.append("--unshare-net")
    if layout.any_owner:
        arguments += ("--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER")
    return [*arguments, "--die-with-parent", "--new-session", "--chdir", str(layout.cwd), "--"]


def shows(layout: Layout, path: Path) -> bool:
    """Whether the resolved `path` lies outside what the layout empties."""
    needed = (Path(os.path.realpath(name)) for name in layout.needed)
    return _is_visible(path, _emptied(layout), [*needed, *layout.writable, *layout.read_only])


def _emptied(layout: Layout) -> list[Path]:
    always = (Path(name) for name in _ALWAYS_EMPTIED if os.path.isdir(name) and not os.path.islink(name))
    return list(dict.fromkeys((*always, *layout.emptied)))


def _is_visible(path: Path, emptied: list[Path], shown: list[Path]) -> bool:
    """The deepest mount above a path decides."""
    covering = _deepest(path, emptied)
    return not covering or _deepest(path, shown) >= covering


def _deepest(path: Path, folders: list[Path]) -> int:
    name = f"{path}/"
    return max((len(str(folder)) for folder in folders if name.startswith(f"{folder}/")), default=0)


def _top_in_temporary(path: Path) -> Path | None:
    return Path(*path.parts[:3]) if str(path).startswith(f"{TEMPORARY}/") else None


def _put_back(
    needed: list[Path], emptied: list[Path], opened: list[Path]
) -> tuple[list[Path], dict[Path, str]]:
    """What must be mounted again in the emptied folders, and the links there that lead to it."""
    real = {Path(os.path.realpath(path)): path for path in needed if os.path.exists(path)}
    mounted: list[Path] = []
    for path in sorted(real, key=lambda path: len(path.parts)):
        if path not in emptied and not _is_visible(path, emptied, mounted + opened):
            mounted.append(path)
    links = (link for path in set(needed) - real.keys() if os.path.exists(path) for link in _links_on(path))
    lost = (link for link in links if not _is_visible(link, emptied, mounted + opened))
    return mounted, {link: os.readlink(link) for link in lost}


def _links_on(path: Path) -> Iterator[Path]:
    """Every link that resolving `path` goes through."""
    for _ in range(_MAX_LINKS):
        if not (step := next(filter(os.path.islink, (*reversed(path.parents), path)), None)):
            return
        link = Path(os.path.realpath(step.parent), step.name)
        yield link
        path = link.parent / os.readlink(link) / path.relative_to(step)


def listening_sockets() -> list[Path]:
    """Neither a read-only mount nor the lack of a network stops a connection to a Unix socket."""
    sockets = []
    for name in set(re.findall(rb"(?m)^(?:\S+ +){7}(/.*)$", Path("/proc/net/unix").read_bytes())):
        with contextlib.suppress(OSError):
            if stat.S_ISSOCK(os.stat(name).st_mode):
                sockets.append(Path(os.fsdecode(os.path.realpath(name))))
    return sockets


def mask_file() -> Path:
    """What a command reads in place of a hidden file."""
    path = data_folder() / "sandbox-mask"
    if not path.exists():
        replace_file(path, MASK, 0o400)
    return path
