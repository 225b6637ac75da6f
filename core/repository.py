"""Runs git without anything that the repository names. Asking for a fact writes nothing to it."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

lazy from git import Git, GitCommandNotFound

from etabli.core import priority
from etabli.core.base import EtabliError

_HARMLESS = (
    "core.fsmonitor=false",
    f"core.hooksPath={os.devnull}",
    "core.quotepath=false",
    "color.ui=never",
    "diff.autoRefreshIndex=false",  # `git diff` would rewrite the index, whatever GIT_OPTIONAL_LOCKS says
    "log.showSignature=false",
)
_ENVIRONMENT = {
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_DIFF_OPTS": "",  # the user's would override the options given here
}
_RUN_FILTERS = {"status", "diff", "diff-files", "diff-index"}

# Without this, importing GitPython fails where git is missing.
os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")


class GitError(EtabliError):
    """git is missing, or refused."""


def git(root: Path, *arguments: str) -> str:
    """The output of a git command, less its final newline."""
    return os.fsdecode(git_bytes(root, *arguments)).removesuffix("\n")


# Through `Git.execute`: GitPython's `Repo` refuses any git before 2.52.
def git_bytes(
    root: Path, *arguments: str, feed: bytes = b"", fine: Iterable[int] = (0,), index: Path | None = None
) -> bytes:
    """The exact output of a git command that reads `feed` and may end with any status in `fine`."""
    command = _command(root, arguments, lambda *listing: os.fsdecode(git_bytes(root, *listing, fine=(0, 1))))
    with tempfile.TemporaryFile() if feed else open(os.devnull, "r+b") as stdin:
        stdin.write(feed)
        stdin.seek(0)
        try:
            code, output, complaint = Git(os.sep).execute(
                command,
                allow_unsafe_options=True,  # its check takes operands after --end-of-options for options
                istream=stdin,
                env=_ENVIRONMENT | ({"GIT_INDEX_FILE": str(index)} if index else {}),
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
            )
        except GitCommandNotFound as error:
            raise GitError("git is not installed") from error
    if code not in fine:
        raise GitError(f"git: {complaint.strip() or f'ended with status {code}'}")
    return bytes(output)


def quick_git(root: Path, *arguments: str, fine: Iterable[int] = (0,)) -> str:
    """For the first request: importing GitPython takes longer than the commands do."""
    command = _command(root, arguments, lambda *listing: quick_git(root, *listing, fine=(0, 1)))
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, env=os.environ | _ENVIRONMENT
        )
    except OSError as error:
        raise GitError("git is not installed") from error
    if done.returncode not in fine:
        raise GitError(f"git: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout)


def records(output: str) -> list[str]:
    """The items of an output in which each ends with a NUL, as `-z` asks."""
    return output.split("\0")[:-1]


def _command(root: Path, arguments: tuple[str, ...], run: Callable[..., str]) -> list[str]:
    """It switches off the repository's filter programs, since the repository may have come in an archive."""
    settings = list(_HARMLESS)
    if _RUN_FILTERS.intersection(arguments):
        lines = run("config", "--show-scope", "--name-only", "--get-regexp", r"^filter\.").splitlines()
        settings += (f"{line.split(None, 1)[1]}=" for line in lines if line.startswith(("local", "worktree")))
    options = (word for item in settings for word in ("-c", item))
    return [*priority.prefix(), "git", "-C", str(root), *options, *arguments]


def top_folder(path: Path) -> Path | None:
    """The work tree that holds `path`, if any."""
    return next((folder for folder in (path, *path.parents) if os.path.exists(folder / ".git")), None)


def git_folders(top: Path) -> tuple[Path, Path]:
    """A work tree's own git folder, and the one that it shares with linked work trees. Starts no process."""
    own = top / ".git"
    if own.is_file():
        own = top / os.fsdecode(own.read_bytes()).removeprefix("gitdir: ").rstrip("\r\n")
    try:
        shared = own / os.fsdecode((own / "commondir").read_bytes()).rstrip("\r\n")
    except OSError:
        shared = own
    return own.resolve(), shared.resolve()


def current_branch(root: Path) -> str:
    """Empty outside a repository and on a detached HEAD. Starts no process, except under reftable."""
    if (top := top_folder(root)) is None:
        return ""
    try:
        text = os.fsdecode((git_folders(top)[0] / "HEAD").read_bytes()).strip()
        name = text.removeprefix("ref: refs/heads/") if text.startswith("ref: ") else ""
        return git(root, "branch", "--show-current") if name == ".invalid" else name
    except OSError, GitError:
        return ""


def rule_files(top: Path) -> list[Path]:
    """A work tree's index and private ignore rules. A linked work tree or submodule keeps them elsewhere."""
    own, shared = git_folders(top)
    return [own / "index", shared / "info/exclude"]


def create_bare(folder: Path) -> None:
    """A repository of etabli's own, for its owner alone, without the user's template."""
    git(Path(os.sep), "init", "--quiet", "--bare", "--template=", "--shared=0600", str(folder))


def branch(root: Path) -> str | None:
    """The current branch or detached commit, with `*` if tracked files have changed."""
    lines = _status_records(root, "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=no")
    facts = {line.split()[1]: line.split()[2] for line in lines if line.startswith("# branch.")}
    if not facts:
        return None
    name = facts["branch.oid"][:7] if facts["branch.head"] == "(detached)" else facts["branch.head"]
    has_changes = len(lines) > len(facts)
    return f"{name}*" if has_changes else name


def status(root: Path) -> dict[str, str]:
    """By name relative to `root`, how files differ from HEAD: M, A, D, U (unmerged) or ? (untracked)."""
    prefix = f"{root.relative_to(top_folder(root) or root)}/"  # git names them from the top
    listed = _status_records(root, "--porcelain", "--untracked-files=all", "--", ".")
    return {record[3:].removeprefix(prefix): _letter(record[:2]) for record in listed}


def _status_records(root: Path, *options: str) -> list[str]:
    if top_folder(root) is None:
        return []
    try:
        output = git(root, "status", "-z", "--no-renames", "--ignore-submodules=dirty", *options)
    except GitError:
        return []
    return records(output)


def _letter(code: str) -> str:
    if "U" in code or code in ("AA", "DD"):
        return "U"
    return next((letter for letter in "?DA" if letter in code), "M")
