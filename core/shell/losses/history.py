"""The uncommitted changes, stashes and commits that a git command would discard."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from etabli.core.base import count, short_path
from etabli.core.repository import GitError, git, records, top_folder
from etabli.core.shell.losses.listing import SHOWN, commit_named, first_few
from etabli.core.shell.losses.work_tree import discarded
from etabli.core.shell.verdict import Consequence, Loss

_FETCHED = "as of the last fetch"
_MAX_BRANCHES = 20


def changes(loss: Loss, root: Path) -> Iterator[Consequence]:
    def named(files: list[Path]) -> tuple[str, ...]:
        return first_few((short_path(path, root) for path in files), len(files))

    edited, untracked = discarded(loss)
    if untracked:
        yield Consequence(
            f"Overwrites {count(len(untracked), 'file')} that git does not track", named(untracked)
        )
    if edited:
        yield Consequence(f"Discards the uncommitted changes in {count(len(edited), 'file')}", named(edited))
    if not edited and not untracked:
        yield Consequence("There are no uncommitted changes to lose")
    if loss.kind == "reset" and loss.operands:
        yield from _commits_reset(loss, root)


def is_elsewhere(loss: Loss, root: Path) -> bool:
    """Undo restores git's state only in the project's repository and those inside it."""
    return not loss.folder.is_relative_to(top_folder(root) or root)


def _commits_reset(loss: Loss, root: Path) -> Iterator[Consequence]:
    folder, revision = loss.folder, loss.operands[0]
    target = commit_named(folder, revision)
    if not target:
        raise GitError(f"{revision} is no commit yet")
    total, items = _commits(folder, "HEAD", f"^{target}")
    if total:
        branch = _current_branch(folder)
        alone, _ = _commits(folder, "HEAD", f"^{target}", *_other_refs([branch]))
        fate = f"no other branch or tag has {alone:,} of them" if alone else "another branch or tag has them"
        headline = f"Takes {count(total, 'commit')} off {branch or 'HEAD'}; {fate}"
        yield Consequence(headline, items, beyond_undo=is_elsewhere(loss, root))


def stashes(loss: Loss, root: Path) -> Iterator[Consequence]:
    listed = records(git(loss.folder, "stash", "list", "-z", "--format=%gd %gs"))
    if loss.kind == "stashes" and listed:
        headline = f"Discards {count(len(listed), 'stash', 'stashes')}"
        yield Consequence(headline, first_few(listed, len(listed)), beyond_undo=is_elsewhere(loss, root))
        return
    name = loss.operands[0] if loss.operands else "0"
    name = f"stash@{{{name}}}" if name.isdigit() else name
    if not (stash := commit_named(loss.folder, name)):
        yield Consequence("There is no such stash to lose")
        return
    files = records(git(loss.folder, "diff-tree", "-r", "-z", "--name-only", f"{stash}^1", stash))
    if untracked := commit_named(loss.folder, f"{stash}^3"):
        files += records(git(loss.folder, "ls-tree", "-r", "-z", "--name-only", "--full-tree", untracked))
    subject = git(loss.folder, "log", "-1", "--format=%s", stash)
    headline = f"Discards {name} ({subject}), with changes to {count(len(files), 'file')}"
    yield Consequence(headline, first_few(files, len(files)), beyond_undo=is_elsewhere(loss, root))


def branches(loss: Loss, root: Path) -> Iterator[Consequence]:
    flags = set(loss.flags)
    if flags & {"-r", "--remotes"}:
        yield Consequence("Forgets remote-tracking branches; the remote keeps its own", beyond_undo=True)
        return
    for name in loss.operands[:_MAX_BRANCHES]:
        if not (tip := commit_named(loss.folder, f"refs/heads/{name}")):
            yield Consequence(f"There is no branch {name} to lose")
            continue
        total, items = _commits(loss.folder, tip, *_other_refs(loss.operands))
        if not total:
            headline = f"Deletes the branch {name}; its commits are all on other branches"
            yield Consequence(headline, beyond_undo=is_elsewhere(loss, root))
        elif flags & {"-D", "-f", "--force"}:
            headline = f"Deletes the branch {name}, with {count(total, 'commit')} that no other branch has"
            yield Consequence(headline, items, beyond_undo=is_elsewhere(loss, root))
        else:
            yield Consequence(
                f"git will refuse to delete {name}: it has {count(total, 'unmerged commit')}", items
            )
    if len(loss.operands) > _MAX_BRANCHES:
        yield Consequence(
            f"Deletes {len(loss.operands) - _MAX_BRANCHES:,} more branches",
            beyond_undo=is_elsewhere(loss, root),
        )


def pushed(loss: Loss, root: Path) -> Iterator[Consequence]:
    remote, updates = _updates(loss)
    said = False
    for source, name in updates:
        if consequence := _forced_update(loss.folder, remote, source, name):
            said = True
            yield consequence
    if not said:
        headline = f"Removes no commits from {remote}, {_FETCHED}; any pushed since could go"
        yield Consequence(headline, beyond_undo=True)


def _forced_update(folder: Path, remote: str, source: str, name: str) -> Consequence | None:
    """What one branch of the remote would lose, if anything."""
    there = f"{remote}/{name}"
    tip = commit_named(folder, f"refs/remotes/{there}")
    if not tip:
        headline = f"What {name} holds on {remote} cannot be known: it was not there at the last fetch"
        return Consequence(headline, beyond_undo=True)
    if not source:
        total, items = _commits(folder, tip, "--not", f"--exclude={there}", "--exclude=*/HEAD", "--remotes")
        alone = f"{count(total, 'commit')} that no other remote branch has"
        return Consequence(f"Deletes {there}, with {alone}, {_FETCHED}", items, beyond_undo=True)
    ours = commit_named(folder, source)
    if not ours:
        headline = f"What {there} would lose cannot be known: {source} is no commit yet"
        return Consequence(headline, beyond_undo=True)
    total, items = _commits(folder, tip, f"^{ours}")
    if not total:
        return None
    return Consequence(f"Removes {count(total, 'commit')} from {there}, {_FETCHED}", items, beyond_undo=True)


def _updates(loss: Loss) -> tuple[str, list[tuple[str, str]]]:
    """The remote, and the source and branch of each forced update. A deletion has no source."""
    folder = loss.folder
    flags = set(loss.flags)
    branch = _current_branch(folder)
    fields = "--format=%(push:remotename) %(push:lstrip=3)"
    usual, _, usual_name = git(folder, "for-each-ref", fields, f"refs/heads/{branch}").partition(" ")
    remote, *refspecs = loss.operands or [usual or "origin"]
    forced = any(flag == "-f" or flag.startswith(("--forc", "--mirror")) for flag in flags)
    if flags & {"-d", "--delete"}:
        refspecs = [f":{name}" for name in refspecs]
    elif flags & {"--all", "--branches", "--mirror", "--prune"}:
        theirs = git(folder, "for-each-ref", "--format=%(refname)", f"refs/remotes/{remote}/").splitlines()
        ours = git(folder, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/").splitlines()
        names = [
            name.removeprefix(f"refs/remotes/{remote}/") for name in theirs if not name.endswith("/HEAD")
        ]
        prunes = "--mirror" in flags or ("--prune" in flags and (not refspecs or "*" in refspecs[0]))
        refspecs = [name if name in ours else f":{name}" for name in names if name in ours or prunes]
    elif "--tags" in flags:
        raise GitError("git keeps no record of the remote's tags")
    elif not refspecs:
        refspecs = [f"HEAD:{usual_name if usual_name and remote == usual else branch}"]
    updates = []
    for refspec in refspecs:
        source, colon, name = refspec.removeprefix("+").partition(":")
        if not colon:
            name = branch if source in ("HEAD", "@") else source
        if forced or not source or refspec.startswith("+"):
            updates.append((source, name.removeprefix("refs/heads/")))
    return remote, updates


def _commits(folder: Path, *revisions: str) -> tuple[int, tuple[str, ...]]:
    latest = git(folder, "log", "-z", f"-{SHOWN + 2}", "--format=%h %an: %s", *revisions, "--")
    lines = records(latest)
    total = len(lines)
    if total > SHOWN + 1:
        total = int(git(folder, "rev-list", "--count", *revisions, "--"))
    return total, first_few(lines, total)


def _other_refs(branches: Sequence[str]) -> list[str]:
    return ["--not", *(f"--exclude={name}" for name in branches), "--branches", "--tags", "--remotes"]


def _current_branch(folder: Path) -> str:
    return git(folder, "branch", "--show-current")
