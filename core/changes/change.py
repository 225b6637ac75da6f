"""One file, before and after."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class FileChange:
    path: Path  # absolute
    before: bytes | None  # None: the file does not exist
    after: bytes | None
    note: str = ""  # what the bytes do not show, such as a change of mode
    is_description: bool = False  # the bytes describe the two sides, and are not their content
