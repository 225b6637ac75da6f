"""Tells the model which skills and agents there are."""

from collections.abc import Callable
from pathlib import Path

from etabli.core.instructions.custom_commands import Custom
from etabli.core.instructions.path_patterns import path_matcher

# In characters.
BUDGET = 16_000
LEAST_DESCRIPTION = 80
SKILLS_HEADING = "When one of these skills fits the task, load it with the Skill tool:"
AGENTS_HEADING = "When one of these subagents fits a task, give its name to the Agent tool as subagent_type:"


class SkillListing:
    """Lists each skill once: at once, or if it has `paths` when a file matches."""

    def __init__(self, project_folders: list[Path]) -> None:
        self._project_folders = project_folders
        self._known: set[str] = set()
        self._waiting: dict[str, tuple[Custom, Callable[[Path], bool]]] = {}

    def add(self, skills: dict[str, Custom]) -> str:
        new = {name: skill for name, skill in skills.items() if name not in self._known}
        self._known.update(new)
        for name, skill in new.items():
            if skill.paths:
                bases = [skill.source.folder] if skill.source.folder else self._project_folders
                self._waiting[name] = skill, path_matcher(skill.paths, bases)
        return listing(SKILLS_HEADING, {name: skill for name, skill in new.items() if not skill.paths})

    def for_file(self, path: Path) -> str:
        due = {name: skill for name, (skill, matches) in self._waiting.items() if matches(path)}
        self._waiting = {name: entry for name, entry in self._waiting.items() if name not in due}
        return listing(SKILLS_HEADING, due)


def listing(heading: str, customs: dict[str, Custom]) -> str:
    room = max(BUDGET // (len(customs) or 1), LEAST_DESCRIPTION)
    lines = [f"- {name}: {custom.description[:room]}" for name, custom in customs.items()]
    return "\n".join([heading, *lines]) if lines else ""
