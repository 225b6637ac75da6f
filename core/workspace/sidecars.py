"""A SQLite database's entry includes the rows in its sidecars. Landed alone, they would corrupt it."""

from pathlib import Path

from etabli.core.checkpoints.databases import SIDECARS, SMALLEST_PAGE, is_database, main_file
from etabli.core.workspace.draft import Draft
from etabli.core.workspace.landing_plan import LandingStep


def without_sidecars(draft: Draft, planned: list[LandingStep]) -> list[LandingStep]:
    """Sidecars are not written. They leave the draft with their database, or wait there with it."""
    steps = {step.path: step for step in planned}
    mains = {Path(main_file(str(path))) for path in steps if path.name.endswith(SIDECARS)}
    mains.update(step.path for step in planned if _has_whole_pages(step))
    for main in mains:
        step = steps.get(main)
        is_copied_raw = step and step.after and not step.after.saved  # as build output is, with its sidecars
        if is_copied_raw or not (is_database(main) or is_database(draft.tree.upper(main))):
            continue
        waits = not step and main in draft.files and draft.files[main].changed
        for path in (Path(f"{main}{suffix}") for suffix in SIDECARS):
            steps.pop(path, None)
            if not waits:
                steps[path] = LandingStep.whole(path, None, None)
    return sorted(steps.values(), key=lambda step: str(step.path))


def _has_whole_pages(step: LandingStep) -> bool:
    entries = (step.before, step.after)
    return any(entry and entry.size and entry.size % SMALLEST_PAGE == 0 for entry in entries)
