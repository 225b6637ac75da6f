"""Finds secret files in git's output. A staged or committed one may differ from the one on disk."""

import re
from collections.abc import Iterator
from pathlib import Path

from etabli.core.shell.secrets import has_secret_name, is_secret

_DIFF_HEADER = re.compile(r"\ndiff --(?:git|cc) (?:.* )?\"?([^\s\"]+)\"?$", re.MULTILINE)
_WORD_CHANGE = re.compile(r"\[-(.*?)-\]|\{\+(.*?)\+\}")  # --word-diff
_GREP_LINE = re.compile(r"^([^\s:]{1,300}+):(?:([^\s:=]{1,300}+):)?", re.MULTILINE)  # [REVISION:]PATH:


def secret_files_in(text: str) -> Iterator[tuple[str, str]]:
    """Each file's name, with as much of its content as the text shows."""
    _, *parts = _DIFF_HEADER.split(f"\n{text}") if "diff --" in text else [""]
    for name, section in zip(parts[::2], parts[1::2], strict=True):
        if is_secret(Path(name)):
            hunks = section.partition("\n@@")[2].partition("\ncommit ")[0].partition("\n")[2]
            for side in (r"\1", r"\2"):
                yield Path(name).name, re.sub(r"(?m)^[-+ ](?!----[A-Z])", "", _WORD_CHANGE.sub(side, hunks))
    for path in {path for paths in set(_GREP_LINE.findall(text)) for path in paths}:
        if has_secret_name(name := path.rpartition("/")[2]) and is_secret(Path(path)):
            lines = re.findall(rf"(?m)^(?:[^\s:]+:)?{re.escape(path)}[:-](?:\d+[:-])?(.*)", text)
            yield name, "\n".join(lines)
