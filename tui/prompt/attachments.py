"""Large pastes and images, which stand in the prompt as short labels until it is sent."""

import os
import re
import shlex
from pathlib import Path
from urllib.parse import unquote

from etabli.core.base import count
from etabli.tui.display.text import line_count, one_line

LABEL = re.compile(r"\[(?:Paste|Image) \d+: [^\]\n]*\]")
_MOST_LINES, _MOST_CHARACTERS = 10, 1_000  # a larger paste is folded
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


class Attachments:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._pastes: dict[str, str] = {}
        self._images: dict[str, Path] = {}

    def for_paste(self, text: str, as_images: bool) -> str:
        """What to put in the prompt for this paste."""
        if as_images and (images := self._dropped_images(text)):
            return "".join(f"{self._label_image(path)} " for path in images)
        return self.fold(text) if len(text) > _MOST_CHARACTERS or line_count(text) > _MOST_LINES else text

    def fold(self, text: str) -> str:
        lines = line_count(text)
        amount = count(lines, "line") if lines > 1 else count(len(text), "character")
        label = f"[Paste {len(self._pastes) + 1}: {amount}]"
        self._pastes[label] = text
        return label

    def spans(self, line: str) -> list[tuple[int, int]]:
        """Where the labels are, leaving out text that only looks like one."""
        return [label.span() for label in LABEL.finditer(line) if self._is_label(label[0])]

    def _is_label(self, text: str) -> bool:
        return text in self._pastes or text in self._images

    def unfold(self, text: str) -> str:
        return LABEL.sub(lambda label: self._pastes.get(label[0], label[0]), text)

    def images(self, text: str) -> tuple[Path, ...]:
        return tuple(
            dict.fromkeys(self._images[label] for label in LABEL.findall(text) if label in self._images)
        )

    def clear_pastes(self) -> None:
        """Images stay known, so that a message recalled from the history still has them."""
        self._pastes.clear()

    def _label_image(self, path: Path) -> str:
        label = f"[Image {len(self._images) + 1}: {one_line(path.name).replace(']', ')')}]"
        self._images[label] = path
        return label

    def _dropped_images(self, text: str) -> list[Path]:
        """Terminals paste a dropped file as its path: bare, quoted, escaped, or as a file URL."""
        text = text.strip()
        if len(text) > 4_000 or not text.rstrip("'\"").lower().endswith(_IMAGE_SUFFIXES):
            return []
        try:
            readings = [[text], shlex.split(text)]
        except ValueError:
            readings = [[text]]
        for names in readings:
            paths = [self._locate(name) for name in names]
            if all(path.suffix.lower() in _IMAGE_SUFFIXES and os.path.isfile(path) for path in paths):
                return paths
        return []

    def _locate(self, name: str) -> Path:
        if name.startswith("file://"):
            name = unquote(name.removeprefix("file://"))
        return self._root / os.path.expanduser(name)
