"""Custom commands and skills, in Claude Code's layout."""

from __future__ import annotations

import re
import shlex
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from core.base import EtabliError
from core.instructions.documents import Shelf, markdown_files, split_front_matter, strings

INLINE_COMMAND = re.compile(r"!`([^`\n]+)`")
PLACEHOLDER = re.compile(r"\$ARGUMENTS\[(\d\d?)\]|\$(\d\d?)\b|\$ARGUMENTS\b")
DESCRIPTION_LIMIT = 250


@dataclass(frozen=True)
class Custom:
    description: str
    argument_hint: str = ""
    allowed_tools: tuple[str, ...] = ()  # as written: each may hold several comma-separated rules
    model: str | None = None
    body: str = ""
    skill_folder: Path | None = None
    for_model: bool = False
    for_user: bool = True
    problem: str = ""  # why its file was not read

    async def expand(self, arguments: str, run: Callable[[str], Awaitable[str]]) -> str:
        """The prompt it stands for. Commands are found first, so an argument can never become one."""
        if self.problem:
            raise EtabliError(self.problem)
        try:
            words = shlex.split(arguments)
        except ValueError:
            words = arguments.split()

        def fill(match: re.Match[str]) -> str:
            position = match[1] or match[2]
            if position is None:
                return arguments
            return words[int(position)] if int(position) < len(words) else match[0]

        body = self.body
        if self.skill_folder:
            body = body.replace("${CLAUDE_SKILL_DIR}", str(self.skill_folder))
            body = f"This skill's files are in {self.skill_folder}\n\n{body}"
        pieces = [PLACEHOLDER.sub(fill, piece) for piece in INLINE_COMMAND.split(body)]
        unused = arguments and all(fill(match) == match[0] for match in PLACEHOLDER.finditer(body))
        pieces[1::2] = [(await run(command)).rstrip("\n") for command in pieces[1::2]]
        return "".join(pieces).strip() + (f"\n\nArguments: {arguments}" if unused else "")


def customs_in(folder: Path, shelf: Shelf) -> Iterator[tuple[str, Custom]]:
    """Skills come last, since a skill beats a command of the same name."""
    for path in markdown_files(folder / "commands"):
        yield ":".join(path.relative_to(folder / "commands").with_suffix("").parts), _load(path, shelf, None)
    for path in sorted(folder.glob("skills/*/SKILL.md")):
        yield path.parent.name, _load(path, shelf, path.parent)


def _load(path: Path, shelf: Shelf, skill_folder: Path | None) -> Custom:
    try:
        fields, body = split_front_matter(shelf.read(path))
    except EtabliError as error:
        return Custom(f"Unusable: {error}", problem=f"{path} was not read: {error}.")

    def text(key: str) -> str:
        return " ".join(" ".join(strings(fields.get(key))).split())

    hint = fields.get("argument-hint")
    return Custom(
        description=(text("description") or body.strip().partition("\n")[0].lstrip("# "))[:DESCRIPTION_LIMIT],
        argument_hint=f"[{', '.join(strings(hint))}]" if isinstance(hint, list) else text("argument-hint"),
        allowed_tools=strings(fields.get("allowed-tools")),
        model=None if text("model") in ("", "inherit") else text("model"),
        body=body,
        skill_folder=skill_folder,
        for_model=skill_folder is not None and text("disable-model-invocation").lower() != "true",
        for_user=text("user-invocable").lower() != "false",
    )
