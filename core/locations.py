"""The folders that a project's settings, instructions and skills come from."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from etabli.core.disk import config_folder
from etabli.core.repository import git_folders, top_folder

Kind = Literal["command", "skill", "agent"]
SUBFOLDERS = ("commands", "skills", "agents", "rules")


def claude_folder() -> Path:
    """Where Claude Code keeps the user's own files."""
    return Path(os.path.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude")).absolute()


def personal_folders() -> tuple[Path, Path]:
    """Where the user's own instructions, commands and skills are, lowest precedence first."""
    return claude_folder(), config_folder()


def project_folders(root: Path) -> list[Path]:
    """`root`, then each folder above it in its repository. A repository of dotfiles is no project."""
    top = top_folder(root)
    if top is None or top == Path.home().resolve():
        return [root]
    return [folder for folder in (root, *root.parents) if folder.is_relative_to(top)]


def main_checkout(top: Path) -> Path | None:
    """The work tree from which `git worktree add` made this one."""
    try:
        own, shared = git_folders(top)
        # The link back proves it: anyone can write a `.git` file that names a trusted repository.
        link = own / os.fsdecode((own / "gitdir").read_bytes()).rstrip("\r\n")
    except OSError, ValueError:
        return None
    return shared.parent if shared.name == ".git" and link.resolve() == top / ".git" else None


def main_checkout_folders(folders: list[Path]) -> dict[Path, Path]:
    """For each of `project_folders`, the same folder in the main checkout, which has the untracked files."""
    main = main_checkout(folders[-1])
    return {folder: main / folder.relative_to(folders[-1]) for folder in folders} if main else {}


def customization_folders(folders: list[Path], main_folders: dict[Path, Path]) -> dict[Path, Path]:
    """The folders of commands, skills, agents and rules, and the project's folder that each is for.

    Later ones win. A linked work tree that has none, as they are untracked, uses its main checkout's.
    """
    found = {}
    for folder in reversed(folders):
        for name in (".claude", ".etabli"):
            has_own = any(os.path.isdir(folder / name / subfolder) for subfolder in SUBFOLDERS)
            found[(folder if has_own else main_folders.get(folder, folder)) / name] = folder
    return {folder: owner for folder, owner in found.items() if folder not in personal_folders()}


def customization_files(folder: Path) -> Iterator[tuple[Kind, str, Path]]:
    """Each file's kind, default name and path. Skills follow commands, which they beat."""
    for path in markdown_files(folder / "commands"):
        yield "command", ":".join(path.relative_to(folder / "commands").with_suffix("").parts), path
    for path in sorted(folder.glob("skills/*/SKILL.md")):
        yield "skill", path.parent.name, path
    for path in markdown_files(folder / "agents"):
        yield "agent", path.stem, path


def markdown_files(folder: Path, most_folders: int = 2_000) -> list[Path]:
    """Follows links. Each real folder is entered once, and the bound stops a link to `/`."""
    entered: set[str] = set()
    files: list[Path] = []
    for parent, children, names in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in entered or len(entered) >= most_folders:
            children.clear()
            continue
        entered.add(real)
        children.sort()
        files += (Path(parent, name) for name in names if name.endswith(".md"))
    return sorted(files)
