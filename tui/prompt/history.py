"""What was sent from the prompt in one project, kept between runs."""

import contextlib
import json
import os
from pathlib import Path

from etabli.core.base import EtabliError
from etabli.core.disk import project_folder, replace_file

VERSION = 1
LONGEST_STORED = 100_000  # characters; a longer message is remembered for this run only
FILE_LIMIT = 1 << 20  # past this many bytes, the older half is dropped


class PromptHistory:
    """One JSON object a line, appended whole, so that several runs can share the file."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._texts: dict[str, None] = {}  # oldest first
        self._loaded = False

    @property
    def _path(self) -> Path:
        return project_folder(self._root) / "prompts.jsonl"

    def texts(self) -> list[str]:
        """Newest first, each once. A file that cannot be used is reported once."""
        if not self._loaded:
            self._loaded = True
            of_this_run = list(self._texts)
            self._texts = {}
            try:
                self._remember(self._read())
            finally:
                self._remember(of_this_run)
        return list(reversed(self._texts))

    def add(self, text: str) -> None:
        self._remember([text])
        if len(text) > LONGEST_STORED:
            return
        try:
            with open(self._path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(_record(text))
                full = file.tell() > FILE_LIMIT
            if full:
                self._read()  # a newer version's file is never trimmed
                replace_file(self._path, self._path.read_bytes()[-FILE_LIMIT // 2 :].partition(b"\n")[2])
        except OSError as error:
            raise EtabliError(f"The prompt's history cannot be saved: {error}") from error

    def _remember(self, texts: list[str]) -> None:
        for text in texts:
            self._texts.pop(text, None)
            self._texts[text] = None

    def _read(self) -> list[str]:
        try:
            lines = self._path.read_bytes().splitlines()
        except FileNotFoundError:
            return []
        except OSError as error:
            raise EtabliError(f"The prompt's history cannot be read: {error}") from error
        texts = []
        for line in lines:
            with contextlib.suppress(ValueError, KeyError, TypeError):
                record = json.loads(line)
                if record["version"] > VERSION:
                    raise EtabliError(f"{self._path} was written by a newer etabli. Upgrade to use it.")
                texts.append(str(record["text"]))
        return texts


def _record(text: str) -> bytes:
    """The newline comes first, so that a line torn by a crash spoils no other."""
    return b"\n" + json.dumps({"version": VERSION, "text": text}).encode()
