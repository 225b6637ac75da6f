"""Reads Markdown files on the model's behalf, never beyond the folder that their author controls."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

lazy import yaml

from etabli.core.base import EtabliError, Json, size
from etabli.core.disk import config_folder
lazy from etabli.core.changes.text import decode

if TYPE_CHECKING:
    from etabli.core.policy.policy import Policy

FILE_LIMIT = 200 * 1024
FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)


def personal_folders() -> tuple[Path, Path]:
    """Where the user's own instructions, commands and skills are, lowest precedence first."""
    return Path.home() / ".claude", config_folder()


@dataclass(frozen=True)
class InstructionFolder:
    """A place that files come from. A project's links and imports may not lead out of `boundary`."""

    policy: Policy
    boundary: Path | None  # None for the user's own files

    def read(self, path: Path) -> str:
        return as_text(self.read_bytes(path))

    def read_bytes(self, path: Path) -> bytes:
        real = Path(os.path.realpath(path))
        within_reach = self.policy.book.places.contain(str(real))
        if self.boundary and not real.is_relative_to(self.boundary) and not within_reach:
            raise EtabliError(f"it is outside {self.boundary}, and --add-dir has not added its folder")
        if self.policy.is_secret(path) or not self.policy.may_read(path) or ".git" in real.parts:
            raise EtabliError("it may hold secrets, or a rule denies reading it")
        try:
            if not real.is_file():
                raise EtabliError("it is not a file")
            if real.stat().st_size > FILE_LIMIT:
                raise EtabliError(f"it is larger than {size(FILE_LIMIT)}")
            return real.read_bytes()
        except OSError as error:
            raise EtabliError(f"it cannot be read: {error.strerror}") from error


def as_text(data: bytes) -> str:
    return decode(data).text.replace("\r\n", "\n")


def split_front_matter(text: str) -> tuple[Json, str]:
    """The fields, whose values are strings or lists, and the body."""
    match = FRONT_MATTER.match(text)
    if not match:
        return {}, text
    try:
        fields = yaml.load(match[1], yaml.BaseLoader)
    except yaml.YAMLError, RecursionError:  # `argument-hint: [file] [line]` is usual, and is not YAML
        fields = dict(re.findall(r"""^([\w-]+):[ \t]*["']?(.*?)["']?$""", match[1], re.MULTILINE))
    if fields is not None and not (isinstance(fields, dict) and fields):  # prose between two rules
        return {}, text
    return fields or {}, text[match.end() :]


def strings(value: object) -> tuple[str, ...]:
    """A field that may be one string or a list of them."""
    items = value if isinstance(value, list) else [value]
    return tuple(item for item in items if isinstance(item, str) and item)


def markdown_files(folder: Path) -> list[Path]:
    return sorted(
        Path(parent, name) for parent, _, names in os.walk(folder) for name in names if name.endswith(".md")
    )
