"""What a draft knows beside its files, saved as a log of JSON lines of which the last for a key counts."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypedDict, Unpack, cast

from etabli.core.base import EtabliError, Json, short_path
from etabli.core.checkpoints.store import UNSURE, Entry, dump, lasting_stamp, parse
from etabli.core.disk import replace_file

FORMAT = 1
UNKNOWN = Entry(0, "?")  # the base of a file that the user saved at a moment when it could not be copied

Origin = Literal["edit", "approved", "unasked"]  # the last two are commands


@dataclass(frozen=True, slots=True)
class DraftFile:
    """A file, link or folder that the draft has changed. None means that nothing is there."""

    base: Entry | None  # what the change starts from, with the user's saves merged in
    project: Entry | None  # the project's version at the last merge
    entry: Entry | None  # the draft's version
    origin: Origin
    ignored: bool = False
    project_stamp: str = ""  # equal stamps spare reading the file again
    draft_stamp: str = ""
    written: bool = True  # False while `entry` is still to be put in the upper tree

    @property
    def changed(self) -> bool:
        return self.entry != self.project

    @property
    def is_folder(self) -> bool:
        return all(entry.is_folder for entry in (self.project, self.entry) if entry)

    @property
    def overlaps(self) -> bool:
        """Whether some of what the user saved could not be merged."""
        return self.base != self.project


def stamp(status: os.stat_result | None) -> str:
    """Empty for a file so new that another write could leave its time as it is."""
    if status is None:
        return "none"
    lasting = lasting_stamp(status)
    return "" if lasting == UNSURE else str(lasting)


class Facts(TypedDict, total=False):
    """What the manifest records about the draft as a whole."""

    format: int
    since: int  # when the command began whose changes are not all recorded yet, or 0
    branch: str
    folders: list[str]  # those of --add-dir
    denied: list[str]  # see `Draft.denials`
    outputs: list[str]  # the top folders of ignored output
    approved: list[str]  # the outputs that an approved command deleted


class Manifest:
    def __init__(self, root: Path, file: Path) -> None:
        self.file = file
        self.files: dict[Path, DraftFile] = {}
        self.facts: Facts = {}
        self.read_only = True  # until the draft's lock is held; changes then stay in memory
        self._root = root
        self._lines = 0

    def load(self) -> None:
        self.files, self.facts = {}, {}
        try:
            lines = self.file.read_bytes().splitlines(keepends=True)
        except FileNotFoundError:
            lines = []
        whole = [line for line in lines if line.endswith(b"\n")]  # a kill may have cut the last
        try:
            for record in map(json.loads, whole):
                if record.get("format", FORMAT) > FORMAT:
                    raise EtabliError(
                        f"{self.file} was written by a newer etabli (format {record['format']})."
                    )
                self._apply(record)
        except (ValueError, KeyError, AttributeError) as error:
            raise EtabliError(
                f"{self.file} is damaged ({error}). The draft's files are in {self.file.parent}/files."
            ) from error
        self._lines = len(lines) if whole == lines else 0  # 0 has the log written afresh

    def update(self, files: Mapping[Path, DraftFile | None], **facts: Unpack[Facts]) -> None:
        """None stops tracking a path."""
        changed = {key: value for key, value in facts.items() if self.facts.get(key) != value}
        if not (files or changed):
            return
        self.facts |= facts
        for path, file in files.items():
            if file:
                self.files[path] = file
            else:
                self.files.pop(path, None)
        if self.read_only:
            return
        if not self._lines or self._lines > 4 * len(self.files) + 1000:
            replace_file(self.file, self._encode(self.files, {**self.facts, "format": FORMAT}))
            self._lines = len(self.files) + 1
        else:
            with self.file.open("ab") as log:
                lines, self._lines = self._lines, 0  # stays 0 if a full disk cuts the record
                log.write(self._encode(files, changed))
            self._lines = lines + len(files) + 1

    def _encode(self, files: Mapping[Path, DraftFile | None], facts: Json) -> bytes:
        """One line, so that a batch is saved whole or not at all."""
        rows = {short_path(path, self._root): file and _row(file) for path, file in files.items()}
        return json.dumps(facts | {"files": rows}).encode() + b"\n"

    def _apply(self, record: Json) -> None:
        for name, row in record.pop("files").items():
            if row:
                self.files[self._root / name] = DraftFile(
                    parse(row[0]), parse(row[1]), parse(row[2]), *row[3:]
                )
            else:
                self.files.pop(self._root / name, None)
        self.facts |= cast(Facts, record)


def _row(file: DraftFile) -> list[object]:
    entries = map(dump, (file.base, file.project, file.entry))
    return [*entries, file.origin, file.ignored, file.project_stamp, file.draft_stamp, file.written]
