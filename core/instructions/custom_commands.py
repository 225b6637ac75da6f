"""Custom commands and skills, in Claude Code's layout."""

import functools
import re
import shlex
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.instructions.documents import (
    InstructionFolder,
    as_text,
    markdown_files,
    split_front_matter,
    strings,
)

# Either !`command`, which must begin a word, or a block fenced with ```!
INLINE_COMMAND = re.compile(r"(?<!\S)!`([^`\n]+)`|^```!\n((?s:.+?))\n```$", re.MULTILINE)
PLACEHOLDER = re.compile(r"\$ARGUMENTS\[(\d\d?)\]|\$(\d\d?)\b|\$ARGUMENTS\b")
DESCRIPTION_LIMIT = 1_500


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
    problem: str = ""  # why it cannot be used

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
        prompt = ""
        done = 0
        for command in INLINE_COMMAND.finditer(body):
            output = await run(PLACEHOLDER.sub(fill, command[1] or command[2]))
            prompt += PLACEHOLDER.sub(fill, body[done : command.start()]) + output.rstrip("\n")
            done = command.end()
        prompt += PLACEHOLDER.sub(fill, body[done:])
        unused = arguments and all(fill(match) == match[0] for match in PLACEHOLDER.finditer(body))
        return prompt.strip() + (f"\n\nArguments: {arguments}" if unused else "")


@dataclass(frozen=True)
class Source:
    """A command's or skill's file as it was read. Parsing waits, since it is too slow for the launch."""

    path: Path
    is_skill: bool
    data: bytes = b""
    problem: str = ""


def sources_in(folders: Iterable[Path], shelf: InstructionFolder) -> dict[str, Source]:
    """By name. Later folders win, and within one a skill beats a command."""
    sources = {}
    for folder in folders:
        for path in markdown_files(folder / "commands"):
            name = ":".join(path.relative_to(folder / "commands").with_suffix("").parts)
            sources[name] = _read(path, shelf, is_skill=False)
        for path in sorted(folder.glob("skills/*/SKILL.md")):
            sources[path.parent.name] = _read(path, shelf, is_skill=True)
    return sources


def _read(path: Path, shelf: InstructionFolder, is_skill: bool) -> Source:
    try:
        return Source(path, is_skill, shelf.read_bytes(path))
    except EtabliError as error:
        return Source(path, is_skill, problem=str(error))


@functools.lru_cache(maxsize=1_000)
def parse(source: Source) -> Custom:
    if source.problem:
        return Custom(f"Unusable: {source.problem}", problem=f"{source.path} was not read: {source.problem}.")
    fields, body = split_front_matter(as_text(source.data))

    def text(key: str) -> str:
        return " ".join(" ".join(strings(fields.get(key))).split())

    hint = fields.get("argument-hint")
    summary = text("description") or body.strip().partition("\n")[0].lstrip("# ")
    return Custom(
        description=f"{summary} {text('when_to_use')}".strip()[:DESCRIPTION_LIMIT],
        argument_hint=f"[{', '.join(strings(hint))}]" if isinstance(hint, list) else text("argument-hint"),
        allowed_tools=strings(fields.get("allowed-tools")),
        model=None if text("model") in ("", "inherit") else text("model"),
        body=body,
        skill_folder=source.path.parent if source.is_skill else None,
        for_model=source.is_skill and text("disable-model-invocation").lower() != "true",
        for_user=text("user-invocable").lower() != "false",
    )
