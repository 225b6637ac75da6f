"""One layout of the file system, in bubblewrap's words for Linux and in sandbox-exec's for macOS."""

import contextlib
import functools
import json
import os
import re
import stat
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from etabli.core.disk import data_folder, replace_file
from etabli.core.shell.running.process import system_program

ON_MAC = sys.platform == "darwin"
_MASK = b"# hidden by etabli's sandbox\n"
# Emptied, because temporary space must be private and because the host's services listen there.
_EMPTIED = ("/tmp", "/var/tmp", "/run", "/mnt/wslg")
_TOOL_VARIABLE = re.compile(r"\w*(PATH|HOME|ROOT|_ENV|PREFIX|CACHE|CACHE_DIR|CERT_FILE|CERT_DIR)")
_SEATBELT_BASE = """(version 1)
(allow default)
(deny network* file-write* appleevent-send lsopen signal)
(allow signal (target same-sandbox))
(deny mach-lookup (global-name "com.apple.SecurityServer") (global-name "com.apple.pasteboard.1"))
(allow file-write* (regex #"^/dev/(null|zero|ptmx|dtracehelper|fd/[0-9]+)$"))"""


@dataclass
class Layout:
    """Everything else is read-only. Paths have their links resolved; later fields override earlier ones."""

    cwd: Path
    needed: list[Path] = field(default_factory=list)  # readable even if they are in temporary space
    discarded: list[Path] = field(default_factory=list)  # take writes, which then vanish
    writable: list[Path] = field(default_factory=list)
    read_only: list[Path] = field(default_factory=list)
    hidden: list[Path] = field(default_factory=list)
    loopback: bool = False  # matters on macOS, where a command cannot have one of its own


def existing(paths: Iterable[Path | str]) -> list[Path]:
    """Resolved. Devices are left out: a history file that is a link to /dev/null must not mask that."""
    found = (Path(path).resolve() for path in paths if os.path.exists(path))
    return list(dict.fromkeys(path for path in found if path.is_file() or path.is_dir()))


def wrapper(layout: Layout) -> list[str]:
    """The words to put before a command."""
    return seatbelt(program(), layout) if ON_MAC else bubblewrap(program(), layout)


def advice() -> str:
    """Why there is no sandbox and how to get one; empty when there is one."""
    return _probe(os.environ.get("PATH"))


def works() -> bool:
    return not advice()


@functools.cache
def _probe(search_path: str | None) -> str:
    """What stands in the way of a sandbox, and the remedy. The answer is cached for each `search_path`."""
    if not program():
        install = "Install it with `apt install bubblewrap` or `dnf install bubblewrap`."
        return "sandbox-exec is not on the PATH." if ON_MAC else f"bubblewrap was not found. {install}"
    problem = _try(Layout(Path("/")))
    if problem and not ON_MAC:
        return (
            f"bubblewrap does not start ({problem}). It needs user namespaces: on Ubuntu 24.04 and later, "
            "give /usr/bin/bwrap an AppArmor profile with `userns,`; in a container, allow them at its start."
        )
    return problem


@functools.cache
def can_discard_writes(folder: Path) -> bool:
    """Overlays need bubblewrap 0.11, and do not work on every file system."""
    return not ON_MAC and not _try(Layout(Path("/"), discarded=[folder]))


def program() -> str:
    return system_program("sandbox-exec" if ON_MAC else "bwrap") or ""


def _try(layout: Layout) -> str:
    return complaint([*wrapper(layout), "/bin/sh", "-c", ":"])


def complaint(command: list[str]) -> str:
    """What a system allows is only known by trying. Returns why the command failed, if it did."""
    try:
        done = subprocess.run(  # out of reach of a Ctrl+C, which would be remembered as a failure
            command, input="", capture_output=True, errors="replace", timeout=5, start_new_session=True
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (done.stderr.strip() or f"exit code {done.returncode}") if done.returncode else ""


def bubblewrap(program: str, layout: Layout) -> list[str]:
    emptied = [Path(name) for name in _EMPTIED if os.path.isdir(name) and not os.path.islink(name)]
    mounts = [(path, ["--tmpfs"]) for path in emptied]
    mounts += ((path, ["--ro-bind", str(path)]) for path in _kept_in(emptied, layout.needed))
    mounts += ((path, ["--overlay-src", str(path), "--tmp-overlay"]) for path in layout.discarded)
    mounts += ((path, ["--bind", str(path)]) for path in layout.writable)
    mounts += ((path, ["--ro-bind", str(path)]) for path in layout.read_only)
    shown = [path for path, how in mounts if how != ["--tmpfs"]]

    def is_visible(path: Path) -> bool:
        return not any(map(path.is_relative_to, emptied)) or any(map(path.is_relative_to, shown))

    hidden = {path for path in (*layout.hidden, *_listening_sockets()) if is_visible(path)}
    for path in hidden:
        if hidden.isdisjoint(path.parents):
            mounts.append((path, ["--tmpfs"] if path.is_dir() else ["--ro-bind", str(_mask_file())]))
    mounts.sort(key=lambda mount: len(mount[0].parts))  # a mount hides those made before it further down

    arguments = [program, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    for path, how in mounts:
        arguments += (*how, str(path))
    arguments += ("--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--cap-drop", "ALL")
    return [*arguments, "--die-with-parent", "--new-session", "--chdir", str(layout.cwd), "--"]


def _kept_in(emptied: list[Path], needed: list[Path]) -> set[Path]:
    """What must be put back in the emptied folders: the project, and the tools that the environment names."""
    values = (value for name, value in os.environ.items() if _TOOL_VARIABLE.fullmatch(name))
    prefixes = tuple(f"{folder}/" for folder in emptied)
    named = [Path(path) for value in values for path in value.split(os.pathsep) if path.startswith(prefixes)]
    paths = (
        path.parent if path.name in ("bin", ".bin", "shims") and path.parent not in emptied else path
        for path in (*named, *needed)
    )
    return {path for path in paths if str(path).startswith(prefixes) and os.path.exists(path)}


def _listening_sockets() -> list[Path]:
    """Neither a read-only mount nor the lack of a network stops a connection to a Unix socket."""
    sockets = []
    for name in set(re.findall(rb"(?m)^(?:\S+ +){7}(/.*)$", Path("/proc/net/unix").read_bytes())):
        with contextlib.suppress(OSError):
            if stat.S_ISSOCK(os.stat(name).st_mode):
                sockets.append(Path(os.fsdecode(os.path.realpath(name))))
    return sockets


def _mask_file() -> Path:
    path = data_folder() / "sandbox-mask"
    if not path.exists():
        replace_file(path, _MASK, 0o400)
    return path


def seatbelt(program: str, layout: Layout) -> list[str]:
    """The last rule that matches wins."""
    rules = [_SEATBELT_BASE]
    for rule, paths in (
        ("allow file-write*", layout.writable),
        ("deny file-write*", layout.read_only),
        ("deny file-read-data file-write*", layout.hidden),
    ):
        rules += (f"({rule} (subpath {json.dumps(str(path), ensure_ascii=False)}))" for path in paths)
    if layout.loopback:
        rules.append('(allow network-bind network-inbound (local ip "localhost:*"))')
        rules.append('(allow network-outbound (remote ip "localhost:*"))')
    return [program, "-p", "\n".join(rules)]
