"""git's own log of the git processes that a command starts, which tells its commits from the user's."""

import contextlib
import json
from pathlib import Path

from etabli.core.repository import git_folders

_READERS = """status log show diff diff-index diff-files diff-tree rev-parse rev-list describe ls-files
ls-tree cat-file grep blame shortlog show-ref for-each-ref merge-base name-rev check-ignore check-attr
ls-remote archive version var help"""


def start(trace: Path) -> dict[str, str]:
    """The variables that make git write to it."""
    try:
        trace.touch(0o600)
    except OSError:
        return {}
    return {"GIT_TRACE2_EVENT": str(trace), "GIT_TRACE2_EVENT_BRIEF": "1", "GIT_TRACE2_EVENT_NESTING": "1"}


def may_have_written(trace: Path, repository: Path) -> bool:
    """Whether one of them did more than read the repository in this git folder. True if none was kept."""
    return not trace.exists() or any(
        place is None or git_folders(place)[1] == repository for _, place in _writers(trace)
    )


def pushed_from(trace: Path) -> set[Path]:
    """The git folders of the repositories in which `git push` ran."""
    writers = _writers(trace) if trace.exists() else set()
    return {git_folders(place)[1] for name, place in writers if name == "push" and place}


def _writers(trace: Path) -> set[tuple[str, Path | None]]:
    """The subcommands that did more than read, each with its work tree if it had one."""
    names: dict[str, str] = {}
    work_trees: dict[str, Path] = {}
    with trace.open(errors="surrogateescape") as lines:
        for line in lines:
            if line.startswith(('{"event":"cmd_name"', '{"event":"def_repo"')):
                with contextlib.suppress(ValueError, KeyError):  # cut short by a kill
                    event = json.loads(line)
                    if event["event"] == "def_repo":
                        work_trees.setdefault(event["sid"], Path(event["worktree"]))
                    elif event["name"] not in _READERS.split():
                        names[event["sid"]] = event["name"]
    return {(name, work_trees.get(process)) for process, name in names.items()}
