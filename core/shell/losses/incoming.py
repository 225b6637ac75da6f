"""The ignored files in the way of what a merge, rebase or change of branch brings in.

git refuses to write over an untracked file, but writes over an ignored one without a word.
"""

import os
from pathlib import Path

from etabli.core.repository import git, git_bytes, records, top_folder
from etabli.core.shell.losses.files import Doomed
from etabli.core.shell.losses.listing import commit_named
from etabli.core.shell.losses.work_tree import absent_from_index, obstacles
from etabli.core.shell.verdict import Loss, Verdict

UNFORESEEABLE = "git overwrites any ignored file that the new commits hold, which cannot be known beforehand"
_FIND_THEIR_COMMITS_LATER = ("pull", "am", "bisect", "pr", "mr")
_NAMES = ("-z", "--name-only", "--no-renames", "--no-relative")


def ignored_in_the_way(loss: Loss) -> Doomed:
    """The first of the operands is the subcommand."""
    verb, *given = loss.operands
    top = top_folder(loss.folder)
    if top is None or "--no-overwrite-ignore" in loss.flags:
        return Doomed()
    found = obstacles(top, _written(top, verb, given, loss.flags))
    feed = b"\0".join(map(os.fsencode, found))
    ignored = git_bytes(top, "check-ignore", "-z", "--stdin", feed=feed, fine=(0, 1)) if found else b""
    return Doomed([Path(path) for path in records(os.fsdecode(ignored))])


def is_unforeseeable(verdict: Verdict) -> bool:
    """Whether it brings in commits that are not fetched yet, or that it does not spell out."""
    fetches = any(part.words[:1] == ("git",) and "fetch" in part.words for part in verdict.parts)
    for part in verdict.parts:
        for verb, *given in (loss.operands for loss in part.losses if loss.kind == "ignored"):
            stays_here = verb == "stash" or (verb in ("checkout", "switch") and not given)
            if not stays_here and (fetches or not part.literal or verb in _FIND_THEIR_COMMITS_LATER):
                return True
    return False


def _written(top: Path, verb: str, given: list[str], flags: tuple[str, ...]) -> list[str]:
    """The files that it would write, as far as the commits are here already."""
    if verb in ("am", "bisect"):
        return []
    if verb == "stash":
        return _unstashed(top, given)
    if verb in ("cherry-pick", "revert"):
        revisions = [name for name in given if ".." in name or commit_named(top, name)]
        return _in_commits(top, "AM" if verb == "cherry-pick" else "DM", revisions)
    if verb == "pull":
        remote, *branches = given or [""]
        given = [f"{remote}/{name}" for name in branches]
    if verb in ("pull", "merge", "rebase") and not given:
        given = ["@{upstream}"]
    onto = [flag.removeprefix("--onto=") for flag in flags if flag.startswith("--onto=")]
    commits = [commit for name in (*given, *onto) if (commit := _commit(top, name))]
    if verb in ("checkout", "switch"):
        return [name for commit in commits for name in absent_from_index(top, commit)]
    if verb == "rebase" or (verb == "pull" and {"-r", "--rebase"}.intersection(flags)):
        replayed = _in_commits(top, "A", [f"{commits[0]}..HEAD"]) if commits else []
        return [*replayed, *(name for commit in commits for name in absent_from_index(top, commit))]
    return [name for commit in commits for name in _changed(top, f"HEAD...{commit}")]


def _commit(top: Path, name: str) -> str:
    return commit_named(top, "@{-1}" if name == "-" else name) or commit_named(top, f"origin/{name}")


def _unstashed(top: Path, given: list[str]) -> list[str]:
    if given[:1] not in (["pop"], ["apply"]):
        return []
    name = given[1] if given[1:] else "0"
    stash = commit_named(top, f"stash@{{{name}}}" if name.isdigit() else name)
    return _changed(top, f"{stash}^1..{stash}") if stash else []


def _changed(top: Path, span: str) -> list[str]:
    return records(git(top, "diff", *_NAMES, "--diff-filter=d", span, "--"))


def _in_commits(top: Path, kinds: str, revisions: list[str]) -> list[str]:
    """Each revision is one commit, or a range of them."""
    options = (*_NAMES, "--no-walk", "--format=", f"--diff-filter={kinds}", "--diff-merges=first-parent")
    return records(git(top, "log", *options, "--end-of-options", *revisions, "--")) if revisions else []
