"""From words to the files they name, and whether those may be read without asking."""

import fnmatch
import os
import re
from pathlib import Path

from etabli.core.base import short_path
from etabli.core.shell.parsing.words import Word, unquote
from etabli.core.shell.secrets import is_secret
from etabli.core.shell.view import current_view

MAX_GLOB_ENTRIES = 20_000
STREAM = re.compile(r"/dev/(null|stdin|stdout|stderr|tty|fd/\d+)")
_SYSTEM_FACT = re.compile(
    r"/dev/(zero|u?random)|/proc/(cpuinfo|meminfo|version|uptime|loadavg|mounts|swaps|filesystems|partitions)"
    r"|/etc/([\w*]*[-_]?(release|version)|issue|hostname|timezone|shells)"
)


def locate(text: str, folder: Path) -> Path:
    """An absolute path. Links stay unresolved, except where `..` or a final slash goes through them."""
    path, view = os.path.join(folder, text), current_view()
    if ".." in text.split("/"):
        head, _, tail = f"{path}/".rpartition("/../")
        path = os.path.join(view.realpath(f"{head}/.."), tail.lstrip("/"))
    return Path(view.realpath(path) if text.endswith("/") and view.is_link(path.rstrip("/")) else path)


def expand(word: Word, folder: Path) -> list[str] | None:
    """The names that a word becomes, or None if there are too many files to look through."""
    if not word.glob:
        return [word.text]
    found = ["/" if word.glob.startswith("/") else ""]
    budget, view = MAX_GLOB_ENTRIES, current_view()
    for piece in filter(None, word.glob.split("/")):
        if not re.search(r"[*?\[]", piece):
            found = [os.path.join(base, unquote(piece)) for base in found]
            continue
        pattern = re.sub(r"\[\[:\w+:\]\]", "?", piece).replace("[^", "[!")
        pattern = re.sub(r"\\(.)", lambda match: f"[{match[1]}]" if match[1] in "*?[" else match[1], pattern)
        bases = found
        found = []
        for base in bases:
            names = view.names(os.path.join(folder, base))
            budget -= len(names) + 1
            if budget < 0:
                return None
            if not pattern.startswith("."):
                names = [name for name in names if not name.startswith(".")]
            found += [os.path.join(base, name) for name in sorted(fnmatch.filter(names, pattern))]
    slash = "/" if word.glob.endswith("/") else ""
    existing = [name + slash for name in found if view.lexists(os.path.join(folder, name + slash))]
    return existing or [word.text]


def is_free(path: Path) -> bool:
    """A stream, or a file that holds only harmless facts about the system."""
    return bool(STREAM.fullmatch(str(path)) or _SYSTEM_FACT.fullmatch(str(path)))


def looks_secret(path: Path) -> bool:
    """Also true of a pattern for secrets, such as `.env*`, and of a file at a revision: `HEAD:.env`."""
    name = path.name.rpartition(":")[2].rstrip("*")
    return is_secret(path) or (name != path.name and is_secret(Path(name)))


def objection(paths: list[Path], root: Path) -> str:
    """Why these may not be read without asking, or ""."""
    real_folders: dict[str, str] = {}
    view = current_view()
    inside = os.path.join(os.path.realpath(root), "") if paths else ""
    for path in paths:
        folder, name = os.path.split(path)
        if folder not in real_folders:
            real_folders[folder] = view.realpath(folder)
        real = view.realpath(path) if view.is_link(path) else os.path.join(real_folders[folder], name)
        if looks_secret(path) or (real != str(path) and is_secret(Path(real))):
            return f"{short_path(path, root)}, which may hold secrets"
        if not f"{real}/".startswith(inside):
            return f"{real}, which is outside the project"
    return ""
