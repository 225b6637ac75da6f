"""Writes part or all of a draft to the project, in one operation.

The plan is saved first. A failure takes back what was written, and after a kill the plan is carried out.
"""

import contextlib
import json
import os
import stat
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
lazy import shutil
lazy import subprocess

from etabli.core.base import EtabliError, short_path
from etabli.core.checkpoints import states
from etabli.core.checkpoints.storage import project_lock
from etabli.core.checkpoints.store import Change, Entry, dump, is_direct, parse, status_of
from etabli.core.disk import project_folder, replace_file
from etabli.core.workspace import rejected
from etabli.core.workspace.changes import DraftChange
from etabli.core.workspace.draft import Draft, DraftBusy
from etabli.core.workspace.manifest import DraftFile
from etabli.core.workspace.merge import rebased
from etabli.core.workspace.tree import folders_above, is_folder, names_in

Contents = Mapping[Path, tuple[bytes | None, bytes | None]]  # what lands, and what the draft then holds
_FINISH = (
    "import sys, pathlib; from etabli.core.workspace.landing import finish_interrupted\n"
    "finish_interrupted(pathlib.Path(sys.argv[1]))"
)


class Outdated(EtabliError):
    """The project or the draft is no longer as it was reviewed. Nothing has landed."""


class Step(NamedTuple):
    path: Path
    before: Entry | None
    after: Entry | None
    kept: Entry | None  # what the draft holds afterwards
    base: Entry | None


def land(draft: Draft, changes: Sequence[DraftChange], contents: Contents, by_user: bool) -> list[Path]:
    """Returns the paths that were written or removed."""
    with draft.lock:
        draft.acquire()
        with project_lock(draft.root):
            draft.refresh()
            steps = _plan(draft, changes, contents)
            writes = [step for step in steps if step.before != step.after]
            if writes:
                draft.on_land([(step.path, Change(step.before, step.after)) for step in writes], by_user)
            amended = (step for step in steps if step.path in contents)
            rejected.remember(
                draft, {step.path: Change(draft.files[step.path].entry, step.kept) for step in amended}
            )
            with _saved(draft, steps):
                _write_or_take_back(draft, writes)
                _settle(draft, steps)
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
                    Step(root / name, *map(parse, rest)) for name, *rest in json.loads(plan.read_bytes())
                ]
                steps = [step for step in steps if _is_on_its_way(draft, step)]
                due = [
                    step
                    for step in steps
                    if (step.after and step.after.is_folder) or not _holds(draft, step.path, step.after)
                ]
                _write(draft, due, [], strict=False)
                _settle(draft, [step for step in steps if _holds(draft, step.path, step.after)])
                plan.unlink()


def _plan(draft: Draft, changes: Sequence[DraftChange], contents: Contents) -> list[Step]:
    steps: dict[Path, Step] = {}
    for change in changes:
        if change.hold == "denied":
            raise EtabliError(f"A rule denies changes to {short_path(change.path, draft.root)}.")
        for file in change.files:
            steps[file.path] = _output_step(draft, file)
        if not change.files:
            steps[change.path] = _file_step(draft, change, contents.get(change.path))
    _add_folders(draft, steps)
    return sorted(steps.values(), key=lambda step: str(step.path))


def _file_step(draft: Draft, change: DraftChange, part: tuple[bytes | None, bytes | None] | None) -> Step:
    before, after = change.entries
    file = draft.files.get(change.path)
    if not file or (file.project, file.entry) != (before, after):
        raise Outdated(
            f"{short_path(change.path, draft.root)} has changed since it was shown. Nothing landed."
        )
    if part is None:
        return Step(change.path, _copied(draft, change.path, before), after, after, after)

    def holding(data: bytes | None) -> Entry | None:
        model = after or before
        entry = (
            None if data is None or not model else replace(model, blob=draft.store.put(data), size=len(data))
        )
        return (
            before if states.same_content(entry, before) and not states.same_content(entry, after) else entry
        )

    landed, kept = map(holding, part)
    if states.same_content(landed, before):  # a change of mode waits with the rest
        landed = before
    return Step(change.path, before, landed, kept, rebased(file, landed, draft.store))


def _output_step(draft: Draft, file: DraftChange) -> Step:
    before, after = file.entries
    if not _holds(draft, file.path, before):
        raise Outdated(f"{short_path(file.path, draft.root)} has changed since it was shown. Nothing landed.")
    return Step(file.path, _copied(draft, file.path, before), after, after, after)


def _copied(draft: Draft, path: Path, entry: Entry | None) -> Entry | None:
    """Whatever its size, a file of the project is saved before it is replaced."""
    if not entry or entry.saved:
        return entry
    saved = draft.store.save(path, os.lstat(path), sys.maxsize)
    if not saved.saved:
        raise EtabliError(f"No copy of {short_path(path, draft.root)} could be saved, so nothing landed.")
    return saved


def _add_folders(draft: Draft, steps: dict[Path, Step]) -> None:
    """Those that the files need, and those that the draft deleted and that will now be empty."""
    writes = [step for step in steps.values() if step.before != step.after]
    needed = folders_above(step.path for step in writes if step.after)
    for folder in sorted({*folders_above(step.path for step in writes), *steps}, key=str, reverse=True):
        status = status_of(folder)
        file = draft.files.get(folder)
        step = steps.get(folder)
        if folder in needed and not is_folder(status):
            if status and not step:
                raise EtabliError(f"{short_path(folder, draft.root)} becomes a folder. Accept that too.")
            entry = draft.capture(folder)
            steps.setdefault(folder, Step(folder, None, entry, entry, entry))
        elif status and is_folder(status) and (step or (file and not file.entry)):
            after = step and step.after
            if after and after.is_folder:
                continue
            before = Entry.unsaved(status)
            left = [
                name
                for name in names_in(folder)
                if not (folder / name in steps and steps[folder / name].after is None)
            ]
            if left and after:
                raise EtabliError(
                    f"{short_path(folder, draft.root)} still holds {left[0]}. Accept its deletion too."
                )
            if not left:
                steps[folder] = Step(folder, before, after, after, after)
            elif not any(folder / name in draft.files for name in left):  # what it still holds is not to land
                steps[folder] = Step(folder, before, before, before, before)


@contextlib.contextmanager
def _saved(draft: Draft, steps: list[Step]) -> Iterator[None]:
    """A shell sleeps on a pipe that closes only if this process dies, and then finishes the landing."""
    plan = project_folder(draft.root, "landings") / f"{draft.id}.json"
    rows = [[short_path(step.path, draft.root), *map(dump, step[1:])] for step in steps]
    with contextlib.ExitStack() as stack:
        if len(steps) > 1:
            command = [
                "/bin/sh",
                "-c",
                'read line; exec "$@"',
                "sh",
                sys.executable,
                "-P",
                "-c",
                _FINISH,
                str(draft.root),
            ]
            quiet = subprocess.DEVNULL
            sleeper = subprocess.Popen(
                command, cwd="/", stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
            )
            stack.enter_context(sleeper)
            stack.callback(sleeper.kill)
        replace_file(plan, json.dumps(rows).encode())
        try:
            yield
        except Exception:
            plan.unlink()
            raise
        plan.unlink()


def _write_or_take_back(draft: Draft, steps: list[Step]) -> None:
    begun: list[Step] = []
    try:
        _write(draft, steps, begun, strict=True)
    except (OSError, EtabliError) as error:
        back = [
            step._replace(before=draft.store.capture(step.path), after=step.before)
            for step in dict.fromkeys(begun)
        ]
        _write(draft, sorted(back, key=lambda step: str(step.path)), [], strict=False)
        if isinstance(error, EtabliError):
            raise
        name = short_path(begun[-1].path, draft.root) if begun else "A file"
        raise EtabliError(f"{name} could not be written ({error.strerror}), so nothing landed.") from error


def _write(draft: Draft, steps: list[Step], begun: list[Step], strict: bool) -> None:
    """Removals from the inside out, then the rest. Unless `strict`, a failure skips only its step."""
    cleared = set()

    @contextlib.contextmanager
    def attempt(step: Step) -> Iterator[None]:
        if strict and step.path not in cleared and not _holds(draft, step.path, step.before):
            raise Outdated(f"{short_path(step.path, draft.root)} changed on disk just now. Nothing landed.")
        begun.append(step)
        with contextlib.suppress(*(() if strict else (OSError, EtabliError))):
            yield

    for step in reversed(steps):
        if step.before and not (step.after and step.after.kind == step.before.kind != stat.S_IFLNK):
            with attempt(step):
                states.make_way(step.path, step.before if status_of(step.path) else None, step.after)
                cleared.add(step.path)
    may_link = not draft.is_mounted  # a running command could write to the project through the link
    for step in steps:
        if step.after:
            with attempt(step):
                if step.after.saved:
                    states.place(draft.store, step.path, step.after)
                else:
                    _copy(draft.tree.upper(step.path), step.path, may_link)
    for step in reversed(steps):
        states.close_folder(step.path, step.after)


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


def _holds(draft: Draft, path: Path, entry: Entry | None) -> bool:
    status = status_of(path) if is_direct(path) else None
    if not (status and entry):
        return not (status or entry)
    if entry.is_folder or not entry.saved:
        return is_folder(status) if entry.is_folder else Entry.unsaved(status) == entry
    return status.st_mode == entry.mode and draft.store.save(path, status, sys.maxsize) == entry


def _is_on_its_way(draft: Draft, step: Step) -> bool:
    """Where a file changes its kind, a kill can come between removing it and writing it."""
    kinds = {entry.kind for entry in (step.before, step.after) if entry}
    between = [None] if kinds != {stat.S_IFREG} else []
    return any(_holds(draft, step.path, entry) for entry in (step.before, step.after, *between))


def _settle(draft: Draft, steps: list[Step]) -> None:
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
