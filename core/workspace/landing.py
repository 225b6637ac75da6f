"""Writes part or all of a draft to the project, in one operation.

The plan is saved first. A failure takes back what was written, and after a kill the plan is carried out.
"""

import contextlib
import json
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
lazy import shutil

from etabli.core.base import EtabliError, short_path
from etabli.core.checkpoints import states
from etabli.core.checkpoints.storage import project_lock
from etabli.core.checkpoints.store import Change, dump, is_direct, parse, status_of
from etabli.core.disk import file_stamp, project_folder, replace_file
from etabli.core.watchdog import run_if_killed
from etabli.core.workspace import rejected
from etabli.core.workspace.changes import DraftChange
from etabli.core.workspace.draft import Draft, DraftBusy
from etabli.core.workspace.landing_plan import Contents, LandingStep, Outdated, plan_landing, project_holds
from etabli.core.workspace.manifest import DraftFile
from etabli.core.workspace.sidecars import without_sidecars

_FINISH = (
    "import sys, pathlib; from etabli.core.workspace.landing import finish_interrupted\n"
    "finish_interrupted(pathlib.Path(sys.argv[1]))"
)


def land(draft: Draft, changes: Sequence[DraftChange], contents: Contents, by_user: bool) -> list[Path]:
    """Returns the paths that were written or removed."""
    with draft.lock:
        draft.acquire()
        with project_lock(draft.root):
            draft.refresh()
            steps = without_sidecars(draft, plan_landing(draft, changes, contents))
            writes = [step for step in steps if step.before != step.after]
            if writes:
                draft.on_land([(step.path, Change(step.before, step.after)) for step in writes], by_user)
            amended = (step for step in steps if step.path in contents)
            rejected.remember(
                draft, {step.path: Change(draft.files[step.path].entry, step.kept) for step in amended}
            )
            with _plan_on_disk(draft, steps):
                _write_or_take_back(draft, writes)
                _update_draft(draft, steps)
            return [step.path for step in writes]


def finish_interrupted(root: Path) -> None:
    """Carry out the landings that a kill cut short. What the user has changed since stays in the draft."""
    for plan in project_folder(root, "landings").glob("*.json"):
        with (
            contextlib.closing(Draft(root, plan.stem)) as draft,
            contextlib.suppress(DraftBusy, FileNotFoundError),
        ):
            draft.acquire()
            with project_lock(root):
                steps = [
                    LandingStep(root / name, *map(parse, rest))
                    for name, *rest in json.loads(plan.read_bytes())
                ]
                steps = [step for step in steps if _is_untouched_by_user(draft, step)]
                due = [
                    step
                    for step in steps
                    if (step.after and step.after.is_folder)
                    or not project_holds(draft, step.path, step.after)
                ]
                _write(draft, due, [], strict=False)
                _update_draft(draft, [step for step in steps if project_holds(draft, step.path, step.after)])
                plan.unlink()


@contextlib.contextmanager
def _plan_on_disk(draft: Draft, steps: list[LandingStep]) -> Iterator[None]:
    """The plan outlasts the block only if the process is killed or interrupted."""
    plan = project_folder(draft.root, "landings") / f"{draft.id}.json"
    rows = [[short_path(step.path, draft.root), *map(dump, step[1:])] for step in steps]
    finish = [sys.executable, "-P", "-c", _FINISH, str(draft.root)]
    with run_if_killed(finish) if len(steps) > 1 else contextlib.nullcontext():
        replace_file(plan, json.dumps(rows).encode())
        try:
            yield
        except Exception:
            plan.unlink()
            raise
        plan.unlink()


def _write_or_take_back(draft: Draft, steps: list[LandingStep]) -> None:
    begun: list[LandingStep] = []
    try:
        _write(draft, steps, begun, strict=True)
    except (OSError, EtabliError) as error:
        back = [
            step._replace(before=draft.store.capture(step.path), after=step.before)
            for step in dict.fromkeys(begun)
            if _is_untouched_by_user(draft, step)  # or the user has saved it since
        ]
        _write(draft, sorted(back, key=lambda step: str(step.path)), [], strict=False)
        if isinstance(error, EtabliError):
            raise
        name = short_path(begun[-1].path, draft.root) if begun else "A file"
        raise EtabliError(f"{name} could not be written ({error.strerror}), so nothing landed.") from error


def _write(draft: Draft, steps: list[LandingStep], begun: list[LandingStep], strict: bool) -> None:
    """Removals from the inside out, then the rest. Unless `strict`, a failure skips only its step."""
    cleared = set()

    @contextlib.contextmanager
    def attempt(step: LandingStep) -> Iterator[None]:
        if strict and step.path not in cleared and not project_holds(draft, step.path, step.before):
            raise Outdated(f"{short_path(step.path, draft.root)} changed on disk just now. Nothing landed.")
        begun.append(step)
        with contextlib.nullcontext() if strict else contextlib.suppress(OSError, EtabliError):
            yield

    for step in reversed(steps):
        if _must_remove_first(step):
            with attempt(step):
                states.make_way(step.path, step.before if status_of(step.path) else None, step.after)
                cleared.add(step.path)
    may_link = not draft.is_mounted  # a running command could write to the project through the link
    for step in steps:
        if step.after:
            was = file_stamp(step.path)
            with attempt(step):
                if step.after.saved:
                    states.place(draft.store, step.path, step.after, was=was)
                else:
                    _copy(draft.tree.upper(step.path), step.path, may_link)
    for step in reversed(steps):
        states.close_folder(step.path, step.after)


def _must_remove_first(step: LandingStep) -> bool:
    """Only a file is replaced in place by a file, and a folder by a folder."""
    before, after = step.before, step.after
    return before is not None and (not after or after.kind != before.kind or before.kind == stat.S_IFLNK)


def _copy(source: Path, path: Path, may_link: bool) -> None:
    """For build output and huge files. Their times are kept, since build tools go by them."""
    if not is_direct(path):
        raise EtabliError(f"A folder above {path} is now a symbolic link.")
    if may_link:
        with contextlib.suppress(OSError):  # it exists, or is on another file system
            os.link(source, path, follow_symlinks=False)
            return
    temporary = path.with_name(".etabli-landing.tmp")  # a fixed name, so that finishing a landing removes it
    temporary.unlink(missing_ok=True)
    try:
        shutil.copy(source, temporary, follow_symlinks=False)
        status = os.lstat(source)
        os.utime(temporary, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _is_untouched_by_user(draft: Draft, step: LandingStep) -> bool:
    """It is as before or after the step, or absent: where the kind changes, it is removed first."""
    kinds = {entry.kind for entry in (step.before, step.after) if entry}
    between = [None] if kinds != {stat.S_IFREG} else []
    return any(project_holds(draft, step.path, entry) for entry in (step.before, step.after, *between))


def _update_draft(draft: Draft, steps: list[LandingStep]) -> None:
    updates: dict[Path, DraftFile | None] = {}
    for step in steps:
        file = draft.files.get(step.path)
        if file and (step.kept != step.after or step.kept != file.entry):
            updates[step.path] = replace(
                file, base=step.base, project=step.after, entry=step.kept, project_stamp=""
            )
        else:
            updates[step.path] = None
    draft.save(updates)
    draft.tidy()
