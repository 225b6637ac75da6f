"""Where a command runs: in the conversation's draft, or in the real project."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from etabli.core.base import Mode
from etabli.core.policy.decision import Location
from etabli.core.policy.places import Place, Places
from etabli.core.policy.trust import Trust
from etabli.core.shell.running.output import LOG_PREFIX
from etabli.core.shell.sandbox import mount_problem, opens_no_files, works
from etabli.core.shell.verdict import Part, Reach
from etabli.core.shell.view import current_view

TEMPORARY = os.path.realpath("/tmp")


def can_mount(*folders: Path) -> bool:
    """Whether commands can be shown a draft of these folders, the project's root first."""
    return not mount_problem(folders)


@dataclass(frozen=True)
class Situation:
    """What a decision depends on, besides the call and the rules."""

    mode: Mode
    trust: Trust | None  # None stands for a trusted project
    can_mount: Callable[[], bool]  # asked only when it matters, since the probe starts a process
    drafts: bool = True  # False in print mode without --draft
    waiting: bool = False  # the draft holds changes that have not been reviewed

    @cached_property
    def trusted(self) -> bool:
        return not self.trust or self.trust.granted

    @property
    def allows_work(self) -> bool:
        """Whether local work can run unasked, and /tmp is scratch space."""
        return self.drafts and self.mode in ("default", "acceptEdits") and self.can_mount() and works()

    def is_scratch(self, path: str, places: Places) -> bool:
        """For the file tools. The logs of commands' output are there in every mode."""
        return is_scratch(path, places) and (path.startswith(f"{TEMPORARY}/{LOG_PREFIX}") or self.allows_work)


def is_scratch(path: str, places: Places) -> bool:
    """Whether this resolved path is in /tmp, under a name that the real /tmp lacks."""
    if not path.startswith(f"{TEMPORARY}/") or places.contain(path):
        return False
    return not os.path.lexists(os.path.join(TEMPORARY, Path(path).relative_to(TEMPORARY).parts[0]))


def is_in_git_folder(place: Place, places: Places) -> bool:
    """Nothing there lands from a draft."""
    return any(
        path.startswith(f"{folder}/") and ".git" in path[len(str(folder)) :].lower().split("/")
        for path in place.spellings
        for folder in places.folders
    )


@dataclass(frozen=True)
class Placement:
    """What the parts of one command line need, taken together."""

    parts: list[tuple[Part, list[Place]]]
    places: Places
    situation: Situation

    @cached_property
    def is_local(self) -> bool:
        """Whether the sandbox gives every part what it needs, provided that it names no guarded place."""
        return self._reaches <= {"local"}

    @cached_property
    def uses_files(self) -> bool:
        """Whether the changes in a draft could make a difference to it."""
        return any(part.uses_files or self._names_added_folder(named) for part, named in self.parts)

    @cached_property
    def uses_scratch(self) -> bool:
        return any(self.in_scratch(place) for _, named in self.parts for place in named)

    @property
    def needs_project(self) -> bool:
        return self._needs_real_project or (self.uses_files and not self.situation.can_mount())

    def in_scratch(self, place: Place) -> bool:
        """/tmp itself counts only in the draft, where the scratch folder takes its place."""
        is_top = place.real == TEMPORARY and (place.guessed or not place.writing)
        if is_top and self._reaches.isdisjoint(("project", "repository")):
            return self.situation.allows_work
        return is_scratch(place.real, self.places) and self.situation.allows_work

    def location(self, *, confined: bool, asked: bool) -> Location:
        if opens_no_files([part for part, _ in self.parts]):
            return "project"  # `echo` need not wait for the probe
        if self._needs_real_project or "repository" in self._reaches or not self.situation.can_mount():
            return "project"
        if confined or (asked and self.uses_scratch):
            return "draft"
        if self.situation.waiting:
            return "draft" if self.uses_files else "project"
        if self._destroyed is not None:  # what the project lacks may be build output in the draft
            in_draft_only = self._destroyed and not any(map(os.path.lexists, self._destroyed))
            return "draft" if in_draft_only else "project"
        return "draft" if asked and self.uses_files else "project"

    @cached_property
    def _needs_real_project(self) -> bool:
        return "project" in self._reaches or ("repository" in self._reaches and self.uses_files)

    @cached_property
    def _reaches(self) -> set[Reach]:
        return {self._reach(part, named) for part, named in self.parts}

    @cached_property
    def _destroyed(self) -> list[Path] | None:
        """None if no part is destructive."""
        parts = [part for part, _ in self.parts if part.level == "destructive"]
        return [path for part in parts for path in part.writes] if parts else None

    def _reach(self, part: Part, named: list[Place]) -> Reach:
        if part.reach in ("project", "repository") and self._stays_in_scratch(part, named):
            return "unconfined"  # `git init` there has nothing to do with the project
        written = [place for place in named if place.writing and not place.guessed]
        if any(is_in_git_folder(place, self.places) for place in written):
            return "project"
        if part.level == "destructive" and not all(map(self._draft_holds, written)):
            return "project"
        return part.reach

    def _stays_in_scratch(self, part: Part, named: list[Place]) -> bool:
        if any(self.places.contain(place.real) for place in named):
            return False
        return is_scratch(str(part.folder), self.places) and self.situation.allows_work

    def _draft_holds(self, place: Place) -> bool:
        folder, name = os.path.split(place.given)  # removing a link leaves its target alone
        path = os.path.join(current_view().realpath(folder), name)
        return self.places.contain(path) or (is_scratch(path, self.places) and self.situation.allows_work)

    def _names_added_folder(self, named: list[Place]) -> bool:
        """The shell judge knows only the root, but the draft covers --add-dir folders too."""
        paths = (place.real for place in named if not Path(place.real).is_relative_to(self.places.root))
        return any(map(self.places.contain, paths))
