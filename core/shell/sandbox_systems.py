"""One layout of the file system, in bubblewrap's words for Linux and in sandbox-exec's for macOS."""

from __future__ import annotations

import contextlib
import json
import os
import re
import stat
from dataclasses import dataclass, field
from pathlib import Path

from core.disk import data_folder, replace_file

_MASK = b"# hidden by etabli's sandbox\n"
# Emptied, because temporary space must be private and because the host's services listen there.
_EMPTIED = ("/tmp", "/var/tmp", "/run", "/mnt/wslg")
_TOOL_VARIABLE = re.compile(r"\w*(PATH|HOME|ROOT|_ENV|PREFIX|CACHE|CACHE_DIR|CERT_FILE|CERT_DIR)")


@dataclass
class Layout:
    """Everything else is read-only. Paths have their links resolved; a later field overrides an earlier one."""

    cwd: Path
    needed: list[Path] = field(default_factory=list)  # readable even if they are in temporary space
    discarded: list[Path] = field(
        default_factory=list
    )  # take writes that vanish, where the system can do that
    writable: list[Path] = field(default_factory=list)
    read_only: list[Path] = field(default_factory=list)
    hidden: list[Path] = field(default_factory=list)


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
    kept = {path for path in needed if path in emptied}
    for path in (*needed, *named):
        for folder in emptied:
            if folder in path.parents and os.path.exists(path):
                # A tool needs the folders beside its `bin`, but /run/user holds the desktop's sockets.
                kept.add(folder / path.relative_to(folder).parts[0] if folder.name == "tmp" else path)
    return kept


def _listening_sockets() -> list[Path]:
    """A Unix socket can be connected to on a read-only mount and without a network, so it has to be hidden."""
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
    """The last matching rule wins. macOS has no private loopback, so only a writing command may use it."""

    def under(paths: list[Path]) -> str:
        return " ".join(f"(subpath {json.dumps(str(path), ensure_ascii=False)})" for path in paths)

    rules = ["(version 1)", "(allow default)", "(deny network*)", "(deny file-write*)"]
    rules += (
        "(deny appleevent-send)",
        "(deny lsopen)",
        "(deny signal)",
        "(allow signal (target same-sandbox))",
    )
    rules.append(
        '(deny mach-lookup (global-name "com.apple.SecurityServer") (global-name "com.apple.pasteboard.1"))'
    )
    rules.append('(allow file-write* (regex #"^/dev/(null|zero|ptmx|dtracehelper|fd/[0-9]+)$"))')
    if layout.hidden:
        rules.append(f"(deny file-read-data {under(layout.hidden)})")
    if layout.writable:
        rules.append(f"(allow file-write* {under(layout.writable)})")
    if layout.read_only:
        rules.append(f"(deny file-write* {under(layout.read_only + layout.hidden)})")
        rules.append('(allow network-bind network-inbound (local ip "localhost:*"))')
        rules.append('(allow network-outbound (remote ip "localhost:*"))')
    return [program, "-p", "\n".join(rules)]
