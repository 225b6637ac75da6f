"""`etabli drafts`: list, show, try, land or drop the drafts that conversations have left."""

import argparse
import asyncio
import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import filterfalse
from pathlib import Path

from etabli.core.base import EtabliError, count, few, size
from etabli.core.checkpoints import Checkpoints, Recorder
from etabli.core.gate.postponed import take_postponed
from etabli.core.model.transcript import saved_conversations
from etabli.core.policy.policy import Policy
from etabli.core.repository import current_branch, top_folder
from etabli.core.settings import Options, Settings
from etabli.core.shell.sandbox.mount import Mount
from etabli.core.workspace import rejected
from etabli.core.workspace.changes import DraftChange, landable
from etabli.core.workspace.draft import Draft, DraftBusy
from etabli.core.workspace.landing import finish_interrupted
from etabli.core.workspace.patch import patch
from etabli.core.workspace.saved import all_drafts, is_in_use
from etabli.core.workspace.undo import open_draft
from etabli.core.workspace.workspace import Workspace
from etabli.tui.display.text import one_line
from etabli.tui.subcommands import agrees, project_above
lazy from etabli.core.gate.effects import repositories_note
lazy from etabli.core.gate.postponed import run_without_session
lazy from etabli.core.review.reviews import Reviews

ACTIONS = {
    "list": "show this project's drafts",
    "diff": "print a patch of what accept would land",
    "accept": "land a draft; `etabli undo` takes that back",
    "discard": "drop a draft; restore brings it back",
    "restore": "bring back what was last discarded or rejected",
    "run": "run your own command, or a shell, on a draft: run [ID] -- COMMAND",
}
WHY_HELD = {
    "": "it takes the place of something else that is left",
    "guarded": "a guarded path",
    "ignored": "ignored by git, and overwritten or deleted by a command that ran unasked",
    "overlap": "you or another task changed the same lines",
    "denied": "a rule denies it",
}
MOST_NAMED = 20


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser("etabli drafts", description="List, show, try, land or drop drafts.")
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    for name, about in ACTIONS.items():
        action = actions.add_parser(name, help=about, description=about)
        if name != "list":
            about_id = "a conversation's id, or its start; by default the latest draft"
            action.add_argument("id", nargs="?", default="", metavar="ID", help=about_id)
        if name == "accept":
            action.add_argument("--any-branch", action="store_true", help="land it on another branch too")
    end = argv.index("--") if "--" in argv else len(argv)
    given = parser.parse_args(argv[1:end])
    root = project_above(Path.cwd().resolve(), lambda folder: bool(all_drafts(folder)))
    finish_interrupted(root)
    if given.action in (None, "list"):
        return _list(root)
    draft = _chosen(root, given.id, rejected.can_bring_back if given.action == "restore" else _has_changes)
    if given.action == "diff":
        return _diff(draft)
    if given.action == "run":
        return _run(draft, argv[end + 1 :] or [os.environ.get("SHELL") or "/bin/sh"])
    with _opened(draft) as (workspace, checkpoints):
        if given.action == "accept":
            reminder = _accept(workspace, checkpoints, given.any_branch)
        else:
            reminder = _discard(workspace) if given.action == "discard" else _restore(workspace)
        checkpoints.leave_reminder(draft.id, reminder)
    return 0


def _list(root: Path) -> int:
    titles = {saved.id: saved.title for saved in saved_conversations(root)}
    drafts = [draft for draft in all_drafts(root) if _has_changes(draft) or rejected.can_bring_back(draft)]
    for draft in drafts:
        changes = draft.changes(with_output=False)
        state = (
            "in use"
            if is_in_use(draft)
            else "waiting"
            if changes
            else "ignored output"
            if draft.outputs
            else "discarded"
        )
        if any(change.hold == "overlap" for change in changes):
            state += ", overlaps"
        amount = size(sum(change.after.size for change in changes if change.after))
        print(
            one_line(
                f"{draft.id}  {state:<9}  {count(len(changes), 'file')}, {amount}  {titles.get(draft.id, '')}"
            )
        )
    if not drafts:
        print("This project has no draft.")
    return 0


def _diff(draft: Draft) -> int:
    changes = draft.changes()
    top = top_folder(draft.root) or draft.root
    landing = landable(changes)
    sys.stdout.buffer.write(patch(landing, top))
    sys.stdout.flush()
    for change in landing:
        if not change.path.is_relative_to(top):
            print(
                one_line(f"Lands, but lies outside the repository and the patch: {change.path}"),
                file=sys.stderr,
            )
    for line in _left(draft, [*filterfalse({*landing}.__contains__, changes)]):
        print(line, file=sys.stderr)
    return 0


def _accept(workspace: Workspace, checkpoints: Recorder, any_branch: bool) -> str:
    draft = workspace.draft
    if (branch := draft.other_branch) and not any_branch:
        now = current_branch(draft.root) or "no branch"
        where = f"This draft was made on {branch}, and the project is on {now}."
        if not agrees(one_line(f"{where} Land it anyway?")):
            raise EtabliError(f"{where} Nothing landed. Switch back, or pass --any-branch.")
    landing, landed = landable(draft.changes()), list[Path]()
    workspace.on_landed = landed.extend
    with contextlib.closing(Reviews(workspace, checkpoints)) as reviews:
        reviews.land_whole(landing)
    if due := take_postponed(draft, landed):
        for warning in asyncio.run(run_without_session(due, _policy(draft), checkpoints)):
            print(one_line(warning), file=sys.stderr)
    left = draft.changes()
    print(
        one_line(f"Landed {_names(workspace, landing)}. `etabli undo` takes that back.")
        if landing
        else "Nothing landed."
    )
    for line in _left(draft, left):
        print(line)
    if left:
        print(f"`etabli review {draft.id}` decides those one by one.")
    waiting = f" Still in the draft: {_names(workspace, left)}." if left else ""
    return f"The user accepted your draft. Landed: {_names(workspace, landing)}.{waiting}" if landing else ""


def _discard(workspace: Workspace) -> str:
    changes = workspace.draft.changes()
    workspace.drop(changes)
    print(one_line(f"Discarded {_names(workspace, changes)}. `etabli drafts restore` brings it back."))
    return f"The user discarded your draft, so these changes are gone: {_names(workspace, changes)}."


def _restore(workspace: Workspace) -> str:
    workspace.bring_back()
    names = _names(workspace, workspace.draft.changes())
    print(one_line(f"The draft holds {names}."))
    return f"The user brought rejected changes back. Your draft now holds: {names}."


def _run(draft: Draft, command: list[str]) -> int:
    """What the command changes joins the draft, unless a conversation is working on it."""
    try:
        with _opened(draft) as (workspace, checkpoints):
            checkpoints.begin_turn(draft.id, os.urandom(6).hex(), f"etabli drafts run -- {' '.join(command)}")
            try:
                workspace.draft.begin_command("approved")
                return _status(workspace.draft.mount.run(command, Path.cwd()))
            finally:
                if changed := workspace.draft.end_command():
                    names = ", ".join(map(workspace.name, changed[:MOST_NAMED]))
                    checkpoints.leave_reminder(draft.id, f"The user changed your draft by hand: {names}.")
                if workspace.draft.removed_repositories:
                    print(one_line(repositories_note(workspace.draft)), file=sys.stderr)
    except DraftBusy:
        print(
            "This draft is open in another etabli, so what you change here is thrown away.", file=sys.stderr
        )
        return _status(Mount(draft.layers).run(command, Path.cwd(), throwaway=True))


def _status(code: int) -> int:
    return 128 - code if code < 0 else code


def _chosen(root: Path, prefix: str, is_wanted: Callable[[Draft], bool]) -> Draft:
    """Without an id, the latest. One that holds nothing but ignored output comes last."""
    drafts = [draft for draft in all_drafts(root) if draft.id.startswith(prefix) and is_wanted(draft)]
    if prefix and len(drafts) > 1:
        raise EtabliError(
            f"{count(len(drafts), 'draft')} begin with {prefix!r}. `etabli drafts list` has their ids."
        )
    if not drafts:
        which = f" {prefix!r}" if prefix else ""
        what = "with changes" if is_wanted is _has_changes else "with anything to bring back"
        raise EtabliError(
            f"This project has no draft{which} {what}. `etabli drafts list` shows what there is."
        )
    draft = next((draft for draft in drafts if draft.waiting and is_wanted is _has_changes), drafts[0])
    draft.guard = _policy(draft).hold
    return draft


def _policy(draft: Draft) -> Policy:
    options = Options(draft.root, extra_folders=tuple(draft.folders[1:]), disallowed_tools=draft.denials)
    return Policy(Settings(draft.root), options)


def _has_changes(draft: Draft) -> bool:
    return draft.waiting or bool(draft.outputs)


@contextlib.contextmanager
def _opened(draft: Draft) -> Iterator[tuple[Workspace, Recorder]]:
    checkpoints = Checkpoints(draft.root, open_draft)
    recorder = checkpoints.recorder()
    recorder.begin_turn(draft.id, os.urandom(6).hex(), "etabli drafts")
    workspace = Workspace(draft.root, draft.guard, checkpoints=recorder)
    try:
        workspace.open(draft.id)
        yield workspace, recorder
    finally:
        workspace.close()
        asyncio.run(checkpoints.close())


def _left(draft: Draft, changes: Sequence[DraftChange]) -> Iterator[str]:
    for change in changes:
        name = os.path.relpath(change.path, draft.root)
        yield one_line(f"Left in the draft: {name} ({WHY_HELD[change.hold]})")


def _names(workspace: Workspace, changes: Sequence[DraftChange]) -> str:
    names = [workspace.name(change.path) + " (ignored output)" * bool(change.files) for change in changes]
    return few(names, MOST_NAMED) or "nothing"
